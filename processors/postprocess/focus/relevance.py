"""How relevant a page is, and how relevant the pages that it links to will probably be."""

import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from lxml.html import HtmlElement

from toecrawl.processors.extract.text.blocks import HEADINGS, Block
from toecrawl.processors.postprocess.focus.topic import Topic

MAX_TEXT = 200_000
_LABEL, _CONTEXT = 300, 1000
_LISTS = ("ul", "ol", "dl")
_URL_PARTS = re.compile(r"[^\W\d_]+|\d+")

# What each signal is worth, where the anchor's own words are worth 1.
URL, BLOCK, SECTION, PARENT, SIMILAR_PATH = 0.8, 0.3, 0.6, 0.3, 0.5
INHERITED = 0.7
"""A page passes on at least this share of what was expected of it, which carries a crawl across a page without text."""


@dataclass(slots=True)
class LinkSignals:
    """What a page says of one link, each from 0 to 1."""

    anchor: float = 0
    block: float = 0
    section: float = 0
    prominence: float = 1


def any_of(*chances: float) -> float:
    return 1 - math.prod(1 - chance for chance in chances)


def page_relevance(topic: Topic, url: str, dom: HtmlElement, blocks: list[Block]) -> float:
    heading = next((block.text for block in blocks if block.element.tag in ("h1", "h2")), "")
    title = topic.of_a_label(f"{dom.findtext('.//title') or ''}"[:_LABEL] + " | " + heading[:_LABEL])
    content = [block.text for block in blocks if block.kind == "content"] or [block.text for block in blocks]
    return any_of(0.8 * title, topic.of_a_text("\n".join(content)[:MAX_TEXT]), 0.4 * topic.of_a_url(url))


def _outline_level(block: Block) -> int:
    """A block's level in the outline: a heading's number, below those a list entry's depth, and 0 for the rest."""
    element = block.element
    if element.tag in HEADINGS:
        return int(str(element.tag)[1])
    return 6 + sum(1 for _ in element.iterancestors(*_LISTS)) if element.tag in ("li", "dt") else 0


def link_signals(topic: Topic, blocks: list[Block]) -> Iterator[tuple[str, LinkSignals]]:
    """Each link's reference, as written, with its signals."""
    outline: list[tuple[int, float]] = []
    for block in blocks:
        level = _outline_level(block)
        while outline and outline[-1][0] >= (level or 7):
            outline.pop()
        if not (block.links or level):
            continue
        own = topic.of_a_label(block.text[:_CONTEXT])
        section = max((relevance for _, relevance in outline), default=0)
        # In a row of links, the words of one say little of the next.
        around = own * block.weight * (1 - block.link_density if len(block.links) > 1 else 1)
        for link in block.links:
            label = " ".join([link.text_content()[:_LABEL], link.get("title", "")[:_LABEL]])
            label = label if label.strip() else " ".join(image.get("alt", "") for image in link.iter("img"))[:_LABEL]
            prominence = 1 if block.kind != "boilerplate" else 0.7
            yield link.get("href", ""), LinkSignals(topic.of_a_label(label), around, section, prominence)
        if level:
            outline.append((level, own if len(block.text) < _LABEL else 0))


def _url_parts(url: str) -> list[str]:
    return _URL_PARTS.findall(url.partition("://")[2][:_LABEL].partition("/")[2])


def path_similarity(parent: str, url: str) -> float:
    """The share of the parent's path that the link's begins with: a site keeps one subject under one name."""
    if parent.split("/", 3)[2] != url.split("/", 3)[2]:
        return 0
    ours, theirs = _url_parts(parent), _url_parts(url)
    shared = sum(takewhile(bool, map(operator.eq, ours, theirs)))
    return min(1, shared / max(1, len(ours) - 2))  # its last two parts are its own name and its suffix


def link_relevance(topic: Topic, url: str, signals: LinkSignals, parent_url: str, parent: float) -> float:
    from_parent = parent * signals.prominence * any_of(PARENT, SIMILAR_PATH * path_similarity(parent_url, url))
    from_url = URL * topic.of_a_url(url)
    return any_of(signals.anchor, from_url, BLOCK * signals.block, SECTION * signals.section, from_parent)
