"""The addresses in menus that only a script follows: the options of a jump menu, and rows that act as links."""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from toecrawl.processors.extract.parsers.javascript import looks_like_a_url, may_be_a_url

_LINK_ATTRIBUTES = ("data-href", "data-url", "data-link", "data-target-url", "formaction")
_LONGEST_HANDLER = 1000
_JUMPS = re.compile(r"location|window\.open|jump", re.IGNORECASE)
_VALUE = r"[\w.\[\]]{1,80}\.value"
_AROUND_THE_VALUE = re.compile(rf"""(["'])([^"']*)\1\s*\+\s*{_VALUE}(?:\s*\+\s*(["'])([^"']*)\3)?(?!\s*\+)""")
_QUERY_OR_FOLDER = re.compile(r"\?[\w.-]+=[\w%.&=+-]+|(?:\.{1,2}/)*(?:[\w~%-]+/)+|\.{0,2}/[\w~%./-]*")
_PROMPTS = ("0", "-1", "none", "null")
"""The usual values of a first option, which only says "Choose"."""


def menu_references(dom: HtmlElement) -> Iterator[str]:
    for element in dom.iter("*"):
        if element.tag == "select":
            yield from _options(element)
        for name, value in element.items():
            if name in _LINK_ATTRIBUTES and _is_an_address(value.strip()):
                yield value


def _options(menu: HtmlElement) -> Iterator[str]:
    handler = menu.get("onchange", "")[:_LONGEST_HANDLER]
    jumps = bool(_JUMPS.search(handler))
    around = _AROUND_THE_VALUE.search(handler) if jumps else None
    for option in menu.iter("option"):
        value = option.get("value", "").strip()
        if not may_be_a_url(value) or value in _PROMPTS:
            continue
        if around:
            yield around[2] + value + (around[4] or "")
        elif _is_an_address(value) or (jumps and "+" not in handler and not value.isdigit()):
            yield value


def _is_an_address(value: str) -> bool:
    return len(value) <= 2000 and (looks_like_a_url(value) or bool(_QUERY_OR_FOLDER.fullmatch(value)))
