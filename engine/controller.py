"""The CrawlController: runs one crawl, from recovery to closed files."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from enum import StrEnum

from toecrawl.engine.chain import Chain
from toecrawl.engine.commit import Committer
from toecrawl.engine.context import CrawlContext
from toecrawl.engine.dispatch import Dispatcher
from toecrawl.engine.errors import CrawlError, Unavailable, WrongState
from toecrawl.engine.frontier import Outcome
from toecrawl.engine.history import History
from toecrawl.engine.hooks import Hooks
from toecrawl.engine.seeding import commit_seeds
from toecrawl.engine.seeds import Seeds
from toecrawl.engine.staging import KnownUrl, Staged
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import describe
from toecrawl.engine.store import Store
from toecrawl.engine.toe import ToeThread
from toecrawl.engine.toe_pool import ToePool

GRACE_SECONDS = 10.0
FIRST_RESPONSE_SECONDS = 100.0
_TICK = 0.1
log = logging.getLogger("toecrawl")


class CrawlState(StrEnum):
    NEW = "new"
    RUNNING = "running"
    PAUSING = "pausing"
    PAUSED = "paused"
    STOPPING = "stopping"
    STOPPED = "stopped"
    FINISHED = "finished"
    FAILED = "failed"


ENDED = (CrawlState.STOPPED, CrawlState.FINISHED, CrawlState.FAILED)


class CrawlController:
    """Runs once. To go on with a stopped crawl, open its folder again.

    `pause`, `resume` and `stop` are called on the crawl's event loop and return at once; `state` follows.
    When `run` returns, `reason` says why if the crawl reached a limit or failed.
    """

    def __init__(self, crawl: CrawlContext, chain: Chain, store: Store, seeds: Seeds) -> None:
        self.crawl, self.chain, self.store = crawl, chain, store
        self.state = CrawlState.NEW
        self.reason = ""
        self.statistics = crawl.statistics = Statistics.load(store)
        self._pool = ToePool(self._start_toe)
        self.toes = self._pool.toes
        self.nothing_to_do = False
        """Whether the crawl had already ended in an earlier run."""
        self.resources = contextlib.ExitStack()
        """Closed when the run ends."""
        self.on_end: list[Callable[[CrawlController], None]] = []
        """Called when the state is final and the store is still open."""
        self.companions: list[Callable[[], contextlib.AbstractAsyncContextManager[None]]] = []
        """Entered for the length of the run."""
        self.leftovers: Iterator[list[KnownUrl]] = iter(())
        """Queued when nothing else is left."""
        self.before_seeds: list[Callable[[], Awaitable[None]]] = []
        """They may `commit`."""
        self.carries_on = False
        """Whether URLs were marked as done elsewhere, so that it is no failure to fetch none."""
        self._seeds = seeds
        self._changes = 0
        self._crawling = asyncio.Event()
        self._committer = Committer(crawl, store, self.statistics)
        if crawl.order.keeps_history:
            crawl.history = History(self._committer.overlay.get)
        self._dispatcher = Dispatcher(crawl, self.statistics)
        self._hooks = Hooks(chain, crawl, store, self._committer, self.statistics)
        self._changed = asyncio.Event()
        self._failure: BaseException | None = None
        self._started = self._winding_up = self._leftovers_queued = False
        self._grace_ends = self._counted_until = 0.0

    @property
    def busy_toes(self) -> int:
        return self._dispatcher.busy

    @property
    def limit(self) -> str | None:
        return self._dispatcher.limit

    def pause(self) -> None:
        """Lease no more. Fetches under way have ten seconds to finish; then they go back to their queues."""
        self._require("pause", CrawlState.RUNNING)
        self._wind_down(CrawlState.PAUSING)

    def resume(self) -> None:
        self._require("resume", CrawlState.PAUSING, CrawlState.PAUSED)
        self.crawl.holds.clear()
        self.reason = ""
        self._set_state(CrawlState.RUNNING)

    def stop(self) -> None:
        """Like `pause`, and then close the files. A second call does not wait for the fetches."""
        self._require("stop", *(state for state in CrawlState if state not in ENDED))
        if self.state is CrawlState.STOPPING:
            self._grace_ends = 0
        else:
            self.reason = ""
            self._wind_down(CrawlState.STOPPING)

    def interrupt_fetches(self) -> None:
        """Give up the fetches under way. Their URIs go back to their queues."""
        self._pool.interrupt_fetches()

    async def wait_for(self, *states: CrawlState) -> CrawlState:
        """Wait until the crawl is in one of these states, or has ended."""
        while self.state not in (*states, *ENDED):
            await self._changed.wait()
        return self.state

    @contextlib.asynccontextmanager
    async def being_changed(self) -> AsyncIterator[None]:
        """Within it the order may be changed and work committed, and the crawl does not finish."""
        await self._crawling.wait()
        if self._winding_up:
            raise WrongState("the crawl is ending")
        self._changes += 1
        try:
            yield
        finally:
            self._changes -= 1

    def order_changed(self) -> None:
        """Start or retire toes until there are `toe_threads`, and see what the new limits and delays allow."""
        if not self._winding_up:
            self._pool.resize(self.crawl.order.toe_threads)
            self._dispatcher.poke()

    async def queue_seeds(self, seeds: Seeds) -> None:
        await commit_seeds(seeds, self._committer, self.statistics, lambda: self.state is CrawlState.STOPPING)

    async def commit(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._committer.submit(outcome)
        await self._committer.next_flush()

    async def between_commits(self, work: Callable[[], None]) -> None:
        """Close the WARC files, and do `work` in the committer's thread before anything more is written."""
        await self._committer.between_commits(work)

    def close(self) -> None:
        """Let go of the folder without running."""
        self._committer.close()
        self.resources.close()

    async def run(self) -> Statistics:
        """Crawl until nothing is left, a limit is reached or `stop` is called. Raises CrawlError if it fails."""
        if self._started:
            raise WrongState("a CrawlController runs only once; open the folder again to go on")
        self._started = True
        self._counted_until = self.crawl.clock()
        if self.state is CrawlState.NEW:
            self._set_state(CrawlState.RUNNING)
        try:
            async with contextlib.AsyncExitStack() as companions:
                for companion in self.companions:
                    await companions.enter_async_context(companion())
                ending = await self._run()
        except BaseException as error:
            cancelled = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
            self.reason = "" if cancelled else str(error) or repr(error)
            self._end(CrawlState.STOPPED if cancelled else CrawlState.FAILED)
            raise
        self._end(ending)
        return self.statistics

    async def _run(self) -> CrawlState:
        await self._committer.recover()
        committing = self._watch(asyncio.create_task(self._committer.run(), name="the committer"))
        self._committer.after_commit, self._committer.on_stall = self._after_commit, self._on_stall
        self._committer.can_wait = lambda: self._dispatcher.busy > 0 and not self.crawl.order.topic
        try:
            await self._hooks.open()
            if self.statistics.follows_abandoned_pass:
                await self._hooks.pass_ended(complete=False)
            for prepare in self.before_seeds:
                await prepare()
            await self.queue_seeds(self._seeds)
            ending = await self._crawl()
            await self._stop_toes()
            await self._committer.flush()
            if ending is CrawlState.FINISHED:
                await self._end_pass()
            await self._hooks.deliver(lambda: self.state is CrawlState.STOPPING and self._grace_is_over())
            return ending
        except Unavailable:  # told to stop while a server was away: what is not committed is fetched again
            return CrawlState.STOPPED
        except Exception as error:
            self.crawl.failure = str(error) or repr(error)
            raise
        finally:
            await self._stop_toes()
            self.crawl.dns.close()
            try:
                self._committer.drop_unfinished()
                await self._hooks.close()
                self._committer.submit_rows({})  # saves the time spent
                with contextlib.suppress(Unavailable):
                    await self._committer.flush()
                await self._committer.finish_files()
            finally:
                committing.cancel()
                await self._committer.finish_frontier()

    async def _queue_leftovers(self) -> None:
        for known in self.leftovers:
            await self.commit([Outcome(Staged(known=known))] if known else [])
            self._count_time()
            if self.state is not CrawlState.RUNNING or self._failure:
                return
        self._leftovers_queued = True

    async def _crawl(self) -> CrawlState:
        dispatcher, committer, frontier = self._dispatcher, self._committer, self.crawl.frontier
        self.nothing_to_do = self.statistics.pass_ended and (not frontier.queued or bool(dispatcher.limit))
        self._leftovers_queued = self.nothing_to_do
        self.order_changed()
        self._crawling.set()
        patience = self.statistics.seconds + FIRST_RESPONSE_SECONDS  # in crawling time, so that a pause uses none
        next_empty_commit = 0.0
        while True:
            if self._failure:
                raise self._failure
            self._count_time()
            self._follow_holds()
            at_rest = not dispatcher.busy and committer.idle
            if self.state is CrawlState.STOPPING:
                if at_rest or self._grace_is_over():
                    return CrawlState.STOPPED
            elif self.state is CrawlState.PAUSING:
                if at_rest:
                    self._set_state(CrawlState.PAUSED)
                elif self._grace_is_over():
                    self.interrupt_fetches()
            elif self.state is CrawlState.RUNNING and at_rest and not self._changes:
                if not frontier.queued and not self._leftovers_queued:
                    await self._queue_leftovers()
                    continue
                if not frontier.queued or dispatcher.limit:
                    return CrawlState.FINISHED
                self._give_up_on_silence(self.crawl.clock() + patience - self.statistics.seconds)
            if frontier.wants_commit and committer.idle and self.crawl.clock() >= next_empty_commit:
                next_empty_commit = self.crawl.clock() + _TICK
                committer.submit(Outcome(Staged()))
            dispatcher.quiet.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await dispatcher.quiet.wait()

    def _follow_holds(self) -> None:
        """A pause that the crawl takes itself has a reason, and lifts itself."""
        reason = "; ".join(self.crawl.holds.values())
        if reason and self.state is CrawlState.RUNNING:
            log.warning("paused: %s", reason)
            self.pause()
            self.reason = reason
        elif self.reason and self.state in (CrawlState.PAUSING, CrawlState.PAUSED):
            self.reason = reason
            if not reason:
                log.info("going on")
                self.resume()
        elif self.state is CrawlState.RUNNING:
            self._dispatcher.poke()  # a hold may have come and gone since the last look

    def _give_up_on_silence(self, due: float) -> None:
        failure = self._dispatcher.last_failure
        if failure and not self._dispatcher.site_answers and (self.crawl.frontier.next_wake() or 0) > due:
            raise CrawlError(f"no seed could be fetched. {failure.url}: {describe(failure.status, failure.reason)}")

    async def _end_pass(self) -> None:
        complete = not self.crawl.frontier.queued
        self.reason = "" if complete else f"reached limits.{self._dispatcher.limit}"
        if complete and not self.statistics.good_documents and not self.carries_on:
            raise CrawlError("no seed could be fetched")
        if not self.statistics.pass_ended:
            await self._hooks.pass_ended(complete)

    def _start_toe(self, number: int) -> ToeThread:
        toe = ToeThread(number, self.crawl, self.chain, self._dispatcher, self._committer)
        self._watch(toe.task)
        return toe

    async def _stop_toes(self) -> None:
        self._dispatcher.open, self._winding_up = False, True
        self._crawling.set()
        await self._pool.stop()
        self._dispatcher.busy = 0

    def _end(self, state: CrawlState) -> None:
        try:
            self._committer.close()
            self.statistics = Statistics.load(self.store)  # without what a failed commit had counted
            self._set_state(state)
            for callback in self.on_end:
                callback(self)
        finally:
            self.resources.close()

    def _on_stall(self) -> bool:
        self._follow_holds()
        if self.state is CrawlState.PAUSING and not self._dispatcher.busy:
            self._set_state(CrawlState.PAUSED)
        return self.state is not CrawlState.STOPPING and not self._winding_up

    def _after_commit(self) -> None:
        self._dispatcher.poke()
        if not self._dispatcher.busy:
            self._dispatcher.quiet.set()

    def _watch(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        def note_failure(task: asyncio.Task[None]) -> None:
            # The crawl cancels these tasks only once it has stopped looking at `_failure`.
            cancelled = CrawlError(f"{task.get_name()} was cancelled, and not by the crawl")
            if error := cancelled if task.cancelled() else task.exception():
                self._failure = self._failure or error
                self._dispatcher.open = False
                self._dispatcher.quiet.set()

        task.add_done_callback(note_failure)
        return task

    def _require(self, action: str, *states: CrawlState) -> None:
        if self.state not in states:
            raise WrongState(f"cannot {action} a crawl that is {self.state}")

    def _wind_down(self, state: CrawlState) -> None:
        self._grace_ends = self.crawl.clock() + GRACE_SECONDS
        self._set_state(state)

    def _grace_is_over(self) -> bool:
        return self.crawl.clock() >= self._grace_ends

    def _count_time(self) -> None:
        now = self.crawl.clock()
        if self.state is CrawlState.RUNNING and not self.nothing_to_do:
            self.statistics.seconds += now - self._counted_until
        self._counted_until = now

    def _set_state(self, state: CrawlState) -> None:
        if state not in ENDED:
            self._count_time()
        self.state = state
        self._dispatcher.open = state is CrawlState.RUNNING
        self._dispatcher.poke()
        self._dispatcher.quiet.set()
        self._changed.set()
        self._changed = asyncio.Event()
