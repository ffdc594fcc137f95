"""A link found on a page, and the letters that say how."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

PRIORITY_LIMIT = 100
MANY_LINKS = 2000
"""Work on more links than this leaves the event loop."""
ROUTE = "route"
"""The context of a link that keeps its fragment, since the browser shows another page for it."""


class Hop(StrEnum):
    """How one URI leads to another. A URI's `hops` spells its way from the seed in these letters."""

    LINK = "L"
    EMBED = "E"
    REDIRECT = "R"
    PREREQUISITE = "P"
    PAGE = "N"
    """A link to another page of the same thread or list, in an adaptive crawl."""
    MANIFEST = "M"
    """A link to a sitemap."""
    SPECULATIVE = "X"
    """A link that was guessed, as from a script."""


@dataclass(slots=True)
class Link:
    """An absolute http(s) URL without fragment, found at `context` (such as `a/@href`).

    A higher `priority` (-100 to 100) is fetched sooner. `data` must fit in JSON; it reaches the link's `CrawlURI.data`.
    """

    url: str
    hop: Hop = Hop.LINK
    context: str = ""
    priority: int = 0
    data: dict[str, Any] | None = None


JUST_RESOLVED: set[str] = set()
"""URLs that `Base.resolve` has made, so that the check of links need not parse them again. That check empties it."""
