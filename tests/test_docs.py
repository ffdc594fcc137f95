"""The README and docs/ say what the code does: every key and name is there, and nothing that is gone."""

import inspect
import re
import runpy
from pathlib import Path

import pytest
from pydantic import BaseModel
from ruamel.yaml import YAML
from typer.main import get_command

import toecrawl
from support.crawling import toecrawl as run
from toecrawl import CrawlOrder, Status, testing
from toecrawl.cli.commands import app
from toecrawl.engine.order.order import ScopeOrder
from toecrawl.engine.scope.scope import Scope
from toecrawl.processors.extract.fields.template import Source, Template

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


@each_page
def test_code_blocks_are_the_example_files_or_valid_jobs(page):
    for source, language, text in code_blocks(page):
        if source:
            assert text == read(source), f"{page.name} has a stale copy of {source}"
        elif language == "yaml":
            CrawlOrder(**SEEDS | YAML(typ="safe").load(text))
        else:
            assert language != "python", "Python in the docs belongs in examples/, where it is run"


def test_every_example_is_shown_or_named_and_every_named_one_exists():
    named = {ROOT / path for page in PAGES for path in re.findall(r"\bexamples/[\w/-]+\.\w+", read(page))}
    assert named >= {path for pattern in ("*.py", "*.yaml") for path in (ROOT / "examples").glob(pattern)}
    assert [path for path in named if not path.exists()] == []


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_page_is_listed():
    listed = {"index.md", *re.findall(r"[\w-]+\.md", read("docs/index.md").partition("## This manual")[2])}
    assert [page.name for page in PAGES[1:] if page.name not in listed] == []


def test_the_files_and_classes_that_the_architecture_names_exist():
    text = read("docs/architecture.md")
    paths = re.findall(r"`((?:engine|frontier|jobs|processors|tests|webui)/[\w/.]*)`", text)
    assert len(paths) > 30 and [path for path in paths if not (ROOT / path).exists()] == []
    for names, files in re.findall(r"^\| [^|]+ \| (`.*`) \| (`.*\.py.*`) \|$", text, re.MULTILINE):
        source = "".join(read(path) for path in re.findall(r"[\w/]+\.py", files))
        assert all(re.search(rf"(class|def) {name}\b", source) for name in re.findall(r"\w+", names)), names


def test_the_job_reference_is_what_the_models_give():
    reference = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]
    assert read("docs/job-reference.md") == reference(), "run `make docs`"


def reference_rows(title):
    """The key, type, default and meaning of each row under this heading."""
    section = read("docs/job-reference.md").partition(f"# {title}\n")[2].partition("\n#")[0]
    return re.findall(r"^\| \[?`(\w+)`\S* \| (.*?) \| (.*?) \| (.*) \|$", section, re.MULTILINE)


def test_the_defaults_in_the_job_reference_mean_the_real_ones():
    def defaults(title):
        rows = reference_rows(title)
        assert rows
        return {key: YAML(typ="safe").load(default.strip("`")) for key, _, default, _ in rows if "`" in default}

    plain = CrawlOrder(**SEEDS)
    sections = {key: defaults(f"`{key}`") for key, value in plain if isinstance(value, BaseModel)}
    assert CrawlOrder(**defaults("Keys") | sections | SEEDS).model_dump() == plain.model_dump()


def test_every_key_of_the_job_reference_is_described():
    assert re.findall(r"^\| .* \|  \|$", read("docs/job-reference.md"), re.MULTILINE) == []


def test_the_default_rules_and_the_keys_of_templates_are_documented():
    rules = Scope(ScopeOrder(skip_suffixes=[".zip"], exclude=["x"])).rules
    assert {rule.name for rule in rules} <= set(first_column(read("docs/scope.md")))
    assert {*Template.model_fields, *Source.model_fields} <= set(first_column(read("docs/fields.md")))


def test_every_command_and_option_is_documented():
    text = read("docs/command-line.md")
    commands = get_command(app).commands
    assert set(commands) == set(re.findall(r"^\| `toecrawl (\w+)", text, re.MULTILINE))
    for command in commands.values():
        for each in getattr(command, "commands", {"": command}).values():
            options = [name for parameter in each.params for name in parameter.opts if name.startswith("--")]
            assert [name for name in options if not re.search(rf"`[^`]*{name}\b", text)] == []


def test_the_help_gives_each_command_one_line():
    listing = run("--help").stdout.partition("Crawls:")[2]
    assert sorted(re.findall(r"^ +(\S+)", listing, re.MULTILINE)) == sorted(get_command(app).commands)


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
    result, crawled = testing.run_processor(processor, "<p>"), testing.run_crawl([], {"/": ""})
    instances = [
        processor,
        controller.crawl,
        controller.crawl.scope,
        controller,
        result,
        result.curi,
        crawled,
        crawled.requests[0],
        toecrawl.Batch(1, {}, {}),
    ]
    samples = {type(each): each for each in [*instances, toecrawl.QueueAssignmentPolicy(), toecrawl.ScopeRule()]}
    samples[toecrawl.CrawlController] = controller
    for name, section in public_sections().items():
        public, listed = PUBLIC[name], first_column(section)
        if inspect.isfunction(public):
            assert listed == list(inspect.signature(public).parameters)
        else:
            assert [member for member in listed if not hasattr(samples.get(public, public), member)] == [], name
