"""A prefiltered page must say what the whole page says."""

import gzip
import random
import re

import pytest

from support.data import shared_data
from toecrawl.processors.extract.parsers.html_attributes import WATCHED
from toecrawl.processors.extract.parsers.html_prefilter import _PLAIN_ATTRIBUTES, as_markup, prefiltered
from toecrawl.processors.extract.parsers.html_reader import FullReader, read_markup

PIECES = """<p>|</p>|<div class="a">|<a href="N">|<a href=N>|<img src='N'/>|<a title="<p>" href="N<b>">|</a>
|<a |href=N|>|<|/|=|"|'| |x|<!--|-->|--!>|<!-->|<!--[if IE]><img src=N><![endif]-->|<!doctype html>|<?xml ?>
|<![CDATA[|]]>|<script>|</script>|<script src=N>|<script src="N"/>|</SCRIPT >|<style>|a{b:url(N)}|</style>
|<title>|</title>|<textarea>|</textarea>|<template>|</template>|<iframe>|</iframe>|<noscript>|</noscript>
|<xmp>|<svg>|<base href=N>|<body background=N>|<a href="{{N}}">|<p class="|<3|</p class="x">|<b =">|<head>
|</head>|</html>|<select>|<table>|<frameset>|<frame src=N>|<a class="a" href="N?a&amp;lt;&copy=1" rel="b">
|<a href="N&copy_a=1">|<a href="N&lt;">|<a href="N\r\0">|<a href="">|<a href="same">|<img src="same">|<base href="N">
|<img src="N" src="b" alt>|<link rel="stylesheet" href="same" />|<meta name="robots" content="none">|<!-- c -->
|<meta http-equiv="refresh" content="0;url=N">|<i style="a:url(N)"/>
|<A HREF="N">|<a href="茶N">""".replace("\n", "").split("|")
# Given the whole page, lxml lets it close the template too. Browsers do not.
STRAY_END_IN_A_TEMPLATE = re.compile(r"<template>.*</(?!template)", re.DOTALL)


def never_late():
    return False


def said(found):
    return [(type(each), each, source) for each, source in found.references.items()], found.base, found.robots


def check(page):
    assert said(read_markup(page, never_late)) == said(FullReader().read(page, never_late)), page[:2000]


def test_on_tag_soup():
    chance = random.Random(0)
    for _ in range(5000):
        pieces = chance.choices(PIECES, k=chance.randint(1, 14))
        page = "".join(piece.replace("N", f"u{number}") for number, piece in enumerate(pieces))
        if not STRAY_END_IN_A_TEMPLATE.search(page):
            check(page.encode())


@pytest.mark.parametrize("name", ["articles-zyte", "articles-zh-magic", "forums-magic"])
def test_on_real_pages(name):
    for file in shared_data(name).glob("html/*.gz"):
        check(gzip.decompress(file.read_bytes()))


@pytest.mark.parametrize("between", ["", "<img src=odd>"])
def test_the_parser_takes_over_a_long_or_odd_page_without_a_gap(between):
    check("".join(f'<a href="{number}">{between}' for number in range(1100)).encode())


def test_bad_bytes_are_read_as_in_the_decoded_page():
    page = b'\xe8<a href="a\xe8\x8c"><img src="b\xff"><img src=c\xe8>'
    assert list(read_markup(page, never_late).references) == ["a\ufffd", "b\ufffd", "c\ufffd"]


def test_what_it_takes_out():
    page = b'<title>T</title><div class="a"><p>Text <a id="b" href="x">link</a><img src=y></p></div>'
    assert as_markup(prefiltered(page)) == b'<a href="x"><img src=y>'
    assert WATCHED.isdisjoint(_PLAIN_ATTRIBUTES.split("|"))
