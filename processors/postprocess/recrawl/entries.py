"""The entries of an index page: rows that link to a thread and say something of its latest activity."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from itertools import islice
from operator import xor

import xxhash
from lxml.html import HtmlElement

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.extract.text.dates import find_date
from toecrawl.processors.extract.text.spaces import collapsed
from toecrawl.processors.postprocess.changes.content import column_heading
from toecrawl.processors.postprocess.counter_words import Feature, counter_pattern
from toecrawl.processors.postprocess.recrawl.paging import series_of

_ROWS = frozenset({"tr", "li", "tbody", "div", "article", "section", "dl", "ul", "p"})
_MAX_ELEMENTS, _MAX_CHARACTERS = 150, 800
_NUMBER = re.compile(r"(?<![\w.,])\d{1,12}(?:[,.]\d{1,3}){0,4} ?[km万]?(?![a-z\d])", re.IGNORECASE | re.ASCII)
_VIEWS = re.compile(counter_pattern(Feature.RECRAWL), re.IGNORECASE)
_REPLIES = re.compile(
    r"\b(?:repl(?:y|ies)|posts?|answers?|comments?|messages?)\b|回复|回覆|回帖|评论|antworten", re.IGNORECASE
)
_COUNT = re.compile(rf"{_NUMBER.pattern} ?(?:{_VIEWS.pattern}|{_REPLIES.pattern})?", re.IGNORECASE)
_ROWS_A_THREAD = 3
_REST_OF_A_DAY = timedelta(hours=36)  # in any time zone
_PROFILE = re.compile(r"member|profile|space[-.]|[?&;]uid=|/u(?:sers?)?/|showuser|author")


@dataclass(slots=True)
class ListingEntry:
    urls: list[str]
    """The row's URLs that belong to one series."""
    title: str
    """The longest anchor text of those URLs."""
    signature: int
    """A hash of the row that changes with a reply, but not with a view or the passing of time."""
    active_at: float
    """The latest time that a date such as "5 minutes ago" or a bare day can mean, or 0."""
    counts_replies: bool
    layout: int = 0
    """A hash of the row's markup, by which it is known where it has no sibling, as on a list's last page."""


def _shape(element: HtmlElement) -> tuple[object, ...]:
    return element.tag, *((child.tag, (child.get("class") or "").partition(" ")[0]) for child in element[:8])


def _layout(element: HtmlElement) -> int:
    name = (element.get("class") or "").partition(" ")[0]
    return xxhash.xxh32_intdigest(ascii((name, _shape(element))).encode()) if name else 0


def _rows(dom: HtmlElement, layouts: Collection[int]) -> Iterator[HtmlElement]:
    """The outermost small elements that are built like a sibling, or are a table's row or a list's entry."""
    parents = [dom]
    while parents:
        children = [child for child in parents.pop() if isinstance(child.tag, str)]
        shapes = Counter(_shape(child) for child in children if child.tag in _ROWS)
        for child in children:
            is_like_a_row = child.tag in _ROWS and (
                child.tag in ("tr", "li") or shapes[_shape(child)] > 1 or _layout(child) in layouts
            )
            if is_like_a_row and _is_one_row(child):
                yield child
            elif len(child):
                parents.append(child)


def _is_one_row(element: HtmlElement) -> bool:
    inner = list(islice(element.iterdescendants(), _MAX_ELEMENTS))
    if len(inner) == _MAX_ELEMENTS or sum(each.tag == "tr" for each in inner) > (element.tag == "tbody"):
        return False
    return len(collapsed(element.text_content())) <= _MAX_CHARACTERS


def _value(number: str) -> float:
    digits = re.sub(r"\D", "", number)
    return int(digits) * (1 if number.strip()[-1].isdigit() else 1000)


def _labels(text: str, element: HtmlElement, row: HtmlElement) -> Iterator[str]:
    """What may say what a number counts, the nearest first."""
    yield text
    for each in element, *element.iterancestors():
        if each is row:
            return
        yield f"{each.get('class', '')} {each.get('title', '')}"
        yield each.text_content()
        yield column_heading(each)


def _meaning(labels: Iterator[str]) -> str:
    for label in labels:
        is_views, is_replies = bool(_VIEWS.search(label)), bool(_REPLIES.search(label))
        if is_views or is_replies:
            return "" if is_views == is_replies else "views" if is_views else "replies"
    return ""


def _without_views(counts: list[tuple[str, str]], words: str) -> list[str]:
    """A row's counts without its views. Where their labels settle nothing, a thread has more views than replies."""
    meanings = [meaning for _, meaning in counts]
    if meanings.count("views") == 1:
        return [number for number, meaning in counts if meaning != "views"]
    if len(counts) == 1:
        return [counts[0][0]] if meanings[0] or not _VIEWS.search(words) else []
    replies = [number for number, meaning in counts if meaning == "replies" and meanings.count(meaning) == 1]
    others = [number for number, meaning in counts if not (replies and meaning == "replies")]
    return replies + sorted(others, key=_value)[:-1]


def _pieces(row: HtmlElement) -> Iterator[tuple[str, HtmlElement]]:
    """Each run of text, and the element that it is in."""
    for element in row.iter():
        if isinstance(element.tag, str) and element.tag not in ("script", "style"):
            yield element.get("datetime") or element.text or "", element
        if element is not row and (parent := element.getparent()) is not None:
            yield element.tail or "", parent


def _activity(row: HtmlElement, now: datetime) -> tuple[int, float, bool] | None:
    words, dates, counts, active_at, day_ends = [], [], [], 0.0, 0.0
    linked = {each for link in row.iter("a") for each in link.iter()}
    for piece, element in _pieces(row):
        if not (text := collapsed(piece)):
            continue
        if date := find_date(text, now):
            is_a_while_ago = date.is_relative and ":" not in text[date.start : date.end]
            if len(date.iso) == len("2000-01-01"):
                day = datetime.fromisoformat(date.iso).replace(tzinfo=now.tzinfo)
                day_ends = max(day_ends, (day + _REST_OF_A_DAY).timestamp() if day - now < _REST_OF_A_DAY else 0)
            elif is_a_while_ago and "T" in date.iso:
                active_at = max(active_at, datetime.fromisoformat(date.iso).timestamp())
            dates.append("" if is_a_while_ago else date.iso)
            text = f"{text[: date.start]} {text[date.end :]}"
        if (element not in linked or _COUNT.fullmatch(text)) and (numbers := _NUMBER.findall(text)):
            meaning = _meaning(_labels(text, element, row))
            counts += [(number, meaning) for number in numbers]
            text = _NUMBER.sub("", text)
        words.append(text.strip())
    replies = _without_views(counts, said := " ".join(words))
    if not (dates or replies):
        return None
    signature = xxhash.xxh3_64_intdigest("\0".join([said, *dates, *replies]).encode(errors="replace"))
    is_labelled = _REPLIES.search(said) or any(meaning == "replies" for _, meaning in counts)
    counts_replies = bool(replies and (is_labelled or (dates and len(counts) > 1)))
    # Without a count, a second reply on one day leaves the row as it was.
    return signature, active_at if counts_replies else max(active_at, day_ends), counts_replies


def _joined(rows: list[ListingEntry]) -> ListingEntry:
    return ListingEntry(
        [url for row in rows for url in row.urls],
        max((row.title for row in rows), key=len),
        reduce(xor, {row.signature for row in rows}),
        max(row.active_at for row in rows),
        any(row.counts_replies for row in rows),
        rows[0].layout,
    )


def find_entries(
    dom: HtmlElement, resolve: Callable[[str], str], now: datetime, layouts: Collection[int] = ()
) -> dict[str, ListingEntry]:
    """The page's entries, by series. A series that several rows link to has none, unless it is the title of each.

    So a category has none, but a thread has one even if it is also among the latest posts, beside the list.
    """
    entries, asides = dict[str, list[ListingEntry]](), set[str]()
    for row in _rows(dom, layouts):
        by_series: dict[str, list[tuple[str, str]]] = {}
        for link in row.iter("a"):
            if (url := resolve(link.get("href", ""))) and not _PROFILE.search(split_url(url)[1]):
                by_series.setdefault(series_of(url), []).append((url, link.text_content().strip()[:40]))
        if by_series and (activity := _activity(row, now)):
            titles = {series: max((text for _, text in links), key=len) for series, links in by_series.items()}
            longest = max(map(len, titles.values()))
            asides.update(series for series, title in titles.items() if len(title) < longest)
            for series, links in by_series.items():
                entries.setdefault(series, []).append(
                    ListingEntry([url for url, _ in links], titles[series], *activity, _layout(row))
                )
    return {
        series: _joined(rows)
        for series, rows in entries.items()
        if len(rows) == 1 or (len(rows) <= _ROWS_A_THREAD and series not in asides and _share_a_title(rows))
    }


def _share_a_title(rows: list[ListingEntry]) -> bool:
    longest = max((row.title for row in rows), key=len)
    return all(longest.startswith(row.title.rstrip(".… ")) for row in rows)
