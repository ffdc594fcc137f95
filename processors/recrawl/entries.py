"""The entries of an index page: rows that link to a thread and say something of its latest activity."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import xxhash
from lxml.html import HtmlElement

from toecrawl.engine.urls import split_url
from toecrawl.processors.content.dates import find_date
from toecrawl.processors.recrawl.paging import subject_of

_ROWS = frozenset({"tr", "li", "tbody", "div", "article", "section", "dl", "ul", "p"})
_MAX_ELEMENTS, _MAX_CHARACTERS = 150, 800
_NUMBER = re.compile(r"(?<![\w.,])\d{1,12}(?:[,.]\d{1,3}){0,4} ?[km万]?(?![a-z\d])", re.IGNORECASE | re.ASCII)
_VIEWS = re.compile(r"\b(?:views?|hits|reads)\b|浏览|瀏覽|查看|点击|點擊|阅读|閱讀|人气|aufrufe", re.IGNORECASE)
_REPLIES = re.compile(
    r"\b(?:repl(?:y|ies)|posts?|answers?|comments?|messages?)\b|回复|回覆|回帖|评论|antworten", re.IGNORECASE
)
_PROFILE = re.compile(r"member|profile|space[-.]|[?&;]uid=|/u(?:sers?)?/|showuser|author")


@dataclass(slots=True)
class Entry:
    urls: list[str]
    """Those of the row that share one subject."""
    title: str
    """The longest of their anchors."""
    signature: int
    """It changes with a reply, but not with a view or the passing of time."""
    active_at: float
    """The latest time that a date such as "5 minutes ago" can mean, or 0."""
    counts_replies: bool


def _shape(element: HtmlElement) -> tuple[object, ...]:
    return element.tag, *((child.tag, (child.get("class") or "").partition(" ")[0]) for child in element[:8])


def _rows(dom: HtmlElement) -> Iterator[HtmlElement]:
    """The outermost small elements that are built like a sibling, or are a table's row or a list's entry."""
    parents = [dom]
    while parents:
        children = [child for child in parents.pop() if isinstance(child.tag, str)]
        shapes = Counter(_shape(child) for child in children if child.tag in _ROWS)
        for child in children:
            if child.tag in _ROWS and (child.tag in ("tr", "li") or shapes[_shape(child)] > 1) and _is_one_row(child):
                yield child
            elif len(child):
                parents.append(child)


def _is_one_row(element: HtmlElement) -> bool:
    inner = list(islice(element.iterdescendants(), _MAX_ELEMENTS))
    if len(inner) == _MAX_ELEMENTS or sum(each.tag == "tr" for each in inner) > (element.tag == "tbody"):
        return False
    return len(" ".join(element.text_content().split())) <= _MAX_CHARACTERS


def _value(number: str) -> float:
    digits = re.sub(r"\D", "", number)
    return int(digits) * (1 if number.strip()[-1].isdigit() else 1000)


def _without_views(counts: list[str], words: str) -> list[str]:
    """Labels stand before or after their numbers, or in another row; but a thread has more views than replies."""
    if len(counts) > 1:
        return sorted(counts, key=_value)[:-1]
    return counts if _REPLIES.search(words) and not _VIEWS.search(words) else []


def _pieces(row: HtmlElement) -> Iterator[tuple[str, bool]]:
    """Each run of text, and whether it is a link's."""
    linked = {each for link in row.iter("a") for each in link.iter()}
    for element in row.iter():
        if isinstance(element.tag, str) and element.tag not in ("script", "style"):
            yield element.get("datetime") or element.text or "", element in linked
        if element is not row:
            yield element.tail or "", element.getparent() in linked


def _activity(row: HtmlElement, now: datetime) -> tuple[int, float, bool] | None:
    words, dates, counts, active_at = [], [], [], 0.0
    for piece, is_linked in _pieces(row):
        if not (text := " ".join(piece.split())):
            continue
        if date := find_date(text, now):
            is_a_while_ago = date.is_relative and "T" in date.iso and ":" not in text[date.start : date.end]
            if is_a_while_ago:
                active_at = max(active_at, datetime.fromisoformat(date.iso).timestamp())
            dates.append("" if is_a_while_ago else date.iso)
            text = f"{text[: date.start]} {text[date.end :]}"
        if not is_linked or _NUMBER.fullmatch(text):
            counts += _NUMBER.findall(text)
            text = _NUMBER.sub("", text)
        words.append(text.strip())
    replies = _without_views(counts, said := " ".join(words))
    if not (dates or replies):
        return None
    signature = xxhash.xxh3_64_intdigest("\0".join([said, *dates, *replies]).encode(errors="replace"))
    return signature, active_at, bool(replies and dates) or bool(replies and _REPLIES.search(said))


def find_entries(dom: HtmlElement, resolve: Callable[[str], str], now: datetime) -> dict[str, Entry]:
    """By subject. One that several rows link to, such as their category, has none."""
    entries, rows_with = dict[str, Entry](), Counter[str]()
    for row in _rows(dom):
        subjects: dict[str, list[tuple[str, str]]] = {}
        for link in row.iter("a"):
            if (url := resolve(link.get("href", ""))) and not _PROFILE.search(split_url(url)[1]):
                subjects.setdefault(subject_of(url), []).append((url, link.text_content().strip()[:40]))
        if subjects and (activity := _activity(row, now)):
            rows_with.update(subjects.keys())
            for subject, links in subjects.items():
                entries[subject] = Entry(
                    [url for url, _ in links], max((text for _, text in links), key=len), *activity
                )
    return {subject: entry for subject, entry in entries.items() if rows_with[subject] == 1}
