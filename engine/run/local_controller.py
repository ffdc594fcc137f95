"""Runs the crawl of one process, from recovery to closed files."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError, Unavailable, WrongState
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.chain import Chain, Step, hook_errors
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.run.controller import CrawlController, CrawlState, ServiceFactory
from toecrawl.engine.run.dispatcher import Dispatcher
from toecrawl.engine.run.fetcher import Fetcher
from toecrawl.engine.run.hooks import Hooks
from toecrawl.engine.run.pipeline import Pipeline
from toecrawl.engine.run.seeding import Seeding, Seeds
from toecrawl.engine.run.toe import ToeParts
from toecrawl.engine.run.toe_pool import ToePool
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import describe
from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.storage.state import Overlay
from toecrawl.engine.storage.store import Store
from toecrawl.engine.util.text import printable

NO_SEED = "no seed could be fetched"
FIRST_RESPONSE_SECONDS = 100.0
_TICK = 0.1


@dataclass(frozen=True)
class ShardParts:
    """The ready-built parts of one shard."""

    crawl: CrawlContext
    chain: Chain
    store: Store
    overlay: Overlay
    frontier: Frontier
    seeds: Seeds
    unvisited: Iterator[list[KnownUrl]]
    """The URLs of earlier passes that no link has led to. They are queued when nothing else is left."""
    services: Sequence[ServiceFactory]


class LocalController(CrawlController):
    """The crawl of one process: its toes, its committer and its hooks."""

    def __init__(self, parts: ShardParts, resources: contextlib.ExitStack) -> None:
        crawl, chain = parts.crawl, parts.chain
        self.frontier = parts.frontier
        self.has_done_urls = False
        """Whether URLs were marked as done elsewhere, so that it is no failure to fetch none."""
        self._seeds, self._unvisited = parts.seeds, parts.unvisited
        self._committer = Committer(crawl, chain, parts.store, parts.overlay, self.frontier, listener=self)
        self._dispatcher = Dispatcher(crawl, self.frontier)
        self._hooks = Hooks(chain, self._committer, crawl.statistics)
        pipeline = Pipeline(crawl, chain, self._committer, self._before_fetch)
        fetcher = Fetcher(crawl, pipeline, self.frontier, self._committer.quotas, self._dispatcher)
        shared = None
        if crawl.order.uses_browser:
            from toecrawl.engine.run.resources import Resources  # most crawls have no browser

            shared = Resources(crawl, self.frontier, fetcher, self._committer)
        toe_parts = ToeParts(crawl, self.frontier, self._dispatcher, pipeline, fetcher, self._committer, shared)
        self._pool = ToePool(toe_parts, self.watch)
        self.toes, self.toes_aside = self._pool.toes, self._pool.aside
        self._changes_under_way = 0
        self._crawling = asyncio.Event()
        self._failure: BaseException | None = None
        self._is_ending = self._unvisited_queued = False
        # In crawling time, so that a pause uses none of it.
        self._response_deadline = crawl.statistics.seconds + FIRST_RESPONSE_SECONDS
        super().__init__(crawl, chain, parts.store, parts.services, resources)

    def report_lines(self, step: Step) -> Iterator[ReportLine]:
        with hook_errors(step, "report_lines"):
            for text, weight, summary in step.processor.report_lines():
                yield ReportLine(printable(text), float(weight), printable(summary))

    @property
    def busy_toes(self) -> int:
        return self._dispatcher.busy

    @property
    def waiting_for_hosts(self) -> int:
        return len(self.toes_aside)

    @property
    def limit(self) -> str | None:
        return self._dispatcher.limit

    @property
    def uncommitted_bytes(self) -> int:
        return self._dispatcher.uncommitted_bytes

    def interrupt_fetches(self) -> None:
        """Give up the fetches under way. Their URIs go back to their queues."""
        self._pool.interrupt_fetches()

    @contextlib.asynccontextmanager
    async def being_changed(self) -> AsyncIterator[None]:
        """A context in which the order may be changed and work committed. The crawl does not finish meanwhile."""
        await self._crawling.wait()
        if self._is_ending:
            raise WrongState("the crawl is ending")
        self._changes_under_way += 1
        try:
            yield
        finally:
            self._changes_under_way -= 1

    def order_changed(self) -> None:
        """Start or retire toes until there are `toe_threads`, and see what the new limits and delays allow."""
        if not self._is_ending:
            self._pool.resize(self.crawl.order.toe_threads)
            self._dispatcher.dispatch()

    async def queue_seeds(self, seeds: Seeds) -> None:
        seeding = self._seeding_of(seeds)
        await seeding.queue_first()
        await seeding.queue_rest()

    def _seeding_of(self, seeds: Seeds) -> Seeding:
        return Seeding(seeds, self._committer, self.statistics, lambda: self.state is CrawlState.STOPPING)

    async def _queue_rest(self, seeding: Seeding) -> None:
        try:
            await seeding.queue_rest(lambda: self.wait_for(CrawlState.RUNNING, CrawlState.STOPPING))
        finally:
            self._changes_under_way -= 1

    @contextlib.asynccontextmanager
    async def _seeds_queued(self) -> AsyncIterator[None]:
        """A context that begins with the first seeds queued. The others follow, and the crawl waits for them to end."""
        seeding = self._seeding_of(self._seeds)
        if not await seeding.queue_first():
            yield
            return
        self._changes_under_way += 1
        rest = self.watch(asyncio.create_task(self._queue_rest(seeding), name="the queuing of seeds"))
        try:
            yield
        finally:
            rest.cancel()

    async def commit(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self._committer.submit(outcome)
        await self._committer.next_flush()

    async def between_commits(self, work: Callable[[], None]) -> None:
        """Close the WARC files, and do `work` in the committer's thread before anything more is written."""
        await self._committer.between_commits(work)

    @contextlib.asynccontextmanager
    async def only_committing(self) -> AsyncIterator[None]:
        """In place of a run: a context in which work may be committed, with no toes and no hooks."""
        await self._committer.recover()
        committing = asyncio.create_task(self._committer.run(), name="the committer")
        try:
            yield
            await self._committer.flush()
            await self._committer.finish_files()
        finally:
            committing.cancel()
            await self._committer.finish_frontier()

    async def _run(self) -> CrawlState:
        await self._committer.recover()
        committing = self.watch(asyncio.create_task(self._committer.run(), name="the committer"))
        try:
            await self._hooks.open()
            if self.statistics.follows_abandoned_pass:
                await self._hooks.pass_ended(complete=False)
            await self._before_seeds()
            async with self._seeds_queued():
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

    async def _before_seeds(self) -> None:
        for service in self.services:
            await service.before_seeds()

    def _before_fetch(self) -> None:
        for service in self.services:
            service.before_fetch()

    async def _queue_unvisited(self) -> None:
        for known in self._unvisited:
            await self.commit([Outcome(Staged(known=known))] if known else [])
            self._count_time()
            if self.state is not CrawlState.RUNNING or self._failure:
                return
        self._unvisited_queued = True

    async def _crawl(self) -> CrawlState:
        dispatcher, committer, frontier = self._dispatcher, self._committer, self.frontier
        self._unvisited_queued = self.nothing_to_do = self._had_ended()
        self.order_changed()
        self._crawling.set()
        next_empty_commit = 0.0
        while True:
            if self._failure:
                raise self._failure
            self._count_time()
            self._follow_holds()
            if self.state is not CrawlState.RUNNING or dispatcher.is_spent:
                self._pool.interrupt_waits()
            is_idle = not dispatcher.busy and committer.idle
            if self.state is CrawlState.STOPPING:
                if is_idle or self._grace_is_over():
                    return CrawlState.STOPPED
            elif self.state is CrawlState.PAUSING:
                if is_idle:
                    self._set_state(CrawlState.PAUSED)
                elif self._grace_is_over():
                    self.interrupt_fetches()
            elif self.state is CrawlState.RUNNING and is_idle and not self._changes_under_way:
                had_unvisited = not self._unvisited_queued
                if await self._is_done():
                    return CrawlState.FINISHED
                if had_unvisited and self._unvisited_queued:
                    continue
            if frontier.wants_commit and committer.idle and self.crawl.clock() >= next_empty_commit:
                next_empty_commit = self.crawl.clock() + _TICK
                committer.submit(Outcome(Staged()))
            dispatcher.wake_controller.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_TICK):
                    await dispatcher.wake_controller.wait()

    def _follow_holds(self) -> None:
        super()._follow_holds()
        if self.state is CrawlState.RUNNING:
            self._dispatcher.dispatch()  # a hold may have come and gone since the last look

    def _had_ended(self) -> bool:
        is_spent = not self.frontier.queued or bool(self._dispatcher.limit)
        return self.statistics.pass_ended and is_spent and not self._changes_under_way

    async def _is_done(self) -> bool:
        """Whether the pass is over, asked while the crawl is running and idle. It may queue the unvisited URLs."""
        frontier = self.frontier
        if not frontier.queued and not self._unvisited_queued:
            await self._queue_unvisited()
            return False
        if not frontier.queued or self._dispatcher.limit:
            return True
        if no_response := self._no_response():
            raise CrawlError(no_response)
        return False

    def _no_response(self) -> str:
        """The reason to give up, if no site has answered and the next try is too far off. Otherwise empty."""
        failure = self._dispatcher.last_failure
        due = self.crawl.clock() + self._response_deadline - self.statistics.seconds
        if failure and not self._dispatcher.site_answers and (self.frontier.next_wake() or 0) > due:
            return f"{NO_SEED}. {failure.url}: {describe(failure.status, failure.reason)}"
        return ""

    async def _end_pass(self) -> None:
        complete = not self.frontier.queued
        self.reason = "" if complete else f"reached limits.{self._dispatcher.limit}"
        if complete and not self.statistics.good_documents and not self.has_done_urls:
            raise CrawlError(NO_SEED)
        if not self.statistics.pass_ended:
            await self._hooks.pass_ended(complete)

    async def _stop_toes(self) -> None:
        self._dispatcher.open = False
        self._is_ending = True
        self._crawling.set()
        await self._pool.stop()
        self._dispatcher.busy = 0

    def _release(self) -> None:
        self._committer.close()
        self.statistics = Statistics.load(self.store)  # without what a failed commit had counted

    def can_wait(self) -> bool:
        return self._dispatcher.busy > 0 and not self.crawl.order.topic

    def on_stall(self) -> bool:
        self._follow_holds()
        if self.state is CrawlState.PAUSING and not self._dispatcher.busy:
            self._set_state(CrawlState.PAUSED)
        return self.state is not CrawlState.STOPPING and not self._is_ending

    def after_commit(self) -> None:
        self._dispatcher.dispatch()
        if not self._dispatcher.busy:
            self._dispatcher.wake_controller.set()

    def watch(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        """Make the crawl fail if this task fails. Returns the task."""

        def note_failure(task: asyncio.Task[None]) -> None:
            # The crawl cancels these tasks only once it has stopped looking at `_failure`.
            cancelled = CrawlError(f"{task.get_name()} was cancelled, and not by the crawl")
            error = cancelled if task.cancelled() else task.exception()
            if error:
                self._failure = self._failure or error
                self._dispatcher.open = False
                self._dispatcher.wake_controller.set()

        task.add_done_callback(note_failure)
        return task

    def _set_state(self, state: CrawlState) -> None:
        super()._set_state(state)
        self._dispatcher.open = state is CrawlState.RUNNING
        self._dispatcher.dispatch()
        self._dispatcher.wake_controller.set()
