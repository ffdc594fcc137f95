import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from support.data import shared_data
from toecrawl.processors.extract.parsers import html_reader, html_tokens, html_tokens_lxml
from toecrawl.processors.extract.parsers.html_reader import read_markup

DATA_SETS = ["articles-zyte", "articles-zh-magic", "forums-magic"]


def never_late():
    return False


def said(markup):
    return list(markup.references.items()), markup.base, markup.robots, markup.cut


def pages(name):
    files = sorted(shared_data(name).glob("html/*.gz"))
    assert files
    return [gzip.decompress(file.read_bytes()) for file in files]


@pytest.mark.parametrize("name", DATA_SETS)
def test_all_that_a_tree_holds_is_found(name):
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    for page in pages(name):
        markup = read_markup(page, never_late)
        in_tree = etree.fromstring(page, parser).xpath("(//a/@href | //img/@src)[not(ancestor::template)]")
        assert set(in_tree) <= markup.references.keys()
        assert markup.cut == ""


@pytest.mark.parametrize("name", DATA_SETS)
def test_the_stand_in_for_intel_macs_agrees_on_real_pages(name, monkeypatch):
    real = [page.decode(errors="replace").encode() for page in pages(name)]
    wanted = [said(read_markup(page, never_late)) for page in real]
    monkeypatch.setattr(html_reader, "tokenize", html_tokens_lxml.tokenize)
    assert [said(read_markup(page, never_late)) for page in real] == wanted


@pytest.mark.parametrize(
    ("page", "references", "cut"),
    [
        ("", [], ""),
        ("<script/><noscript><img src=1></noscript><style>url(2)</style></html><a href=茶>", ["1", "2", "茶"], ""),
        ("<a href=1>" + "<b>" * 150_000 + "<a href=2>", ["1"], "nesting"),
    ],
    ids=["empty", "ordinary", "deep"],
)
def test_the_stand_in_for_intel_macs(monkeypatch, page, references, cut):
    monkeypatch.setattr(html_reader, "tokenize", html_tokens_lxml.tokenize)
    markup = read_markup(page.encode(), never_late)
    assert (list(markup.references), markup.cut) == (references, cut)


def test_a_piece_may_end_anywhere(monkeypatch):
    page = """<!doctype html><title>a<b></title><style>a{top:url(茶)}\r\n</style><!--[if IE]><a href=1><![endif]-->
        <script><!--<script></script><a href=no>--></script><a title='>' href="2&amp;茶">&amp;</a>
        <iframe src=3><a href=4></iframe></html><img src=5>""".encode()
    whole = said(read_markup(page, never_late))
    assert [reference for reference, _ in whole[0]] == ["茶", "<a href=1>", "2&茶", "3", "<a href=4>", "5"]
    for size in range(4, len(page)):
        monkeypatch.setattr(html_tokens, "PIECE_BYTES", size)
        assert said(read_markup(page, never_late)) == whole, size


PIECES = [
    "<a href=", "<base href=", "<BODY style=url(b)", "<Style>", "</style>", "url(c)", "<IFRAME>", "</iframe>",
    "<noframes>", "<noembed>", "<template>", "<!--[if x]>", "<!", "-->", "</html>", "<script>", "</script>", "<p>",
    "<frameset>", "<noscript>", "<title/>", "<svg>", "&amp", *"<>'\"/ \r\0x茶",
]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode))
def test_small_pieces_say_what_one_says(page):
    whole = said(read_markup(page, never_late))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(html_tokens, "PIECE_BYTES", 5)
        assert said(read_markup(page, never_late)) == whole
