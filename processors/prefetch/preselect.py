"""The `preselect` processor: the last check of the scope before a fetch."""

from toecrawl.engine.api import CrawlURI, Processor, Stage, Status


class Preselect(Processor):
    """Checks the scope again, since it may have narrowed while the URI was queued. Logs -5000."""

    stage = Stage.PREFETCH

    async def process(self, curi: CrawlURI) -> None:
        accepted, rule = self.crawl.scope.decide(curi.url, curi.hops)
        if not accepted:
            curi.finish(Status.OUT_OF_SCOPE, rule)
