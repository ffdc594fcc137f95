from toecrawl.engine.link import Hop, Link
from toecrawl.engine.prefixes import redirect_prefix
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.uri import CrawlURI


class ScopeLinks(Processor):
    """Drops the links that are out of scope. The commit then queues those whose canonical key is new.

    Where the scope comes from the seeds, it follows a seed that redirects to a new home.
    """

    stage = Stage.POSTPROCESS

    async def open(self) -> None:
        for prefix, seed in self.state.items():
            self.crawl.scope.follow_seed(seed, prefix)

    def should_process(self, curi: CrawlURI) -> bool:
        return bool(curi.links)

    async def process(self, curi: CrawlURI) -> None:
        included = self.crawl.frontier.included
        curi.links = [link for link in curi.links if link.url in included or self._accepts(curi, link)]
        if self.crawl.scope.follows_seeds and not curi.hops.strip(Hop.REDIRECT):
            for link in curi.links:
                if link.hop == Hop.REDIRECT and (prefix := redirect_prefix(curi.seed, link.url)):
                    self.crawl.scope.follow_seed(curi.seed, prefix)
                    self.state[prefix] = curi.seed

    def _accepts(self, curi: CrawlURI, link: Link) -> bool:
        accepted, rule = self.crawl.scope.decide(link.url, curi.hops + link.hop)
        if not accepted:
            curi.staged.rejected.append((rule, link))
        return accepted
