"""Who wrote an article and when: as the page declares it, or else as it says near the headline."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from lxml.html import HtmlElement

from toecrawl.processors.extract.article.declared import Declared
from toecrawl.processors.extract.text.blocks import HEADINGS, Block, length_of
from toecrawl.processors.extract.text.dates import find_date
from toecrawl.processors.extract.text.spaces import collapsed

_DATE_KEYS = (
    *("article:published_time", "og:article:published_time", "datepublished", "og:published_time", "og:release_date"),
    *("pubdate", "publishdate", "publish_date", "publish-date", "publication_date", "citation_publication_date"),
    *("dcterms.issued", "dc.date.issued", "dcterms.created", "dc.date", "date", "parsely-pub-date", "sailthru.date"),
)
_AUTHOR_KEYS = (
    "author", "article:author", "og:article:author", "citation_author", "dc.creator", "byl", "parsely-author",
)  # fmt: skip
_DATE_IN_URL = re.compile(r"/((?:19|20)\d\d)[/-]?(0[1-9]|1[0-2])[/-]?(0[1-9]|[12]\d|3[01])(?!\d)")
_SIGNED = re.compile(
    r"(?:^(?:\w+ )?(?:[Bb]y|BY|[Vv]on|[Pp]ar|Author|Autor|Auteur)\b:?\s+(?P<western>[A-ZÀ-Þ].*))"
    r"|(?:(?:作者|撰文|撰稿|(?<!\w)文)\s*[:：/|丨｜]|[记記]者[:：\s])\s*(?P<chinese>[A-Za-z][A-Za-z .]+|[\w·、]{2,20})"
)
_CREDITS_A_PICTURE = re.compile(r"^(photo|image|picture|illustration|powered|sponsored|generated)|摄|攝", re.IGNORECASE)
_PREFIX = re.compile(r"^(?:(?:\w+ )?by\b|author\b|von |par |作者)[:：\s]*", re.IGNORECASE)
_AFTER_A_NAME = re.compile(
    r"\s*(?:[|•\n(（]|\s[-–—·/@]|\b(?:on|[Uu]pdated|[Pp]ublished|[Pp]osted)\b|来源|來源|编辑|发布|时间).*", re.DOTALL
)
_NO_NAME = re.compile(r"://|[:：@\[]|^www\.|^(未知|佚名|责任|admin|unknown)$", re.IGNORECASE)
_NAMES_AN_AUTHOR = re.compile(r"author|byline|writer", re.IGNORECASE)
_PUBLISHING = re.compile(
    r"(by|authors?|written|posted|published|release date|last (updated|modified|edited))\b|作者|发布|更新",
    re.IGNORECASE,
)
_MAX_LINE = 200
_MAX_STAMP = 80
_MAX_NAME = 100
_MAX_ELEMENTS = 30


def lines_near(blocks: list[Block], headline: int | None, body: list[Block], *, is_a_manual: bool) -> list[Block]:
    """The short blocks where a byline may be, the likeliest first: under the headline, above it, after the text."""
    if headline is None and not body:
        return []
    if headline is None:
        top = blocks.index(body[0])
        near = blocks[max(top - 6, 0) : top + 1][::-1]
    else:
        near = blocks[headline + 1 : headline + 13] + blocks[max(headline - 3, 0) : headline][::-1]
    if body:
        top, end = blocks.index(body[0]), blocks.index(body[-1])
        near += blocks[max(top - 4, 0) : top] + blocks[end : end + 5]
        comments = {block for block in blocks[end + 1 : end + 13] if _is_a_comment(block, body[-1])}
        near = [block for block in near if block not in comments]
    prose = {block for block in body if block.text.endswith((".", "。"))}
    if is_a_manual:
        prose.update(block for number, block in enumerate(body) if not _may_sign(block, number))
    lines = (block for block in near if length_of(block.text) <= _MAX_LINE and block not in prose)
    return [block for block in lines if not _is_an_example(block)]


def _is_a_comment(block: Block, last: Block) -> bool:
    """Whether the block is in a reader's comment under the text, of which `last` is the end."""
    around_the_text = {last.element, *last.element.iterancestors()}
    own = (each for each in (block.element, *islice(block.element.iterancestors(), 8)) if each not in around_the_text)
    return any("comment" in each.get("class", "").lower() for each in own)


def _may_sign(block: Block, number: int) -> bool:
    """Whether a block of a manual's text can be its date or author, and not something that the manual tells of."""
    if block.element.tag in ("td", "th", "dd", "dt") or len(block.text) > _MAX_STAMP or block.text.endswith(":"):
        return False
    has_few_words = len(re.findall(r"[^\W\d]{4,}", block.text)) <= 2
    return bool(_PUBLISHING.match(block.text)) or (number < 2 and has_few_words and block.element.tag not in HEADINGS)


def _is_an_example(block: Block) -> bool:
    return block.is_code or any(holder.tag in ("code", "samp", "tt", "kbd") for holder in block.holders)


def find_published(declared: Declared, lines: list[Block], url: str, now: datetime) -> str | None:
    """The date of publication. One such as "yesterday", or without a year, counts only if the page has no better."""
    relative = None
    for text in _date_texts(declared, lines, url):
        # 1970 is what a site's software prints when it has no date.
        if (found := find_date(text, now)) and len(found.iso) >= 10 and not found.iso.startswith("1970-01-01"):
            if not found.is_relative:
                return found.iso
            relative = relative or found.iso
    return relative


def _date_texts(declared: Declared, lines: list[Block], url: str) -> Iterator[str]:
    yield from declared.linked("datePublished")
    yield from declared.meta(*_DATE_KEYS)
    for line in lines:
        yield from (element.get("datetime", "") for element in _elements(line) if element.tag == "time")
        if line.link_density < 0.5 or len(line.text) < 30:
            yield line.text
    if match := _DATE_IN_URL.search(url):
        yield "-".join(match.groups())


def find_author(declared: Declared, lines: list[Block], now: datetime) -> str | None:
    """The author's name. Several authors are joined with `; `."""
    if names := [name for text in declared.linked("author") if (name := _name(text, now))]:
        return "; ".join(dict.fromkeys(names))
    return next(filter(None, (_name(text, now) for text in _author_texts(declared, lines))), None)


def _author_texts(declared: Declared, lines: list[Block]) -> Iterator[str]:
    # The `author` tag often names the site, so a signature comes first.
    for line in lines:
        if (match := _SIGNED.search(line.text)) and not _CREDITS_A_PICTURE.search(line.text):
            yield match["western"] or match["chinese"]
    yield from declared.meta(*_AUTHOR_KEYS)
    for line in lines:
        if any(element.tag in ("label", "input") for element in _elements(line)):
            continue  # a form's field for the reader's name
        for element in reversed(_elements(line)):
            if _NAMES_AN_AUTHOR.search(" ".join(element.get(key, "") for key in ("class", "rel", "itemprop"))):
                text = line.text if element is line.element else collapsed(element.text_content())
                if text in line.text:
                    yield text


def _elements(line: Block) -> list[HtmlElement]:
    return list(islice(line.element.iter("*"), _MAX_ELEMENTS))


def _name(text: str, now: datetime) -> str | None:
    if date := find_date(text, now):
        text = text[: date.start]
    name = _AFTER_A_NAME.sub("", _PREFIX.sub("", text)).strip(" ,;:：-–—·")
    is_a_name = 1 < len(name) <= _MAX_NAME and not _NO_NAME.search(name) and any(map(str.isalpha, name))
    return name if is_a_name else None
