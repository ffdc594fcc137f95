"""The ToeThread: takes one URI at a time through the chain."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import Leases
from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.processor import Stage
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.run.dispatcher import Dispatcher
from toecrawl.engine.run.fetcher import Fetcher, PageExchanges
from toecrawl.engine.run.pipeline import Pipeline
from toecrawl.engine.run.retry import next_try
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.waiting import Wait, current_toe

if TYPE_CHECKING:
    from toecrawl.engine.run.resources import Resources

PATIENCE_SECONDS = {Wait.DNS: 0.1, Wait.CONNECTION: 0.1, Wait.FIRST_RESPONSE: 1.0, Wait.TAB: 0.1}
"""How long a toe waits before it steps aside."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ToeParts:
    """What all the toes of a shard share."""

    crawl: CrawlContext
    frontier: Leases
    dispatcher: Dispatcher
    pipeline: Pipeline
    fetcher: Fetcher
    committer: Committer
    resources: "Resources | None" = None


class Places(Protocol):
    """What a toe asks of its pool."""

    def step_aside(self, toe: "ToeThread") -> None: ...

    async def rejoin(self, toe: "ToeThread") -> None: ...

    def hand_over(self, toe: "ToeThread") -> None: ...


class ToeThread:
    """An asyncio task that leases URIs. `curi` is the one in hand."""

    def __init__(self, number: int, parts: ToeParts, places: Places) -> None:
        self.number = number
        self.curi: CrawlURI | None = None
        self.busy_since = 0.0
        self.wait: tuple[Wait, float] | None = None
        """What the URI waits for from its host, and until when at most."""
        self.is_retiring = False
        self._places = places
        self._crawl, self._frontier, self._dispatcher = parts.crawl, parts.frontier, parts.dispatcher
        self._pipeline, self._fetcher, self._committer = parts.pipeline, parts.fetcher, parts.committer
        self._resources = parts.resources
        self._interrupted = self._stopping = False
        self._next: asyncio.Future[CrawlURI] | None = None
        self.task = asyncio.create_task(self._run(), name=f"toe {number}")

    @property
    def stage(self) -> Stage | None:
        return Stage(self.curi.chain_stage) if self.curi and self.curi.chain_stage else None

    @property
    def is_idle(self) -> bool:
        return self._next is not None and not self._next.done()

    def waiting_for(
        self, wait: Wait, seconds: float, is_over: Callable[[], bool] | None
    ) -> contextlib.AbstractContextManager[None]:
        """See `engine/waiting.py`. A live host may be slow to respond, and still keeps its toe."""
        if self.wait or not self.curi or (wait is Wait.FIRST_RESPONSE and not self._frontier.is_probe(self.curi)):
            return contextlib.nullcontext()
        return self._waiting(wait, seconds, is_over)

    @contextlib.contextmanager
    def _waiting(self, wait: Wait, seconds: float, is_over: Callable[[], bool] | None) -> Iterator[None]:
        def lose_patience() -> None:
            if is_over and is_over():
                self.wait = None
            else:
                self._places.step_aside(self)

        self.wait = wait, self._crawl.clock() + seconds
        timer = asyncio.get_running_loop().call_later(PATIENCE_SECONDS[wait], lose_patience)
        try:
            yield
        finally:
            timer.cancel()
            self.wait = None

    async def rejoin(self) -> None:
        await self._places.rejoin(self)

    def interrupt_fetch(self) -> None:
        """Give up a fetch that is under way. Its URI goes back to its queue."""
        if self.stage in (Stage.PREFETCH, Stage.FETCH) and not self._interrupted:
            self._interrupted = True
            self.task.cancel()

    def stop(self) -> None:
        """End the task. The URI in hand is not committed, so it is still queued in the next run."""
        self._stopping = self.is_retiring = True
        self.task.cancel()

    def retire(self) -> None:
        """End the task once the URI in hand is finished."""
        self.is_retiring = True
        if self._next:
            self._next.cancel()

    async def _run(self) -> None:
        current_toe.set(self)
        try:
            while not self._stopping:  # a processor may have swallowed the cancellation
                if not self.is_retiring:
                    await self._committer.wait_for_room()
                self._places.hand_over(self)
                if self.is_retiring:
                    return
                self._next = self._dispatcher.take()
                try:
                    self.curi = await self._next
                except asyncio.CancelledError:
                    if self.is_retiring and not self._stopping:
                        return
                    raise
                await self._work_on(self.curi)
                self.curi = None
                self._dispatcher.done()
        finally:
            self.curi = None

    async def _work_on(self, curi: CrawlURI) -> None:
        curi.toe, self.busy_since = self.number, self._crawl.clock()
        current_staged.set(curi.staged)
        if self._resources and await self._yield_to_tabs(curi, self._resources):
            return
        try:
            in_its_queue = await self._fetch(curi)
        except asyncio.CancelledError:
            if not self._interrupted or self._stopping:
                raise
            self._give_back(curi)
            return
        finally:
            if self._interrupted:
                self._interrupted = False
                self.task.uncancel()
        # A processor that pauses the crawl leaves its URI untried, for when the crawl goes on.
        if curi.prerequisite or (curi.finished and curi.status == Status.UNTRIED and self._crawl.holds):
            self._give_back(curi)
            return
        outcome = self._release(curi, in_its_queue)
        if self._resources:
            self._resources.fetched(curi, outcome if outcome.fate is Fate.DONE else None)
        if outcome.fate is Fate.DONE:
            if self.is_retiring and curi.capture:
                curi.chain_stage = Stage.EXTRACT  # it has been released, so it must not be interrupted as a fetch
                await self.rejoin()
            await self._process(curi, outcome)
        self._committer.submit(outcome)

    async def _yield_to_tabs(self, curi: CrawlURI, resources: "Resources") -> bool:
        """Put the URI back if a page in the browser is fetching it, or drop it if one has. Returns whether it did."""
        if committed := resources.is_being_loaded(curi):
            outcome = self._release(curi, in_its_queue=False)  # first, since that fetch may need its connection
            await committed.wait()
        elif (holding := resources.was_loaded(curi)) and not holding.is_hidden:
            outcome = self._release(curi, in_its_queue=False)
            outcome.fate, curi.status, curi.redirect = Fate.LOADED, holding.status, holding.redirect
        else:
            return False
        self._committer.submit(outcome)
        return True

    async def _fetch(self, curi: CrawlURI) -> bool:
        """Run prefetch and fetch. Returns False, without fetching, if the URI must be queued anew."""
        await self._pipeline.prefetch(curi)
        if curi.finished:
            return True
        if not self._frontier.belongs(curi):
            return False
        if resources := self._resources:
            holding = resources.was_loaded(curi)
            if resources.is_being_loaded(curi) or (holding and not holding.is_hidden):  # since its prefetch began
                return False
            if holding or "#" in curi.url:
                resources.stand_in(curi)
                return True
            resources.claim(curi)
        elif "#" in curi.url:
            curi.finish(Status.BLOCKED, "a route in the fragment needs a browser")
            return True
        await self._pipeline.fetch(curi)
        return True

    async def _process(self, curi: CrawlURI, outcome: Outcome) -> None:
        exchanges = curi.fetcher = PageExchanges(self._fetcher, curi.staged, self._resources)
        try:
            if curi.is_borrowed and self._resources:
                await self._resources.borrow(curi, exchanges)
            await self._pipeline.process(curi, curi.staged)
            await exchanges.join()
            if exchanges.follows_writes:  # writes are committed in order, so the page cannot pass its resources
                self._committer.publish(curi.staged, curi.staged)
        finally:
            outcome.exchanges = exchanges.close()

    def _give_back(self, curi: CrawlURI) -> None:
        if self._resources:
            self._resources.fetched(curi, None)
        self._frontier.give_back(curi, self._crawl.clock())
        self._committer.quotas.fetched(curi, final=False)
        self._dispatcher.fetched(curi, final=False)

    def _release(self, curi: CrawlURI, in_its_queue: bool) -> Outcome:
        """Decide the URI's fate, and let its queue go on while the rest of the chain runs."""
        now, order = self._crawl.clock(), self._crawl.order.for_host(curi.host)
        asked = self._pipeline.obey_retry_after(curi, now) if curi.status >= 400 else 0
        wait = next_try(curi, order, asked, self._dispatcher.site_answers)
        if not in_its_queue:
            outcome = Outcome(Staged(), curi, Fate.MOVE)
        elif wait is not None:
            log.debug("try %d of %s ended with %d; the next is in %g s", curi.attempt, curi.url, curi.status, wait)
            outcome = Outcome(Staged(), curi, Fate.RETRY, now + wait)
        else:
            outcome = Outcome(curi.staged, curi)
        self._frontier.release(curi, now)
        self._committer.quotas.fetched(curi, final=outcome.fate is Fate.DONE)
        self._dispatcher.fetched(curi, final=outcome.fate is Fate.DONE)
        return outcome
