"""The README and docs/ say what the code does: every key and name is there, and nothing that is gone."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest
from pydantic import BaseModel
from ruamel.yaml import YAML

import toecrawl
from support.crawling import toecrawl as command
from toecrawl import CrawlOrder, Status, testing
from toecrawl.engine.order import ProcessorOrder, ScopeOrder
from toecrawl.engine.scope import Scope
from toecrawl.frontier.policies import BUILT_IN as POLICIES
from toecrawl.processors.catalogue import BUILT_IN as PROCESSORS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = {name: getattr(module, name) for module in (toecrawl, testing) for name in module.__all__}
SEEDS = {"seeds": ["https://example.org/"]}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def code_blocks(page):
    """The file that each block claims to show, its language and its text."""
    return re.findall(r"^(?:<!-- (\S+) -->\n)?```(\w+)\n(.*?)^```$", read(page), re.MULTILINE | re.DOTALL)


def first_column(text):
    """The names in code font that begin the tables' rows."""
    cells = " ".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))
    return [re.match(r"(?:await |async )?([\w.]*)", code)[1] for code in re.findall(r"`(.*?)`", cells)]


def job_keys():
    for name, value in CrawlOrder(**SEEDS):
        yield from (f"{name}.{inner}" for inner, _ in value) if isinstance(value, BaseModel) else [name]


@each_page
def test_code_blocks_are_the_example_files_or_valid_jobs(page):
    for source, language, text in code_blocks(page):
        if source:
            assert text == read(source), f"{page.name} has a stale copy of {source}"
        elif language == "yaml":
            CrawlOrder(**SEEDS | YAML(typ="safe").load(text))
        else:
            assert language != "python", "Python in the docs belongs in examples/, where it is run"


def test_every_example_is_shown():
    shown = {ROOT / source for page in PAGES for source, _, _ in code_blocks(page) if source}
    assert shown >= {path for pattern in ("*.py", "*.yaml") for path in (ROOT / "examples").glob(pattern)}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read("README.md")] == []


def test_the_job_reference_has_every_key_and_built_in_and_no_other():
    settings = [name for path in PROCESSORS.values() for name in pkgutil.resolve_name(path).Settings.model_fields]
    rules = [rule.name for rule in Scope(ScopeOrder(skip_suffixes=[".zip"], exclude=["x"])).rules]
    expected = {*job_keys(), *ProcessorOrder.model_fields, *PROCESSORS, *settings, *POLICIES}
    assert set(rules) <= set(first_column(read("docs/scope.md")))
    assert set(first_column(read("docs/job-file.md"))) == expected


def test_the_documented_defaults_are_the_real_ones():
    cells = re.findall(r"^\| (`[^|]*`) \| (?:`([^`]*)`|none) \|", read("docs/job-file.md"), re.MULTILINE)
    rows = [(key, value) for keys, value in cells for key in re.findall(r"`(.*?)`", keys)]
    defaults = {key: YAML(typ="safe").load(value) for key, value in rows if key in set(job_keys())}
    assert set(defaults) == set(job_keys()) - {"name"}
    job = {}
    for key, value in defaults.items():
        section, _, name = key.rpartition(".")
        (job.setdefault(section, {}) if section else job)[name] = value
    assert CrawlOrder(**job | SEEDS).model_dump() == CrawlOrder(**SEEDS).model_dump()


def test_every_command_and_option_is_documented():
    text = read("docs/command-line.md")
    names = re.findall(r"^  (\w+)", command("--help").stdout.partition("Crawls:")[2], re.MULTILINE)
    assert set(names) == set(re.findall(r"^\| `toecrawl (\w+)", text, re.MULTILINE))
    for name in names:
        for option in re.findall(r"--[a-z-]+", command(name, "--help").stdout):
            assert f"`{option}" in text


def test_every_status_code_is_documented():
    rows = re.findall(r"^\| (-?\d+) \| `([A-Z_]+)` \|", read("docs/output.md"), re.MULTILINE)
    assert {name: int(code) for code, name in rows} == {status.name: status.value for status in Status}


def public_sections():
    return dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^#|\Z)", read("docs/python.md"), re.MULTILINE | re.DOTALL))


def test_every_public_name_is_documented_and_no_other():
    assert {*public_sections(), "__version__"} == set(PUBLIC)
    assert "`__version__`" in read("docs/python.md")


def test_the_documented_members_exist(opened):
    processor, controller = toecrawl.Processor(), opened(SEEDS["seeds"])
    controller.close()
    result = testing.run_processor(processor, "<p>")
    instances = [processor, controller, result, result.curi, toecrawl.Batch(1, {}, {})]
    samples = {type(each): each for each in [*instances, toecrawl.QueueAssignmentPolicy()]}
    for name, section in public_sections().items():
        public, listed = PUBLIC[name], first_column(section)
        if inspect.isfunction(public):
            assert listed == list(inspect.signature(public).parameters)
        else:
            assert [member for member in listed if not hasattr(samples.get(public, public), member)] == [], name
