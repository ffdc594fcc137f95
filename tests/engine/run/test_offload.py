import asyncio
import gzip
import threading
from types import SimpleNamespace

from support.crawling import until
from support.site import links
from toecrawl import CrawlURI
from toecrawl.engine.run import offload
from toecrawl.processors.extract.links import html as html_links
from toecrawl.processors.extract.links import stage_links
from toecrawl.processors.extract.parsers.collector import PageLinks


async def test_a_host_of_pages_that_are_slow_to_read_stalls_no_other(serve, opened, monkeypatch):
    find, may_end, being_read = html_links.find_html_links, threading.Event(), []

    def find_slowly(utf8, url, charset, seconds):
        if utf8 != b"slow":
            return find(utf8, url, charset, seconds)
        if seconds is None:
            being_read.append(url)
            may_end.wait(30)
        return PageLinks(cut="time")

    monkeypatch.setattr(html_links, "find_html_links", find_slowly)
    monkeypatch.setattr(offload, "MAX_BACKLOG_SECONDS", 0)
    slow = serve({"/": links(*(f"/{n}" for n in range(100))), "*": "slow"}, host="slow.test")
    other = serve({"*": lambda request: links(request.target + "x")}, host="other.test")
    controller = opened([slow.url(), other.url()], toe_threads=20, scope={"max_hops": 40})
    task = asyncio.create_task(controller.run())
    try:
        await until(lambda: len(other.pages) == 41)
        assert len(being_read) == 1
        assert len(slow.pages) < 20
    finally:
        may_end.set()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def test_a_page_that_needs_more_time_than_the_loop_gives_is_still_read_whole(serve, crawl, monkeypatch):
    monkeypatch.setattr(stage_links, "LOOP_SECONDS", 1e-9)
    site = serve({"/": "<p>filler</p>" * 10_000 + "<a href=/last>", "/last": "x"})
    output = await crawl(site.url())
    assert (site.pages, output.line(site.url())[11]) == (["/", "/last"], "-")


async def test_work_leaves_the_loop_if_its_page_is_large_or_such_work_has_proved_slow(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(offload, "time", SimpleNamespace(perf_counter=lambda: now[0], thread_time=lambda: now[0]))
    offloader = offload.Offloader(None, lambda: 0)

    async def runs_on_the_loop(kind, size, seconds):
        def work():
            now[0] += seconds
            return threading.current_thread() is threading.main_thread()

        curi = CrawlURI("http://a.test/")
        curi.respond(200, {}, b"x" * size)
        return await offloader.run(kind, curi, work)

    assert [await runs_on_the_loop("slow", 10_000, 1) for _ in range(2)] == [True, False]
    assert await runs_on_the_loop("quick", 10_000, 0.001)
    quick = [await runs_on_the_loop("quick", 200_000, 0.001) for _ in range(30)]
    assert (quick[0], quick[-1]) == (False, True)
    assert not await runs_on_the_loop("quick", 300_000, 0.001)


async def test_a_large_payload_leaves_the_loop_even_if_little_comes_of_inflating_it():
    curi = CrawlURI("http://a.test/")
    curi.respond(200, {"Content-Encoding": "gzip"}, gzip.compress(b"x") + bytes(900_000))
    assert not curi.is_large
    assert (
        await offload.Offloader(None, lambda: 0).run("pack", curi, threading.current_thread) != threading.main_thread()
    )
