import gzip
import os
import socket
import ssl

import pytest
import trustme

from support.crawling import sha1
from support.site import in_turn, links, raw, redirect, reply, text
from toecrawl import Processor, Stage, __version__

CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n"
ODD = b"HTTP/1.1 200 Fine\r\ncontent-disposition:  inline; filename=\xb2\xe8.txt\r\nCONTENT-LENGTH:1\r\n\r\nx"


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority, tmp_path, monkeypatch):
    """Makes a server's context for a name, from an authority that the crawler trusts."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def context_for(name, issuer=authority):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issuer.issue_cert(name).configure_cert(context)
        return context

    return context_for


@pytest.mark.parametrize("secure", [False, True])
async def test_the_archive_has_the_wires_bytes_both_ways_on_one_connection(serve, crawl, tls, secure):
    packed = gzip.compress(b"<a href=/odd><a href='/m%252Fn%2Fo?/t/7/&z&k=%B2%E8'><a href='/q?'>")
    first = CHUNKED.replace(b"\r\n\r\n", b"\r\nContent-Encoding: gzip\r\n\r\n")
    chunks = [b"%x\r\n%s\r\n" % (len(part), part) for part in (packed[:9], packed[9:], b"")]
    routes = {"/": raw(first, *chunks, then="keep"), "/odd": raw(ODD, then="keep"), "*": "leaf"}
    site = serve(routes, host="a.test", tls=tls("a.test") if secure else None)
    output = await crawl(site.url())
    assert site.pages == ["/", "/odd", "/m%252Fn%2Fo?/t/7/&z&k=%B2%E8", "/q?"]
    assert {request.connection for request in site.requests} == {1}
    for request in site.requests:
        assert output.record(site.url(request.target), "request").block == request.raw
    assert output.record(site.url("/odd")).block == ODD
    page = output.record(site.url())
    assert page.block == first + b"".join(chunks)
    assert page.headers["WARC-Payload-Digest"] == sha1(packed)
    assert page.headers["WARC-IP-Address"] == "127.0.0.1"


@pytest.mark.parametrize(("name", "trusted", "reason"), [("b.test", True, "mismatch"), ("a.test", False, "issuer")])
async def test_a_bad_certificate_is_logged_with_its_reason(serve, crawl, tls, authority, name, trusted, reason):
    bad = serve({"/": "secret"}, host="a.test", tls=tls(name, authority if trusted else trustme.CA()))
    output = await crawl([bad.url(), serve({"/": "fine"}).url()])
    line = output.line(bad.url("/robots.txt"))
    assert line[1] == "-2" and line[11].startswith("bad_certificate") and reason in line[11]
    assert output.status(bad.url()) == -61


async def test_request_headers(serve, crawl):
    other = serve({"/i.png": "x"}, address="127.0.0.2")
    site = serve({"/a?b": f'<a href="/c"><img src="{other.url("/i.png")}">', "/c": "x"})
    await crawl(site.url("/a?b"), fetch={"headers": {"accept": "*/*", "X-Name": "茶"}})
    headers = site.asked("/c")[0].headers
    assert headers["host"] == f"127.0.0.1:{site.port}"
    assert headers["user-agent"] == f"toecrawl/{__version__} (+https://example.org/tests)"
    assert (headers["accept"], headers["x-name"].encode("latin-1")) == ("*/*", "茶".encode())
    assert headers["referer"] == site.url("/a?b")
    assert other.asked("/i.png")[0].headers["referer"] == site.url("/")


async def test_cookies_come_back_byte_for_byte_even_after_a_resume(serve, crawl):
    other = serve({"/i": "x"}, address="127.0.0.2")
    site = serve(
        {"/": reply(f'<a href=/a><img src="{other.url("/i")}">', headers={"Set-Cookie": "k=\xb2\xe8 1"}), "/a": "x"}
    )
    await crawl(site.url(), limits={"max_documents": 1})
    await crawl(site.url())
    assert site.asked("/a")[0].headers["cookie"] == "k=\xb2\xe8 1"
    assert "cookie" not in other.asked("/i")[0].headers


async def test_a_redirect_is_archived_and_its_location_keeps_its_bytes(serve, crawl):
    site = serve({"/": redirect("/caf\xe9?q=\xb2\xe8#top"), "*": "x"})
    output = await crawl(site.url())
    assert site.pages == ["/", "/caf%E9?q=%B2%E8"]
    assert output.line(site.url("/caf%E9?q=%B2%E8"))[4:6] == ["R", site.url()]
    assert output.status(site.url()) == 302


async def test_a_dead_kept_alive_connection_is_not_the_urls_failure(serve, crawl):
    answered = set()

    def once_a_connection(request):
        if request.connection in answered:
            return raw(then="reset")
        answered.add(request.connection)
        return links("/a", "/b")

    site = serve({"/robots.txt": once_a_connection, "*": once_a_connection})
    output = await crawl(site.url(), fetch={"max_retries": 0})
    assert [(line[1], line[11]) for line in output.log] == [("200", "-")] * 4


async def test_a_fresh_connection_that_closes_is_not_silently_asked_twice(serve, crawl):
    site = serve({"/": links("/drop", headers={"Connection": "close"}), "/drop": raw()})
    output = await crawl(site.url(), fetch={"max_retries": 0})
    assert len(site.asked("/drop")) == 1
    assert output.status(site.url("/drop")) == -3


async def test_an_unasked_response_is_not_taken_for_the_next_urls(serve, crawl):
    site = serve({"/": raw(*links("/a").parts, *text("stray").parts, then="keep"), "/a": text("real")})
    output = await crawl(site.url(), politeness={"min_delay": 0.1})
    assert output.record(site.url("/a")).block.endswith(b"real")


async def test_cut_responses_say_why(serve, crawl):
    short = raw(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\nforty")
    routes = {
        "/short": short,
        "/mended": in_turn(short, text("whole")),
        "/big": text(bytes(5000)),
        "/drip": raw(b"HTTP/1.1 200 OK\r\n\r\n", *[b"x"] * 500, gap=0.02),
        "/stall": raw(b"HTTP/1.1 200 OK\r\n\r\nx", then="keep"),
        "/bad-chunk": raw(CHUNKED + b"2\r\nab\r\n", b"zz\r\n", then="keep"),
    }
    site = serve({**routes, "/mute": raw(then="keep")})
    settings = {"timeout": 1, "idle_timeout": 0.5, "max_bytes": 1000, "max_retries": 1}
    output = await crawl([site.url(path) for path in site.routes], fetch=settings, frontier={"queue_policy": "elfhash"})
    causes = [output.record(site.url(path)).headers.get("WARC-Truncated") for path in routes]
    assert causes == ["disconnect", None, "length", "time", "time", "unspecified"]
    assert output.line(site.url("/big"))[2::9] == ["1000", "lenTrunc"]
    assert output.line(site.url("/short"))[11] == "2t,lostTrunc"
    assert output.status(site.url("/mute")) == -4


async def test_a_peer_that_never_answers_the_handshake_times_out(serve, crawl):
    with socket.create_server(("127.0.0.2", 0)) as mute:
        url = f"https://127.0.0.2:{mute.getsockname()[1]}/"
        output = await crawl([url, serve({"/": "x"}).url()], fetch={"connect_timeout": 0.3, "max_retries": 0})
    assert output.line(url + "robots.txt")[1::10] == ["-2", "no_answer_in_0.3_s"]


async def test_a_large_body_goes_through_the_disk_unchanged(serve, crawl):
    body = os.urandom(3_000_000)
    wire = CHUNKED.replace(b"text/html", b"video/mp4") + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    site = serve({"/": raw(wire)})
    output = await crawl(site.url())
    assert output.record(site.url()).block == wire
    assert output.record(site.url()).headers["WARC-Payload-Digest"] == sha1(body)
    assert not list((output.folder / "state/scratch").iterdir())


async def test_a_fetcher_before_http_takes_its_place(serve, crawl):
    class Canned(Processor):
        stage = Stage.FETCH

        async def process(self, curi):
            if curi.url.endswith("/canned"):
                curi.respond(200, {"Content-Type": "text/html"}, b"<a href=/real>")

    site = serve({"/real": "x"})
    output = await crawl(site.url("/canned"), processors=[{"use": Canned, "before": "http"}])
    assert site.pages == ["/real"]
    assert output.record(site.url("/canned")).block.endswith(b"\r\n\r\n<a href=/real>")
