"""The `header_links` processor: redirects and the other links in response headers."""

from collections.abc import Iterator
from itertools import islice

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.engine.dropped import NOFOLLOW
from toecrawl.engine.web.urls import Base, escape_bytes
from toecrawl.processors.extract.links.stage_links import header_directives, obey_nofollow, run_finder, stage_links
from toecrawl.processors.extract.parsers.collector import Source, collect, resolved
from toecrawl.processors.extract.parsers.headers import link_header_pages, link_header_references, refresh_target

_MAX_PAGES = 10


def _escaped(value: str) -> str:
    return escape_bytes(value.encode("latin-1", "replace"))


def _references(curi: CrawlURI) -> Iterator[tuple[str, Source]]:
    if 300 <= curi.status < 400 and curi.status != 304 and (location := curi.headers.get("Location")):
        yield curi.redirect or _escaped(location), (Hop.REDIRECT, "location:")
    for value in curi.headers.getall("Refresh", ()):
        if target := refresh_target(_escaped(value.replace("\t", " "))):
            yield target, (Hop.REDIRECT, "refresh:")
    for value in curi.headers.getall("Link", ()):
        for target, hop in link_header_references(value):
            yield _escaped(target), (hop, "link:")


class HeaderLinks(Processor):
    """Finds the links in Location, Refresh and Link headers, and obeys `X-Robots-Tag: nofollow`."""

    stage = Stage.EXTRACT

    def should_process(self, curi: CrawlURI) -> bool:
        headers = curi.headers
        has_any = "Location" in headers or "Link" in headers or "Refresh" in headers or "X-Robots-Tag" in headers
        return curi.status >= 200 and (has_any or NOFOLLOW in curi.annotations)

    async def process(self, curi: CrawlURI) -> None:
        if next(_references(curi), None):
            found = await run_finder(self, curi, lambda seconds: collect(_references(curi), curi.url, seconds))
            pages = (page for value in curi.headers.getall("Link", ()) for page in link_header_pages(value))
            found.next_pages = {resolved(Base(curi.url), _escaped(page)) for page in islice(pages, _MAX_PAGES)}
            await stage_links(self, curi, found, follow=curi.status < 400)
        if curi.status < 400:
            obey_nofollow(curi, header_directives(curi), self.crawl.order)
