"""What a page gained by being rendered, apart from the menu, banner or counter that scripts add to all of a site."""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import groupby

import xxhash

from toecrawl.engine.web.urls import host_of
from toecrawl.processors.fetch.browser.view import PageView

MIN_WORDS = 12
"""Fewer new words may be a clock, unless they hold a price or came with a request of their own."""
REMEMBERED = 4000
_SPAN = 3
_MAX_CHARACTERS = 50_000
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\s\u2e80-\ud7ff]+")
_PRICE = re.compile(r"[$€£¥￥₹₽₩] ?\d|\d ?(?:[€₽元円]|USD|EUR)")
_BEACON_QUERY = re.compile(r"\d{9}|&[^&]*&")


def _marks(kind: str, texts: Iterable[str]) -> list[int]:
    return [xxhash.xxh32_intdigest(f"{kind} {text}".encode(errors="replace")) for text in texts]


def _spans(words: list[str]) -> list[str]:
    return [" ".join(words[start : start + _SPAN]) for start in range(max(1, len(words) - _SPAN + 1))]


def _added_phrases(plain: str, rendered: str) -> Iterator[str]:
    """The overlapping phrases of each run of words that the plain text lacks. Of a long text, only the ends count."""
    before, after = (
        _WORD.findall(text if len(text) <= 2 * _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + text[-_MAX_CHARACTERS:])
        for text in (plain, rendered)
    )
    known, is_new = set(_spans(before)), [True] * len(after)
    for start, span in enumerate(_spans(after)):
        if span in known:
            is_new[start : start + _SPAN] = [False] * len(is_new[start : start + _SPAN])
    for is_added, run in groupby(zip(is_new, after, strict=True), lambda pair: pair[0]):
        if is_added:
            yield from _spans([word for _, word in run])


def _as_a_file(url: str) -> str:
    """The URL without a query that looks like a beacon's or a cache buster, which differs on every page."""
    path, _, query = url.partition("?")
    return path if _BEACON_QUERY.search(query) else url


class Additions:
    """Hashes of what scripts have lately added to a site's pages. To add the same again is no gain."""

    def __init__(self, packed: bytes = b"") -> None:
        self._marks = dict.fromkeys(mark for (mark,) in struct.iter_unpack("<I", packed))

    def packed(self) -> bytes:
        latest = list(self._marks)[-REMEMBERED:]
        return struct.pack(f"<{len(latest)}I", *latest)

    def _new_among(self, kind: str, texts: Iterable[str]) -> list[str]:
        texts = list(texts)
        marks = _marks(kind, texts)
        new = [text for text, mark in zip(texts, marks, strict=True) if mark not in self._marks]
        for mark in marks:
            self._marks.pop(mark, None)
            self._marks[mark] = None
        return new

    def gain_of(self, url: str, plain: PageView, rendered: PageView) -> str:
        """Note the page's additions, and return `text`, `links` or `embeds`, or nothing if it has none of its own."""
        known, host = plain.links | plain.embeds | {url}, host_of(url)
        phrases = self._new_among("text", _added_phrases(plain.text, rendered.text))
        links = self._new_among("link", (link for link in rendered.links - known if host_of(link) == host))
        requests = self._new_among("request", rendered.embeds - known)
        embeds = self._new_among("embed", map(_as_a_file, rendered.embeds - known))
        if len(phrases) >= MIN_WORDS or (phrases and requests) or any(map(_PRICE.search, phrases)):
            return "text"
        return "links" if links else "embeds" if embeds else ""
