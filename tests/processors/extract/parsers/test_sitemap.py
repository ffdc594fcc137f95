import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from support.data import shared_data
from toecrawl.engine.web.urls import parse_url
from toecrawl.processors.extract.parsers import sitemap
from toecrawl.processors.extract.parsers.sitemap import find_listed_links

SITE = "http://h.test"
ONE = f"<urlset><url><loc>{SITE}/c</loc></url></urlset>"


def find(body, content_type="", **options):
    body = body.encode() if isinstance(body, str) else body
    return find_listed_links([body], f"{SITE}/a/s.xml", content_type, **{"is_named": True} | options)


def found(body, content_type="", **options):
    return " ".join(link.hop + link.url.removeprefix(SITE) for link in find(body, content_type, **options).links)


def urlset(*locs):
    return "<urlset>" + "".join(f"<url><loc>{loc}</loc></url>" for loc in locs) + "</urlset>"


def public_pages(name):
    """Without images, and without the feed's own link."""
    result = find((shared_data("sitemaps") / name).read_bytes())
    assert (result.cut, result.dropped) == ("", [])
    of_entries = ("url/", "item/link", "entry/", "sitemap")
    return [link.url for link in result.links if link.hop == "L" and link.context.startswith(of_entries)]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("hebdenbridgetimes-articles-sitemap.xml", 74),
        ("shinpaideshou-news-sitemap.xml", 3),
        ("sitemap-images.xml", 1),
        ("sitemap-links.xml", 3),
        ("sitemap.ns.xml", 2),
        ("sitemap.badns.xml", 2),
        ("sitemap-with-bom.txt", 2),
        ("sitemap.txt.gz", 5),
        ("xmlSitemap.gz", 5),
        ("xmlRss_pubDate.xml", 7),
        ("atom.xml", 2),
    ],
)
def test_public_sitemaps_and_feeds(name, count):
    pages = public_pages(name)
    assert len(set(pages)) == len(pages) == count
    assert not any(url.endswith("/edit") for url in pages)


def test_a_real_sitemap_gives_what_an_xml_parser_sees():
    name = "hebdenbridgetimes-articles-sitemap.xml"
    locs = etree.parse(shared_data("sitemaps") / name).iterfind("{*}url/{*}loc")
    assert set(public_pages(name)) == {parse_url(loc.text) for loc in locs}


@pytest.mark.parametrize(
    "body",
    [
        ONE,
        gzip.compress(ONE.encode(), mtime=0),
        gzip.compress(f"{SITE}/c".encode(), mtime=0),
        f"\ufeff# pages\r\n\r\n  {SITE}/c \r\n",
        f"{SITE}/c\r\n".encode("utf-16"),
        ONE.encode("utf-16"),
        f'\n\n<?xml version="1.0"?><!-- <loc>/no</loc> -->{ONE}',
        f'<urlset xmlns="http://www.google.com/schemas/sitemap/0.84"><url><loc> <![CDATA[{SITE}/c]]> </loc></url>',
        "<s:urlset xmlns:s='x'><s:url><s:loc>/c</s:loc></s:url></s:urlset>",
        "<URLSET><URL><LOC>\n\t../c\n</LOC></URL></URLSET>",
        f"<br /><b>Warning</b>: no such index<br />{ONE}",
        "<urlset>" + "<x>" * 100_000 + "a < b<url><loc>/c</loc></url></urlset>",
    ],
    ids=lambda body: ascii(body[:24]),
)
def test_the_same_page_however_it_is_listed(body):
    assert found(body) == "L/c"


@pytest.mark.parametrize(
    ("loc", "target"),
    [
        ("/?a=1&amp;b=2&#38;c=3", "/?a=1&b=2&c=3"),
        ("/?a=1&b=2&copy=3", "/?a=1&b=2&copy=3"),
        ("<![CDATA[/?a=1&amp;b]]>", "/?a=1&amp;b"),
        ("/&#xD800;", "/%EF%BF%BD"),
    ],
)
def test_escapes_are_undone_once_and_a_bare_ampersand_stays(loc, target):
    assert found(urlset(loc)) == f"L{target}"


def test_the_declared_charset_is_used():
    body = ('<?xml version="1.0" encoding="gb2312"?>' + urlset("/镕?q=茶")).encode("gbk")
    assert found(body) == "L/%E9%95%95?q=%B2%E8"


@pytest.mark.parametrize(
    ("body", "links"),
    [
        ("<sitemapindex><sitemap><loc>/1.xml</loc></sitemap></sitemapindex>", "M/1.xml"),
        (
            "<urlset><url><loc>/1</loc><image:image><image:loc>/i</image:loc></image:image>"
            "<video:thumbnail_loc>/t</video:thumbnail_loc><xhtml:link rel='alternate' href='/2'/></url></urlset>",
            "L/1 L/2 E/i E/t",
        ),
        (
            f"<rss><channel><item><link>/t/1</link></item><item><guid>{SITE}/t/2</guid></item>"
            f"<item><guid isPermaLink='false'>{SITE}/no</guid><guid>tag:no</guid><enclosure url='/e.mp3'/></item>"
            "<item><description><![CDATA[<link>/no</link>]]></description></item></channel></rss>",
            "L/t/1 L/t/2 E/e.mp3",
        ),
        ("<rdf:RDF><item rdf:about='x'><link>/1</link></item></rdf:RDF>", "L/1"),
        (
            "<feed xml:base='/f/'><link rel='next' href='?p=2'/><link rel='hub' href='/no'/><entry xml:base='e/'>"
            "<link href='1'/><link rel='edit' href='/no'/><link rel='enclosure' href='/v'/></entry></feed>",
            "L/f/?p=2 L/f/e/1 E/v",
        ),
        ('<?xml-stylesheet type="text/xsl" href="s.xsl"?><urlset/>', "E/a/s.xsl"),
    ],
)
def test_what_each_format_points_to(body, links):
    assert (found(body), find(body).cut) == (links, "")


@pytest.mark.parametrize("body", ["", "<html><a href=/no>", "<data><loc>/no</loc></data>", gzip.compress(b"\0\1")])
def test_anything_else_is_no_list(body):
    assert find(body) is None


def test_lines_of_urls_count_only_in_what_is_named_as_a_sitemap():
    assert find(f"{SITE}/c", is_named=False) is None
    assert found(ONE, is_named=False) == "L/c"


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    bomb = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    dtd = f'<!DOCTYPE urlset [<!ENTITY e0 "x">{bomb}<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    result = find(dtd + urlset("/&e12;", "/&file;", "/ok"))
    assert [link.url for link in result.links] == [f"{SITE}/ok"]
    assert [(reason, link.url) for reason, link in result.dropped] == [("invalid", "/&e12;"), ("invalid", "/&file;")]


def test_a_file_that_breaks_off_gives_no_half_url():
    result = find(urlset("/1", "/22").partition("2</loc>")[0])
    assert ([link.url for link in result.links], result.cut) == ([f"{SITE}/1"], "malformed")


def test_a_gzip_bomb_is_cut(monkeypatch):
    monkeypatch.setattr(sitemap, "MAX_BYTES", 1 << 20)
    result = find(gzip.compress(b"<urlset><url><loc>/1</loc></url>" + b" " * (8 << 20) + b"<url><loc>/2</loc>", 1))
    assert (len(result.links), result.cut) == (1, "size")


def test_pages_go_before_images_at_the_limit_on_links(monkeypatch):
    monkeypatch.setattr(sitemap, "MAX_LINKS", 3)
    body = "<urlset>" + "".join(f"<url><loc>/{n}</loc><image:loc>/i{n}</image:loc></url>" for n in "12") + "</urlset>"
    assert (found(body), find(body).cut) == ("L/1 L/2 E/i1", "links")
    assert [(reason, link.url) for reason, link in find(body).dropped] == [("max_links", f"{SITE}/i2")]


def test_running_out_of_time_is_said():
    assert find(urlset(*range(50_000)), seconds=0.001).cut == "time"


def test_a_piece_may_end_anywhere(monkeypatch):
    body = f"<!-- x -->{urlset('/茶?a&amp;b', '<![CDATA[/2]]>', '<!-- <loc>/no</loc> -->/3')}".encode()
    monkeypatch.setattr(sitemap, "HEAD_BYTES", 20)
    for size in range(1, 40):
        monkeypatch.setattr(sitemap, "_PIECE", size)
        assert found(body, "text/xml; charset=utf-8") == "L/%E8%8C%B6?a&b L/2 L/3", size


@settings(max_examples=100)
@given(st.lists(st.text("ab&<>;#'\"]!-茶", max_size=8).map(lambda text: f"{SITE}/?{text}"), max_size=5), st.booleans())
def test_any_list_of_urls_comes_back(urls, is_packed):
    body = urlset(*map(escape, urls)).encode()
    result = find(gzip.compress(body) if is_packed else body, "text/xml; charset=utf-8")
    assert [link.url for link in result.links] == list(dict.fromkeys(map(parse_url, urls)))


PIECES = [
    "<url>", "</url>", "<loc>", "</loc>", "<image:loc>", "<link href='", "<item xml:base='", "<guid>", "<![CDATA[",
    "]]>", "<!--", "-->", "</urlset>", "http://", "&#0;", "&amp;", *"<>'\"/[ \n\0x茶",
]  # fmt: skip


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3), max_size=30).map(b"".join))
def test_junk_cannot_spoil_what_precedes_it(junk):
    urls = [link.url for link in find(b"<urlset><url><loc>/first</loc></url>" + junk, "text/xml;charset=utf-8").links]
    assert urls[0] == f"{SITE}/first"
    assert all(parse_url(url) == url for url in urls)
