"""The crawl's one fetcher, behind `Processor.fetch`: further exchanges that are committed with their page."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Protocol
from weakref import WeakValueDictionary

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import HostSlots
from toecrawl.engine.link import Hop
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.request import REQUEST_NOTE, Request, Resource
from toecrawl.engine.run.dispatcher import Dispatcher
from toecrawl.engine.run.pipeline import Pipeline
from toecrawl.engine.run.quotas import Quotas
from toecrawl.engine.status import GIVEN_UP, Status, describe
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import partition_of

MAX_EXCHANGES = 1000
"""The most further exchanges that one page may make."""
MAX_WAIT_SECONDS = 60.0
"""An exchange fails if its host may not be asked for longer than this, since its page holds a toe meanwhile."""
RETRY_SECONDS = (0.5, 2.0)
"""The waits before the further tries of a browser's request. They are short, since its page holds a tab meanwhile."""
ABANDONED = "its page did not wait any longer"
_MAX_PREREQUISITES, _MAX_DEPTH = 10, 3
_ENDLESS = "its prerequisite was required again and again"
log = logging.getLogger(__name__)


class Fetcher:
    """Takes an exchange through the same pipeline and host throttle as a queued URI."""

    def __init__(
        self, crawl: CrawlContext, pipeline: Pipeline, hosts: HostSlots, quotas: Quotas, dispatcher: Dispatcher
    ) -> None:
        self._crawl, self._pipeline, self._hosts = crawl, pipeline, hosts
        self._quotas, self._dispatcher = quotas, dispatcher
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def exchange(self, curi: CrawlURI, page: "PageExchanges") -> CrawlURI:
        """Fetch and process the URI, and stage it with the page. Returns the answer for the processor that asked."""
        await self._try(curi, page)
        self._quotas.fetched(curi, final=True)
        return await self._conclude(curi, page)

    async def load(
        self, new_uri: Callable[[], CrawlURI], page: "PageExchanges", refuse: Callable[[CrawlURI], None]
    ) -> tuple[CrawlURI, CrawlURI]:
        """Like `exchange`, but a GET gets further tries. `refuse` may finish a try. Returns the last and its answer."""
        curi = new_uri()
        most_tries = 1 + min(len(RETRY_SECONDS), self._crawl.order.for_host(curi.host).fetch.max_retries)
        while True:
            await self._try(curi, page, refuse)
            is_hopeless = curi.status == Status.TIMEOUT or GIVEN_UP in curi.annotations or not curi.is_shared
            is_last = is_hopeless or not curi.may_retry or curi.attempt == most_tries or page.is_abandoned
            self._quotas.fetched(curi, final=is_last)
            if is_last:
                return curi, await self._conclude(curi, page)
            seconds = RETRY_SECONDS[curi.attempt - 1]
            await page.wait_politely(min(seconds, self._crawl.order.for_host(curi.host).fetch.retry_delay))
            tries, curi = curi.attempt, new_uri()
            curi.attempt = tries + 1

    async def _try(
        self, curi: CrawlURI, page: "PageExchanges", refuse: Callable[[CrawlURI], None] | None = None
    ) -> None:
        current_staged.set(curi.staged)
        # One at a time for each host, so that a page's exchanges do not each ask for its robots.txt.
        async with contextlib.AsyncExitStack() as turn:
            async with page.unless_abandoned(curi):
                await turn.enter_async_context(self._lock("prefetch", curi.host))
            if refuse and not curi.finished:
                refuse(curi)
            await self._prefetch(curi, page)
        await self._fetch(curi, page)

    async def _conclude(self, curi: CrawlURI, page: "PageExchanges") -> CrawlURI:
        answer = curi.view()
        answer.history, answer.toe, answer.fetcher = curi.history, curi.toe, page
        if curi.archived:
            answer.receive(curi.archived)
        await self._finish(curi, page)
        return answer

    async def _prefetch(self, curi: CrawlURI, page: "PageExchanges", depth: int = 0) -> None:
        """Run the prefetch stage, and fetch here and now whatever it requires, such as the host's robots.txt."""
        for _ in range(_MAX_PREREQUISITES if depth < _MAX_DEPTH else 0):
            async with page.unless_abandoned(curi):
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
            curi.resource = waiting.resource and Resource(curi.url)
            token = current_staged.set(curi.staged)
            await self._prefetch(curi, page, depth)
            await self._fetch(curi, page)
            if curi.may_retry:  # this was no last try, so it must not count against the site's queued URLs
                curi.asked_by = ""
            await self._finish(curi, page)
            current_staged.reset(token)
            if not curi.asked_by:
                return f"{curi.url}: {describe(curi.status, curi.reason)}"
            waiting = curi
        return _ENDLESS

    async def _fetch(self, curi: CrawlURI, page: "PageExchanges") -> None:
        if not curi.finished:
            async with page.unless_abandoned(curi):
                await self._fetch_politely(curi, page)
        if curi.status == Status.UNTRIED:  # a login has paused the crawl
            curi.finish(Status.PREREQUISITE_FAILED, curi.reason)

    async def _fetch_politely(self, curi: CrawlURI, page: "PageExchanges") -> None:
        clock, host = self._crawl.clock, curi.host
        self._hosts.reserve_host(host)
        is_reserved = True
        try:
            with page.held_up():
                await self._wait_for_slot(curi)
            if curi.finished:
                return
            if curi.resource:  # it may be a long poll, which must not keep the host's pages waiting
                is_reserved = False
                self._hosts.release_host(host, clock())
                self._dispatcher.dispatch()
            await self._pipeline.fetch(curi)
            self._pipeline.obey_retry_after(curi, clock())
        finally:
            if curi.fetch_started is not None:
                self._hosts.release_slot(curi, clock())
            if is_reserved:
                self._hosts.release_host(host, clock())
            self._dispatcher.exchanged(curi)

    async def _wait_for_slot(self, curi: CrawlURI) -> None:
        """Take a connection to the URI's host, or finish the URI."""
        # It holds no quota while it waits, since a URI that has the turn or the connection may be waiting for that.
        self._quotas.fetched(curi, final=False)
        async with self._lock("slot", curi.host):
            await self._quotas.admit(curi)
            while not curi.finished and (seconds := self._hosts.take_slot(curi, self._crawl.clock())):
                self._quotas.fetched(curi, final=False)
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


class Loader(Protocol):
    """Answers the requests of a page in the browser."""

    async def get(self, page: CrawlURI, exchanges: "PageExchanges", resource: Resource) -> CrawlURI: ...


class PageExchanges:
    """The further exchanges of one leased URI, or those that it takes to get one resource of the browser's.

    Each runs to its end in a task of its own, even if the processor that asked gives up or raises. So a request that
    was sent is archived, and the state that it wrote is never committed without it.
    """

    # Only the browser's pages change these.
    is_abandoned = _is_waiting = False
    _resource: Resource | None = None
    seconds_held_up = 0.0
    follows_writes = False
    """Whether the page was given a resource whose commit may have to wait."""
    _limits: tuple[asyncio.Timeout, ...] = ()

    def __init__(self, fetcher: Fetcher, owner: Staged, loader: Loader | None = None) -> None:
        self.owner = owner
        self.outcomes: list[Outcome] = []
        self._fetcher, self._loader = fetcher, loader
        self._tasks: list[asyncio.Task[Any]] = []
        self._is_closed = False

    def new_uri(self, parent: CrawlURI, url: str, hop: str, askers: tuple[str, ...]) -> CrawlURI:
        curi = CrawlURI(url, parent.hops + hop, parent.url, parent.seed)
        curi.staged.pass_number, curi.staged.partition = parent.staged.pass_number, partition_of(curi.host)
        curi.toe, curi.askers, curi.fetcher = parent.toe, askers, self
        curi.annotate(f"for:{askers[-1]}")
        return curi

    def new_resource(self, page: CrawlURI, resource: Resource) -> CrawlURI:
        curi = self.new_uri(page, resource.url, resource.hop, ("browser",))
        curi.resource, curi.is_shared = resource, resource.is_shared
        self._resource = resource
        if resource.request:
            curi.custom_request = resource.request
            curi.annotate(REQUEST_NOTE + resource.request.method)
        return curi

    async def load(self, curi: CrawlURI, resource: Resource) -> CrawlURI:
        assert self._loader
        return await self._loader.get(curi, self, resource)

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

    @property
    def is_held_up(self) -> bool:
        return self._is_waiting or (self._resource is not None and self._resource.bandwidth_wait() > 0)

    @contextlib.contextmanager
    def held_up(self) -> Iterator[None]:
        """A context around a wait for politeness."""
        loop = asyncio.get_running_loop()
        self._is_waiting, began = True, loop.time()
        try:
            yield
        finally:
            self._is_waiting = False
            self.seconds_held_up += loop.time() - began

    async def wait_politely(self, seconds: float) -> None:
        with self.held_up():
            await asyncio.sleep(seconds)

    @contextlib.asynccontextmanager
    async def unless_abandoned(self, curi: CrawlURI) -> AsyncIterator[None]:
        """A context around a wait that `abandon` ends, by finishing the URI. Nothing may be published in it."""
        limit = asyncio.timeout(0 if self.is_abandoned else None)
        try:
            async with limit:
                self._limits += (limit,)
                yield
        except TimeoutError:
            if not limit.expired():
                raise
            curi.capture = curi.prerequisite = None
            curi.finish(Status.TIMEOUT, ABANDONED)
        finally:
            self._limits = tuple(each for each in self._limits if each is not limit)

    def abandon(self) -> None:
        """Break off the fetches under way. Each is still logged."""
        if not self.is_abandoned:
            self.is_abandoned = True
            for limit in self._limits:
                limit.reschedule(0)

    def wait_for(self, task: asyncio.Task[None]) -> None:
        """Have `join` wait for this task too."""
        self._tasks.append(task)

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
