"""What import-linter does not check of the layout."""

import ast
import graphlib
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
FOLDERS = ("engine", "frontier", "jobs", "processors", "webui", "toecrawl/cli")


def test_no_modules_of_the_engine_or_the_frontier_import_each_other_in_a_circle():
    graph = grimp.build_graph("toecrawl", cache_dir=None)
    modules = graph.find_descendants("toecrawl.engine") | graph.find_descendants("toecrawl.frontier")
    assert len(modules) > 100
    graphlib.TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in modules}).prepare()


def says_what_it_is(module):
    """A module that is one class may leave it to that class."""
    classes = [node for node in module.body if isinstance(node, ast.ClassDef) and not node.name.startswith("_")]
    return ast.get_docstring(module) or any(map(ast.get_docstring, classes))


def test_every_module_says_what_it_is_and_logs_under_its_own_name():
    sources = {path: path.read_text(encoding="utf-8") for top in FOLDERS for path in (ROOT / top).rglob("*.py")}
    assert [path for path, text in sources.items() if not says_what_it_is(ast.parse(text))] == []
    assert [path for path, text in sources.items() if '\nlog = logging.getLogger("' in text] == []
