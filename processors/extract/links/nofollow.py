"""A page's own request that its links not be followed."""

import re
from collections.abc import Iterable

from toecrawl.engine.dropped import NOFOLLOW
from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.prefetch.robots_rules import product_token

_FOLLOWED = (Hop.LINK, Hop.SPECULATIVE)
_ADDRESSED = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)", re.IGNORECASE | re.DOTALL)


def header_directives(curi: CrawlURI) -> list[tuple[str, str]]:
    """X-Robots-Tag in the form of meta tags: whom it addresses, and what it says."""
    values = curi.headers.getall("X-Robots-Tag", ())
    return [(match[1], match[2]) if (match := _ADDRESSED.match(value)) else ("robots", value) for value in values]


def obey_nofollow(curi: CrawlURI, directives: Iterable[tuple[str, str]], order: CrawlOrder) -> None:
    """Drop the links found so far if the page says so, now or earlier. Its embeds and redirect stay."""
    for name, content in directives:
        order = order.for_host(curi.host)
        if (
            order.politeness.robots == "obey"
            and name.strip().lower() in ("robots", product_token(order.user_agent).lower())
            and not {"nofollow", "none"}.isdisjoint(re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower())))
        ):
            curi.annotate(NOFOLLOW)
    if NOFOLLOW in curi.annotations:
        curi.drop_links([link for link in curi.links if link.hop in _FOLLOWED], NOFOLLOW)
