import asyncio
import contextlib
import gc
import gzip
import os
import resource
import sys
import zlib

import brotli
import pytest

from support.crawling import until
from support.fetching import client_of, fetch
from support.site import in_turn, links, raw, reply, text
from toecrawl import CrawlError
from toecrawl.engine.storage.spool import MEMORY_LIMIT
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.transport import connections
from toecrawl.processors.fetch.transport.protocol import RawProtocol

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGE = b"<a href=/next>"
HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
LENGTH = b"Content-Length: %d\r\n" % len(PAGE)


def encoded(coding, body):
    return reply(body, headers={"Content-Encoding": coding}).parts[0]


ODD = {
    "gzip": encoded("gzip", gzip.compress(PAGE)),
    "deflate": encoded("deflate", zlib.compress(PAGE)),
    "raw deflate": encoded("deflate", zlib.compress(PAGE, wbits=-15)),
    "brotli": encoded("br", brotli.compress(PAGE)),
    "zstd": encoded("zstd", zstd.compress(PAGE)),
    "two codings": encoded("gzip, br", brotli.compress(gzip.compress(PAGE))),
    "long header": HTML + b"X: " + b"a" * 20_000 + b"\r\n\r\n" + PAGE,
    "many headers": HTML + b"X: y\r\n" * 500 + b"\r\n" + PAGE,
    "bare LF and a control byte": b"HTTP/1.0 200\nContent-Type: text/html\nX-K: a\x01b\n\n" + PAGE,
    "folded header": b"HTTP/1.1 200\r\nContent-Type:\r\n text/html\r\n\r\n" + PAGE,
    "odd names": HTML + b"Bad Name: 1\r\n\xe9: \xb2\xe8\r\nno colon\r\n\r\n" + PAGE,
    "length twice": HTML + LENGTH * 2 + b"\r\n" + PAGE,
    "length and chunks": HTML + LENGTH + b"Transfer-Encoding: chunked\r\n\r\ne\r\n" + PAGE + b"\r\n0\r\n\r\n",
}


@pytest.mark.parametrize("wire", ODD.values(), ids=ODD)
async def test_what_a_browser_shows_is_archived_as_sent_and_parsed(serve, crawl, wire):
    site = serve({"/": raw(wire), "/next": "x"})
    output = await crawl(site.url())
    assert (output.status(site.url()), output.record(site.url()).block, site.pages) == (200, wire, ["/", "/next"])


@pytest.mark.parametrize(
    ("before", "message", "after"),
    [
        (b"HTTP/1.1 103 Early Hints\r\n\r\n", HTML + LENGTH + b"\r\n" + PAGE, b""),
        (b"", HTML + LENGTH + b"\r\n" + PAGE, b"HTTP/1.1 500 excess\r\n\r\n"),
        (b"", b"HTTP/1.1 204 No Content\r\n" + LENGTH + b"\r\n", PAGE),
        (b"", b"HTTP/1.1 101 Switching Protocols\r\n\r\n", b"\x81\x00"),
    ],
)
async def test_what_surrounds_a_response_reaches_neither_it_nor_the_next(serve, opened, before, message, after):
    site = serve({"/": raw(before + message + after, then="keep"), "/next": "next"})
    async with client_of(opened(site.url())) as client:
        first, second = await fetch(client, site.url()), await fetch(client, site.url("/next"))
    assert (first.head + b"".join(first.framed), b"".join(second.payload)) == (message, b"next")


async def test_http_0_9_is_a_page_and_a_bad_response_is_never_a_400(serve, crawl):
    site = serve({"/old": raw(b"<html>old</html>"), "/bad": raw(HTML + LENGTH + b"Content-Length: 1\r\n\r\n" + PAGE)})
    output = await crawl([site.url("/old"), site.url("/bad")])
    assert (output.status(site.url("/old")), output.record(site.url("/old"), "resource").block) == (
        200,
        b"<html>old</html>",
    )
    assert output.line(site.url("/bad"))[1::10] == ["-3", "bad_response:_its_Content-Length_headers_disagree"]


async def test_endless_headers_end_their_url_at_once_and_the_crawl_goes_on(serve, crawl):
    site = serve({"/": links("/long", "/next"), "/long": raw(HTML + b"X: y\r\n" * 50_000, then="keep"), "/next": "x"})
    output = await crawl(site.url())
    assert output.line(site.url("/long"))[1::10] == ["-3", "bad_response:_its_headers_are_longer_than_256_KiB"]
    assert site.pages == ["/", "/long", "/next"]


async def test_a_server_that_promises_keep_alive_and_closes_loses_no_url(serve, crawl):
    pages = [f"/{number}" for number in range(20)]
    site = serve({"*": links(*pages, headers={"Connection": "keep-alive"}, then="close")})
    output = await crawl(site.url(), fetch={"max_retries": 0})
    assert [output.status(site.url(page)) for page in pages] == [200] * 20


async def test_a_408_that_closes_a_kept_connection_is_not_the_urls_answer(serve, opened):
    expired = text("", status=408, headers={"Connection": "close"}, then="close")
    site = serve({"/": in_turn("first", expired, "second", expired)})
    async with client_of(opened(site.url())) as client:
        assert [(await fetch(client, site.url())).status for _ in range(3)] == [200, 200, 408]


async def test_a_post_goes_once_and_on_a_new_connection(serve, opened):
    site = serve({"/": "x", "/drop": raw()})
    async with client_of(opened(site.url())) as client:
        await fetch(client, site.url())
        assert (await fetch(client, site.url(), b"a=1")).request == site.requests[1].raw
        with pytest.raises(FetchFailed) as failure:
            await fetch(client, site.url("/drop"), b"a=2")
    assert [(request.connection, request.body) for request in site.requests] == [(1, b""), (2, b"a=1"), (3, b"a=2")]
    assert (failure.value.status, failure.value.retry) == (-3, False)


async def test_settings_are_per_site_and_read_at_each_fetch(serve, opened):
    site = serve({"/": text(bytes(100)), "/late": text("x", delay=0.3)})
    overrides = [{"site": "small.test", "fetch": {"max_bytes": 10, "idle_timeout": 0.1}}]
    controller = opened(site.url(), overrides=overrides)
    async with client_of(controller) as client:
        assert (await fetch(client, site.url("/late", "a.test"))).status == 200
        with pytest.raises(FetchFailed, match="no response"):
            await fetch(client, site.url("/late", "small.test"))
        controller.crawl.order.fetch = controller.crawl.order.fetch.model_copy(update={"max_bytes": 50})
        controller.crawl.order.overrides[0].fetch.idle_timeout = 20
        sizes = [(await fetch(client, site.url(host=host))).payload.size for host in ("www.small.test", "a.test")]
    assert sizes == [10, 50]


async def test_a_sites_headers_and_user_agent_go_to_that_site_alone(serve, crawl):
    site = serve({"/": "x"})
    overrides = [{"site": "b.test", "fetch": {"user_agent": "teabot", "headers": {"X-Site": "b"}}}]
    await crawl(
        [site.url(host="a.test"), site.url(host="b.test")], fetch={"headers": {"X-All": "1"}}, overrides=overrides
    )
    sent = {
        (headers["host"][0], headers["user-agent"].partition("/")[0], headers["x-all"], headers.get("x-site"))
        for headers in (request.headers for request in site.requests)
    }
    assert sent == {("a", "toecrawl", "1", None), ("b", "teabot", "1", "b")}


async def test_idle_connections_are_capped_over_all_hosts_and_the_oldest_goes_first(serve, opened, monkeypatch):
    monkeypatch.setattr(connections, "MAX_IDLE", 2)
    site = serve({"/": "x"})
    async with client_of(opened(site.url())) as client:
        for name in "abacab":
            await fetch(client, site.url(host=f"{name}.test"))
    assert [request.connection for request in site.requests] == [1, 2, 1, 3, 1, 4]


async def test_an_idle_connection_is_closed_after_a_while(serve, opened, monkeypatch):
    monkeypatch.setattr("toecrawl.processors.fetch.transport.pool.KEEP_ALIVE_SECONDS", 0.01)
    site = serve({"/": "x"})
    async with client_of(opened(site.url())) as client:
        await fetch(client, site.url())
        await until(lambda: not client._connections._idle)
        await fetch(client, site.url())
    assert [request.connection for request in site.requests] == [1, 2]


async def test_nothing_is_kept_of_a_connection_that_was_closed_to_make_room(serve, opened, monkeypatch):
    monkeypatch.setattr(connections, "MAX_IDLE", 5)
    site = serve({"/": "x"})
    async with client_of(opened(site.url())) as client:
        for number in range(100):
            await fetch(client, site.url(host=f"h{number}.test"))
        await asyncio.sleep(0)
        gc.collect()
        assert (
            sum(type(each) is RawProtocol and each._loop is asyncio.get_running_loop() for each in gc.get_objects())
            == 5
        )


async def test_fetches_at_once_leave_descriptors_for_the_archive(serve, opened, monkeypatch):
    monkeypatch.setattr("toecrawl.processors.fetch.transport.client.descriptor_limit", lambda: 6)
    site = serve({"/": "x"})
    async with client_of(opened(site.url())) as client:
        captures = await asyncio.gather(*(fetch(client, site.url()) for _ in range(10)))
    assert ([capture.status for capture in captures], site._connections) == ([200] * 10, 2)


@contextlib.contextmanager
def no_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("host", ["127.0.0.1", "a.test"])
async def test_a_fetch_waits_for_a_descriptor(serve, opened, caplog, host):
    async def resolver(host):
        os.close(os.open(os.devnull, os.O_RDONLY))
        return ["127.0.0.1"]

    site = serve({"/": "x"}, host=host)
    async with client_of(opened(site.url(), resolver=resolver)) as client:
        with no_descriptors():
            fetching = asyncio.create_task(fetch(client, site.url()))
            await until(lambda: "too many open files" in caplog.text)
        assert (await fetching).status == 200


async def test_a_lasting_lack_of_descriptors_ends_the_run_and_not_the_url(serve, opened):
    site = serve({"/": "x"})
    async with client_of(opened(site.url(), fetch={"timeout": 0.2})) as client:
        with pytest.raises(CrawlError, match="ulimit -n"), no_descriptors():
            await fetch(client, site.url())


async def test_closing_ends_work_on_a_large_body(serve, opened):
    site = serve({"/": text(bytes(3 * MEMORY_LIMIT))})
    async with client_of(opened(site.url())) as client:
        capture = await fetch(client, site.url())
        pieces = iter(capture.framed)
        next(pieces)
    with pytest.raises(CrawlError, match="ended"):
        next(pieces)
    assert len(b"".join(capture.payload)) == 3 * MEMORY_LIMIT
