"""The text that a page has of its own: not its posts, its sidebars and adverts, or its teasers of other pages."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, takewhile

import msgspec
from lxml.html import HtmlElement

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.article import Article, find_article
from toecrawl.processors.extract.links.page_base import resolver_of
from toecrawl.processors.extract.posts.finding import Layout
from toecrawl.processors.extract.posts.marks import PROFILE_LINK
from toecrawl.processors.extract.posts.thread import first_page_of
from toecrawl.processors.extract.text.address import plain_address
from toecrawl.processors.extract.text.blocks import HEADINGS, Block, blocks_of, length_of
from toecrawl.processors.extract.text.spaces import collapsed

_OF_THE_SITE = re.compile(
    r"(?:(?:left|right|main|site|page|top|bottom|google)[-_]?)?"
    r"(?:side(?:[-_]?bar)?|footer|ads?|adv|advert\w*|adsbygoogle|sponsor\w*|banner|promo\w*|cookies?|breadcrumbs?)"
    r"(?:[-_](?:left|right|top|bottom|box|slot|unit|wrap\w*|container|inner|banner|area|\d+))?",
    re.I,
)
_OF_A_BOARD = re.compile(r"(?:\w+[-_])?(?:notice|announce\w*|rules|alert)s?(?:[-_]\w+)?", re.I)
_ADVERT = re.compile(r"\W*(?:ad|advert(?:isement)?|sponsored|anzeige|广告|廣告|推广|赞助商?) ?[:：\]】]", re.I)
_ARTICLE_BODY = re.compile(
    r"(?:article|entry|post|story|news|blog)[-_]?(?:body|content|text)|^(?:article|entry)$", re.I
)
_LABEL_LINK = re.compile(r"/(?:authors?|tags?|category)/")
_MAX_DEPTH = 12
_ABOVE_A_TITLE = 3
"""How many blocks, such as a date and a section, may come before a teaser's title."""
_A_PARAGRAPH, _AN_INTRODUCTION, _A_ROW = 100, 400, 700
"""Lengths, in bytes of UTF-8."""

OwnText = tuple[Article, list[str]]
"""The text, and where its links lead."""


def own_text(curi: CrawlURI, address: str, layout: Layout | None, found: Article | None) -> OwnText | None:
    """None for an index, and for a page that has only posts. `found` is the whole page's article, if it is known."""
    if layout and not layout.beside:
        return None
    now, blocks = datetime.fromtimestamp(curi.fetched_at, UTC), blocks_of(curi)
    if layout:
        blocks, found = _beside_the_posts(curi.dom, blocks, layout), None
    article = found or find_article(curi.dom, curi.url, now, blocks)
    lines = set(article.text.split("\n"))
    headline = next((block for block in blocks if collapsed(block.text) == article.title), None)
    page = _Page(curi, address, blocks, headline, is_a_board=bool(layout))
    if layout and layout.beside == "unsigned":
        main = [one for one in blocks if one.element.tag in ("p", "dd", "li", "h2", "h3") and not one.is_marked]
        main = [one for one in main if one.link_density < 0.8]
    else:
        main = [block for block in blocks if block.text and block.text.partition("\n")[0] in lines]
    kept = [block for block in main if not page.is_of_the_site(block)]
    if layout is None:
        teasers, rows = page.teasers(), page.rows()
        if page.is_an_index(kept, teasers, rows):
            return None
        kept = [block for block in kept if block not in teasers] or kept
    elif layout.beside == "perhaps an article" and not _is_an_article(kept):
        return None
    if kept != main or layout:
        article = msgspec.structs.replace(article, text="\n".join(block.text for block in kept))
    return article, [page.resolve(link.get("href", "")) for block in kept for link in block.links]


def _lineage(element: HtmlElement, length: int = _MAX_DEPTH) -> list[HtmlElement]:
    return [element, *islice(element.iterancestors(), length - 1)]


def _names(element: HtmlElement) -> list[str]:
    return f"{element.get('class', '')} {element.get('id', '')} {element.get('itemprop', '')}"[:300].split()


def _size(blocks: list[Block]) -> int:
    return sum(length_of(block.text) for block in blocks)


def _beside_the_posts(dom: HtmlElement, blocks: list[Block], layout: Layout) -> list[Block]:
    """On a talk page, all that is not signed. Elsewhere, what comes between the title and the first post."""
    numbers = {element: number for number, element in enumerate(dom.iter())}
    if layout.beside == "unsigned":
        signed = set(layout.elements)
        return [block for block in blocks if numbers[block.element] not in signed]
    above = list(takewhile(lambda block: numbers[block.element] < layout.elements[0], blocks))
    if layout.beside == "an article":
        return above
    titles = [place for place, block in enumerate(above) if layout.title and layout.title in collapsed(block.text)]
    headings = [place for place in titles if above[place].element.tag in HEADINGS]
    return above[(headings or titles)[0] :] if titles else []


def _is_marked_as_an_article(element: HtmlElement) -> bool:
    return any(one.tag == "article" or any(map(_ARTICLE_BODY.search, _names(one))) for one in _lineage(element, 5))


def _is_an_article(blocks: list[Block]) -> bool:
    """Whether the text above a page's posts is more than a forum's line about the thread."""
    is_long = any(length_of(block.text) >= _A_PARAGRAPH and block.link_density < 0.3 for block in blocks)
    return is_long or any(block.element.tag == "p" and _is_marked_as_an_article(block.element) for block in blocks)


class _Page:
    def __init__(
        self, curi: CrawlURI, address: str, blocks: list[Block], headline: Block | None, is_a_board: bool
    ) -> None:
        self.resolve = resolver_of(curi)
        self._dom, self._headline, self._is_a_board = curi.dom, headline, is_a_board
        self._own = {first_page_of(plain_address(url))[0] for url in (address, curi.url)}
        self._origin = "/".join(curi.url.split("/")[:3]) + "/"
        self._around_the_headline = set(_lineage(headline.element, 1000)) if headline else set()
        self._verdicts: dict[HtmlElement, bool] = {}
        self._blocks = [block for block in blocks if block.text and not self.is_of_the_site(block)]

    def is_of_the_site(self, block: Block) -> bool:
        return bool(_ADVERT.match(block.text[:40])) or any(map(self._is_a_frame, _lineage(block.element)))

    def _is_a_frame(self, element: HtmlElement) -> bool:
        if element not in self._verdicts:
            names = [] if element.tag in ("html", "body") else _names(element)
            is_named = any(map(_OF_THE_SITE.fullmatch, names))
            is_named |= self._is_a_board and any(map(_OF_A_BOARD.fullmatch, names))
            is_frame = is_named or element.tag in ("aside", "nav", "footer")
            self._verdicts[element] = is_frame and element not in self._around_the_headline
        return self._verdicts[element]

    def _leads_on(self, link: HtmlElement) -> bool:
        """Whether the link leads to another page of the site, and not up to its section or to a person or a tag."""
        target = self.resolve(link.get("href", ""))
        if not target.startswith(self._origin) or PROFILE_LINK.search(target[:500]) or _LABEL_LINK.search(target):
            return False
        target = first_page_of(plain_address(target))[0]
        return not any(own == target or (target.endswith("/") and own.startswith(target)) for own in self._own)

    def _is_a_linked_title(self, block: Block) -> bool:
        if block.link_density < 0.7 or not block.links:
            return False
        names = " ".join([*_names(block.element), *_names(block.links[0])]).lower()
        is_a_title = block.element.tag in HEADINGS or "title" in names or "headline" in names
        return is_a_title and self._leads_on(block.links[0])

    def teasers(self) -> set[Block]:
        """The titles that link to other pages, each with the text that goes with it."""
        titles = [block for block in self._blocks if self._is_a_linked_title(block)]
        if not titles:
            return set()
        counts = Counter(element for title in titles for element in _lineage(title.element))
        places = {block: place for place, block in enumerate(self._blocks)}
        starts = {one: places[block] for block in reversed(self._blocks) for one in _lineage(block.element, 8)}
        boxes: set[HtmlElement] = set()
        for title in titles:
            barred = set() if title is self._headline else self._around_the_headline
            alone = (one for one in _lineage(title.element, 6) if counts[one] == 1 and one not in barred)
            headed = (one for one in alone if places[title] - starts[one] <= _ABOVE_A_TITLE)
            boxes.update(one for one in headed if one.tag not in ("html", "body", "main"))
        if len(titles) == 1:
            boxes = {box for box in boxes if box.tag in ("article", "li") or {"post", "item"} & set(_names(box))}
        found = {block for block in self._blocks if boxes and not boxes.isdisjoint(_lineage(block.element))}
        return found.union(titles, self._unboxed(set(titles)) if len(titles) > 1 else ())

    def _unboxed(self, titles: set[Block]) -> Iterator[Block]:
        for index, title in enumerate(self._blocks):
            if title in titles:
                following = self._blocks[index + 1 : index + 6]
                under = list(takewhile(lambda block: block.element.tag not in HEADINGS, following))
                if _size(under) < _A_ROW:
                    yield from (block for block in under if block.element.getparent() is title.element.getparent())

    def rows(self) -> set[Block]:
        """The blocks of like rows, each of which opens with a link to another page and says a little more of it."""
        inside: dict[HtmlElement, list[Block]] = {}
        for block in self._blocks:
            for element in _lineage(block.element, 3):
                inside.setdefault(element, []).append(block)
        runs: dict[tuple[object, object], list[list[Block]]] = {}
        for element, blocks in inside.items():
            first = next((block for block in blocks[:3] if block.links), None) if len(blocks) < 12 else None
            if first and element.tag != "p" and _size(blocks) < _A_ROW and element not in self._around_the_headline:
                link = first.links[0]
                words = collapsed(link.text_content())
                is_first = 0 <= first.text.find(words) < 12 and _size(blocks[: blocks.index(first)]) < 20
                if words and is_first and _size(blocks) > length_of(words) + 2 and self._leads_on(link):
                    runs.setdefault((element.getparent(), element.tag), []).append(blocks)
        return {block for run in runs.values() if len(run) > 1 for blocks in run for block in blocks}

    def is_an_index(self, main: list[Block], teasers: set[Block], rows: set[Block]) -> bool:
        headline, listed = self._headline, teasers | rows
        own = _size([block for block in main if block not in listed and block.link_density < 0.8])
        if headline and headline not in teasers and any(one.tag == "article" for one in _lineage(headline.element, 5)):
            return bool(listed) and not own
        if not own:
            return any(self._leads_on(link) for block in self._blocks[:500] for link in block.links[:5])
        is_declared = self._dom.xpath("head/meta[@property='og:type'][@content='article']")
        shown = _size([block for block in listed if not block.is_marked])
        return own < _AN_INTRODUCTION and shown > own and not is_declared
