"""Runs a link finder, and stages what it found on the URI, so that nothing is left out in silence."""

from collections.abc import Callable
from typing import TypeVar

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.dropped import ERROR_PAGE
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.processor import Processor
from toecrawl.engine.run.offload import LOOP_SECONDS
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.links.nofollow import obey_nofollow
from toecrawl.processors.extract.parsers.collector import PageLinks

Found = TypeVar("Found", PageLinks, PageLinks | None)


def is_content(curi: CrawlURI) -> bool:
    """Whether the body is what was asked for, and not an error page or the note that comes with a redirect."""
    return 200 <= curi.status <= 300


async def search(
    processor: Processor, curi: CrawlURI, find: Callable[[float | None], Found], *, is_heavy: bool = False
) -> Found:
    """Call `find` with the seconds that it may take, or None for its own limit.

    A finder stops when its time is up. So it is tried on the loop, and offloaded only if that proves too slow.
    """
    if not is_heavy:
        found = find(LOOP_SECONDS)
        if found is None or found.cut != "time":
            return found
    return await processor.offload(curi, find, None, heavy=True)


def deliver(curi: CrawlURI, found: PageLinks, crawl: CrawlContext, *, follow: bool | None = None) -> None:
    """Unless `follow` says otherwise, the links of an error page are only logged."""
    if is_content(curi) if follow is None else follow:
        curi.links += found.links
        if len(found.links) == 1 and _reloads_for_a_cookie(curi, found.links[0]):
            curi.redirect = found.links[0].url  # so it is fetched once more, as after a Location
    else:
        _log_as_of_an_error_page(curi, found, crawl)
    for reason in dict.fromkeys(reason for reason, _ in found.dropped):
        curi.drop_links([link for its_reason, link in found.dropped if its_reason == reason], reason)
    if found.cut:
        curi.annotate(f"linksTrunc:{found.cut}")
    obey_nofollow(curi, found.robots, crawl.order)


def _reloads_for_a_cookie(curi: CrawlURI, link: Link) -> bool:
    return link.hop == Hop.REDIRECT and link.url == curi.url and "Set-Cookie" in curi.headers


def deliver_guesses(curi: CrawlURI, found: PageLinks, crawl: CrawlContext) -> None:
    """A guess at a URL that the page is known to link to adds nothing."""
    known = {link.url for link in curi.links}
    found.links = [link for link in found.links if link.url not in known]
    deliver(curi, found, crawl)


def _log_as_of_an_error_page(curi: CrawlURI, found: PageLinks, crawl: CrawlContext) -> None:
    followed = {curi.url, *(link.url for link in curi.links)}
    curi.drop_links(
        [link for link in found.links if not (link.url in followed or crawl.is_known(link.url))], ERROR_PAGE
    )
