"""The article on a page: its title, main text, Markdown, author, date and language.

Begin with `find_article` below. It imports the engine and other modules of `extract`, chiefly `text`."""

from datetime import datetime

import msgspec
from lxml.html import HtmlElement

from toecrawl.processors.extract.article.body import main_blocks
from toecrawl.processors.extract.article.byline import find_author, find_published, lines_near
from toecrawl.processors.extract.article.declared import Declared
from toecrawl.processors.extract.article.language import find_language
from toecrawl.processors.extract.article.manual import read_manual
from toecrawl.processors.extract.article.markdown import markdown_of
from toecrawl.processors.extract.article.title import declared_titles, find_headline, heading_above, without_site
from toecrawl.processors.extract.text.blocks import Block, segment
from toecrawl.processors.extract.text.spaces import collapsed


class Article(msgspec.Struct):
    title: str | None
    text: str
    """A line for each paragraph. Empty if the page has no prose."""
    author: str | None
    date: str | None
    language: str | None
    markdown: str = ""
    """The title and the text, with their structure."""


def find_article(
    dom: HtmlElement, url: str, now: datetime, blocks: list[Block] | None = None, *, former: bool = False
) -> Article:
    """Extract the page's article. `now` is when the page was fetched. The DOM is left as it is.

    With `former`, the title and text are those from which a crawl folder of format 1 has its digests, so that a watch
    can tell an edit from a better reading.
    """
    blocks = segment(dom, former=former) if blocks is None else blocks
    declared = Declared(dom)
    titles = declared_titles(dom, declared)
    manual = None if former else read_manual(dom, declared, titles, blocks)
    headline, body = manual or _read_story(declared, titles, blocks)
    if headline is not None:
        title: str | None = collapsed(blocks[headline].text)
    elif titles:
        title = titles[0] if manual else without_site(titles[0])  # a manual's name is often the longer part
    else:
        title = None
    text = "\n".join(block.text for block in body)
    lines = lines_near(blocks, headline, body, is_a_manual=manual is not None)
    return Article(
        title,
        text,
        find_author(declared, lines, now),
        find_published(declared, lines, url, now),
        find_language(dom, declared, text or title or ""),
        "" if former else markdown_of(title, body, dom, url),
    )


def _read_story(declared: Declared, titles: list[str], blocks: list[Block]) -> tuple[int | None, list[Block]]:
    """The index of the headline, and the blocks of the text."""
    headline = find_headline(titles, declared, blocks)
    body = main_blocks(blocks, headline, next(iter(declared.meta("og:description", "description")), ""))
    if body and (headline is None or headline > blocks.index(body[-1])):
        headline = heading_above(blocks, blocks.index(body[0]))
    return headline, body
