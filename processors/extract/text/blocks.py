"""Page segmentation: a page as runs of text, each weighed and classed as content, navigation or boilerplate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.text.inline import stand_in, without_invisible
from toecrawl.processors.extract.text.spaces import collapsed

Kind = Literal["content", "navigation", "boilerplate"]

LINE_BREAK = "\0"
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_BREAKING = HEADINGS | frozenset(
    """address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure
    footer form header hgroup hr html legend li main menu nav ol p pre section summary table tbody td tfoot th thead
    tr ul""".split()  # noqa: SIM905
)
_UNSHOWN = frozenset(
    "button canvas datalist iframe noscript script select style svg template textarea title video".split()  # noqa: SIM905
)
HIDING_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre(?!-)", re.IGNORECASE)
_LISTING = re.compile(r"fragment|code|highlight|container|source")
_NAVIGATION = re.compile(r"\bnav|nav\b|menu|crumb|paginat|\bpager")
_BOILERPLATE = re.compile(r"footer|sidebar|copyright|cookie|advert|\bads?\b|sponsor|\bshar(e|ing)|social|popup|modal")
_MARKED: dict[str, Kind] = {"nav": "navigation", "menu": "navigation", "aside": "boilerplate", "footer": "boilerplate"}
_FULL_LENGTH = 160
"""The length, in bytes of UTF-8, at which a block is surely prose."""


@dataclass(slots=True, eq=False)
class Block:
    """A paragraph, heading, list entry or cell: the text between two block-level tags."""

    element: HtmlElement
    """The nearest block-level element around the text. Several blocks may share one."""
    text: str
    """White space is collapsed, except in `pre`; `br` is a line break. Empty if the block has only image links."""
    links: list[HtmlElement]
    link_density: float
    weight: float = 0.0
    kind: Kind = "boilerplate"
    is_marked: bool = False
    """Whether the markup itself says that it is navigation or boilerplate."""
    pieces: Sequence[str] = ()
    """The text as it was met, with `LINE_BREAK` for each `br`."""
    holders: Sequence[HtmlElement] = ()
    """For each piece, the element that it is directly in."""
    is_code: bool = False


class Blocks(list[Block]):
    """The key of a page's blocks in `curi.results`."""


def blocks_of(curi: CrawlURI) -> list[Block]:
    if Blocks not in curi.results:
        curi.results[Blocks] = Blocks(segment(curi.dom))
    return curi.results[Blocks]


def segment(dom: HtmlElement, *, former: bool = False) -> list[Block]:
    """The blocks in document order. Each shown `a` with an `href` is in exactly one. The DOM is left as it is.

    With `former`, inline markup is read as it was for the digests in a crawl folder of format 1: glued in.
    """
    blocks = _split(dom, former)
    _weigh(blocks)
    return blocks


def length_of(text: str) -> int:
    """A text's length in UTF-8, since a Chinese character says about as much as three letters."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


@lru_cache(4096)
def _kind_named(names: str) -> Kind | None:
    names = names.lower().replace("_", "-")
    return "navigation" if _NAVIGATION.search(names) else "boilerplate" if _BOILERPLATE.search(names) else None


def _is_code(element: HtmlElement) -> bool:
    """Whether it is `pre`, or a listing in which a highlighter has made a `div` of each line."""
    if element.tag != "div":
        return element.tag == "pre"
    if _PREFORMATTED.search(element.get("style", "")):
        return True
    lines = (
        child.tag == "div" and child.get("class", "").split()[:1] == ["line"] for child in element.iterchildren("*")
    )
    return next(lines, False) and all(lines) and bool(_LISTING.search(element.get("class", "")))


def _split(dom: HtmlElement, former: bool) -> list[Block]:
    """Cut the page into blocks. Until they are weighed, they have the kind that their markup suggests."""
    blocks: list[Block] = []
    around: list[tuple[HtmlElement, Kind]] = [(dom, "content")]
    pieces: list[str] = []
    holders: list[HtmlElement] = []
    links: list[HtmlElement] = []
    open_links: list[HtmlElement] = []
    linked, link_has_text = 0, False
    listing = replaced = None

    def close_block() -> None:
        nonlocal links, linked, pieces, holders
        element, kind = around[-1]
        is_code = element.tag == "pre" or element is listing
        whole = "".join(pieces)
        lines = (whole if former or is_code else without_invisible(whole)).split(LINE_BREAK)
        if is_code:
            text = "\n".join(lines).rstrip().lstrip("\r\n")
        else:
            text = "\n".join(filter(None, [collapsed(line) for line in lines]))
        # A link around blocks belongs to the first that has text.
        carried = [links.pop()] if open_links and links and not link_has_text else []
        if text or links:
            density = min(linked / len(text), 1.0) if text else 1.0
            blocks.append(Block(element, text, links, density, 0.0, kind, False, pieces, holders, is_code))
        links, linked, pieces, holders = carried, 0, [], []

    walk: Any = etree.iterwalk(dom, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        tag = element.tag
        if event == "start" and not former and (text := stand_in(element)) is not None:
            links += [link for link in element.iter("a") if not link.get("href", "#").startswith("#")]
            walk.skip_subtree()
            replaced = element
        elif event == "start":
            text = element.text
            if tag in _BREAKING and listing is None:
                if pieces or links:
                    close_block()
                names = "" if tag in ("html", "body") else f"{element.get('class', '')} {element.get('id', '')}"
                kind = _MARKED.get(tag) or _kind_named(names[:200]) or around[-1][1]
                around.append((element, "content" if tag == "main" else kind))
                if not former and _is_code(element):
                    listing = element
                    text = None if tag == "div" and text and text.isspace() else text
            elif tag == "a" and element.get("href") is not None:
                links.append(element)
                open_links.append(element)
                link_has_text = False
            elif tag == "br":
                text = LINE_BREAK
            elif tag in _UNSHOWN or (tag in ("span", "font") and HIDING_STYLE.search(element.get("style", ""))):
                walk.skip_subtree()
                continue
        else:
            text = None if element is dom else element.tail
            if tag not in _BREAKING or element is replaced:
                if open_links and open_links[-1] is element:
                    open_links.pop()
            elif listing is None or element is listing:
                if pieces or links:
                    close_block()
                around.pop()
                listing = None
            elif tag in ("div", "p", "li", "tr"):
                has_ended = not pieces or pieces[-1].endswith(("\n", LINE_BREAK))
                text = ("" if has_ended and len(element) else "\n") + (text if text and not text.isspace() else "")
        if text and (pieces or listing is not None or not text.isspace()):
            pieces.append(text)
            holders.append(element if event == "start" else element.getparent())
            if open_links and text != LINE_BREAK:
                linked += len(collapsed(text))
                link_has_text = link_has_text or not text.isspace()
    close_block()
    return blocks


def _weigh(blocks: list[Block]) -> None:
    prose = [min(length_of(block.text) * (1 - block.link_density) / _FULL_LENGTH, 1.0) for block in blocks]
    for index, block in enumerate(blocks):
        nearby = max(prose[max(index - 2, 0) : index + 3])
        weight = (0.1 + 0.5 * prose[index] + 0.4 * nearby) * (1 - 0.5 * block.link_density)
        block.is_marked = block.kind != "content"
        block.weight = weight * 0.3 if block.is_marked else weight
        if block.link_density > 0.5:
            block.kind = "navigation"
        elif block.kind == "content" and block.weight < 0.3:
            block.kind = "boilerplate"
