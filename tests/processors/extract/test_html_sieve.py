"""A sieved page must say what the whole page says."""

import random

from toecrawl.processors.extract.html_attributes import WATCHED
from toecrawl.processors.extract.html_reader import FullReader
from toecrawl.processors.extract.html_sieve import _PLAIN_ATTRIBUTES, sieved

PIECES = """<p>|</p>|<div class="a">|<a href="N">|<a href=N>|<img src='N'/>|<a title="<p>" href="N<b>">|</a>
|<a |href=N|>|<|/|=|"|'| |x|<!--|-->|--!>|<!-->|<!--[if IE]><img src=N><![endif]-->|<!doctype html>|<?xml ?>
|<![CDATA[|]]>|<script>|</script>|<script src=N>|<script src="N"/>|</SCRIPT >|<style>|a{b:url(N)}|</style>
|<title>|</title>|<textarea>|</textarea>|<template>|</template>|<iframe>|</iframe>|<noscript>|</noscript>
|<xmp>|<svg>|<base href=N>|<body background=N>|<a href="{{N}}">|<p class="|<3|</p class="x">|<b =">|<head>
|</head>|</html>|<select>|<table>|<frameset>|<frame src=N>""".replace("\n", "").split("|")


def said(markup):
    found = FullReader().read(markup, lambda: False)
    return list(found.references.items()), found.base, found.robots


def test_on_tag_soup():
    chance = random.Random(0)
    for _ in range(5000):
        pieces = chance.choices(PIECES, k=chance.randint(1, 14))
        markup = "".join(piece.replace("N", f"u{number}") for number, piece in enumerate(pieces)).encode()
        assert said(sieved(markup)) == said(markup), markup


def test_what_it_takes_out():
    assert sieved(b'<title>T</title><div class="a"><p>Text <a href="x">link</a></p></div>') == b'<a href="x">'
    assert WATCHED.isdisjoint(_PLAIN_ATTRIBUTES.split("|"))
