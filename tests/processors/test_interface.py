"""Built-in processors use only what users can use, and the core knows none of them by its class."""

import ast
import pkgutil
import re
from pathlib import Path

import pytest

from toecrawl.processors.catalogue import BUILT_IN

ROOT = Path(__file__).parents[2]
PINNED = (ROOT / "tests/promises/public_names.txt").read_text(encoding="utf-8")
PRIVILEGED = ("prefetch/", "fetch/", "write/warc.py", "postprocess/scope_links.py")
"""preselect, dns, robots, http, warc and scope_links."""
OBJECTS = {"curi": "CrawlURI", "crawl": "CrawlContext", "processor": "Processor"}
OF_THE_CRAWL = {"scope": "Scope", "statistics": "Statistics", "total_statistics": "Statistics"}
PRIVATE = {"staged", "capture", "offloader", "pure_calls", "_join_shard", "_shares_state"}
MACHINERY = re.compile(r"toecrawl\.engine\.(run|storage|shard|frontier|outcome)\b")
PLAIN_TOOLS = {"Disk", "LOOP_SECONDS", "ProcessorState", "parts_of"}
"""Names from there that give no hold on a running crawl."""


def name_of(node):
    return (getattr(node, "attr", None) or getattr(node, "id", "")).lstrip("_")


def back_doors(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            is_of_the_crawl = name_of(getattr(node.value, "value", None)) == "crawl"
            kind = (OF_THE_CRAWL if is_of_the_crawl else OBJECTS).get(name_of(node.value))
            if node.attr in PRIVATE or (kind and f"python toecrawl.{kind}.{node.attr}\n" not in PINNED):
                yield ast.unparse(node)
        elif isinstance(node, ast.ImportFrom) and MACHINERY.match(node.module):
            yield from (each.name for each in node.names if each.name not in PLAIN_TOOLS)
        elif getattr(node, "name", getattr(node, "id", "")) in ("_join_shard", "_shares_state"):
            yield ast.unparse(node)


def test_only_six_built_ins_use_more_than_the_public_interface():
    names = [str(path.relative_to(ROOT / "processors")) for path in (ROOT / "processors").rglob("*.py")]
    assert {name for name, place in BUILT_IN.items() if re.search(r"\.(prefetch|fetch)\.", place)} == {
        *("preselect", "dns", "robots", "http")
    }
    found = {name: list(back_doors((ROOT / "processors" / name).read_text(encoding="utf-8"))) for name in names}
    assert {name: doors for name, doors in found.items() if doors and not name.startswith(PRIVILEGED)} == {}


@pytest.mark.parametrize(
    "source",
    [
        "curi.attempt",
        "self._crawl.dns",
        "page.staged",
        "self.crawl.scope.watch",
        "from toecrawl.engine.storage.state import staged_now",
    ],
)
def test_a_back_door_is_noticed(source):
    assert list(back_doors(source))


def test_the_core_imports_no_built_in_class():
    classes = {pkgutil.resolve_name(place).__name__ for place in BUILT_IN.values()}
    for path in (path for top in ("engine", "jobs", "webui") for path in (ROOT / top).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("toecrawl.processors"):
                assert classes.isdisjoint(each.name for each in node.names), path
