"""Evidence that a list's next pages go on without end. It travels in their links' data, so it needs no state."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from toecrawl.engine.api import CrawlURI, Hop, Link
from toecrawl.engine.link import NextPages
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.traps.content import digest
from toecrawl.processors.postprocess.traps.families import as_pattern, skeleton
from toecrawl.processors.postprocess.traps.noise import without_noise

ENDLESS_LIST = "endless-list"
_KEY = "list_run"
_UNWATCHED_PAGES = 10
"""Most lists are shorter than this, and so cost nothing."""
_REMEMBERED = 24
_LONGEST_STRIDE = 10
_LOOKED_AT = 256_000
_SAME_PAGE = 4
"""A page that equals the one before counts as this many that only resemble an earlier one."""
_TAG = re.compile(r"<[^<>]*>")
_NO_TEXT = re.compile(r"<(script|style)\b[^<]*+(?:<(?!/?\1)[^<]*+){0,1000}+", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"(?:page|seite|第)\W{0,3}\d+(?: ?(?:of|/) ?\d+)?|^[\d\W]+$", re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"\d+")


class Look(NamedTuple):
    """Digests of what a page says and links to, apart from its pager."""

    exact: int
    rough: int
    """Without any number in its text."""


def is_deep_in_a_list(curi: CrawlURI) -> bool:
    return NextPages in curi.results and curi.hops.count(Hop.PAGE) >= _UNWATCHED_PAGES


def look_at(url: str, markup: str, links: Sequence[Link], pages: Collection[str]) -> Look:
    others = " ".join(sorted(link.url for link in links if link.url not in pages and not _echoes(url, link.url)))
    text = without_noise(_TAG.sub("\n", _NO_TEXT.sub("", markup[:_LOOKED_AT])))
    words = " ".join(_PAGE_NUMBER.sub("", text).split())
    return Look(digest(words + others), digest(_NUMBER.sub("", words) + others))


def _echoes(url: str, link: str) -> bool:
    """Whether a link only repeats the page's address, as those to sort, to log in or to the last page do."""
    own_path, _, own_query = skeleton(url).partition("?")
    path, _, query = skeleton(link).partition("?")
    if path == own_path:
        return not own_query or set(own_query.split("&")) <= set(query.split("&"))
    return split_url(url)[1] in unquote(link.partition("?")[2])


def hand_on(curi: CrawlURI, look: Look) -> None:
    """Tell the page's next pages how long the list has shown nothing new."""
    run, last, earlier = _carried(curi)
    pages = curi.results[NextPages]
    # A numbered pager is walked in strides, each of which stands for several pages.
    stride = min(max(1, len(pages) // 2), _LONGEST_STRIDE)
    if look.rough not in earlier:
        run, earlier = 0, [*earlier, look.rough][-_REMEMBERED:]
    else:
        run += stride * (_SAME_PAGE if look.exact == last else 1)
    for link in curi.links:
        if link.url in pages:
            link.data = {**(link.data or {}), _KEY: [run, look.exact, earlier]}


def endless_pattern(curi: CrawlURI, patience: int) -> str:
    """If the URI continues a list that has run dry, a pattern for the pages that have numbers as long as its own."""
    if _KEY not in curi.data or _carried(curi)[0] < patience * _SAME_PAGE:
        return ""
    origin, target = split_url(curi.url)
    return "^" + as_pattern(origin) + _NUMBER.sub(lambda found: rf"\d{{{len(found[0])},}}", as_pattern(target)) + "$"


def _carried(curi: CrawlURI) -> list[Any]:
    return list(curi.data.get(_KEY) or (0, 0, []))
