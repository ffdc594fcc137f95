import asyncio

from toecrawl.engine.dropped import TOO_LONG, dropped
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.scope.prefixes import SeedRedirects, redirect_prefix
from toecrawl.engine.uri import CrawlURI

_AT_ONCE = 2000


class ScopeLinks(Processor):
    """Drops the links that are out of scope. The commit then queues those whose canonical key is new.

    Where the scope comes from the seeds, it follows a seed that redirects to a new home.
    """

    stage = Stage.POSTPROCESS
    sees_prerequisites = True
    _shares_state = True  # a seed's new home is in scope on every shard

    async def open(self) -> None:
        self._redirects = SeedRedirects(self.state)
        self.crawl.scope.use_seed_redirects(self._redirects)

    def should_process(self, curi: CrawlURI) -> bool:
        return bool(curi.links)

    async def process(self, curi: CrawlURI) -> None:
        kept = self._in_scope(curi, curi.links[:_AT_ONCE])
        for start in range(_AT_ONCE, len(curi.links), _AT_ONCE):
            await asyncio.sleep(0)  # a sitemap has so many that other fetches would stall
            kept += self._in_scope(curi, curi.links[start : start + _AT_ONCE])
        curi.links = kept
        if self.crawl.scope.follows_seeds and not curi.hops.strip(Hop.REDIRECT):
            for link in curi.links:
                if link.hop == Hop.REDIRECT and (prefix := redirect_prefix(curi.seed, link.url)):
                    self._redirects.add(prefix, curi.seed)

    def _in_scope(self, curi: CrawlURI, links: list[Link]) -> list[Link]:
        included = self.crawl.frontier.included
        return [link for link in links if link.url in included or self._accepts(curi, link)]

    def _accepts(self, curi: CrawlURI, link: Link) -> bool:
        accepted, rule = self.crawl.scope.decide(link.url, curi.hops + link.hop)
        if rule == TOO_LONG:
            curi.drop_links([dropped(rule, link.url, link.hop)])
        elif not accepted:
            curi.staged.rejected.append((rule, link))
        return accepted
