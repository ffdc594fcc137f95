"""Pagination: finds and orders the pages of a *series*, which is one thread or list."""

import re
from collections.abc import Callable, Iterator

from lxml.html import HtmlElement

from toecrawl.engine.web.urls import canonical_key, split_url
from toecrawl.processors.extract.posts.identity import thread_of

_LABEL = re.compile(
    r"(?:(?:page|seite|第) ?)?\d{1,6} ?[页頁]?|(?:next|last|prev(?:ious)?|first|older|newer)(?: (?:page|posts))?"
    r"|[上下]一?[页頁]|[尾末首后前][页頁]|weiter|suivante?|",
    re.IGNORECASE,
)
_ORNAMENTS = " \t\r\n\u00a0.…«»‹›<>[]()|→←"


def series_of(url: str) -> str:
    """A key that a series' pages have in common. It is a guess: pages of different threads may share it."""
    return f"{split_url(url)[0].partition('://')[2]} {thread_of(canonical_key(url))}"


def page_order(url: str) -> tuple[int, list[int]]:
    """A sort key for the pages of one series, by the numbers in their URLs. The first often has none."""
    numbers = [int(digits) for digits in re.findall(r"[0-9]{1,18}", split_url(canonical_key(url))[1])]
    return len(numbers), numbers


def other_pages(dom: HtmlElement, url: str, resolve: Callable[[str], str]) -> Iterator[str]:
    """Where the page's numbers and its Next and Last lead."""
    series = series_of(url)
    for link in dom.iter("a", "link"):
        is_marked = link.get("rel", "").lower() in ("next", "prev", "last")
        is_short = link.tag == "a" and len(link) < 4
        if is_marked or (is_short and _LABEL.fullmatch(link.text_content().strip(_ORNAMENTS)[:30])):
            target = resolve(link.get("href", ""))
            if target and target != url and series_of(target) == series:
                yield target
