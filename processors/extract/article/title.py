"""An article's title, and the block that shows it."""

import re

from lxml.html import HtmlElement

from toecrawl.processors.extract.article.declared import Declared
from toecrawl.processors.extract.text.blocks import HEADINGS, Block, length_of
from toecrawl.processors.extract.text.spaces import collapsed

_MAX_LENGTH = 300
_MAX_GAP = 6
_NOT_LETTERS = re.compile(r"[\W_]+")
_SEPARATOR = re.compile(r"\s+[-–—·•»/:]+\s+|\s*[|｜_]\s*|(?<=[^\x00-\u2fff])-+|-+(?=[^\x00-\u2fff])")


def declared_titles(dom: HtmlElement, declared: Declared) -> list[str]:
    outside_svg = (title for title in dom.iter("title") if next(title.iterancestors("svg"), None) is None)
    tab = next((title.text or "" for title in outside_svg), "")
    titles = [*declared.linked("headline"), *declared.meta("og:title", "twitter:title"), collapsed(tab)]
    return [title[:_MAX_LENGTH] for title in titles if title]


def find_headline(titles: list[str], declared: Declared, blocks: list[Block]) -> int | None:
    """The index of the block that repeats most of a declared title, which often has the site's name added."""
    site = {_letters(name) for name in declared.meta("og:site_name", "application-name")}
    keys = [key for key in map(_letters, titles) if key not in site]
    best, headline = 0.0, None
    for index, block in enumerate(blocks):
        if 1 < len(block.text) <= _MAX_LENGTH and (key := _letters(block.text)) and key not in site:
            score = _likeness(key, keys, block)
            if score > best:
                best, headline = score, index
    return headline


def find_titled(titles: list[str], blocks: list[Block]) -> int | None:
    """The index of the last block that is marked as a title and says just what a part of a declared title says."""
    parts = {_letters(part) for title in titles for part in (title, *_SEPARATOR.split(title), title.partition(": ")[2])}
    for index, block in reversed(list(enumerate(blocks))):
        is_marked = block.element.tag == "h1" or "title" in block.element.get("class", "").lower().split()
        if is_marked and (key := _letters(block.text[:_MAX_LENGTH])) and key in parts:
            return index
    return None


def heading_above(blocks: list[Block], start: int) -> int | None:
    """The index of a heading just above block `start`, for a page whose declared title is only the site's name."""
    for index in reversed(range(max(start - _MAX_GAP, 0), min(start + 1, len(blocks)))):
        block = blocks[index]
        is_marked = block.element.tag in ("h1", "h2", "h3") or "title" in block.element.get("class", "").lower()
        if is_marked and block.link_density < 0.5 and length_of(block.text) > 12 and len(block.text) <= _MAX_LENGTH:
            return index
    return None


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


def _likeness(key: str, titles: list[str], block: Block) -> float:
    tag = block.element.tag
    elsewhere = 0.7 if tag in HEADINGS else 0.5  # what follows the title is often the site's name
    share = max(
        (
            min(len(key) / len(title), len(title) / len(key)) * (1.0 if title.startswith(key) else elsewhere)
            for title in titles
            if title and (key in title or (tag in HEADINGS and title in key))
        ),
        default=0.0,
    )
    if tag == "h1":
        return share + (0.6 if share > 0.25 else 0.3 if block.link_density < 0.5 else 0.0)
    if share < (0.2 if tag in HEADINGS else 0.4):
        return 0.0
    return share * (1 - block.link_density / 2) * (1.0 if tag in HEADINGS else 0.8)


def without_site(title: str) -> str:
    return max(_SEPARATOR.split(title), key=length_of) or title
