"""What a document is, which charset it is in, and the URLs that it holds."""

import gzip
import json
import re
from unittest.mock import patch
from xml.sax.saxutils import escape

from multidict import CIMultiDict

from fuzz.target import as_text, chance, in_pieces, target
from toecrawl.engine.dropped import MAX_URL_LENGTH
from toecrawl.engine.scope.prefixes import SurtSet, implied_surts, literal_surt
from toecrawl.engine.web.charset import decode, encode_query, sniff_charset
from toecrawl.engine.web.charset_declared import charset_named
from toecrawl.engine.web.mime import declared_type, sniff_type
from toecrawl.engine.web.urls import Base, canonical_key, host_of, parse_seed, parse_url, partition_of, split_url
from toecrawl.processors.extract.parsers import html_tokens
from toecrawl.processors.extract.parsers.css import css_references
from toecrawl.processors.extract.parsers.html import find_html_links
from toecrawl.processors.extract.parsers.html_reader import read_markup
from toecrawl.processors.extract.parsers.javascript import guesses, looks_like_a_url
from toecrawl.processors.extract.parsers.sitemap import find_listed_links
from toecrawl.processors.extract.parsers.xml_scanner import scan, unescape
from toecrawl.processors.postprocess.traps.dates import find_date, without_dates
from toecrawl.processors.postprocess.traps.ids import ID, has_changed, mask_ids, slot_of

PAGE = "http://a.example/b/c"
_CHARSETS = ["utf-8", "utf-16be", "gbk", "big5", "shift_jis", "euc-jp", "euc-kr", "iso-2022-jp", "latin1", "koi8-r"]
_TYPES = ["", "text/html", "text/plain", "text/xml", "application/octet-stream", "application/json"]


def _check_url(url):
    assert re.fullmatch(r"https?://[!-~]+", url) and "#" not in url
    assert parse_url(url) == url


def _check_links(found):
    assert len({link.url for link in found.links}) == len(found.links)
    for link in found.links:
        _check_url(link.url)
    assert all(re.fullmatch("[!-~]+", link.url) for _, link in found.dropped)


@target(
    [
        "text/html; charset=gbk\n<!-- x --><meta http-equiv=content-type content='text/html; charset=big5'>茶",
        '<?xml version="1.0" encoding="euc-jp"?><!DOCTYPE a [<!ENTITY b "c">]><x:feed>',
        '@charset "shift_jis";',
        "<!doctype html><meta charset=utf-16>".encode("utf-16"),
    ],
    "<meta ¦charset=¦content=¦http-equiv=content-type¦<!--¦-->¦<?xml ¦?>¦encoding=¦<!doctype ¦html¦<svg¦<rss¦[¦]¦>¦\"¦'"
    "¦ ¦gb18030¦iso-2022-kr¦x-user-defined¦\ufeff¦\x1b$B¦\udcad\udca1¦GIF89a",
)
def sniffing(data):
    choices = chance(data)
    header = data.partition(b"\n")[0].decode("latin-1")
    for declared in (declared_type(CIMultiDict({"Content-Type": header})), choices.choice(_TYPES)):
        sniffed = sniff_type(declared, data, choices.choice(["", "text/css"]), nosniff=choices.random() < 0.2)
        assert re.fullmatch("([!-~]+/[!-~]+)?", sniffed)
    for kind, content_type in (("html", ""), ("xml", ""), ("css", ""), ("text", header)):
        charset = sniff_charset(data, content_type, kind=kind)
        assert charset_named(charset) == charset or charset == "replacement"
        decode(data, charset).encode()
    charset = choices.choice(_CHARSETS)
    text = decode(data, charset)
    assert encode_query(text, charset).count(b"#") <= text.count("#")


@target(
    [
        "https://me:pw@WWW.Example.org:81/a/../b;jsessionid=1/(S(abcdefghijklmnopqrstuvwx))/c?x=1&cfid=2#f",
        "例子.中国/茶?q=茶",
        "//[::1]/%2e/^",
        "http://(org,example,",
    ],
    "http://¦https:¦//¦/¦\\¦..¦%2e¦?¦&¦;¦#¦@¦:¦=¦^¦[::1]¦0x7f.1¦xn--¦。¦ß¦茶¦;jsessionid=¦phpsessid=¦cfid=1¦cftoken=a¦sid="
    "¦abcdefghijklmnopqrstuvwxyz¦/(S(abcdefghijklmnopqrstuvwx))",
)
def urls(data):
    text = as_text(data)[:16_384]  # longer references are dropped unread
    for parse in (parse_seed, Base(PAGE).resolve, Base(PAGE, chance(data).choice(_CHARSETS)).resolve):
        try:
            url = parse(text)
        except ValueError:
            continue
        if url is not None:
            _check_url(url)
            key = canonical_key(url)
            assert canonical_key(key) == key
            assert host_of(key) == host_of(url)
            assert partition_of(host_of(url)) >= 0
            assert SurtSet(implied_surts(url, has_path=True)).match(url)
    try:
        prefix = literal_surt(text)
    except ValueError:
        return
    assert literal_surt(prefix) == prefix


@target(
    ['@import "a.css"; /* url(no) */ p { b: URL( c\\20 d ); e: image-set("f" 1x type("g")) } @namespace url(h);'],
    "url(¦src(¦image-set(¦-webkit-¦@import ¦@media ¦@supports ¦/*¦*/¦\\¦\\75 ¦\\d800¦\"¦'¦(¦)¦{¦}¦;¦#¦\n¦\r\n¦ ¦茶",
)
def css(data):
    text = as_text(data)
    found = list(css_references(text))
    assert all(reference.encode() and not reference.startswith("#") for reference in found)
    assert list(css_references("a{b:url(first)}" + text)) == ["first", *found]
    spelt = "".join(f"\\{ord(character):x} " for character in text[:200].replace("\0", ""))
    assert list(css_references(f'@import "<{spelt}>"')) == ["<" + text[:200].replace("\0", "") + ">"]


@target(
    [
        '<base href=/d/><a href="e?茶">x</a><img src=f srcset="g 2x"><link rel=stylesheet href=h><p style="a:url(i)">',
        "<meta http-equiv=refresh content='0;url=j'><meta name=robots content=none><style>@import 'k';</style>",
        '<!--[if IE]><script src=l></script><![endif]--><iframe srcdoc="<a href=m>"></iframe><body background=n>',
        '<?xml version="1.0"?><?xml-stylesheet href="o"?><template><object data={{p}}><param name=movie value=q>',
    ],
    "<a href=¦<base href=¦<img src=¦<body ¦<style>¦</style>¦<iframe>¦</iframe>¦<noframes>¦<template>¦</template>¦<svg>"
    "¦<script>¦</html>¦<!--[if x]>¦-->¦ srcdoc=¦ srcset=¦ style=¦ xlink:href=¦ codebase=¦ archive=¦url(¦&amp;"
    '¦<noscript>¦/>¦<p>¦</p>¦<title>¦</title>¦</script>¦ class="a"¦<!--¦=¦/'
    "¦&#0;¦&#xd800;¦http://¦file:¦data:¦\"¦'¦<¦>¦ ¦茶",
)
def html(data):
    page = as_text(data).encode()
    _check_links(find_html_links(page, PAGE, chance(data).choice(_CHARSETS)))
    whole = read_markup(page, lambda: False)
    with patch.object(html_tokens, "PIECE_BYTES", 4 + len(data) % 30):
        assert read_markup(page, lambda: False) == whole


@target(
    [
        "<urlset><url><loc> /a?b&amp;c&d </loc><image:image><image:loc><![CDATA[/e]]></image:loc></url></urlset>",
        '<?xml version="1.0" encoding="gbk"?><!DOCTYPE rss [<!ENTITY x "y">]><rss><item><link>/&x;</link><!-- z -->',
        '<feed xml:base="http://b.example/"><entry><link rel="enclosure" href="f"/><icon>g</icon></entry></feed>',
        "http://a.example/1\r\n# two\nhttps://a.example/3",
        gzip.compress(b"<sitemapindex><sitemap><loc>/s.xml</loc></sitemap></sitemapindex>", mtime=0),
    ],
    "<urlset>¦<url>¦</url>¦<loc>¦</loc>¦<item>¦<link ¦<guid>¦<enclosure url=¦ href=¦ xml:base=¦<![CDATA[¦]]>¦<!--¦-->"
    "¦&amp;¦&#¦&#x¦;¦http://¦//[¦utf-16¦iso-2022-kr¦\"¦'¦<¦>¦/>¦ ¦\n¦茶¦\ufeff",
)
def sitemap(data):
    choices, text = chance(data), as_text(data)
    if found := find_listed_links(in_pieces(data, choices), PAGE, is_named=True, wants=lambda url: "a" in url):
        _check_links(found)
    names = ("url", "loc", "link")
    assert list(scan([text], names)) == list(scan(in_pieces(text, choices), names))
    assert unescape(escape(text)) == text


@target(
    [
        'import a from "./a.js"; x = /["\']/; // "/no"\nfetch(`/api/b`, "c" + "/d.png"); w(\'<a href="e.html">\')',
        '{"a": "http:\\/\\/b.example\\/\\ud83c\\udf75", "c": "../d\\x2ejpg"}',
    ],
    "\"¦'¦`¦\\¦\\u¦\\u{¦\\ud800¦\\x¦/¦//¦/*¦*/¦=/¦[¦]¦+¦return ¦import ¦from ¦http://¦../¦.png¦.js¦<a ¦href=¦a.¦\n",
)
def script(data):
    text = as_text(data)
    found = list(guesses(text))
    assert not any(re.search(r"[\0- <>\ud800-\udfff]", guess.reference) for guess in found)
    assert [guess.reference for guess in guesses('f("/first");\n' + text)] == ["/first", *(g.reference for g in found)]
    if looks_like_a_url(text) and len(text) < 2000:
        assert [guess.reference for guess in guesses(json.dumps([text]))] == [text]


@target(
    ["cal/2031/05?day=3&token=a1b2c3d4e5", "3.12.2030/0.1234567?y=2030&_=1800000000", "Mon 3rd May, 2030年5月"],
    "/¦?¦&¦;¦=¦-¦%2F¦2030¦01¦W5¦sept¦year=¦month=¦date=¦nonce=¦a1b2c3d4¦123456789¦aBC¦week 1¦星期¦٣",
)
def dates_and_ids(data):
    text = as_text(data)
    assert len(without_dates(text)) <= len(text)
    path = split_url(parse_url("http://a.example/" + text))[1][:MAX_URL_LENGTH]
    if dated := find_date(path):
        assert 1000 <= dated.year < 3000 and str(dated.year) in path
    masked, ids = mask_ids(path)
    assert masked.count(ID) == len(ids) and len(masked) + sum(map(len, ids)) - len(ids) == len(path)
    if ids:
        assert slot_of(masked) in masked
        assert not has_changed(ids[0], ids, 0) and has_changed(ids[0], [], 0)
