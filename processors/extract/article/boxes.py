"""The elements around a page's blocks, and what their markup says of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from lxml.html import HtmlElement

from toecrawl.processors.extract.text.blocks import HIDING_STYLE, Block

_ASIDE_TAGS = frozenset({"aside", "nav", "footer", "header", "figcaption", "dialog", "menu"})
_ASIDE_NAMES = re.compile(
    r"comment(?!ary)|\brepl(y|ies)|\brelat(?!iv)|recommend|popular|trending|sidebar|footer|\bnav(?!y)|menu|crumb|paginat"
    r"|\bshar(e|ing)|social|newsletter|subscribe\b|sign-?up|promo|sponsor|advert|\bads?\b|banner|cookie|consent"
    r"|popup|modal|caption|credit|gallery|slideshow|byline|author|\bbio\b|\bmeta\b|\bdate\b|timestamp|\btags\b"
    r"|keywords|copyright|disclaimer|statement|\blogin|toolbar|\btoc\b|sr-only|visually-?hidden|screen-reader"
    r"|\bref(erence)?-?list|\breferences\b|\binfobox|\bmetadata\b|no-?print"
)
# Classes that describe the whole post or the layout, such as `tag-social`, `has-sidebar` and `print:hidden`.
_NOT_A_NAME = re.compile(r"(?<!\S)(tag|category)-\S+|\b(has|with|no|without)-(?!print)\S+|(?<!\S)\S*[:\[]\S*")
_BODY_NAMES = re.compile(r"(article|post|entry|story|news|blog)\W*(body|content|text)")
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none"})
_SHOWN_WHEN_WIDE = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid)")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|_")


@dataclass(slots=True, eq=False)
class Box:
    """An element with text in it. Its blocks are `blocks[start:end]`."""

    element: HtmlElement
    parent: "Box | None"
    start: int
    end: int = 0
    is_aside: bool = False
    """Whether it is hidden, or marked as something that goes beside an article: comments, a caption, a menu."""
    is_body: bool = False
    """Whether it is marked as an article's text."""
    shape: int = 0
    """The same for boxes that are reached through the same tags and classes."""

    @property
    def size(self) -> int:
        return self.end - self.start

    def upwards(self) -> Iterator["Box"]:
        box: Box | None = self
        while box:
            yield box
            box = box.parent


def boxes_of(blocks: list[Block]) -> dict[HtmlElement, Box]:
    """The box of each element around the blocks, in document order, so each comes after its parent."""
    boxes: dict[HtmlElement, Box] = {}
    for index, block in enumerate(blocks):
        new: list[HtmlElement] = []
        element: HtmlElement | None = block.element
        while element is not None and element not in boxes:
            new.append(element)
            element = element.getparent()
        parent = None if element is None else boxes[element]
        for element in reversed(new):
            parent = boxes[element] = _box(element, parent, index)
        boxes[block.element].end = index + 1
    for box in reversed(boxes.values()):
        if box.parent:
            box.parent.end = max(box.parent.end, box.end)
    return boxes


def _box(element: HtmlElement, parent: Box | None, start: int) -> Box:
    box = Box(element, parent, start)
    if parent and element.tag != "body":
        is_aside, box.is_body = _read_names(_names(element))
        is_hidden = element.get("hidden") is not None or bool(HIDING_STYLE.search(element.get("style", "")))
        box.is_aside = is_aside or is_hidden or element.tag in _ASIDE_TAGS
        box.shape = hash((parent.shape, element.tag, element.get("class")))
    return box


def is_named_aside(element: HtmlElement) -> bool:
    return _read_names(_names(element))[0]


def _names(element: HtmlElement) -> str:
    return f"{element.get('class', '')} {element.get('id', '')} {element.get('itemprop', '')}"[:300]


def words_of(names: str) -> str:
    """Classes and ids in lower case, with hyphens between their words."""
    return _NOT_A_NAME.sub("", _WORD_BREAK.sub("-", names).lower())


@lru_cache(4096)
def _read_names(names: str) -> tuple[bool, bool]:
    words = words_of(names)
    is_hidden = not _HIDING_CLASSES.isdisjoint(words.split()) and not _SHOWN_WHEN_WIDE.search(names)
    return is_hidden or bool(_ASIDE_NAMES.search(words)), bool(_BODY_NAMES.search(words))
