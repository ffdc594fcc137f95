"""A page as an lxml tree, within limits that lxml does not set itself."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import lxml.html
from lxml import etree

MAX_NODES = 500_000
MAX_ATTRIBUTES = 2000
"""The most attributes of one element: building a tree takes quadratic time over them."""
MAX_SECONDS = 1.0
# lxml keeps every tag and attribute name that a thread has met for as long as the thread lives.
MAX_KEPT_NAMES = 500_000

_HARMLESS_BYTES = 65_536
_PIECE_BYTES = 8192
_IN_THE_HEAD = frozenset({"base", "link", "meta", "noframes", "noscript", "script", "style", "template", "title"})
T = TypeVar("T")


def has_too_many_names() -> bool:
    return bool(etree.memory_debugger.dict_size() > MAX_KEPT_NAMES)  # type: ignore[attr-defined]


def in_a_disposable_thread(work: Callable[[], T]) -> T:
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def parse_page(utf8: bytes, url: str) -> tuple[lxml.html.HtmlElement, bool]:
    """The `<html>` element, and whether a limit left out the rest of the page."""
    return in_a_disposable_thread(lambda: _parse(utf8, url)) if has_too_many_names() else _parse(utf8, url)


def _parse(utf8: bytes, url: str) -> tuple[lxml.html.HtmlElement, bool]:
    length = len(utf8) if len(utf8) <= _HARMLESS_BYTES else _SizeProbe().affordable_length(utf8)
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    root: lxml.html.HtmlElement | None = etree.fromstring(utf8[:length], parser, base_url=url)
    is_cut = length < len(utf8) or any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log)
    if root is None:
        return lxml.html.Element("html"), is_cut
    _end_the_head(root)
    _adopt_what_follows(root)
    return root, is_cut


def _body_of(root: lxml.html.HtmlElement) -> lxml.html.HtmlElement:
    body = root.find("body")
    return etree.SubElement(root, "body") if body is None else body


def _end_the_head(root: lxml.html.HtmlElement) -> None:
    """Moves tags that lxml does not know, such as `<main>`, from the head to the body, where browsers put them."""
    if strays := [each for each in root.iterfind("head/*") if each.tag not in _IN_THE_HEAD]:
        body = _body_of(root)
        strays[-1].tail = (strays[-1].tail or "") + (body.text or "")
        body.text = None
        body[:0] = strays


def _adopt_what_follows(root: lxml.html.HtmlElement) -> None:
    """Moves whatever follows `</html>` into the body, as browsers do. Beside the root, `iter` would miss it."""
    if strays := list(root.itersiblings("html")):
        body = _body_of(root)
        body.extend(strays)
        for wrapper in [element for stray in strays for element in stray.iter("html", "head", "body")]:
            wrapper.tag = "toecrawl-stray"
        etree.strip_tags(body, "toecrawl-stray")


class _SizeProbe:
    """A parser target that finds how much of a large page can be made into a tree."""

    def __init__(self) -> None:
        self._nodes = self._most_attributes = 0

    def affordable_length(self, utf8: bytes) -> int:
        parser = etree.HTMLParser(target=cast(Any, self), encoding="utf-8", huge_tree=True)
        deadline = time.thread_time() + MAX_SECONDS
        try:
            for offset in range(0, len(utf8), _PIECE_BYTES):
                parser.feed(utf8[offset : offset + _PIECE_BYTES])
                if self._nodes > MAX_NODES or self._most_attributes > MAX_ATTRIBUTES or time.thread_time() > deadline:
                    return offset
        finally:
            parser.close()
        return len(utf8)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._nodes += 1 + len(attributes)
        self._most_attributes = max(self._most_attributes, len(attributes))

    def comment(self, text: str) -> None:
        self._nodes += 1

    def close(self) -> None:
        """Does nothing, but lxml requires it of a target."""
