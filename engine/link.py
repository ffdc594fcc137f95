"""A link found on a page, and the letters that say how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

PRIORITY_LIMIT = 100
MANY_LINKS = 2000
"""Work on more links than this leaves the event loop."""
ROUTE = "route"
"""The context of a link that keeps its fragment, since the browser shows another page for it."""
CHAIN = "import_chain"
"""The key, in the data of an embed that keeps the hop path of what loads it, of how many in a row have done so,
and of the URL at which they began."""
MAX_NEXT_PAGES = 5000
"""After this many in one hop path, a next page counts as any link."""


class Hop(StrEnum):
    """How one URI leads to another. A URI's `hops` spells its way from the seed in these letters."""

    LINK = "L"
    EMBED = "E"
    REDIRECT = "R"
    PREREQUISITE = "P"
    PAGE = "N"
    """A link to another page of the same thread or list."""
    MANIFEST = "M"
    """A link to a sitemap."""
    SPECULATIVE = "X"
    """A link that was guessed, as from a script."""


@dataclass(slots=True)
class Link:
    """An absolute http(s) URL without fragment, found at `context` (such as `a/@href`).

    A higher `priority` (-100 to 100) is fetched sooner. `data` must fit in JSON; it reaches the link's `CrawlURI.data`.
    Links to one URL that differ in `method`, `headers` or `body` lead to different URIs.
    """

    url: str
    hop: Hop = Hop.LINK
    context: str = ""
    priority: int = 0
    data: dict[str, Any] | None = None
    method: str = "GET"
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    body: bytes = field(default=b"", repr=False)


class NextPages(set[str]):
    """In a page's results: the URLs of its links that turn the pages of a list."""


class Requeued(set[str]):
    """In a page's results: the URLs of its links that are queued once more, since they ended without a request."""


def hops_to(link: Link, hops: str) -> str:
    """The hop path of a link that stands on a URI with these hops."""
    if link.data and CHAIN in link.data and link.hop is Hop.EMBED:
        return hops.rstrip(Hop.REDIRECT)
    return hops + link.hop


def mark_next_pages(links: list[Link], pages: NextPages | None, hops: str) -> None:
    """Give these pages their own hop. It is done last, so that all other processors see ordinary links."""
    if hops.count(Hop.PAGE) >= MAX_NEXT_PAGES:
        for link in links:
            if link.hop is Hop.PAGE:
                link.hop = Hop.LINK
    elif pages:
        for link in links:
            if link.url in pages and link.hop is Hop.LINK:
                link.hop = Hop.PAGE


JUST_RESOLVED: set[str] = set()
"""URLs that `Base.resolve` has made, so that the check of links need not parse them again. That check empties it."""
