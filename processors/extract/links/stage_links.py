"""Runs a link finder and stages what it found: each link is kept, or dropped with a reason such as nofollow."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from toecrawl.engine.api import CrawlContext, CrawlOrder, CrawlURI, Hop, Link, Processor
from toecrawl.engine.dropped import ERROR_PAGE, NOFOLLOW
from toecrawl.engine.link import CHAIN, JUST_RESOLVED, MANY_LINKS, NextPages
from toecrawl.engine.run.offload import LOOP_SECONDS
from toecrawl.engine.scope.rules.defaults import is_default_scope, limits_embeds
from toecrawl.engine.scope.rules.hops import embeds_in_a_row
from toecrawl.processors.extract.parsers.collector import PageLinks
from toecrawl.processors.prefetch.robots_rules import product_token

Found = TypeVar("Found", PageLinks, PageLinks | None)
MAX_CHAIN = 100
"""How many imports in a row may lead past `max_embed_hops`. Only an endless chain is longer."""
MAX_IMPORTERS = 2000
"""How many files in all, since a chain that branches would not end at that length."""
_NOFOLLOW_HOPS = (Hop.LINK, Hop.SPECULATIVE)
_WITH_ROBOT_NAME = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)", re.IGNORECASE | re.DOTALL)


def is_content(curi: CrawlURI) -> bool:
    """Whether the body is what was asked for, and not an error page or the note that comes with a redirect."""
    return 200 <= curi.status <= 300


async def run_finder(
    processor: Processor, curi: CrawlURI, find: Callable[[float | None], Found], *, is_heavy: bool = False
) -> Found:
    """Call `find` with the seconds that it may take, or None for its own limit.

    A finder stops when its time is up. So it is tried on the loop, and offloaded only if that proves too slow.
    It gets half of the loop's time, since stopping takes a while too.
    """
    if not is_heavy:
        found = find(LOOP_SECONDS / 2)
        if found is None or found.cut != "time":
            return found
    return await processor.offload(curi, find, None, heavy=True)


async def stage_links(processor: Processor, curi: CrawlURI, found: PageLinks, *, follow: bool | None = None) -> None:
    """Stage the links that were found. Unless `follow` says otherwise, those of an error page are only logged."""
    if follow is None:
        follow = is_content(curi)
    if len(found.links) + len(found.dropped) + len(curi.links) > MANY_LINKS:
        await processor.offload(curi, _stage, curi, found, processor.crawl, follow, heavy=True)
    else:
        _stage(curi, found, processor.crawl, follow)


async def stage_needs(processor: Processor, curi: CrawlURI, found: PageLinks) -> None:
    """Stage the links of a script, style sheet or playlist. At the limit on embeds in a row, its own are part of it."""
    scope = processor.crawl.order.scope
    is_at_the_limit = embeds_in_a_row(curi.hops) >= scope.max_embed_hops and not limits_embeds(scope)
    if found.links and is_at_the_limit and (chain := _continued_chain(processor, curi)):
        for link in found.links:
            if link.hop is Hop.EMBED:
                link.data = {**(link.data or {}), CHAIN: chain}
    await stage_links(processor, curi, found)


def _continued_chain(processor: Processor, curi: CrawlURI) -> list[int | str] | None:
    """The CHAIN of what this file loads. None if it is too long, or has branched too often."""
    length, start = curi.data.get(CHAIN) or (0, curi.url)
    pass_number, files = processor.state.get(f"chain {start}") or (0, 0)
    files = files + 1 if pass_number == processor.crawl.pass_number else 1
    processor.state[f"chain {start}"] = processor.crawl.pass_number, files
    return [length + 1, start] if length < MAX_CHAIN and files <= MAX_IMPORTERS else None


def _stage(curi: CrawlURI, found: PageLinks, crawl: CrawlContext, follow: bool) -> None:
    if follow:
        curi.links += found.links
        JUST_RESOLVED.update([link.url for link in found.links])
        if found.next_pages and is_default_scope(crawl.order.scope):
            curi.results.setdefault(NextPages, NextPages()).update(found.next_pages)
        if len(found.links) == 1 and _reloads_for_a_cookie(curi, found.links[0]):
            curi.redirect = found.links[0].url  # so it is fetched once more, as after a Location
    else:
        followed = {curi.url, *(link.url for link in curi.links)}
        unknown = [link for link in found.links if not (link.url in followed or crawl.is_known(link.url))]
        curi.drop_links(unknown, ERROR_PAGE)
    for reason in dict.fromkeys(reason for reason, _ in found.dropped):
        curi.drop_links([link for its_reason, link in found.dropped if its_reason == reason], reason)
    if found.cut:
        curi.annotate(f"linksTrunc:{found.cut}")
    obey_nofollow(curi, found.robots, crawl.order)


def _reloads_for_a_cookie(curi: CrawlURI, link: Link) -> bool:
    return link.hop == Hop.REDIRECT and link.url == curi.url and "Set-Cookie" in curi.headers


def header_directives(curi: CrawlURI) -> list[tuple[str, str]]:
    """The X-Robots-Tag headers in the form of meta tags: the robot that each addresses, and its directives."""
    values = curi.headers.getall("X-Robots-Tag", ())
    return [(match[1], match[2]) if (match := _WITH_ROBOT_NAME.match(value)) else ("robots", value) for value in values]


def obey_nofollow(curi: CrawlURI, directives: Iterable[tuple[str, str]], order: CrawlOrder) -> None:
    """Drop the links found so far if the page says nofollow, now or earlier. Its embeds and redirect stay."""
    for name, content in directives:
        order = order.for_host(curi.host)
        is_for_us = name.strip().lower() in ("robots", product_token(order.user_agent).lower())
        words = re.split(r"[\s,;]+", re.sub(r":\s+", ":", content.lower()))
        if order.politeness.robots == "obey" and is_for_us and ("nofollow" in words or "none" in words):
            curi.annotate(NOFOLLOW)
    if NOFOLLOW in curi.annotations:
        curi.drop_links([link for link in curi.links if link.hop in _NOFOLLOW_HOPS], NOFOLLOW)
