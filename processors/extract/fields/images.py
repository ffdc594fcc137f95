"""The picture that an element shows, or will show once the page's scripts have loaded it."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml.html import HtmlElement

from toecrawl.processors.extract.parsers.css import css_references
from toecrawl.processors.extract.parsers.html_attributes import embed_rule
from toecrawl.processors.extract.parsers.srcset import srcset_references

_PICTURE_FILE = re.compile(r"\.(?:a?png|avif|bmp|gif|jpe?g|svg|webp)(?:[?#!]|$)", re.IGNORECASE)
_WIDTH = re.compile(r"\s+(\d+(?:\.\d+)?)[wx]")
_LARGE = re.compile(r"^data-.*(?:zoom|large|full|big|hi-?res|magnif)")
_NO_PICTURE = ("longdesc", "lowsrc", "data-thumb", "style", "cursor")


def _largest(srcset: str) -> str:
    def size(reference: str) -> float:
        descriptor = _WIDTH.match(srcset, srcset.find(reference + " ") + len(reference))
        return float(descriptor[1]) if descriptor else 1

    return max(srcset_references(srcset), key=size, default="")


def _candidates(element: HtmlElement) -> Iterator[str]:
    """An element's possible picture URLs, best first. Where there is a lazy attribute, `src` is a placeholder."""
    tag, attributes = str(element.tag), dict(element.attrib)
    for name, value in attributes.items():
        if name not in (*_NO_PICTURE, "srcset", "src") and (rule := embed_rule(tag, name)):
            yield from [_largest(value)] if name.endswith("set") else rule(value, attributes)
    yield _largest(attributes.get("srcset", ""))
    yield from (attributes.get(name, "") for name in ("poster", "src", "content"))
    if tag == "link" or _PICTURE_FILE.search(attributes.get("href", "")):
        yield attributes.get("href", "")
    yield from css_references(attributes.get("style", ""))


def _own_picture(element: HtmlElement) -> str | None:
    references = (each.strip() for each in _candidates(element))
    return next((each for each in references if each and not each.lower().startswith(("data:", "about:", "#"))), None)


def picture_references(element: HtmlElement) -> list[str]:
    """The element's own picture, or else the pictures within it."""
    if own := _own_picture(element):
        return [own]
    return [found for inner in element.iterdescendants("img", "amp-img") if (found := _own_picture(inner))]


def full_size_reference(image: HtmlElement) -> str | None:
    """An image's largest version: the one to zoom into, the one that it links to, or else its own."""
    around = [image, *islice(image.iterancestors(), 2)]
    for element in around:
        if element is not image and any(True for _ in islice(element.iter("img"), 1, 2)):
            break
        for name, value in element.items():
            is_large = _LARGE.search(name) and re.fullmatch(r"(?:https?:)?[^\s{\[:]*/\S+", value)
            if is_large or (name == "href" and _PICTURE_FILE.search(value)):
                return str(value).strip()
    is_in_a_picture = len(around) > 1 and around[1].tag == "picture" and not image.get("srcset")
    sources = around[1].findall("source") if is_in_a_picture else []
    return next(filter(None, map(_own_picture, [*sources[:1], image])), None)
