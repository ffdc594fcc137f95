"""Microdata and RDFa, turned into nodes like those of JSON-LD."""

import re
from typing import Any

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.images import picture_references
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.prices import read_price
from toecrawl.processors.extract.fields.shown import STRUCK
from toecrawl.processors.extract.fields.text import text_of

Node = dict[str, Any]
_MAX_PROPERTIES = 5000
_MARKED = etree.XPath("//@itemscope/.. | //@itemtype/.. | //@itemprop/.. | //@typeof/.. | //body//@property/..")
_READ = re.compile(
    r"name|.*[pP]rice.*|sku|mpn|productID|gtin\d*|isbn|brand|manufacturer|availability|description|value|url"
)


def marked_up_nodes(page: TemplatePage) -> list[Node]:
    """The outermost items. Properties that stand in no item make one without a type, which comes last."""
    nodes: dict[HtmlElement, Node] = {}
    top: list[Node] = []
    loose: Node = {}
    for element in _MARKED(page.dom)[:_MAX_PROPERTIES]:
        names = [_term(name) for name in (element.get("itemprop") or element.get("property", "")).split()]
        types = element.get("itemtype") or element.get("typeof")
        owner = next((nodes[each] for each in element.iterancestors() if each in nodes), loose)
        if types or element.get("itemscope") is not None:
            node = nodes[element] = {"@type": (types or "").split()}
            if not names or owner is loose:
                top.append(node)
            for name in names:
                owner.setdefault(name, []).append(node)
        else:
            for name in names:
                if value := _value(name, element, page):
                    owner.setdefault(name, []).append(value)
    return [*top, loose]


def _term(name: str) -> str:
    return re.split(r"[/:#]", name)[-1]


def _value(name: str, element: HtmlElement, page: TemplatePage) -> str | None:
    if name == "image":
        return next(iter(picture_references(element)), None) or element.get("href")
    if not _READ.fullmatch(name):
        return None
    if name == "price" and page.shown.marks.get(element, 0) & STRUCK:
        return None
    attributes = ("content", "href", "resource") if name in ("availability", "url") else ("content",)
    if stated := next(filter(None, map(element.get, attributes)), None):
        return stated
    if name.lower().endswith("price"):
        price = read_price(element, page.styled_classes, page.decimal_comma)
        return str(price["amount"]) if price else None
    return page.shown.text_in(element) if name == "name" else text_of(element)
