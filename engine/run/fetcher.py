"""The crawl's one fetcher, behind `Processor.fetch`: further exchanges that are committed with their page."""

import asyncio
import logging
from weakref import WeakValueDictionary

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import HostSlots
from toecrawl.engine.link import Hop
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.request import REQUEST_NOTE, Request
from toecrawl.engine.run.dispatcher import Dispatcher
from toecrawl.engine.run.pipeline import Pipeline
from toecrawl.engine.run.quotas import Quotas
from toecrawl.engine.status import Status, describe
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import partition_of

MAX_EXCHANGES = 1000
"""The most further exchanges that one page may make."""
MAX_WAIT_SECONDS = 60.0
"""An exchange fails if its host may not be asked for longer than this, since its page holds a toe meanwhile."""
_MAX_PREREQUISITES, _MAX_DEPTH = 10, 3
_ENDLESS = "its prerequisite was required again and again"
log = logging.getLogger(__name__)


class Fetcher:
    """Takes an exchange through the same pipeline and host throttle as a queued URI. It is tried only once."""

    def __init__(
        self, crawl: CrawlContext, pipeline: Pipeline, hosts: HostSlots, quotas: Quotas, dispatcher: Dispatcher
    ) -> None:
        self._crawl, self._pipeline, self._hosts = crawl, pipeline, hosts
        self._quotas, self._dispatcher = quotas, dispatcher
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def exchange(self, curi: CrawlURI, page: "PageExchanges") -> CrawlURI:
        """Fetch and process the URI, and stage it with the page. Returns the answer for the processor that asked."""
        current_staged.set(curi.staged)
        # One at a time for each host, so that a page's exchanges do not each ask for its robots.txt.
        async with self._lock("prefetch", curi.host):
            await self._prefetch(curi, page)
        await self._fetch(curi)
        answer = curi.view()
        answer.history, answer.toe, answer.fetcher = curi.history, curi.toe, page
        if curi.archived:
            answer.receive(curi.archived)
        await self._finish(curi, page)
        return answer

    async def _prefetch(self, curi: CrawlURI, page: "PageExchanges", depth: int = 0) -> None:
        """Run the prefetch stage, and fetch here and now whatever it requires, such as the host's robots.txt."""
        for _ in range(_MAX_PREREQUISITES if depth < _MAX_DEPTH else 0):
            await self._pipeline.prefetch(curi)
            if not curi.prerequisite:
                return
            self._quotas.fetched(curi, final=False)
            failure = await self._get_prerequisite(curi, page, depth + 1)
            curi.prerequisite, curi.finished = None, False
            curi.staged = Staged(curi.staged.pass_number, curi.staged.partition)  # a repeated try leaves nothing
            current_staged.set(curi.staged)
            if failure:
                curi.finish(Status.PREREQUISITE_FAILED, failure)
                return
        curi.finish(Status.PREREQUISITE_FAILED, _ENDLESS)

    async def _get_prerequisite(self, waiting: CrawlURI, page: "PageExchanges", depth: int) -> str:
        """Fetch what the URI requires, and where that redirects. Returns why that failed, if it did."""
        for _ in range(_MAX_PREREQUISITES):
            if not (link := waiting.prerequisite):
                return ""
            curi = page.new_uri(waiting, link.url, Hop.PREREQUISITE, waiting.askers)
            curi.data, curi.asked_by = dict(link.data or {}), waiting.prerequisite_for
            token = current_staged.set(curi.staged)
            await self._prefetch(curi, page, depth)
            await self._fetch(curi)
            if curi.may_retry:  # this was no last try, so it must not count against the site's queued URLs
                curi.asked_by = ""
            await self._finish(curi, page)
            current_staged.reset(token)
            if not curi.asked_by:
                return f"{curi.url}: {describe(curi.status, curi.reason)}"
            waiting = curi
        return _ENDLESS

    async def _fetch(self, curi: CrawlURI) -> None:
        if not curi.finished:
            await self._fetch_politely(curi)
        if curi.status == Status.UNTRIED:  # a login has paused the crawl
            curi.finish(Status.PREREQUISITE_FAILED, curi.reason)
        self._quotas.fetched(curi, final=True)

    async def _fetch_politely(self, curi: CrawlURI) -> None:
        clock, host = self._crawl.clock, curi.host
        self._hosts.reserve_host(host)
        try:
            async with self._lock("slot", host):
                await self._wait_for_slot(curi)
            if curi.finished:
                return
            await self._pipeline.fetch(curi)
            self._pipeline.obey_retry_after(curi, clock())
        finally:
            self._hosts.release_host(curi, clock())
            self._dispatcher.exchanged(curi)

    async def _wait_for_slot(self, curi: CrawlURI) -> None:
        """Take a connection to the URI's host, or finish the URI."""
        while not curi.finished and (seconds := self._hosts.take_slot(curi.host, self._crawl.clock())):
            self._quotas.fetched(curi, final=False)  # a URI that holds the connection may be waiting for this quota
            if seconds > MAX_WAIT_SECONDS:
                curi.finish(Status.TIMEOUT, f"its host may not be asked for another {seconds:.0f} s")
            else:
                await asyncio.sleep(seconds)
                await self._quotas.admit(curi)

    async def _finish(self, curi: CrawlURI, page: "PageExchanges") -> None:
        await self._pipeline.process(curi, page.owner)
        page.outcomes.append(Outcome(curi.staged, curi))

    def _lock(self, purpose: str, host: str) -> asyncio.Lock:
        return self._locks.setdefault((purpose, host), asyncio.Lock())


class PageExchanges:
    """The further exchanges of one leased URI.

    Each runs to its end in a task of its own, even if the processor that asked gives up or raises. So a request that
    was sent is archived, and the state that it wrote is never committed without it.
    """

    def __init__(self, fetcher: Fetcher, owner: Staged) -> None:
        self.owner = owner
        self.outcomes: list[Outcome] = []
        self._fetcher = fetcher
        self._tasks: list[asyncio.Task[CrawlURI]] = []
        self._is_closed = False

    def new_uri(self, parent: CrawlURI, url: str, hop: Hop, askers: tuple[str, ...]) -> CrawlURI:
        curi = CrawlURI(url, parent.hops + hop, parent.url, parent.seed)
        curi.staged.pass_number, curi.staged.partition = parent.staged.pass_number, partition_of(curi.host)
        curi.toe, curi.askers, curi.fetcher = parent.toe, askers, self
        curi.annotate(f"for:{askers[-1]}")
        return curi

    async def fetch(self, curi: CrawlURI, url: str, request: Request | None, asker: str) -> CrawlURI:
        if self._is_closed:
            raise RuntimeError(f"{curi.url} is finished; await fetch within process")
        if len(self._tasks) >= MAX_EXCHANGES:
            raise RuntimeError(f"a page may make at most {MAX_EXCHANGES:,} further requests")
        log.debug("%s asks for %s, for %s", asker, url, curi.url)
        exchange = self.new_uri(curi, url, Hop.EMBED, (*curi.askers, asker))
        if request:
            exchange.custom_request = request
            exchange.annotate(REQUEST_NOTE + request.method)
        task = asyncio.create_task(self._fetcher.exchange(exchange, self))
        self._tasks.append(task)
        answer = await asyncio.shield(task)
        # What is staged on the answer goes with the page.
        answer.staged, answer.asked_for, answer.askers = curi.staged, curi.asked_for or curi, curi.askers
        return answer

    async def join(self) -> None:
        """Wait for the exchanges that are still under way."""
        for task in self._tasks:  # an exchange may add more
            await task

    def close(self) -> list[Outcome]:
        """Take no more exchanges, and cancel any that are left because the toe was stopped. Returns the finished."""
        self._is_closed = True
        while self._tasks:
            self._tasks.pop().cancel()
        outcomes, self.outcomes = self.outcomes, []  # they refer to this, and a cycle would keep their bodies
        return outcomes
