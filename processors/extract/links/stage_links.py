"""Hands what a link finder found to its URI, so that nothing is left out in silence."""

from collections.abc import Container

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.dropped import ERROR_PAGE
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.links.nofollow import obey_nofollow
from toecrawl.processors.extract.parsers.collector import PageLinks


def is_content(curi: CrawlURI) -> bool:
    """Whether the body is what was asked for, and not an error page or the note that comes with a redirect."""
    return 200 <= curi.status <= 300


def deliver(curi: CrawlURI, found: PageLinks, crawl: CrawlContext, *, follow: bool | None = None) -> None:
    """Unless `follow` says otherwise, the links of an error page are only logged."""
    if is_content(curi) if follow is None else follow:
        curi.links += found.links
        if len(found.links) == 1 and _reloads_for_a_cookie(curi, found.links[0]):
            curi.redirect = found.links[0].url  # so it is fetched once more, as after a Location
    else:
        _log_as_of_an_error_page(curi, found, crawl.frontier.included)
    if found.dropped:
        curi.drop_links(found.dropped)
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


def _log_as_of_an_error_page(curi: CrawlURI, found: PageLinks, included: Container[str]) -> None:
    followed = {curi.url, *(link.url for link in curi.links)}
    curi.drop_links([(ERROR_PAGE, link) for link in found.links if not (link.url in followed or link.url in included)])
