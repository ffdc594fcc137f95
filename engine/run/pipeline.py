"""The steps that every request goes through, whether a toe leased it or a processor asked for it."""

import logging
from collections.abc import Callable
from dataclasses import replace

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.link_requests import prepare_for_queue
from toecrawl.engine.processor import Stage
from toecrawl.engine.run.chain import Chain
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.run.retry import retry_after
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.uri import CrawlURI

_AFTER_FETCH = (Stage.EXTRACT, Stage.WRITE, Stage.POSTPROCESS)
log = logging.getLogger(__name__)


class Pipeline:
    """Call `prefetch`, `fetch` unless the URI is finished, `obey_retry_after`, and after its last try `process`."""

    def __init__(self, crawl: CrawlContext, chain: Chain, committer: Committer, before_try: Callable[[], None]) -> None:
        self._crawl, self._chain, self._committer, self._before_try = crawl, chain, committer, before_try

    async def prefetch(self, curi: CrawlURI) -> None:
        curi.chain_stage = Stage.PREFETCH
        await self._committer.quotas.admit(curi)
        self._before_try()
        self._chain.before_fetch(curi)
        await self._chain.run(Stage.PREFETCH, curi)

    async def fetch(self, curi: CrawlURI) -> None:
        crawl = self._crawl
        curi.fetch_started = started = crawl.clock()
        if curi.staged.pass_number > 1 and not curi.is_prerequisite:
            curi.history = crawl.history.of(curi.history_url)
        try:
            await self._chain.run(Stage.FETCH, curi)
        finally:
            curi.fetch_seconds = crawl.clock() - started
        if curi.capture is None and not curi.finished:
            curi.finish(Status.BLOCKED, "no processor fetched it")

    def obey_retry_after(self, curi: CrawlURI, now: float) -> float:
        """Leave the host alone for as long as its answer asks. Returns those seconds, or 0."""
        seconds = retry_after(curi, self._crawl.order.for_host(curi.host), now)
        if seconds:
            log.debug("%s asks to be left alone for %g s", curi.host, seconds)
            self._crawl.hosts.hold_host(curi.host, now + seconds)
        return seconds

    async def process(self, curi: CrawlURI, owner: Staged) -> None:
        """Run the stages after the fetch. The state that they write is committed with `owner`."""

        def publish(curi: CrawlURI) -> None:
            self._committer.publish(curi.staged, owner)

        curi.chain_stage = Stage.EXTRACT
        if curi.staged.rows:
            publish(curi)
        received, archived = curi.capture, curi.archived
        if archived and received:
            curi.receive(replace(archived, request=received.request, address=received.address))
        for stage in _AFTER_FETCH:
            await self._chain.run(stage, curi, publish)
        if curi.finished:
            curi.links = []
            curi.checked_links = ()
        if archived and received:  # the log and the statistics get the 304
            curi.capture, curi.archived = received, None
            if not curi.finished:
                curi.status = received.status
        if curi.asked_by:
            await self._chain.deliver_prerequisite(curi)
        if curi.reason and curi.status <= 0:
            curi.annotate(curi.reason)
        self._chain.uri_finished(curi)
        prepare_for_queue(curi)
        if curi.staged.rows:
            publish(curi)
        log.debug("%d %s", curi.status, curi.url)
        curi.forget_content()
