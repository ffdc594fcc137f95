from toecrawl.engine.dns import FAILURE_SECONDS
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.status import Status
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.urls import is_address

_FAILURE_SECONDS_ON_RETRY = 0.5


class Dns(Processor):
    """Looks the host up. Logs -1 at once if there is no such host, and after retries if DNS itself fails."""

    stage = Stage.PREFETCH

    def should_process(self, curi: CrawlURI) -> bool:
        return not is_address(curi.host)

    async def process(self, curi: CrawlURI) -> None:
        answer = await self.crawl.dns.look_up(
            curi.host, FAILURE_SECONDS if curi.attempt == 1 else _FAILURE_SECONDS_ON_RETRY
        )
        if not answer.addresses:
            curi.finish(Status.DNS_FAILED, answer.reason, retry=not answer.final)
