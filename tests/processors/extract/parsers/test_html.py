from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.engine.link import Hop, Link
from toecrawl.processors.extract.parsers import collector, html, html_reader
from toecrawl.processors.extract.parsers.collector import PageLinks
from toecrawl.processors.extract.parsers.html import find_html_links

SITE = "http://h.test"


def find(page, charset="utf-8"):
    return find_html_links(page.encode() if isinstance(page, str) else page, f"{SITE}/a/b.html", charset)


def reasons(result):
    return [(reason, link.url) for reason, link in result.dropped]


def found(page, charset="utf-8"):
    """Each link as its hop's letter and its URL, such as `L/x E/y.png`."""
    return " ".join(link.hop + link.url.removeprefix(SITE) for link in find(page, charset).links)


@pytest.mark.parametrize(
    ("page", "links"),
    [
        ("<a href=/1><AREA HREF='/2'><a name=x><div href=/no src=/no><form action=/no>", "L/1 L/2"),
        ("<img src=/1><image src=/2><script src=/3></script><embed src=/4><bgsound src=/5>", "E/1 E/2 E/3 E/4 E/5"),
        ("<video src=/1 poster=/2><source src=/3><track src=/4></video><audio src=/5>", "E/1 E/2 E/3 E/4 E/5"),
        ("<frameset><frame src=/1><frame src=/2></frameset>", "E/1 E/2"),
        ("<iframe src=/1></iframe><object data=/2><param name=Movie value=/3></object>", "E/1 E/2 E/3"),
        ("<param name=quality value=high><param name=src value=true><param name=url value=s.wmv>", "E/a/s.wmv"),
        ("<input type=IMAGE src=/1><input src=/no value=/no>", "E/1"),
        ("<body background=/1><table background=/2><tr><td background=/3><p background=/no>", "E/1 E/2 E/3"),
        ("text<BODY background=/1><body style='top:url(/2)'><a href=/3>", "E/1 E/2 L/3"),
        ("<link rel='Shortcut Icon' href=/1><link href=/2 rel='alternate stylesheet'>", "E/1 E/2"),
        ("<link rel=manifest href=/1><link rel=preload href=/2 imagesrcset='/3 2x'>", "E/1 E/2 E/3"),
        ("<link rel=next href=/1><link rel=canonical href=/2><link rel=alternate href=/3>", "L/1 L/2 L/3"),
        ("<link rel=dns-prefetch href=//x><link rel=preconnect href=//y><link rel=pingback href=/z><link href=/z>", ""),
        (
            '<img srcset="/w_8,h_6/p.jpg 1x,/q.jpg, data:image/gif;base64,R0lG 3x"><source srcset=/r>',
            "E/w_8,h_6/p.jpg E/q.jpg E/r",
        ),
        ("<svg><a xlink:href=/1><use href='/2#i'/><use href=#no /><image xlink:href='/3'/></a></svg>", "L/1 E/2 E/3"),
        ("<svg><path fill='url(#no)' mask='url(/1#m)' stroke=red /><feImage href='/2'/></svg>", "E/1 E/2"),
        ("<STYLE>@import '/1';\r\na{top:url(/2?a&amp;b)}</STYLE>url(/no)<style>url(/3)", "E/1 E/2?a&amp;b E/3"),
        ('<p style="top:url(&quot;/1&quot;)">url(/no)', "E/1"),
        ("<noscript><img src=/1></noscript><template><a href=/2><img src='{{no}}'></template>", "E/1 L/2"),
        ("<script src=/1 /><title/><style/><iframe src=/2 /><a href=/3><script>'<a href=/no>'", "E/1 E/2 L/3"),
        (
            "<noscript><style>url(/1)</style><script src=/2 /><noscript><a href=/3></noscript><a href=/4>",
            "E/1 E/2 L/3 L/4",
        ),
        ("<svg><style><![CDATA[url(/1)]]></style><title/><script href='/2'/><a href=/3>", "E/1 E/2 L/3"),
        ("<select><option><img src=/1></select><table><td><a href=/2></td><a href=/3></table>", "E/1 L/2 L/3"),
        ("<frameset><frame src=/1></frameset><a href=/2></html><img src=/3>", "E/1 L/2 E/3"),
        (
            "<template/></template><img src='/{{1}}'><template><noscript><img src='{{no}}'></noscript>",
            "E/%7B%7B1%7D%7D",
        ),
        ("<iframe><a href=/1></iframe><noframes><a href=/2></noframes><noembed><img src=/3></noembed>", "L/1 L/2 E/3"),
        ("<!--[if lt IE 9]><script src=/1></script><![endif]--><!--[if !IE]><!--><a href=/2>", "E/1 L/2"),
        ("<a href=/1><iframe srcdoc='&lt;img src=&quot;/2&quot;>'></iframe><a href=/3>", "L/1 E/2 L/3"),
        ("<!-- <a href=/no> --><textarea><a href=/no></textarea><title><a href=/no></title><xmp><a href=/no>", ""),
        ("""<script>w('<a href="/u?x=1&amp;y=2">'); location = "/no.html"</script><p onclick="go('/no')">""", ""),
    ],
)
def test_elements(page, links):
    assert found(page) == links


@pytest.mark.parametrize(
    ("page", "links"),
    [
        ('<img src="/dot.gif" data-src="/real.jpg"><div data-srcset="/d.jpg 2x">', "E/dot.gif E/real.jpg E/d.jpg"),
        ("<img data-original=p.JPG?v=2><img data-lazy-src=//c.test/7>", "E/a/p.JPG?v=2 Ehttp://c.test/7"),
        ("<img file='forum.php?mod=image' zoomfile=d/1.png><p file=/no.png>", "E/a/forum.php?mod=image E/a/d/1.png"),
        ("<img data-src=thumb/7><iframe data-src='v?id=1'></iframe><img data-src=7>", "E/a/thumb/7 E/a/v?id=1"),
        ("<img longdesc=d.html><img longdesc='A cat'><img longdesc=d.txt>", "E/a/d.html E/a/d.txt"),
        ("<link rel=logo href=/1.PNG?v=2><link href=/2.txt><link rel=profile href=/no>", "E/1.PNG?v=2 E/2.txt"),
        ("<amp-img src=/1 srcset='/2 2x'></amp-img><amp-video src=/3 poster=/4>", "E/1 E/2 E/3 E/4"),
        ("<div data-bg='url(/1.png)'>", "E/1.png"),
        ("<p data-src=7 data-original='Tea.com' data-lazy=true data-bg=#fff data-img=2024/05 data-srcset='a b'>", ""),
        ("""<img data-src='/{{id}}.png' data-image='{"u":"a.png"}' data-thumb="'+p+'.png">""", ""),
        ('<meta property="og:site_name" content="Tea.com"><meta property="og:image" content="/c.png">', "E/c.png"),
        ("<meta name=twitter:image content=/1><meta property=og:image:width content=80>", "E/1"),
        ("<meta itemprop=image content=none><link itemprop=thumbnailUrl href=/1>", "E/1"),
    ],
)
def test_only_plausible_urls_are_taken_from_what_scripts_read(page, links):
    assert found(page) == links


@pytest.mark.parametrize(
    ("page", "links"),
    [
        ('<!-- <base href="/old/"> -->' + " " * 5000 + '<base href="../f/"><base href="/z/"><a href="t">', "L/f/t"),
        ("<a href=t></a></html><base target=_top><base href=/f/>", "L/f/t"),
        ("<base href><base href=/z/><a href=t>", "L/a/t"),
        ("<template><base href=/z/></template><base href=/f/><a href=t>", "L/f/t"),
        ("<!--[if IE]><base href=/z/><a href=s><![endif]--><a href=t>", "L/a/s L/a/t"),
        ("<iframe srcdoc='<base href=g/><a href=s>'></iframe><base href=/f/><a href=t>", "L/f/g/s L/f/t"),
        ("<base href='http://['><a href=t>", "L/a/t"),
        ("<base href=' JavaScript:x'><a href=t>", "L/a/t"),
        ("<base href=file:///c/><a href=t><a href=http://h.test/u>", "L/u"),
        ("<a href=''><a href=' #top'><img src=' '><iframe src=#></iframe>", ""),
        ("<base href=/f/><img src=''><a href=#top>", "L/f/"),
    ],
)
def test_base(page, links):
    assert found(page) == links


@pytest.mark.parametrize(
    ("page", "links"),
    [
        ("""<base href="/f/"><META CONTENT="0; Url=\n'next'" HTTP-EQUIV=Refresh>""", "R/f/next"),
        ("<meta http-equiv=refresh content=30><meta name=refresh content='0;/no'>", ""),
        ("<a href=/1></a><meta http-equiv=refresh content='0;/1'><meta http-equiv=refresh content='0;/2'>", "R/1 L/2"),
        ("<noscript><meta http-equiv=refresh content='0;/plain'></noscript>", "R/plain"),
        ("<!--[if IE 6]><meta http-equiv=refresh content='0;/old'><![endif]-->", "L/old"),
    ],
)
def test_refresh(page, links):
    assert found(page) == links


@pytest.mark.parametrize(
    ("href", "charset", "target"),
    [
        ("t?a=1&amp;b=2&#38;c=3&copy=4", "utf-8", "/a/t?a=1&b=2&c=3&copy=4"),
        ("/t?a&amp;amp;b&reg_x", "utf-8", "/t?a&amp;b%C2%AE_x"),
        (" \nhttp://h.test/x\n\t/y ", "utf-8", "/x/y"),
        ("../../../x", "utf-8", "/x"),
        ("http://h.test/p/./q/../r#s", "utf-8", "/p/r"),
        ("/m%252Fn%2Fo?/t/7/&z&u=a%3A//b&k=%B2%E8", "gbk", "/m%252Fn%2Fo?/t/7/&z&u=a%3A//b&k=%B2%E8"),
        ("/茶?q=茶", "gbk", "/%E8%8C%B6?q=%B2%E8"),
        ("/s?q=&#x1F375;", "gbk", "/s?q=%26%23127861%3B"),
        ("/my 茶.jpg", "utf-8", "/my%20%E8%8C%B6.jpg"),
        ("/a\0b", "utf-8", "/a%EF%BF%BDb"),
    ],
)
def test_references_are_resolved_as_browsers_do(href, charset, target):
    assert found(f'<a href="{href}">', charset) == f"L{target}"


def test_a_srcdoc_is_always_utf8():
    assert found("<iframe srcdoc='<a href=/?茶>'></iframe><a href=/?茶>", "gbk") == "L/?%E8%8C%B6 L/?%B2%E8"


def test_each_url_comes_once_in_document_order_and_an_embed_wins():
    page = "<a href=/1#x><a href=/2><style>url(/3)</style><a href=/3><img src=/2><img srcset=../1><a href=/4>"
    assert find(page).links == [
        Link(f"{SITE}/1", Hop.EMBED, "img/@srcset"),
        Link(f"{SITE}/2", Hop.EMBED, "img/@src"),
        Link(f"{SITE}/3", Hop.EMBED, "style/#text"),
        Link(f"{SITE}/4", Hop.LINK, "a/@href"),
    ]


def test_a_bad_link_costs_only_itself():
    result = find('<a href="http://[url]x/"><a href="http://a..test/"><a href=mailto:a@h.test><a href="/ok">')
    assert [link.url for link in result.links] == ["http://a..test/", f"{SITE}/ok"]
    assert reasons(result) == [("invalid", "http://[url]x/"), ("scheme", "mailto:a@h.test")]


def test_bad_links_past_the_limit_are_not_kept_and_that_is_said(monkeypatch):
    monkeypatch.setattr(collector, "MAX_DROPPED", 20)
    result = find("".join(f"<a href=//[{n}>" for n in range(50)) + "<a href=/ok>")
    assert reasons(result) == [("invalid", f"//[{n}") for n in range(20)]
    assert (len(result.links), result.cut) == (1, "links")


def test_what_lies_within_the_page_is_no_bad_link():
    assert find("<a href=javascript:go()><img src=' DATA:,x'><iframe src=about:blank></iframe>") == PageLinks()


def test_robots():
    page = """<meta name=ROBOTS content="index, NOFOLLOW"><meta content=None name=toecrawl>
        <meta name=robots content=noindex><meta name=description content=nonetheless><meta content=nofollow>
        <iframe srcdoc="<meta name=inner content=none>"></iframe><template><meta name=inert content=none></template>"""
    assert find(page).robots == [("robots", "index, nofollow"), ("toecrawl", "none")]


def test_robots_directives_do_not_pile_up():
    page = "<meta name=a content=none>" * 500 + "".join(f"<meta name={n} content=none>" for n in range(500))
    assert [name for name, _ in find(page).robots] == ["a", *map(str, range(99))]


@pytest.mark.parametrize("page", [b"", b" \n", b"<!-- x -->", b"\0", b"\xef\xbb\xbf", b"<", b'<a href="/cut'])
def test_a_page_of_nothing_has_no_links(page):
    assert find(page) == PageLinks()


@pytest.mark.parametrize(
    "before",
    [
        b'<?xml version="1.0" encoding="gbk"?>',
        b"<meta charset=gb2312>",
        b"<meta charset=utf-16>",
        b"\xff\xfe\x81\xed\xa0\x80\0",
        b"<html><body></body></html>",
        b"<div>" * 3000,
    ],
    ids=lambda before: ascii(before[:20]),
)
def test_nothing_ends_the_parse_early(before):
    assert found(before + "<a href=/茶>".encode()) == "L/%E8%8C%B6"


@pytest.mark.parametrize("form", ["<p>{}", "<script>{}</script>", "<img src='data:,{}'>", "<!--{}-->"])
def test_links_after_eleven_megabytes_in_one_piece(form):
    assert find(form.format("x" * 11_000_000) + "<a href=/1>") == PageLinks([Link(f"{SITE}/1", Hop.LINK, "a/@href")])


def test_links_after_deep_nesting_or_very_many_attributes():
    assert found("<div>" * 50_000 + "<a href=/1>") == "L/1"
    assert found("<a " + " ".join(f"a{n}" for n in range(50_000)) + " href=/1>") == "L/1"


@pytest.mark.parametrize(
    "before",
    [
        "<b>" * 150_000 + "</i>" * 150_000,
        "<svg>" + "<g>" * 150_000 + "</i>" * 50_000,
        "".join(f"<div><b id={n}></div>" for n in range(20_000)) + "<p>x</p>" * 20_000,
        "<table><td><a><div>" * 20_000,
        "<noscript>" * 20_000,
        "<script/>" * 20_000,
    ],
    ids=lambda before: before[:20],
)
def test_deep_and_misnested_markup_is_read_to_its_end(before):
    assert find(before + "<a href=/1>") == PageLinks([Link(f"{SITE}/1", Hop.LINK, "a/@href")])


@pytest.mark.parametrize(
    "form",
    ["<a href=/no {}>", "<img src='/no{}'>", "<!--{}-->", "{0}<a href=/no {0}>"],
)
def test_an_endless_tag_or_comment_costs_only_itself_and_that_is_said(form):
    result = find("<a href=/1>" + form.format("a " * 200_000) + "<a href=/2>")
    assert ([link.url for link in result.links], result.cut) == ([f"{SITE}/1", f"{SITE}/2"], "size")


@pytest.mark.parametrize(
    ("form", "links"),
    [
        ("<pre>{}</pre><a href=/1>", "L/1"),
        ("<script>{}'<a href=/no>'</script><a href=/1>", "L/1"),
        ("<style>url(/1){}url(/2)</style><a href=/3>", "E/1 E/2 L/3"),
        ("<noframes><a href=/1>{}<a href=/2></noframes>", "L/1 L/2"),
        ("<noscript><a href=/1>{}<a href=/2>", "L/1 L/2"),
        ("<title/><a href=/1>{}<a href=/2>", "L/1 L/2"),
    ],
)
def test_a_text_of_any_length_loses_nothing(form, links):
    page = form.format("茶 " * 400_000)
    assert (found(page), find(page).cut) == (links, "")


def test_a_long_tag_name_is_not_copied_into_every_link():
    assert find(f"<{'x' * 5000} style=url(/1)>").links[0].context == "x" * 100 + "/@style"


def test_endless_markup_within_markup_is_cut():
    result = find("<a href=/1>" + "<noframes>" * 5000)
    assert (len(result.links), result.cut) == (1, "nesting")


def test_running_out_of_time_keeps_the_links_so_far(monkeypatch):
    monkeypatch.setattr(collector, "MAX_SECONDS", -100)
    result = find("<a href=/1>" + "<b>" * 20_000 + "</i>" * 1_000_000 + "<a href=/2>")
    assert (len(result.links), result.cut) == (1, "time")


@pytest.mark.parametrize(("page", "item"), [("{}", "<a href=/{}>"), ("<style>{}</style>", "url(/{})")])
@pytest.mark.parametrize(("count", "cut"), [(1500, ""), (1501, "links"), (9000, "links")])
def test_too_many_links_are_cut(monkeypatch, page, item, count, cut):
    monkeypatch.setattr(collector, "MAX_LINKS", 1500)
    monkeypatch.setattr(html_reader, "MAX_REFERENCES", 1500)
    result = find(page.format("".join(map(item.format, range(count)))))
    assert [link.url for link in result.links] == [f"{SITE}/{n}" for n in range(1500)]
    assert result.cut == cut


def test_a_long_base_cannot_fill_the_memory():
    result = find(f"<base href=/{'x' * 7900}/>" + "".join(f"<a href={n}>" for n in range(5000)))
    assert result.cut == "links"
    assert 0 < sum(len(link.url) for link in result.links) <= collector.MAX_LINK_CHARACTERS


def test_a_long_base_is_given_up_when_time_runs_out(monkeypatch):
    monkeypatch.setattr(collector, "MAX_SECONDS", -100)
    assert find(f"<base href=//{'茶' * 1000}><a href=1><a href=2>") == PageLinks(cut="time")


def test_an_overlong_reference_is_dropped():
    result = find(f"<a href=//{'茶' * 100_000}><a href=/1>")
    assert (len(result.links), reasons(result), result.cut) == (1, [("max_length", f"//{'%E8%8C%B6' * 498}...")], "")


def test_an_oversized_page_is_cut(monkeypatch):
    monkeypatch.setattr(html, "MAX_BYTES", 20)
    result = find("<a href=/1><a href=/22>")
    assert (len(result.links), result.cut) == (1, "size")


def test_threads_do_not_mix_their_pages():
    pages = ["<style></style>" * (n % 2) + f"<a href=/{n}>" * 100 for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(found, pages)) == [f"L/{n}" for n in range(40)]


PIECES = [
    "<a href=", "<img srcset=", "<base href=", "<iframe srcdoc=", "<p style=", "<body background=", "<style>", "url(",
    "</style>", "<iframe>", "<template>", "</template>", "<!--[if x]>", "-->", "</html>", "<script>", "<svg>",
    "<meta http-equiv=refresh content=0;", "http://", "&#xD800;", "&lt;", *"<>'\"/\\?#[%) \n\0x茶",
]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3), max_size=40).map(b"".join),
    st.sampled_from(["utf-8", "gbk"]),
)
def test_any_bytes_give_distinct_absolute_urls_and_leave_no_trace(junk, charset):
    urls = [link.url for link in find(b"<a href=http://h.test/first>" + junk, charset).links]
    assert urls[0] == f"{SITE}/first"
    assert len(set(urls)) == len(urls)
    assert all(url.startswith(("http://", "https://")) and url.isascii() and not {*"# "} & {*url} for url in urls)
    assert found("<a href=t>") == found("<style></style><a href=t>") == "L/a/t"


@pytest.mark.parametrize(
    ("tag", "links", "cut"),
    [("<img srcset='/1 1x,{} 2x,/no 3x'>", ["/1"], "size"), ("<img data-src='data:,{}' src=/1>", ["/1"], "")],
)
def test_a_huge_value_is_searched_in_part_and_that_is_said_unless_it_is_mere_data(tag, links, cut):
    result = find(tag.format("x" * 200_000))
    assert ([link.url for link in result.links], result.cut) == ([SITE + link for link in links], cut)
