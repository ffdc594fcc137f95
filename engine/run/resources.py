"""The resources that a browser's pages ask for. Each is fetched once a pass, whether a tab or a link wants it first.

A resource that others may share is committed by itself, and no later than any page that was given it. So a crash never
leaves a page without its resources, and the page's next try finds them in the archive.
"""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import Leases
from toecrawl.engine.link import Hop
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.request import Resource
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.run.fetcher import Fetcher, PageExchanges
from toecrawl.engine.run.silent_origins import SilentOrigins
from toecrawl.engine.status import DISREGARDED, Status
from toecrawl.engine.storage.history_entry import Holding
from toecrawl.engine.storage.spool import MEMORY_LIMIT
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.uri import MAX_BODY, CrawlURI
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.warc.read_back import read_back
from toecrawl.engine.warc.renderings import BORROWED
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import canonical_key

_CACHED_BYTES, _ENTRY_BYTES = 16 << 20, 3000
_REFUSED_SECONDS = 3600


@dataclass(eq=False)
class _Load:
    """One fetch, from its start until its commit."""

    exchanges: PageExchanges | None
    """None for the fetch of a leased URI."""
    answer: CrawlURI | None = None
    task: asyncio.Task[None] | None = None
    users: int = 0
    wrote_state: bool = False
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    gone: asyncio.Event = field(default_factory=asyncio.Event)


def _is_its_own(curi: CrawlURI) -> bool:
    """Whether a leased URI neither stands in for a tab's request of its URL, nor is answered by one."""
    return curi.is_prerequisite or curi.custom_request is not None


def _answer(url: str, capture: Capture) -> CrawlURI:
    answer = CrawlURI(url, Hop.EMBED)
    answer.receive(capture)
    return answer


class Resources:
    """Tabs call `get`. A toe asks `is_being_loaded` and `was_loaded`, and calls `claim` and `fetched` if it fetches."""

    def __init__(self, crawl: CrawlContext, frontier: Leases, fetcher: Fetcher, committer: Committer) -> None:
        self._crawl, self._frontier, self._fetcher, self._committer = crawl, frontier, fetcher, committer
        self._loads: dict[str, _Load] = {}
        self._leased: dict[CrawlURI, _Load] = {}
        self._captures: LruCache[Capture] = LruCache(_CACHED_BYTES)
        """By the id of their WARC record."""
        self._failures: LruCache[tuple[float, CrawlURI]] = LruCache(_CACHED_BYTES)
        """The answers that the pass does not hold, each with the time until which it is given again."""
        self._silent = SilentOrigins(crawl.clock)

    async def get(self, page: CrawlURI, exchanges: PageExchanges, resource: Resource) -> CrawlURI:
        """The resource's answer. If this is cancelled and no other page wants it, its fetch is broken off."""
        if not resource.is_shared:
            return await self._use(self._start(page, exchanges, resource, ""), exchanges, resource)
        key = canonical_key(resource.history_url)
        is_in_archive = not resource.is_fresh
        while True:
            load = self._loads.get(key)
            if load is None and is_in_archive:
                if answer := await self._known_answer(resource, key):
                    return answer
                is_in_archive = False
            elif load is None:
                self._loads[key] = self._start(page, exchanges, resource, key)
                return await self._use(self._loads[key], exchanges, resource)
            elif resource.is_fresh and load.answered.is_set():
                del self._loads[key]
            elif load.exchanges and not load.exchanges.is_abandoned:
                return await self._use(load, exchanges, resource)
            else:
                await load.answered.wait()
                if load.answer and load.answer.capture:
                    exchanges.follows_writes |= load.wrote_state
                    return load.answer.view()
                is_in_archive = not resource.is_fresh

    async def _known_answer(self, resource: Resource, key: str) -> CrawlURI | None:
        if holding := self._holding(resource.history_url):
            if holding.capture.size > MAX_BODY:
                answer = CrawlURI(resource.url)
                answer.finish(Status.BLOCKED, "it is too large for the browser")
                return answer
            if capture := await self._read(holding):
                return _answer(resource.url, capture)
        until, failure = self._failures.get(key) or (0, None)
        if failure is None or until <= self._crawl.clock():
            return None
        return failure.view()

    def _holding(self, url: str) -> Holding | None:
        return self._crawl.history.holding(url, self._crawl.statistics.pass_number)

    async def _read(self, holding: Holding) -> Capture | None:
        wanted, crawl = holding.capture, self._crawl
        if capture := self._captures.get(wanted.record_id):
            return capture
        capture = await asyncio.to_thread(read_back, crawl.folder, wanted, crawl.scratch)
        if capture and capture.framed.size <= MEMORY_LIMIT:  # a larger one holds a file open
            self._captures.put(wanted.record_id, capture, _ENTRY_BYTES + 2 * capture.framed.size)
        return capture

    async def _use(self, load: _Load, exchanges: PageExchanges, resource: Resource) -> CrawlURI:
        assert load.exchanges
        assert load.task
        load.users += 1
        resource.progress = load.exchanges
        try:
            await asyncio.shield(load.task)
        finally:
            load.users -= 1
            if not load.users and not load.task.done():
                load.exchanges.abandon()
                exchanges.wait_for(load.task)
        assert load.answer
        exchanges.follows_writes |= load.wrote_state
        return load.answer.view()

    def _start(self, page: CrawlURI, exchanges: PageExchanges, resource: Resource, key: str) -> _Load:
        own = PageExchanges(self._fetcher, Staged(page.staged.pass_number) if key else exchanges.owner, self)
        load = _Load(own)
        load.task = asyncio.create_task(self._run(load, page, exchanges, resource, key))
        return load

    async def _run(self, load: _Load, page: CrawlURI, exchanges: PageExchanges, resource: Resource, key: str) -> None:
        own, clock = load.exchanges, self._crawl.clock
        assert own
        new_uri = partial(own.new_resource, page, resource)
        began = clock()
        try:
            curi, load.answer = await self._fetcher.load(new_uri, own, self._silent.refuse)
            self._silent.note(curi, clock() - began - own.seconds_held_up, own.is_abandoned)
            await own.join()
        except BaseException:
            self._forget(key, load)
            raise
        finally:
            outcomes = own.close()
            load.answered.set()
        if not key:
            exchanges.outcomes += outcomes
            return
        load.wrote_state = self._committer.has_writes(own.owner)
        if curi.capture is None or curi.may_retry:
            self._remember_failure(key, load.answer, own.is_abandoned)
            self._forget(key, load)
        self._committer.submit(Outcome(own.owner, exchanges=outcomes, on_committed=partial(self._forget, key, load)))

    def _remember_failure(self, key: str, answer: CrawlURI, was_abandoned: bool) -> None:
        """So that not every page asks again, and logs it again."""
        size = answer.capture.framed.size if answer.capture else 0
        if not was_abandoned and size <= MEMORY_LIMIT:
            retry_delay = self._crawl.order.for_host(answer.host).fetch.retry_delay
            seconds = _REFUSED_SECONDS if answer.status in DISREGARDED else retry_delay
            self._failures.put(key, (self._crawl.clock() + seconds, answer), _ENTRY_BYTES + size)

    def _forget(self, key: str, load: _Load) -> None:
        if self._loads.get(key) is load:
            del self._loads[key]
        load.answered.set()
        load.gone.set()

    def is_being_loaded(self, curi: CrawlURI) -> asyncio.Event | None:
        """If a tab is fetching the leased URI, the event of that fetch's commit or failure."""
        load = None if _is_its_own(curi) else self._loads.get(canonical_key(curi.url))
        return load.gone if load and load.exchanges else None

    def was_loaded(self, curi: CrawlURI) -> Holding | None:
        """What a tab has fetched of the leased URI, if that leaves nothing to fetch."""
        holding = None if _is_its_own(curi) else self._holding(curi.url)
        return holding if holding and holding.is_resource and self._frontier.is_first_visit(curi) else None

    def claim(self, curi: CrawlURI) -> None:
        """Let tabs wait for the fetch of this leased URI, which begins now."""
        if not _is_its_own(curi):
            curi.is_shared = True
            self._leased[curi] = self._loads[canonical_key(curi.url)] = _Load(None)

    def fetched(self, curi: CrawlURI, outcome: Outcome | None) -> None:
        """The leased URI's try is over. It has an outcome here only if that try was its last."""
        if curi.capture:
            self._silent.note(curi, 0, False)
        if (load := self._leased.pop(curi, None)) is None:
            return
        forget = partial(self._forget, canonical_key(curi.url), load)
        capture = curi.archived if curi.status == 304 else curi.capture
        if outcome is None or capture is None:
            forget()
        else:
            load.answer, outcome.on_committed = _answer(curi.url, capture), forget
            load.answered.set()

    def stand_in(self, curi: CrawlURI) -> None:
        """In place of a fetch: count the URI as a document with no bytes. `borrow` then gets its response."""
        curi.receive(Capture.synthetic(200, {}, b""))
        assert curi.capture
        curi.capture.payload_digest, curi.is_borrowed = "-", True
        curi.fetch_started = self._crawl.clock()  # so that its queue pauses, as after any page

    async def borrow(self, curi: CrawlURI, exchanges: PageExchanges) -> None:
        """Show a route, or a page that a tab has fetched, the document that it shares."""
        answer = await self.get(curi, exchanges, Resource(curi.url.partition("#")[0], hop=""))
        if curi.capture and answer.capture and not answer.may_retry:
            curi.archived, curi.capture.status = answer.capture, answer.status
            curi.annotate(BORROWED)
        else:
            curi.capture = None
            curi.finish(answer.status, answer.reason)
