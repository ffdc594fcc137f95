"""The + and - lines of a seeds file."""

import asyncio
from pathlib import Path

import pytest

from support.crawling import Output, loopback_resolver, until, write_job
from support.dropped import turned_away
from support.site import links, redirect
from toecrawl import open_crawl
from toecrawl.jobs.effects import FrontierEffects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.rpc import ask


@pytest.mark.parametrize(
    ("line", "inside", "outside"),
    [
        ("b.test", ["http://b.test/x", "https://www.b.test:81/"], ["http://ab.test/", "http://b.test.c.test/"]),
        ("http://b.test/", ["https://b.test/x"], ["http://www.b.test/", "http://b.test:81/"]),
        ("b.test/Docs/intro.html", ["http://b.test/docs/x"], ["http://b.test/docs2/"]),
        ("b.test:81", ["http://b.test:81/x"], ["http://b.test/", "http://b.test:810/"]),
        ("192.0.2.1", ["http://192.0.2.1/", "http://192.0.2.1:81/"], ["http://192.0.2.10/"]),
        ("论坛.test  # 茶", ["http://xn--kfsr23j.test/"], ["http://b.test/"]),
        ("http://(test,b,", ["https://b.test/", "http://www.b.test/"], ["http://bb.test/"]),
        ("http://(test,b,)/f", ["http://b.test/forum"], ["http://www.b.test/forum", "http://b.test/"]),
    ],
)
def test_what_a_line_covers(checked, line, inside, outside):
    def accepted(sign, prefixes):
        Path("s.txt").write_text(f"a.test\r\n{sign}{line}\r\n", encoding="utf-16")
        job = checked(f"contact: me\nseeds_file: s.txt\nscope: {{prefixes: {prefixes}}}")
        assert job.warnings == []
        return [url for url in inside + outside if job.scope.decide(url, "L")[0]]

    assert accepted("+", ["a.test"]) == inside
    assert accepted("-", ["*"]) == outside


def opened_with(lines):
    Path("s.txt").write_text("\n".join(lines))
    return open_crawl(write_job(Path("job.yaml"), [], seeds_file="s.txt"), "out", resolver=loopback_resolver)


async def test_a_plus_line_is_no_seed_and_a_minus_line_beats_all_but_a_seed(serve):
    other = serve({"*": "x"}, host="www.b.test")
    site = serve({"/go": redirect("/no/3"), "*": "x"}, host="a.test")
    site.routes["/"] = f"<a href={other.url('/1')}></a><a href=/no/1></a><img src=/no/2><a href=/go>"
    await opened_with([site.url(), site.url("/no/seed"), "+b.test", f"-{site.url('/no/')}"]).run()
    assert (sorted(site.pages), other.pages) == (["/", "/go", "/no/seed"], ["/1"])
    assert turned_away(Output(Path("out"))) == {site.url(f"/no/{n}"): "minus_lines" for n in (1, 2, 3)}


async def test_changed_lines_apply_to_a_running_crawl(serve):
    may_answer = []

    async def late(request):
        await until(lambda: may_answer)
        return links(other.url("/new"), "/no/new", "/yes")

    other = serve({"*": "x"}, host="b.test")
    site = serve({"/": links("/late", "/no/queued"), "/late": late, "*": "x"}, host="a.test")
    task = asyncio.create_task(opened_with([site.url()]).run())
    try:
        await until(lambda: site.asked("/late"))
        folder = CrawlFolder(Path("out").resolve())
        (folder.path / "files/s.txt").write_text(f"{site.url()}\n+b.test\n-{site.url('/no/')}\n")
        await ask(folder, "reload", FrontierEffects)
    finally:
        may_answer.append(True)
        await task
    assert (site.pages, other.pages) == (["/", "/late", "/yes"], ["/new"])
    assert Output(folder.path).status(site.url("/no/queued")) == -5000


async def test_the_lines_hold_in_a_crawl_that_is_resumed_from_its_folder_alone(serve):
    other = serve({"*": "x"}, host="b.test")
    site = serve({"/": links(other.url("/1"), "/no/1"), "*": "x"}, host="a.test")
    opened_with([site.url(), "+b.test", f"-{site.url('/no/')}"]).close()
    Path("s.txt").unlink()
    await open_crawl("out", resolver=loopback_resolver).run()
    assert (site.pages, other.pages) == (["/"], ["/1"])
