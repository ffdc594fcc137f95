"""The `scope_links` processor: the scope's verdict on each link that was found."""

import asyncio
import time

from toecrawl.engine.api import CrawlContext, CrawlURI, Hop, Link, Processor, Stage
from toecrawl.engine.link import MANY_LINKS, NextPages, Requeued, hops_to, mark_next_pages
from toecrawl.engine.scope.prefixes import SeedRedirects, redirect_prefix
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.state import ProcessorState
from toecrawl.engine.util.pacing import SLICE_SECONDS

_AT_ONCE = 2000


class ScopeLinks(Processor):
    """Drops the links that are out of scope. The commit then queues those whose canonical key is new.

    Where the scope comes from the seeds, the target of a seed's redirect joins the scope.
    """

    stage = Stage.POSTPROCESS
    warns_on_reshard = False
    sees_prerequisites = True
    _shares_state = True  # the target of a seed's redirect is in scope on every shard

    def _join_shard(self, crawl: CrawlContext, state: ProcessorState) -> None:
        super()._join_shard(crawl, state)
        self._slow_pages = asyncio.Lock()
        self._redirects = SeedRedirects(state)
        crawl.scope.use_seed_redirects(self._redirects)

    def should_process(self, curi: CrawlURI) -> bool:
        return bool(curi.links)

    async def process(self, curi: CrawlURI) -> None:
        mark_next_pages(curi.links, curi.results.get(NextPages), curi.hops)
        if Requeued in curi.results:
            _queue_again(curi)
        links, included, decide = curi.links, self.crawl.included, self.crawl.scope.decide
        rejected: dict[str, list[Link]] = {}
        slice_ends = time.monotonic() + SLICE_SECONDS
        for start in range(0, len(links), _AT_ONCE):
            if start:
                await asyncio.sleep(0)  # a sitemap has so many that other fetches would stall
            for link in links[start : start + _AT_ONCE]:
                if link.url not in included:
                    accepted, rule = decide(link.url, hops_to(link, curi.hops))
                    if not accepted:
                        rejected.setdefault(rule, []).append(link)
                    if time.monotonic() > slice_ends:  # a pattern may be slow on every link
                        async with self._slow_pages:  # they take turns, or their slices would add up
                            await asyncio.sleep(SLICE_SECONDS / 10)
                        slice_ends = time.monotonic() + SLICE_SECONDS
        for rule, its_links in rejected.items():
            if len(links) > MANY_LINKS:
                await self.offload(curi, curi.drop_links, its_links, rule, heavy=True)
            else:
                curi.drop_links(its_links, rule)
        if self.crawl.scope.follows_seeds and not curi.hops.strip(Hop.REDIRECT):
            for link in curi.links:
                if link.hop == Hop.REDIRECT and (prefix := redirect_prefix(curi.seed, link.url)):
                    self._redirects.add(prefix, curi.seed)


def _queue_again(curi: CrawlURI) -> None:
    for link in {link.url: link for link in curi.links if link.url in curi.results[Requeued]}.values():
        hops = hops_to(link, curi.hops)
        curi.staged.known.append(KnownUrl(link.url, hops, curi.url, curi.seed, link.priority, "force", link.data))
