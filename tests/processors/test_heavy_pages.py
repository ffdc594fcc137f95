"""The built-in processors on pages that are much work: where it is done, how often, and that the results are alike."""

import asyncio
import math
from collections import Counter

import pytest

from support.crawling import Output
from support.forums import thread
from support.passes import next_pass
from support.site import links
from toecrawl import Processor, Stage
from toecrawl.engine.run import pure_calls
from toecrawl.engine.run.workers import pool
from toecrawl.engine.util import pacing
from toecrawl.engine.web import dom
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.processors.postprocess.changes import diff, pages
from toecrawl.processors.postprocess.changes.reading import MAX_CHARACTERS, PageContent
from toecrawl.testing import run_processor

KEYWORDS = {"use": "keywords", "terms": ["the", "/ti+de/"]}
FIELDS = {"use": "fields", "templates": [{"name": "titles", "fields": {"title": "title"}}]}
READERS = {"topic": {"terms": ["tide"]}, "recrawl": {"mode": "adaptive"}}
COUNTING = """
from toecrawl.engine.web import dom

def counted(utf8, url, parse=dom._parse):
    with open({path!r}, "a") as file:
        file.write(url + "\\n")
    return parse(utf8, url)
"""


def forum(version=""):
    threads = {f"/t/{n}": thread("discuz", 3, [f"The tide {n} {m}{version} came in." for m in "abc"]) for n in range(6)}
    story = f"<title>Story</title><h1>Story</h1><p>{f'The tide was high{version} that day, and so were we. ' * 20}"
    return {"/": links(*threads, "/story"), **threads, "/story": story}


@pytest.fixture
def parses(tmp_path, monkeypatch):
    """Gives the counts of parses by URL, in this process and in workers."""
    here, in_workers, own = tmp_path / "here", tmp_path / "in_workers", {}
    (tmp_path / "sitecustomize.py").write_text(COUNTING.format(path=str(in_workers)) + "dom._parse = counted\n")
    monkeypatch.syspath_prepend(tmp_path)
    exec(COUNTING.format(path=str(here)), own)
    monkeypatch.setattr(dom, "_parse", own["counted"])
    monkeypatch.setattr(pool, "SLOW_SECONDS", math.inf)
    return lambda: [Counter(path.read_text().split() if path.exists() else ()) for path in (here, in_workers)]


@pytest.mark.parametrize(
    ("processors", "worth"), [(["article", "posts", FIELDS, KEYWORDS], 1e9), (["script_links", "posts", "article"], -1)]
)
async def test_a_page_is_parsed_once_however_many_read_it(serve, crawl, parses, monkeypatch, processors, worth):
    monkeypatch.setattr(pure_calls, "WORTH_WORKERS_SECONDS", worth)
    site = serve(forum())
    output = await crawl(site.url(), processors=processors, **READERS)
    assert not output.controller.statistics.processor_errors and len(output.items("posts")) == 18
    here, in_workers = parses()
    assert not here and set(in_workers.values()) == {1} and set(in_workers) >= set(map(site.url, forum()))


@pytest.mark.parametrize("processors", [["article", KEYWORDS], [KEYWORDS], ["script_links", "posts", KEYWORDS]])
async def test_a_large_page_is_never_parsed_in_the_crawls_process(serve, tmp_path, parses, processors):
    site = serve({"/": ""})
    for version in ("", " again"):
        site.routes["/"] = forum(version)["/t/0"] + "<!-- padding -->" * 20_000
        output = await next_pass(tmp_path / "out", site.url(), processors=processors, recrawl={"mode": "full"})
    assert output.items("matches") and "changed" in [item["change"] for item in output.items("changes")]
    assert parses() == [{}, {site.url(): 2}]


@pytest.mark.parametrize("processors", [[], ["article", "posts", {"use": "keywords", "terms": ["tide"]}]])
async def test_a_plain_crawl_or_a_light_one_starts_no_process(serve, crawl, monkeypatch, processors):
    started = []
    monkeypatch.setattr(pool, "Worker", lambda: started.append(1))
    output = await crawl(serve({"/": forum()["/t/0"]}).url(), processors=processors, limits={"max_documents": 1})
    assert not started and not output.controller.statistics.processor_errors


async def test_workers_and_slices_change_no_result(serve, tmp_path, monkeypatch):
    site = serve({})
    for folder, worth, seconds in (("here", math.inf, math.inf), ("workers", -1, -1)):
        monkeypatch.setattr(pure_calls, "WORTH_WORKERS_SECONDS", worth)
        monkeypatch.setattr(pacing, "SLICE_SECONDS", seconds)
        monkeypatch.setattr(pacing, "PIECE_CHARACTERS", 7 if worth < 0 else 10**9)
        processors = ["article", "posts", {"use": "keywords", "terms": ["tide"]}]
        for version in ("", " again"):
            site.routes |= forum(version)
            await next_pass(tmp_path / folder, site.url(), processors=processors, **READERS)
    unsteady = dict.fromkeys(("found", "fetched", "duplicate", "duplicate_of"))  # by the clock, or by who came first
    for name in ("articles", "posts", "matches", "topic", "changes"):
        here, in_workers = (
            sorted(repr(item | unsteady) for item in Output(tmp_path / folder).items(name))
            for folder in ("here", "workers")
        )
        assert here and here == in_workers


async def test_pages_that_are_staged_in_slices_cannot_both_find_a_post_new(serve, crawl, monkeypatch):
    monkeypatch.setattr(pacing, "SLICE_SECONDS", -1)
    copies = {f"/t/1?page={n}": thread("discuz", 30, ["The tide came in."]) for n in range(10)}
    site = serve({"/": links(*copies), **copies})
    output = await crawl(site.url(), processors=["posts", {"use": "keywords", "terms": ["tide"]}])
    assert len(output.items("posts")) == len(output.items("matches")) == 30


def test_other_tasks_run_while_many_posts_are_staged(monkeypatch):
    monkeypatch.setattr(pacing, "SLICE_SECONDS", -1)
    seen = set()

    class Watched(ForumPosts):
        async def process(self, curi):
            staging = asyncio.create_task(super().process(curi))
            while not staging.done():
                seen.add(len(curi.staged.items))
                await asyncio.sleep(0)

    run_processor(Watched(), thread("discuz", 30))
    assert seen >= set(range(30))


async def test_no_diff_is_made_in_the_first_pass(serve, tmp_path, monkeypatch):
    diffs, short_diff = [], diff.short_diff
    monkeypatch.setattr(pure_calls, "WORTH_WORKERS_SECONDS", math.inf)
    for module in (diff, pages):
        monkeypatch.setattr(module, "short_diff", lambda *sides: diffs.append(sides) or short_diff(*sides))
    site = serve(forum())
    await next_pass(tmp_path / "out", site.url(), processors=["posts"])
    assert not diffs
    site.routes |= forum(" again")
    output = await next_pass(tmp_path / "out", site.url(), processors=["posts"])
    assert len(diffs) == len(output.items("changes")) > 0


@pytest.mark.parametrize(("mode", "place"), [({"recrawl": {"mode": "full"}}, 3), ({}, 1400)])
async def test_a_huge_page_keeps_all_its_lines_only_for_a_diff_with_the_archive(serve, tmp_path, mode, place):
    site, sizes = serve({}), []

    class Measures(Processor):
        stage = Stage.POSTPROCESS

        async def process(self, curi):
            if PageContent in curi.results:
                sizes.append(sum(map(len, curi.results[PageContent].lines)))

    lines = [f"Tide {n} came in. " * 50 for n in range(1500)]
    for line in ("Low water", "High water"):
        lines[place] = line
        site.routes["/"] = "".join(f"<p>{each}" for each in lines)
        steps = [{"use": Measures, "after": "changes"}]
        output = await next_pass(tmp_path / "out", site.url(), processors=steps, **mode)
    assert [item["diff"].split("\n")[:2] for item in output.items("changes")] == [["- Low water", "+ High water"]]
    assert (max(sizes) <= MAX_CHARACTERS) == bool(mode)
