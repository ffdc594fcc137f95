"""The `dns` processor: resolves the host and checks its addresses before anything is requested."""

import logging

from toecrawl.engine.api import CrawlURI, Processor, Stage, Status
from toecrawl.engine.web.dns import FAILURE_SECONDS
from toecrawl.processors.fetch.address_guard import AddressGuard
from toecrawl.processors.fetch.failure import FetchFailed

_FAILURE_SECONDS_ON_RETRY = 0.5
log = logging.getLogger(__name__)


class Dns(Processor):
    """Looks the host up. Logs -1 at once if there is no such host, and after retries if DNS itself fails.

    A private address is logged as -5001 here, before its robots.txt is asked for; `http` would refuse it too.
    Behind a proxy, a host that cannot be found is left for the proxy to find.
    """

    stage = Stage.PREFETCH

    async def open(self) -> None:
        self._guard = AddressGuard(self.crawl)

    async def process(self, curi: CrawlURI) -> None:
        host = curi.host
        try:
            if self.crawl.order.for_host(host).fetch.proxy:
                self._guard.check_for_proxy(host, (await self.crawl.dns.look_up_briefly(host)).addresses)
                return
            failure_seconds = FAILURE_SECONDS if curi.attempt == 1 else _FAILURE_SECONDS_ON_RETRY
            answer = await self.crawl.dns.look_up(host, failure_seconds)
            if answer.addresses:
                self._guard.permitted(host, answer.addresses)
            elif not answer.out_of_descriptors:  # `http` waits for one, and asks again
                log.debug("DNS failed %s: %s", "for good" if answer.final else "for now", answer.reason)
                curi.finish(Status.DNS_FAILED, answer.reason, retry=not answer.final)
        except FetchFailed as failure:
            curi.finish(failure.status, failure.reason, retry=failure.retry)
