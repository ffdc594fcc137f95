"""The `sitemap_links` processor: sitemaps and feeds, and the Sitemap lines of robots.txt."""

from functools import partial

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.engine.scope.rules.hops import is_a_seeds_page, leads_to_a_sitemap
from toecrawl.engine.web.mime import LISTING_ROOTS, leading_text, text_kind, xml_root
from toecrawl.engine.web.urls import host_of, split_url
from toecrawl.processors.extract.links.stage_links import is_content, run_finder, stage_links
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, collect, seconds_for
from toecrawl.processors.extract.parsers.sitemap import ListedDates, find_listed_links
from toecrawl.processors.extract.parsers.xml_scanner import style_sheet_references
from toecrawl.processors.prefetch.robots_rules import MAX_ROBOTS_BYTES, parse_robots

_NEVER_A_LIST = ("image/", "audio/", "video/", "font/", "text/css")
_GZIP = b"\x1f\x8b"
_IN_ROBOTS = (Hop.MANIFEST, "robots.txt")


class SitemapLinks(Processor):
    """Follows the Sitemap lines of robots.txt, and finds the links in sitemaps, their indexes, RSS and Atom.

    Its state has `named URL` for each sitemap of a robots.txt, which may be a seed and so not be reached as one,
    and `held ORIGIN` for the sitemaps that wait for a seed or, in a scope of `*`, for a link to a host that was
    first met through an embed.
    """

    stage = Stage.EXTRACT
    warns_on_reshard = False
    sees_prerequisites = True

    def should_process(self, curi: CrawlURI) -> bool:
        if not is_content(curi):
            return False
        if curi.is_prerequisite:
            return "origins" in curi.data
        return is_a_seeds_page(curi.hops) or self._is_linked_in_an_open_scope(curi) or _may_be_a_list(curi)

    async def process(self, curi: CrawlURI) -> None:
        if curi.is_prerequisite:
            await self._read_robots(curi)
            return
        if is_a_seeds_page(curi.hops):
            self._follow(curi, self.state.get(f"held {split_url(curi.url)[0]}", ()))
        elif self._is_linked_in_an_open_scope(curi):
            self._follow(curi, self.state.pop(f"held {split_url(curi.url)[0]}", ()))
        if _may_be_a_list(curi):
            await self._read_list(curi)

    async def _read_robots(self, curi: CrawlURI) -> None:
        text = curi.body[: MAX_ROBOTS_BYTES + 1]
        if b"sitemap" not in text.lower().replace(b"\0", b""):
            return
        own_origin = split_url(curi.url)[0]
        origins = [*curi.data["origins"], own_origin]
        page_hops = curi.hops.rstrip(Hop.PREREQUISITE)
        is_crawled = any(self._is_crawled(origin, page_hops) for origin in origins)
        if not (is_crawled or self.crawl.scope.is_open):
            return
        found = await run_finder(self, curi, partial(_find_in_robots, text, curi.url))
        urls = [link.url for link in found.links]
        found.links = []
        await stage_links(self, curi, found)
        # A site may have moved with its robots.txt. Its pages are in scope only once the seed has redirected.
        is_for_a_seed = self.crawl.scope.follows_seeds and not page_hops.strip(Hop.REDIRECT)
        if not is_crawled or (is_for_a_seed and not self._is_crawled(own_origin, page_hops)):
            self.state.update({f"held {origin}": urls for origin in origins})
        else:
            self._follow(curi, urls)

    def _is_linked_in_an_open_scope(self, curi: CrawlURI) -> bool:
        return self.crawl.scope.is_open and curi.hops.rstrip(Hop.REDIRECT).endswith(Hop.LINK)

    def _is_crawled(self, origin: str, page_hops: str) -> bool:
        scope = self.crawl.scope
        if scope.reaches(origin):
            return True
        is_embedded = page_hops.rstrip(Hop.REDIRECT).endswith(Hop.EMBED)
        return scope.is_open and (not is_embedded or host_of(origin + "/") in scope.seed_hosts)

    def _follow(self, curi: CrawlURI, urls: list[str]) -> None:
        for url in urls:
            curi.add_link(url, Hop.MANIFEST, context=_IN_ROBOTS[1])
            self.state[f"named {url}"] = True

    async def _read_list(self, curi: CrawlURI) -> None:
        is_gzipped = curi.body_start.startswith(_GZIP)
        is_untyped = is_gzipped or curi.content_type == "text/plain"
        is_named = leads_to_a_sitemap(curi.hops) or (is_untyped and f"named {curi.url}" in self.state)
        head = leading_text(curi.body_start)
        found: PageLinks | None = None
        if is_named or is_gzipped or xml_root(head)[0] in LISTING_ROOTS:
            find = partial(self._find_in_list, curi, is_named)
            found = await run_finder(self, curi, find, is_heavy=is_gzipped or curi.is_large)
        if found is None and is_named:
            curi.annotate("notSitemap")
        elif found is None and text_kind(curi.content_type) == "xml":
            found = collect(style_sheet_references(head), curi.url)
        if found:
            await stage_links(self, curi, found)

    def _find_in_list(self, curi: CrawlURI, is_named: bool, seconds: float | None) -> PageLinks | None:
        declared = ",".join(curi.headers.getall("Content-Type", ()))
        wants = partial(self._is_in_scope, curi.hops + Hop.LINK) if leads_to_a_sitemap(curi.hops) else None
        dates = ListedDates() if self.crawl.order.is_adaptive else None
        body = curi.stream()
        found = find_listed_links(body, curi.url, declared, seconds, is_named=is_named, wants=wants, dates=dates)
        if found and dates is not None:
            curi.results[ListedDates] = dates
        return found

    def _is_in_scope(self, hops: str, url: str) -> bool:
        return self.crawl.scope.decide(url, hops)[0]


def _find_in_robots(text: bytes, url: str, seconds: float | None) -> PageLinks:
    collector = Collector(seconds or seconds_for(0))
    collector.take_all(parse_robots(text, "").sitemaps, _IN_ROBOTS, url)
    return collector.found()


def _may_be_a_list(curi: CrawlURI) -> bool:
    return leads_to_a_sitemap(curi.hops) or not (curi.is_html or curi.content_type.startswith(_NEVER_A_LIST))
