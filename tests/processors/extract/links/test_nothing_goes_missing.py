"""Whatever a page points to is fetched, or a log says why not."""

import gzip

import pytest

from support.dropped import annotations, turned_away
from support.site import links, redirect, reply
from toecrawl.engine import uri
from toecrawl.processors.extract.links import css as css_links
from toecrawl.processors.extract.parsers import collector, css

GZIP = {"Content-Encoding": "gzip"}


async def test_each_link_that_is_left_out_has_a_line_with_its_reason(serve, crawl):
    overlong = "/" + "x" * 8000
    site = serve(
        {
            "/": links("http://[url]x/", "ftp://h.test/a.txt", overlong, "javascript:go()", "/shy", "/gone", "/moved"),
            "/shy": "<meta name=robots content=nofollow><a href=/a.txt>",
            "/gone": reply("<img src=/b.png><a href=/>", status=404),
            "/moved": reply("<a href=/shy></a><img src=/c.png>", status=302, headers={"Location": "/shy"}),
        }
    )
    output = await crawl(site.url())
    assert site.pages == ["/", "/shy", "/gone", "/moved"]
    assert turned_away(output) == {
        "http://[url]x/": "invalid",
        "ftp://h.test/a.txt": "scheme",
        site.url(overlong)[:500] + "...": "max_length",
        site.url("/a.txt"): "nofollow",
        site.url("/b.png"): "error_page",
        site.url("/c.png"): "error_page",
    }
    assert annotations(output, site.url()) == ["badLinks:1", "otherSchemes:1", "longLinks:1"]


async def test_a_bad_reference_stays_one_word_in_the_log(serve, crawl):
    output = await crawl(serve({"/": links("http://[a b\n\x1b茶")}).url())
    assert turned_away(output) == {"http://[a%20b%0A%1B%E8%8C%B6": "invalid"}


async def test_a_url_of_the_greatest_length_is_fetched_and_a_longer_redirect_is_not(serve, crawl):
    site = serve()
    longest = "/".ljust(8000 - len(site.url("")), "x")
    site.routes |= {"/": links(longest), longest: redirect(longest + "x")}
    output = await crawl(site.url())
    assert site.pages == ["/", longest]
    assert list(turned_away(output).values()) == ["max_length"]


async def test_links_past_the_limit_of_a_page_are_logged(serve, crawl, monkeypatch):
    monkeypatch.setattr(collector, "MAX_LINKS", 2)
    site = serve({"/": links("/1", "/2", "/3.png"), "*": "x"})
    output = await crawl(site.url())
    assert site.pages == ["/", "/1", "/2"]
    assert turned_away(output) == {site.url("/3.png"): "max_links"}
    assert annotations(output, site.url()) == ["extraLinks:1", "linksTrunc:links"]


@pytest.mark.parametrize(
    ("answer", "annotation"),
    [
        (reply(gzip.compress(b"<a href=/1>" + b" " * 2_000_000 + b"<a href=/no>"), headers=GZIP), "bodyTrunc"),
        (reply(gzip.compress(b"<a href=/1>" + b"<a href=/no>", 0)[:-16], headers=GZIP), "badCoding"),
        (reply("<a href=/1>" + "<noframes>" * 20 + "<a href=/no>"), "linksTrunc:nesting"),
        (reply("a{top:url(/1)}" + " " * 100 + "b{top:url(/no)}", "text/css"), "linksTrunc:size"),
    ],
    ids=["inflated size", "broken coding", "nesting", "sheet size"],
)
async def test_a_page_past_a_limit_gives_its_first_links_and_a_reason(serve, crawl, monkeypatch, answer, annotation):
    monkeypatch.setattr(uri, "MAX_BODY", 1 << 20)
    monkeypatch.setattr(css, "MAX_SHEET", 50)
    monkeypatch.setattr(css_links, "MAX_SHEET", 50)
    site = serve({"/": answer, "*": "x"})
    output = await crawl(site.url())
    assert site.pages == ["/", "/1"]
    assert annotation in annotations(output, site.url())
    assert output.record(site.url()).block == answer.parts[0]


async def test_content_with_a_missing_or_wrong_type_is_read(serve, crawl):
    routes = {
        "/": "<link rel=stylesheet href=/sheet><link rel=manifest href=/app><iframe src=/none></iframe>"
        "<frame src=/plain><img src=/drawing><img src=/png><a href=/notes>",
        "/sheet": reply("@import 'inner';", "text/html"),
        "/inner": reply("a{top:url(/1)}", "text/plain"),
        "/app": reply('{"icons": [{"src": "/2"}]}', "application/json"),
        "/none": reply("<p><a href=/3>", None),
        "/plain": reply("<!DOCTYPE html><a href=/4>", "text/plain"),
        "/drawing": reply("<svg><image href='/5'/></svg>", "text/xml"),
        "/png": reply(b"\x89PNG\r\n\x1a\n<a href=/no>"),
        "/notes": reply("Write <a href=/no> for a link.", "text/plain"),
    }
    site = serve({**routes, "*": "x"})
    output = await crawl(site.url())
    assert sorted(site.pages) == sorted([*routes, "/1", "/2", "/3", "/4", "/5"])
    assert annotations(output, site.url("/none")) == ["sniffed:text/html"]
    assert annotations(output, site.url("/png")) == ["sniffed:image/png"]


async def test_links_that_are_handled_off_the_loop_are_all_accounted_for(serve, crawl):
    outside = [f"http://elsewhere.test/{n}" for n in range(12_000)]
    site = serve({"/": links(*outside, "mailto:a@b.test", "/last"), "*": "x"})
    output = await crawl(site.url())
    assert site.pages == ["/", "/last"]
    assert list(turned_away(output)) == ["mailto:a@b.test", *outside]
    assert annotations(output, site.url()) == ["otherSchemes:1"]
    assert output.record(site.url(), "metadata").block.count(b"\r\noutlink: ") == 12_001
