import pytest

from support.site import links, reply
from toecrawl.processors.extract.links.css import CssLinks
from toecrawl.processors.extract.links.html import HtmlLinks
from toecrawl.testing import run_processor

TEA = "<p>本论坛讨论各种茶叶的产地、制作方法和冲泡技巧，欢迎大家分享。</p>"


def found(body, processor=None, **options):
    result = run_processor(processor or HtmlLinks(), body, url="http://h.test/a/", **options)
    return [(link.url.removeprefix("http://h.test"), link.hop) for link in result.links]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ('<a href="/茶?q=茶">'.encode("gbk"), "text/html; charset=gb2312"),
        ('<meta charset=gbk><a href="/茶?q=茶">'.encode("gbk"), "text/html"),
        ((TEA + '<a href="/茶?q=茶">').encode("gbk"), "text/html"),
        (b"\xff\x80<p>" + '<a href="/茶?q=茶">'.encode("gbk"), "text/html; charset=gbk"),
    ],
)
def test_links_are_read_in_the_pages_real_charset(body, content_type):
    assert found(body, headers={"Content-Type": content_type}) == [("/%E8%8C%B6?q=%B2%E8", "L")]


def test_a_style_sheet_has_its_own_charset_and_base():
    sheet = '@charset "gbk"; @import "n.css"; a{top:url(../茶.png)} b{top:url(data:x)}'.encode("gbk")
    assert found(sheet, CssLinks(), headers={"Content-Type": "text/css"}) == [
        ("/a/n.css", "E"),
        ("/%E8%8C%B6.png", "E"),
    ]


def test_links_in_headers():
    headers = {"Link": "</s.css>; rel=stylesheet, </2>; rel=next", "Refresh": "3; url=later"}
    assert found(b"", headers=headers) == [("/a/later", "R"), ("/s.css", "E"), ("/2", "L")]


@pytest.mark.parametrize(
    ("markup", "header", "follows"),
    [
        ('<meta name="ROBOTS" content="index, NOFOLLOW">', "all", False),
        ('<meta name="toecrawl" content="none">', "all", False),
        ('<meta name="otherbot" content="nofollow">', "all", True),
        ('<meta name="robots" content="max-image-preview: none">', "all", True),
        ("", "noindex, nofollow", False),
        ("", "toecrawl: nofollow", False),
        ("", "otherbot: nofollow", True),
        ("", "max-snippet: 5, nofollow", False),
    ],
)
def test_nofollow_drops_links_and_keeps_embeds(markup, header, follows):
    page = f"{markup}<img src=/i><a href=/l>"
    assert found(page, headers={"X-Robots-Tag": header}) == [("/i", "E"), ("/l", "L")][: 1 + follows]


async def test_nofollow_is_ignored_with_robots_and_error_pages_give_no_links(serve, crawl):
    site = serve({"/": '<meta name=robots content=nofollow><a href="/gone">', "/gone": links("/more", status=404)})
    await crawl(site.url(), politeness={"robots": "ignore"})
    assert site.pages == ["/", "/gone"]


async def test_a_large_page_is_read_to_its_end(serve, crawl):
    site = serve({"/": reply("<p>filler</p>" * 100_000 + "<a href=/last>"), "/last": "x"})
    await crawl(site.url())
    assert site.pages == ["/", "/last"]
