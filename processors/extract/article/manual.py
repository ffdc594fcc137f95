"""The text of a page of a manual or a wiki.

A story is one run of prose among much else, and is picked out. A manual is short lines, code and tables in many
boxes, all of which count, so here the page is taken whole and what surrounds its content is taken away."""

import re
from collections import Counter
from functools import lru_cache
from itertools import islice

from lxml.html import HtmlElement

from toecrawl.processors.extract.article.body import Sums, prose_of
from toecrawl.processors.extract.article.boxes import Box, boxes_of, words_of
from toecrawl.processors.extract.article.declared import Declared
from toecrawl.processors.extract.article.title import find_headline, find_titled
from toecrawl.processors.extract.article.trimming import before_other_pages
from toecrawl.processors.extract.text.blocks import HEADINGS, HIDING_STYLE, Block, length_of

_GENERATORS = re.compile(
    r"wiki|doc(?!ument)|sphinx|texi|makeinfo|doxygen|gitbook|mdbook|antora|[vV]itepress|vuepress|starlight|zensical"
    r"|latex2html|tex4ht|hevea|groff|org.mode|confluence",
    re.IGNORECASE,
)
_MANUALS_LINKS = frozenset({"up", "contents", "toc", "chapter", "glossary"})
_AROUND_TAGS = frozenset({"nav", "footer", "dialog", "menu"})
_AROUND_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "dialog", "menu", "menubar", "doc-toc"})
_AROUND = re.compile(
    r"\b(top|sub|side|main|site)?nav(bar|box|header|footer|igation|links?|path)?\b|menu\b|crumb|paginat|\bpager|footer"
    r"|\btoc\b|table-of-contents|\bcomments\b|\bcomment-(list|form|respond|area|body|wrap)|disqus|\brelated|\bshar(e|ing)\b"
    r"|social|newsletter|sponsor|advert|\bads?\b|cookie|consent|popup|modal|feedback|no-?print|catlinks|\bskip|\bjump"
    r"|(top|bottom)-?lang|lang(uage)?s?-(switch|select|list)|\bsearch-?(box|form|bar)|edit-(this-)?(page|link)|byline"
    r"|\b(post|entry|article)-(meta|tags|date|author)|author-(bio|box|info)|sr-only|visually-?hidden|screen-reader"
    r"|\breflist|\bmw-references|\bambox"
)
_BESIDE = re.compile(r"side-?bar\b|\baside\b|\bheader\b|\bbanner|toolbar|\bwidget|\btabs?\d?\b|\btags\b")
_NOTE = re.compile(r"note|admonition|callout|topic|\b(tip|warning|caution|example|info)\b")
_MAIN = re.compile(r"\b(parser-output|markdown-body|theme-doc-markdown)\b")
_PAGING = re.compile(
    r"\W*(next|prev(ious)?|up|home|top|back to top|(jump|skip) to .*|contents|index|上一[页节章]|下一[页节章])\b",
    re.IGNORECASE,
)
_COLOPHON = re.compile(
    r"\W*(©|copyright\b|\(c\) ?\d|(this \w+ was )?(generated|created|built|powered) (by|on|with|using)"
    r"|(this page (was )?)?last (updated|modified|edited)|retrieved from|was this (page )?helpful|edit (this page|on))",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+")
_NOTICE_BLOCKS = 10
_MAX_CONTENTS = 2000
_PARAGRAPH = 40
_LINE = 250


def read_manual(
    dom: HtmlElement, declared: Declared, titles: list[str], blocks: list[Block]
) -> tuple[int | None, list[Block]] | None:
    """The index of the headline, and the blocks of the text. None if the page is no manual's."""
    says_so = _says_it_is_a_manual(dom, declared)
    is_dated = bool(declared.linked("datePublished") or declared.meta("article:published_time"))
    if not (says_so or _has_a_manuals_parts(blocks, is_dated, least_share=0)):
        return None
    page = _Page(blocks)
    content = page.content()
    if not content:
        return None
    headline = page.headline(content, titles, declared)
    body = page.text(content, headline)
    if says_so:
        return headline, body
    body = before_other_pages(body) if is_dated else body
    shown = [block for block in body if not (block.is_code and _is_hidden(block))]
    return (headline, body) if _has_a_manuals_parts(shown, is_dated, least_share=0.3) else None


def _says_it_is_a_manual(dom: HtmlElement, declared: Declared) -> bool:
    if any(_GENERATORS.search(name) for name in declared.meta("generator")):
        return True
    return any(link.get("rel", "").lower() in _MANUALS_LINKS for link in dom.iterfind("head/link"))


def _has_a_manuals_parts(blocks: list[Block], is_dated: bool, least_share: float) -> bool:
    """Code; or, on a page that is not dated as news is, sections that can be linked to, definitions or tables.

    Portals have the last two beside a story, so they must hold `least_share` of the text.
    """
    if any(block.is_code and block.text for block in blocks):
        return True
    if is_dated:
        return False
    unlinked = [block for block in blocks if block.link_density < 0.5]
    tags = Counter(block.element.tag for block in unlinked)
    with_code = sum(any(holder.tag in ("code", "tt", "kbd", "var") for holder in block.holders) for block in unlinked)
    sections = sum(block.element.tag in HEADINGS and _can_be_linked_to(block) for block in blocks)
    if with_code >= 2 or sections >= 3:
        return True
    has_entries = tags["dt"] >= 3 or (tags["th"] >= 2 and tags["td"] >= 6)
    in_entries = sum(len(block.text) for block in unlinked if _is_in_an_entry(block.element))
    return has_entries and in_entries > least_share * sum(len(block.text) for block in unlinked)


def _is_in_an_entry(element: HtmlElement) -> bool:
    return any(each.tag in ("dd", "td") for each in (element, *islice(element.iterancestors(), 1)))


def _is_hidden(block: Block) -> bool:
    around = (block.element, *islice(block.element.iterancestors(), 5))
    return any(each.get("hidden") is not None or HIDING_STYLE.search(each.get("style", "")) for each in around)


def _can_be_linked_to(heading: Block) -> bool:
    """Whether the heading has an anchor that is made of its words."""
    element, parent = heading.element, heading.element.getparent()
    marked = [*islice(element.iter("*"), 4), *([] if parent is None else [parent])]
    words = _letters(heading.text)
    anchors = (_letters(each.get("id") or each.get("name") or "") for each in marked)
    return any(len(anchor) > 2 and words.endswith(anchor) for anchor in anchors)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text[:_LINE])).lower()


@lru_cache(4096)
def _named(names: str) -> str:
    words = words_of(names)
    return "around" if _AROUND.search(words) else "beside" if _BESIDE.search(words) else ""


class _Page:
    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        by_element = boxes_of(blocks)
        self._boxes = list(by_element.values())
        self._box_of = [by_element[block.element] for block in blocks]
        self._length = Sums(length_of(block.text) for block in blocks)
        self._unlinked = Sums(length_of(block.text) * (1 - block.link_density) for block in blocks)
        self._code = Sums(block.is_code for block in blocks)
        self._sections = Counter((box.parent, box.shape) for box in self._boxes if self._opens_with_a_heading(box))
        self._with_paragraphs = {box.parent for box in self._boxes if box.element.tag == "p"}
        self._body = next((box for box in self._boxes if box.element.tag == "body"), None)
        self._main = self._find_main()

    def _opens_with_a_heading(self, box: Box) -> bool:
        return box.size > 1 and self._blocks[box.start].element.tag in HEADINGS

    def _find_main(self) -> Box:
        """The innermost box that is marked as the content and has most of the text; or else the page."""
        main = self._boxes[0]
        for box in self._boxes:
            element = box.element
            is_marked = "main" in (element.tag, element.get("role")) or bool(_MAIN.search(element.get("class", "")))
            share = 0.85 if not is_marked else 0.1 if main.parent is None else 0.5
            is_marked = is_marked or ((element.tag == "article" or box.is_body) and self._code[box] == self._code[main])
            if is_marked and main.start <= box.start < main.end and self._unlinked[box] > share * self._unlinked[main]:
                main = box
        return main

    def content(self) -> list[int]:
        """The indexes of the blocks that are not in menus, footers and the like."""
        first_h1 = next(
            (box for box in self._box_of[self._main.start : self._main.end] if box.element.tag == "h1"), None
        )
        wrappers = set(first_h1.upwards()) if first_h1 else set()
        shown = {self._main}
        for box in self._boxes:
            if box.parent in shown:
                share = self._unlinked[box] / (self._unlinked[self._main] or 1)
                is_a_wrapper = share > (0.25 if box in wrappers else 0.6) and box.element.tag not in _AROUND_TAGS
                is_discussion = box not in wrappers and bool(wrappers) and "comment" in _names(box.element)
                if (is_a_wrapper and not is_discussion) or not self._surrounds(box):
                    shown.add(box)
        indexes = (index for index, box in enumerate(self._box_of) if box in shown)
        return [index for index in indexes if self._blocks[index].text and not _is_paging(self._blocks[index])]

    def _surrounds(self, box: Box) -> bool:
        element = box.element
        if element.tag in _AROUND_TAGS or element.get("role") in _AROUND_ROLES:
            return element.tag != "footer" or box.parent is None or box.parent.element.tag != "blockquote"
        if element.tag in HEADINGS or element.tag in ("body", "pre", "dt", "dd", "tr", "th"):
            return False
        if element.get("hidden") not in (None, "until-found") or HIDING_STYLE.search(element.get("style", "")):
            return not self._code[box] and element.get("role") != "tabpanel"
        is_mostly_links = self._unlinked[box] < 0.5 * self._length[box]
        name = _named(element.get("class", "")[:300] if self._is_a_section(box) else _names(element))
        if name == "around":
            return not self._code[box] or "comment" in _names(element)
        if name == "beside" or element.tag in ("aside", "header"):
            return not self._is_part_of_the_text(box, is_mostly_links)
        return element.tag in ("ul", "ol", "div") and is_mostly_links and self._is_a_table_of_contents(box)

    def _is_a_section(self, box: Box) -> bool:
        """A section's id is made of its heading, which may well be "Comments" or "Cookies"."""
        if not self._opens_with_a_heading(box) or box.parent is None:
            return False
        is_marked = "sect" in box.element.get("class", "") or box.parent.element.tag == box.element.tag == "section"
        return is_marked or self._sections[box.parent, box.shape] > 1

    def _is_part_of_the_text(self, box: Box, is_mostly_links: bool) -> bool:
        """Whether a header or a sidebar is the text's own, as a note between two paragraphs is."""
        names = f"{box.element.tag!s} {_names(box.element)}".lower()
        if _NOTE.search(names) or self._code[box]:
            return True
        is_among_paragraphs = box.parent in self._with_paragraphs and box.parent is not self._body
        return not is_mostly_links and (is_among_paragraphs or "head" in names)

    def _is_a_table_of_contents(self, box: Box) -> bool:
        """Whether it has only headings and lists of links, and begins with links to parts of this page."""
        if not 3 <= box.size <= _MAX_CONTENTS:
            return False
        entries = [block for block in self._blocks[box.start : box.end] if block.element.tag not in HEADINGS]
        if not all(block.links and block.link_density > 0.6 for block in entries):
            return False
        targets = [block.links[0].get("href", "") for block in entries]
        opening = targets[:1] if box.element.tag == "div" else targets
        return bool(opening) and all(target.startswith("#") for target in opening)

    def _is_substantial(self, index: int) -> bool:
        block = self._blocks[index]
        return block.is_code or (prose_of(block) > _PARAGRAPH and not _is_a_colophon(block))

    def headline(self, content: list[int], titles: list[str], declared: Declared) -> int | None:
        """The block that shows the title. It comes before the text, or else it is the heading of a section."""
        start = next(filter(self._is_substantial, content), content[-1])
        # The title may be above the box that is marked as the content.
        above = [index for index in range(self._main.start) if self._blocks[index].element.tag == "h1"][-1:]
        early = above + [index for index in content if index <= start]
        blocks = [self._blocks[index] for index in early]
        for found in (find_titled(titles, blocks), find_headline(titles, declared, blocks)):
            if found is not None:
                return early[found]
        if (heading := self._heading_among(early, ("h1", "h2"), titles)) is not None:
            return heading
        # A notice may stand above it.
        later = content[: len(early) + _NOTICE_BLOCKS]
        return self._heading_among(later, ("h1",), titles)

    def _heading_among(self, indexes: list[int], tags: tuple[str, ...], titles: list[str]) -> int | None:
        """The first heading that has at least half of its words from a declared title, if there is any title."""
        known = set(_WORD.findall(" ".join(titles).casefold()))
        for index in indexes:
            if self._blocks[index].element.tag in tags:
                words = _WORD.findall(self._blocks[index].text[:_LINE].casefold())
                if not known or 2 * sum(word in known for word in words) >= len(words):
                    return index
        return None

    def text(self, content: list[int], headline: int | None) -> list[Block]:
        solid = [index for index in content if index != headline and self._is_substantial(index)]
        first = solid[0] if solid else content[0]
        if headline is not None:
            is_in_main = self._main.parent is not None
            earlier = [index for index in solid if index < headline and (is_in_main or self._blocks[index].is_code)]
            content = earlier + [index for index in content if index > headline]
            first = min([headline, *earlier])
        else:
            while content and content[0] < first and self._blocks[content[0]].link_density > 0.5:
                del content[0]
        end = self._end(first, content)
        body = [self._blocks[index] for index in content if index < end]
        if _is_an_index(body):
            body = [block for block in body if block.link_density < 0.7]
        while body and (_is_a_colophon(body[-1]) or body[-1].element.tag in HEADINGS):
            body.pop()
        return body if any(block.is_code or prose_of(block) for block in body) else []

    def _end(self, first: int, content: list[int]) -> int:
        """The end of the smallest box that reaches from block `first` to the last that is plainly content."""
        plain = (index for index in reversed(content) if self._is_substantial(index) or self._is_an_entry(index))
        last = next(plain, None)
        if last is None or self._main.parent is not None:
            return self._main.end
        return next(box for box in self._box_of[last].upwards() if box.start <= first).end

    def _is_an_entry(self, index: int) -> bool:
        block = self._blocks[index]
        is_text = block.element.tag in ("p", "td", "dd", "li") and block.link_density < 0.5
        return is_text and not _is_a_colophon(block)


def _names(element: HtmlElement) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}"[:300]


def _is_an_index(body: list[Block]) -> bool:
    """Whether the text is little but links to other pages, whose words are those pages'."""
    linked = sum(len(block.text) for block in body if block.link_density >= 0.7 and block.element.tag not in HEADINGS)
    return linked > 0.7 * sum(len(block.text) for block in body) and not any(block.is_code for block in body)


def _is_paging(block: Block) -> bool:
    """Whether it is a line such as "Next: Lists, Up: Syntax"."""
    if not block.links or len(block.text) > _LINE or block.link_density < 0.3:
        return False
    turns = any(link.get("rel") in ("next", "prev", "up") or link.get("accesskey") for link in block.links)
    return turns or bool(_PAGING.fullmatch(block.text))


def _is_a_colophon(block: Block) -> bool:
    return not block.is_code and len(block.text) <= _LINE and bool(_COLOPHON.match(block.text))
