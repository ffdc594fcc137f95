import sys
from pathlib import Path

import pytest

from support.crawling import Output, order, write_job
from support.site import links
from toecrawl import JobError, Processor, QueueAssignmentPolicy, open_crawl
from toecrawl.jobs.launch.open_crawl import check_job_file
from toecrawl.processors.catalogue import DEFAULT_CHAIN

SEEDS = "seeds: [http://a.test/]\n"
HEAD = "from pathlib import Path\nfrom pydantic import FilePath\nfrom toecrawl import *\n"
WORD_COUNT = f"""{HEAD}
class WordCount(Processor):
    class Settings(Processor.Settings):
        minimum: int = 0
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def processors(job):
    return {step.name: step.processor for step in job.chain.steps}


def test_a_file_a_module_and_an_entry_point(checked, monkeypatch):
    write("count.py", WORD_COUNT)
    write("site/counting_kit/words.py", WORD_COUNT)
    write("site/kit-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: kit\nVersion: 1.0\n")
    write("site/kit-1.0.dist-info/entry_points.txt", "[toecrawl.processors]\nwords = counting_kit.words:WordCount\n")
    monkeypatch.syspath_prepend("site")
    found = processors(
        checked(f"""{SEEDS}processors:
  - {{use: count.py:WordCount, minimum: 1}}
  - {{use: counting_kit.words:WordCount, name: second, minimum: 2}}
  - {{use: words, minimum: 3}}
""")
    )
    assert [found[name].settings.minimum for name in ("word_count", "second", "words")] == [1, 2, 3]


def test_each_job_gets_its_own_sibling_module_as_it_is_now():
    def answer(folder, value):
        write(f"{folder}/helpers.py", f"VALUE = {value}")
        write(f"{folder}/mine.py", f"{HEAD}import helpers\nclass Mine(Processor):\n    value = helpers.VALUE")
        write(f"{folder}/job.yaml", SEEDS + "processors: [mine.py:Mine]")
        return processors(check_job_file(Path(folder, "job.yaml")))["mine"].value

    assert [answer("a", 1), answer("b", 2), answer("a", 1), answer("a", 33)] == [1, 2, 1, 33]


@pytest.mark.parametrize("listed", ["posts.py:Posts, alerts.py:Alerts", "alerts.py:Alerts, posts.py:Posts"])
def test_a_plugin_that_imports_another_gets_the_same_classes(checked, listed):
    write("posts.py", f"{HEAD}class Posts(Processor): pass")
    write("alerts.py", f"{HEAD}from posts import Posts\nclass Alerts(Processor):\n    needs = Posts")
    found = processors(checked(f"{SEEDS}processors: [{listed}]"))
    assert found["alerts"].needs is type(found["posts"])


def test_a_plugin_named_like_a_library_does_not_hide_it(checked):
    write("json.py", WORD_COUNT + "import json\njson.dumps(1)")
    assert "word_count" in processors(checked(SEEDS + "processors: [json.py:WordCount]"))
    assert not hasattr(sys.modules["json"], "WordCount")


@pytest.mark.parametrize(
    ("source", "entry", "expected"),
    [
        ("", "use: p.py:WordCount\n  minimun: 1", "4: processors[0].minimun: unknown key; did you mean minimum?"),
        ("", "use: p.py:WordCount\n  minimum: x", "4: processors[0].minimum: must be a whole number"),
        ("", "p.py:Wordcount", "p.py has no class Wordcount; did you mean WordCount?"),
        ("", "p.py", "name the class too"),
        ("", "q.py:A", "there is no file"),
        ("", "no_such_module:A", "No module named 'no_such_module'"),
        ("", "miror", "did you mean mirror?"),
        ("", "p.py:Path", "is not a subclass of Processor"),
        ("", "minimum: 1", "processors[0].use: is required"),
        ("def", "p.py:WordCount", "p.py:8: invalid syntax"),
        ("1 / 0", "p.py:WordCount", "p.py:8: ZeroDivisionError"),
        ("raise SystemExit(0)", "p.py:WordCount", "p.py:8: SystemExit"),
        ("    def __init__(self): 1 / 0", "p.py:WordCount", "cannot build WordCount"),
        ("    stage = 'extract'", "p.py:WordCount", "stage must be one of Stage.PREFETCH"),
        ("    class Settings: pass", "p.py:WordCount", "must subclass Processor.Settings"),
        ("        when: int = 1", "p.py:WordCount", "called when: the key is reserved"),
        ("        terms: FilePath", "use: p.py:WordCount\n  terms: no.txt", "4: processors[0].terms: must name a file"),
        ("class Warc(Processor): pass", "p.py:Warc", "the chain already has a warc"),
        ("", "mirror\n- mirror", "4: processors[1]: mirror is listed twice"),
        ("", "{use: mirror, name: a b}", "name: must be letters"),
        ("", "{use: mirror, when: (}", "when: is not a valid regular expression"),
        ("", "{use: mirror, before: wrac}", "did you mean warc?"),
        ("", "{use: mirror, before: http}", "mirror is in the write stage, and http in fetch"),
        ("", "{use: mirror, before: warc, after: warc}", "not both"),
        ("", "{use: mirror, before: warc}\n- {use: warc, before: mirror}", "in a circle: warc, mirror"),
    ],
)
def test_a_wrong_plugin_is_explained(refusal, source, entry, expected):
    write("p.py", WORD_COUNT + source)
    message = refusal(f"{SEEDS}processors:\n- {entry}")
    assert message.startswith("job.yaml:")
    assert expected in message


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["a", "b"], "header html css sitemap a b"),
        (["a, after: html_links", "b, after: html_links"], "header html a b css sitemap"),
        (["a, before: html_links", "b, before: html_links"], "header a b html css sitemap"),
        (["a, before: b", "b, before: header_links"], "a b header html css sitemap"),
        (["a, after: b", "b, after: header_links"], "header b a html css sitemap"),
        (["a, after: http", "b, before: warc"], "a header html css sitemap b"),
        (["a, enabled: false, before: html_links", "b, after: a"], "header b html css sitemap"),
        (["html_links"], "header html css sitemap"),
    ],
)
def test_places_in_the_chain(checked, entries, expected):
    write("p.py", WORD_COUNT)
    job = checked(SEEDS + "processors:\n" + "".join(f"- {{use: p.py:WordCount, name: {each}}}\n" for each in entries))
    names = [name.removesuffix("_links") for name in processors(job)]
    assert " ".join(name for name in names[4 : names.index("warc")] if name not in ("module", "playlist")) == expected


def test_built_ins_are_configured_removed_and_added(checked):
    write("p.py", f"{HEAD}class Last(Processor):\n    stage = Stage.POSTPROCESS")
    entries = "p.py:Last, mirror, {use: warc, max_file_size: 1MB}, {use: css_links, enabled: false}"
    found = processors(checked(f"{SEEDS}processors: [{entries}]"))
    assert list(found) == [
        *DEFAULT_CHAIN[:6],
        "module_links",
        "playlist_links",
        "sitemap_links",
        "warc",
        "mirror",
        "traps",
        "changes",
        "left_out",
        "last",
        "scope_links",
    ]
    assert found["warc"].settings.max_file_size == 1_000_000


def test_path_settings_are_relative_to_the_job_file(tmp_path):
    write("jobs/p.py", WORD_COUNT + "        out: Path\n        lists: list[FilePath]\n        one: FilePath | None")
    write("jobs/a.txt", "")
    write("jobs/j.yaml", SEEDS + "processors: [{use: p.py:WordCount, out: o.db, lists: [a.txt], one: a.txt}]")
    settings, home = processors(check_job_file(Path("jobs/j.yaml")))["word_count"].settings, tmp_path / "jobs"
    assert (settings.out, settings.lists, settings.one) == (home / "o.db", [home / "a.txt"], home / "a.txt")


NESTED = f"""{HEAD}
from pydantic import BaseModel, Field

class Sink(BaseModel):
    label: str = "a/b"
    out: Path = Path("sink.db")

class WordCount(Processor):
    class Settings(Processor.Settings):
        sinks: list[Sink] = []
        main: Sink = Field(default_factory=Sink)
        spare: Sink | None = Sink(out="spare.db")
        terms: FilePath = Path("a.txt")
        pair: tuple[str, Path] = ("name", Path("pair.db"))
        nothing: Path | None = None
        fixed: Path = Path("/fixed")
"""


@pytest.mark.parametrize("entry", ["p.py:WordCount", "{use: p.py:WordCount, sinks: [{out: one.db}, {label: x}]}"])
def test_nested_and_default_paths_too_and_the_folders_copy_means_the_same(tmp_path, entry):
    write("jobs/p.py", NESTED)
    write("jobs/a.txt", "terms")
    write("jobs/j.yaml", f"{SEEDS}processors:\n  - {entry}  # ours\n")
    open_crawl("jobs/j.yaml", "out").close()
    for job, terms in (("jobs/j.yaml", "jobs/a.txt"), ("out/job.yaml", "out/files/a.txt")):
        settings, home = processors(check_job_file(Path(job)))["word_count"].settings, tmp_path / "jobs"
        assert [sink.out for sink in settings.sinks] == [home / "one.db", home / "sink.db"] * ("sinks" in entry)
        assert (settings.main.label, settings.main.out) == ("a/b", home / "sink.db")
        assert (settings.spare.out, settings.pair) == (home / "spare.db", ("name", home / "pair.db"))
        assert (settings.terms, settings.nothing, settings.fixed) == (tmp_path / terms, None, Path("/fixed"))
    assert "# ours" in Path("out/job.yaml").read_text()


class Tag(Processor):
    class Settings(Processor.Settings):
        tag: str = "default"

    async def process(self, curi):
        curi.emit(self.name, {"tag": self.settings.tag, "url": curi.url})


class OwnInit(Tag):
    def __init__(self, unused):
        pass


async def test_classes_and_instances_from_python(serve, crawl):
    site = serve({"/": links("/a"), "/a": ""})
    given = [Tag, {"use": Tag, "name": "b", "tag": "B", "when": "/a$"}, {"use": Tag(tag="C"), "name": "c"}, OwnInit(1)]
    output = await crawl(site.url(), processors=given)
    assert output.items("b") == [{"tag": "B", "url": site.url("/a"), "pass": 1}]
    assert [output.items(name)[0]["tag"] for name in ("tag", "c", "own_init")] == ["default", "C", "default"]


def test_settings_beside_an_instance_are_refused():
    with pytest.raises(JobError, match=r"processors\[0\]\.tag: an instance takes"):
        open_crawl(order("http://a.test/", processors=[{"use": Tag(), "tag": "x"}]))


async def test_a_queue_policy_from_python(serve, crawl):
    asked = set()

    class ByPath(QueueAssignmentPolicy):
        def queue_for(self, url, address):
            asked.add((url, self.queues_per_host))
            return url

    site = serve({"/": links("/a"), "/a": ""})
    await crawl(site.url(), frontier={"queue_policy": ByPath, "queues_per_host": 7})
    assert (site.url("/a"), 7) in asked
    assert site.pages == ["/", "/a"]


async def test_a_queue_policy_from_a_file_stays_after_the_job_drops_it(serve):
    site = serve({"/": links("/a"), "/a": links("/b"), "/b": ""})
    source = f"""{HEAD}
class Noting(QueueAssignmentPolicy):
    class Settings(QueueAssignmentPolicy.Settings):
        notes: Path
    def queue_for(self, url, address):
        self.settings.notes.write_text(url)
        return "one"
"""
    write("policy.py", source)
    policy = {"use": "policy.py:Noting", "notes": "notes.txt"}
    job = write_job(Path("j.yaml"), site.url(), frontier={"queue_policy": policy}, limits={"max_documents": 1})
    await open_crawl(job, "out").run()
    Path("policy.py").unlink()
    await open_crawl(write_job(job, site.url()), "out").run()
    assert Path("notes.txt").read_text() == site.url("/b")
    assert Output(Path("out")).status(site.url("/b")) == 200
