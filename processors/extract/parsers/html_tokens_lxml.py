"""Stands in for `html_tokens` on Intel Macs, for which turbohtml has no wheel. It is slower."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from lxml import etree

from toecrawl.engine.web.dom import has_too_many_names, in_a_disposable_thread

if TYPE_CHECKING:
    from toecrawl.processors.extract.parsers.html_tokens import Handler

MAX_DEPTH = 100_000
_PIECE_BYTES = 1024


class _Target:
    def __init__(self, handler: "Handler") -> None:
        self._handler = handler
        self.data, self.comment = handler.handle_data, handler.handle_comment
        self.depth = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if tag != "noscript":  # lxml reads its content as markup already
            self._handler.handle_starttag(tag, list(attributes.items()))

    def end(self, tag: str) -> None:
        self.depth -= 1
        self._handler.handle_endtag(tag)

    def close(self) -> None:
        """lxml requires this of a target."""


def tokenize(utf8: bytes, handler: "Handler") -> None:
    if has_too_many_names():
        in_a_disposable_thread(lambda: _tokenize(utf8, handler))
    elif utf8:
        _tokenize(utf8, handler)


def _tokenize(utf8: bytes, handler: "Handler") -> None:
    target = _Target(handler)
    parser = etree.HTMLParser(target=cast(Any, target), encoding="utf-8", huge_tree=True)
    parser.feed(b"")
    for offset in range(0, len(utf8), _PIECE_BYTES):
        # The parser searches all open elements for each stray end tag, so depth bounds the time of a piece.
        if target.depth > MAX_DEPTH:
            handler.cut_short("nesting")
            break
        if offset and not handler.piece_read():
            break
        parser.feed(utf8[offset : offset + _PIECE_BYTES])
    parser.close()
