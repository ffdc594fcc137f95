import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from support.data import shared_data
from toecrawl.engine.web import dom
from toecrawl.processors.extract.parsers import html_reader
from toecrawl.processors.extract.parsers.html_reader import FullReader, QuickReader, read_markup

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
def test_both_readers_agree_on_real_pages(name):
    quick, full = QuickReader(), FullReader()
    for page in pages(name):
        # Nearly every real page has a tag that would send it to the full reader.
        page = re.sub(rb"(?i)<(/?)(?=style|iframe|noframes|noembed|template|body)", rb"<\1x-", page)
        assert said(quick.read(page, never_late)) == said(full.read(page, never_late))


@pytest.mark.parametrize("name", DATA_SETS)
def test_all_that_a_tree_holds_is_found(name):
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    for page in pages(name):
        markup = read_markup(page, never_late)
        in_tree = etree.fromstring(page, parser).xpath("(//a/@href | //img/@src)[not(ancestor::template)]")
        assert set(in_tree) <= markup.references.keys()
        assert markup.cut == ""


def test_a_piece_may_end_anywhere(monkeypatch):
    page = """<!doctype html><title>a<b></title><style>a{top:url(茶)}\r\n</style><!--[if IE]><a href=1><![endif]-->
        <script><!--<script></script><a href=no>--></script><a title='>' href="2&amp;茶">&amp;</a>
        <iframe src=3><a href=4></iframe></html><img src=5>""".encode()
    whole = said(FullReader().read(page, never_late))
    assert [reference for reference, _ in whole[0]] == ["茶", "<a href=1>", "2&茶", "3", "<a href=4>", "5"]
    for size in range(1, len(page)):
        monkeypatch.setattr(html_reader, "PIECE_BYTES", size)
        assert said(FullReader().read(page, never_late)) == whole, size


def test_names_that_pages_invent_do_not_pile_up(monkeypatch):
    kept = etree.memory_debugger.dict_size()
    monkeypatch.setattr(dom, "MAX_KEPT_NAMES", kept + 100)
    for page in range(10):
        names = " ".join(f"invented-{page}-{n}" for n in range(200))
        assert list(read_markup(f"<a {names} href=/1>".encode(), never_late).references) == ["/1"]
    assert etree.memory_debugger.dict_size() < kept + 300


PIECES = [
    "<a href=", "<base href=", "<BODY style=url(b)", "<Style>", "</style>", "url(c)", "<IFRAME>", "</iframe>",
    "<noframes>", "<noembed>", "<template>", "<!--[if x]>", "<!", "-->", "</html>", "<script>", "</script>", "<p>",
    "<frameset>", "&amp", *"<>'\"/ \r\0x茶",
]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join).map(str.encode))
def test_the_reader_that_is_chosen_misses_nothing(page):
    assert said(read_markup(page, never_late)) == said(FullReader().read(page, never_late))
