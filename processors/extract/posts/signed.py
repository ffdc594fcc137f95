"""The comments of a wiki's talk page, which have no markup of their own: each only ends with a signature."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from lxml.html import HtmlElement

from toecrawl.processors.extract.posts.outline import Outline
from toecrawl.processors.extract.text.blocks import HEADINGS, Block, segment
from toecrawl.processors.extract.text.dates import find_date
from toecrawl.processors.extract.text.spaces import collapsed

_TIME = r"\d\d?[:.h]\d\d"
_STAMP = re.compile(
    rf"(?:{_TIME},? \d\d?\.? [^\W\d]{{2,12}}\.? \d{{4}}|{_TIME}, [^\W\d]{{3,12}} \d\d?, \d{{4}}"
    rf"|\d{{4}}[年년] ?\d\d?[月월] ?\d\d?[日일] \(\w{{1,3}}\) {_TIME}"
    rf"|\d\d? [^\W\d]{{2,12}}\.? \d{{4}},? (?:\w{{1,3}} )?{_TIME}"
    rf"|\d{{4}}-\d\d-\d\d[T ]{_TIME}(?::\d\d)?) \((?P<zone>[A-Z]{{2,5}}|[+-]\d\d)\)"
)
_ZONE = re.compile(r"\d \((?:[A-Z]{2,5}|[+-]\d\d)\)")
_USER_PAGE = re.compile(
    r"(?:/|title=)(?:(?:user|benutzer(?:in)?|utilisat(?:eur|rice)|usu[aá]ri[oa]|utente|gebruiker|участни(?:к|ца)"
    r"|用户|用戶|使用者|利用者|사용자)(?:[_ ]?(?:talk|diskussion|讨论|討論))?:"
    r"|(?:special|spezial|spécial|especial|特殊|特別):(?:contributions|beiträge|contribuciones|\w*[贡貢][献獻])/)([^/&#?]+)",
    re.I,
)
_EDIT_LINK = re.compile(r"\s*\[[^\[\]]{1,40}\]$")
_OFFSETS = {"UTC": "+00:00", "GMT": "+00:00", "CET": "+01:00", "CEST": "+02:00", "JST": "+09:00", "KST": "+09:00"}
_LONGEST_SIGNATURE, _LONGEST_AFTERWORD = 120, 30


class SignedComment(NamedTuple):
    author: str
    author_href: str
    date: str | None
    text: str
    quotes: list[tuple[int, int]]
    hrefs: list[str]
    section: str | None
    anchor: str
    """The fragment that leads to its section."""
    elements: list[HtmlElement]
    """Those that hold its text, and its section's heading."""


def find_signed(dom: HtmlElement, page: Outline, now: datetime) -> list[SignedComment]:
    if not any(_ZONE.search(piece) for piece in page.pieces):
        return []
    return list(_comments(segment(dom), now))


def _comments(blocks: list[Block], now: datetime) -> Iterator[SignedComment]:
    heading: Block | None = None
    unsigned: list[Block] = []
    for block in blocks:
        if block.element.tag in HEADINGS:
            heading, unsigned = None if block.element.tag == "h1" else block, []
        elif block.is_marked or not block.text or _is_furniture(block.element):
            continue
        elif comment := _signed(block, unsigned, heading, now):
            yield comment
            unsigned = []
        else:
            unsigned.append(block)


def _is_furniture(element: HtmlElement) -> bool:
    """Whether it is a banner, the line under the page's name, or what stands beside a heading."""
    names = " ".join(f"{one.get('id', '')} {one.get('class', '')}" for one in [element, *element.iterancestors()][:6])
    return bool(re.search(r"mbox|siteSub|contentSub|mw-heading|\btoc\b|mw-jump|mw-revision|\bdiff\b", names))


def _depth(block: Block) -> int:
    return sum(one.tag == "dd" for one in [block.element, *block.element.iterancestors()])


def _user(link: HtmlElement) -> str | None:
    found = _USER_PAGE.search(unquote(link.get("href", "")[:1000]))
    return found[1].replace("_", " ") if found else None


def _signed(last: Block, before: list[Block], heading: Block | None, now: datetime) -> SignedComment | None:
    """The comment that ends in this block, if one does. It begins after any unsigned text that it replies to."""
    tail_start = max(len(last.text) - 100, 0)
    stamps = list(_STAMP.finditer(last.text.replace("\u200e", " "), tail_start))
    signers = [(link, name) for link in last.links[-8:] if (name := _user(link))]
    if not stamps or not signers or len(last.text) - stamps[-1].end() > _LONGEST_AFTERWORD:
        return None
    stamp, author = stamps[-1], signers[-1][1]
    own_links = [link for link, name in signers if name == author]
    end = stamp.start()
    for link in reversed(own_links):
        found = last.text.rfind(collapsed(link.text_content()), max(stamp.start() - _LONGEST_SIGNATURE, 0), end)
        end = found if found >= 0 else end
    start, depth = len(before), _depth(last)
    while start and _depth(before[start - 1]) >= depth:
        start -= 1
    blocks = [*before[start:], last]
    lines = [*(block.text for block in before[start:]), last.text[:end].rstrip(" \n-–—~(（")]
    text = "\n".join(filter(None, lines))
    if not text:
        return None
    hrefs = [link.get("href", "") for block in blocks for link in block.links if link not in own_links]
    elements = [block.element for block in [*blocks, *filter(None, [heading])]]
    section, anchor = _section(heading) if heading else (None, "")
    href, quotes = own_links[0].get("href", ""), list(_quotes(blocks, lines))
    return SignedComment(author, href, _date(stamp, now), text, quotes, hrefs, section, anchor, elements)


def _quotes(blocks: list[Block], lines: list[str]) -> Iterator[tuple[int, int]]:
    start = 0
    for block, line in zip(blocks[:-1], lines, strict=False):
        if any(one.tag == "blockquote" for one in [block.element, *islice(block.element.iterancestors(), 2)]):
            yield start, start + len(line)
        start += len(line) + 1


def _section(heading: Block) -> tuple[str, str]:
    ids = heading.element.xpath("(.//*[contains(@class, 'mw-headline')]/@id | @id)")
    return _EDIT_LINK.sub("", heading.text)[:300], f"#{ids[-1]}" if ids else ""


def _date(stamp: re.Match[str], now: datetime) -> str | None:
    clock = re.search(r"(\d\d?)[:.h](\d\d)(?!\d)", stamp[0])
    assert clock
    day = find_date(f"{stamp[0][: clock.start()]} {stamp[0][clock.end() :]}".strip(", "), now)
    if not day or len(day.iso) < 10 or int(clock[1]) > 23 or int(clock[2]) > 59:
        return None
    return f"{day.iso[:10]}T{int(clock[1]):02}:{clock[2]}:00{_OFFSETS.get(stamp['zone'], '')}"
