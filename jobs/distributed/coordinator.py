"""The coordinator, which runs several shards as one crawl. All durable state is in the shards' own stores."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator, Sequence

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.chain import Chain, Step
from toecrawl.engine.run.controller import CrawlController, CrawlState, ServiceFactory
from toecrawl.engine.shard.controller import DesiredShardState, PassEnd, ShardStatus
from toecrawl.engine.storage.store import Store
from toecrawl.jobs.distributed.limits import SharedLimits
from toecrawl.jobs.distributed.listings import copied_report, copy_listings
from toecrawl.jobs.distributed.log_relay import LogRelay
from toecrawl.jobs.distributed.protocol import HeartbeatReply, Launcher, ShardStart
from toecrawl.jobs.distributed.shard_handle import ShardHandle
from toecrawl.jobs.distributed.startup_barrier import StartupBarrier, may_queue_seeds
from toecrawl.jobs.distributed.termination import has_unvisited, idle_statuses, pass_end, reached_limit
from toecrawl.jobs.state.totals import merge_totals

_PERIOD, _PERIOD_PER_SHARD = 0.05, 0.004
_PERIODS_PER_TURN = 4
_CLOSING_SECONDS = 15.0
_ACTIVE = (CrawlState.RUNNING, CrawlState.PAUSING, CrawlState.PAUSED)
log = logging.getLogger(__name__)


class Coordinator(CrawlController):
    """Sends each shard its desired state in a heartbeat, and acts on the statuses that come back.

    A run passes the start-up barrier, queues the seeds, and ends when all shards are idle with no link in transit.
    The coordinator's `store` is scratch: it only gets copies of what the reports list.
    """

    def __init__(
        self,
        crawl: CrawlContext,
        chain: Chain,
        store: Store,
        services: Sequence[ServiceFactory],
        resources: contextlib.ExitStack,
        *,
        launcher: Launcher,
        count: int,
        pass_number: int | None,
        keeps_stored_name: bool,
        is_full: bool = False,
    ) -> None:
        self.launcher = launcher
        self.has_listings = False
        self._keeps_stored_name = keeps_stored_name
        self._period = max(_PERIOD, _PERIOD_PER_SHARD * count)
        self.shards = [ShardHandle(n, launcher, self._period, self._next_request, self._on_reply) for n in range(count)]
        self._barrier = StartupBarrier(self.shards, pass_number, is_full)
        self._log_relay = LogRelay()
        self._starts: list[ShardStart] = []
        self._limits: SharedLimits | None = None
        self._ending: PassEnd | None = None
        self._failure: BaseException | None = None
        self._queue_seeds = self._queue_unvisited = self._freeze_outboxes = False
        self._failure_to_relay = ""
        self._resumes = self._changes_under_way = self._processed_before = 0
        self._give_up_at = 0.0
        self._fresh_after = 0.0
        """A status that was asked for before this time no longer says whether its shard is idle."""
        self._wake, self._copying = asyncio.Event(), asyncio.Lock()
        super().__init__(crawl, chain, store, services, resources)

    def report_lines(self, step: Step) -> Iterator[ReportLine] | None:
        return copied_report(self.store, step.name)

    @property
    def busy_toes(self) -> int:
        return sum(shard.status.busy_toes for shard in self.shards if shard.status)

    @property
    def waiting_for_hosts(self) -> int:
        return sum(shard.status.waiting_for_hosts for shard in self.shards if shard.status)

    @property
    def all_toes(self) -> int:
        return super().all_toes * len(self.shards)

    def resume(self) -> None:
        super().resume()
        self._resumes += 1

    def stop(self) -> None:
        super().stop()
        self._heartbeat_now()

    @contextlib.asynccontextmanager
    async def being_changed(self) -> AsyncIterator[None]:
        """A context in which the shards may be given more work. The crawl does not finish meanwhile."""
        while not (self._is_ending or self._queue_seeds):
            await asyncio.sleep(self._period)
        if self._is_ending:
            raise WrongState("the crawl is ending")
        self._changes_under_way += 1
        try:
            yield
        finally:
            self._changes_under_way -= 1
            self._fresh_after = time.monotonic()

    @contextlib.asynccontextmanager
    async def outboxes_frozen(self) -> AsyncIterator[None]:
        """A context in which no link batch is sent or acknowledged, so that copies of the shards fit together."""
        async with self.being_changed():
            self._freeze_outboxes = True
            since = time.monotonic()
            try:
                while not all(shard.has_stopped_sending(since) for shard in self.shards):
                    if self._is_ending:
                        raise WrongState("the crawl is ending")
                    await asyncio.sleep(self._period)
                yield
            finally:
                self._freeze_outboxes = False

    async def copy_listings(self, hurry: bool) -> bool:
        async with self._copying:
            return await copy_listings(self.launcher.exchange, len(self.shards), self, hurry)

    def idle_statuses(self) -> list[ShardStatus] | None:
        return idle_statuses(self.shards, self._fresh_after)

    @property
    def _is_ending(self) -> bool:
        return bool(self._ending or self._failure) or self.state not in _ACTIVE

    def _next_request(self, shard: ShardHandle) -> tuple[DesiredShardState, ShardStart | None]:
        totals = self.statistics
        desired = DesiredShardState(
            resumes=self._resumes,
            seconds=totals.seconds,
            site_answers=totals.good_documents + totals.bad_documents > 0,
            queue_seeds=self._queue_seeds,
            queue_unvisited=self._queue_unvisited,
            freeze_outbox=self._freeze_outboxes,
            ending=self._ending,
        )
        if shard is next((each for each in self.shards if each.status), None):
            desired.failure = self._failure_to_relay
        if self._limits:
            desired.share = self._limits.share_of(shard, totals, self.crawl.order.limits)
            desired.active_shards = max(1, len(self._limits.with_work()))
        if self.state is CrawlState.STOPPING:
            desired.wanted = "stopped at once" if self._grace_is_over() else "stopped"
        elif self.state is not CrawlState.RUNNING and not self._ending:
            desired.wanted = "paused"
        may_start = self._starts and (shard.has_started or self.state is not CrawlState.STOPPING)
        return desired, self._starts[shard.number] if may_start else None

    def _on_reply(self, shard: ShardHandle, reply: HeartbeatReply) -> None:
        status = reply.status
        self._log_relay.show(shard.number, reply.messages)
        if self._limits:
            self._limits.update(shard)
        if status.state is CrawlState.FAILED:
            self._fail(CrawlError(status.reason), is_from_shard=True)
        elif self._starts and status.totals.pass_number > self.statistics.pass_number:
            self._fail(
                CrawlError(f"shard {shard.number} had begun a later pass while it was away; run the crawl again")
            )
        if status.is_idle or shard.has_ended or not self._queue_seeds:
            self._wake.set()

    def _fail(self, error: BaseException, is_from_shard: bool = False) -> None:
        if self._failure is None:
            self._failure = error
            self._failure_to_relay = "" if is_from_shard else str(error)
        if self.state is not CrawlState.STOPPING:
            self.stop()

    async def _run(self) -> CrawlState:
        tasks = [asyncio.create_task(shard.run()) for shard in self.shards]
        try:
            await self._coordinate(tasks)
            self.has_listings = await self.copy_listings(hurry=self.state is CrawlState.STOPPING)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._failure:
            raise CrawlError(str(self._failure)) if isinstance(self._failure, JobError) else self._failure
        if not all(shard.status and shard.status.state is CrawlState.FINISHED for shard in self.shards):
            return CrawlState.STOPPED
        self.reason = f"reached limits.{self._limit()}" if self.statistics.queued and self._limit() else ""
        return CrawlState.FINISHED

    async def _coordinate(self, tasks: Sequence[asyncio.Task[None]]) -> None:
        while True:
            for shard, task in zip(self.shards, tasks, strict=True):
                if task.done() and (error := task.exception()):
                    shard.status = None
                    self._fail(error)
            self._merge_totals()
            if self.state is CrawlState.STOPPING:
                if self._has_stopped(tasks):
                    return
            elif all(shard.has_ended for shard in self.shards):
                return
            elif not self._ending:
                self._step()
            self._wake.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._period):
                    await self._wake.wait()

    def _step(self) -> None:
        try:
            if self._starts:
                self._control()
            else:
                self._pass_barrier()
        except CrawlError as error:
            self._fail(error)

    def _has_stopped(self, tasks: Sequence[asyncio.Task[None]]) -> bool:
        """Whether a stop is over. It waits for a dead shard to restart and close its files, but not for a lost node."""
        awaited = [
            str(shard.number)
            for shard, task in zip(self.shards, tasks, strict=True)
            if shard.has_started and not (shard.has_ended or task.done())
            if shard.status or not self.crawl.order.cluster
        ]
        if awaited and self._grace_is_over():
            self._give_up_at = self._give_up_at or time.monotonic() + _CLOSING_SECONDS
            if time.monotonic() > self._give_up_at:
                log.warning("these shards did not stop, and are killed: %s. Nothing is lost", ", ".join(awaited))
                return True
        return not awaited

    def _pass_barrier(self) -> None:
        totals = self._barrier.totals()
        if totals is None:
            return
        order = self.crawl.order
        if self._keeps_stored_name:
            order.name = max(shard.name for shard in self.shards) or order.name
        self._starts = self._barrier.starts(str(order.name), totals)
        self._limits = SharedLimits(self.shards, totals.pass_number, self._period * _PERIODS_PER_TURN)
        self.statistics = totals
        self._processed_before = totals.processed
        self.nothing_to_do = totals.pass_ended
        self._heartbeat_now()

    def _merge_totals(self) -> None:
        self._count_time()
        if not self._starts:
            return
        totals = merge_totals([shard.totals for shard in self.shards if shard.totals])
        if totals.pass_number != self.statistics.pass_number:
            return
        totals.seconds = self.statistics.seconds
        self.statistics = totals
        self.nothing_to_do &= totals.processed == self._processed_before and (not totals.queued or bool(self._limit()))

    def _limit(self) -> str:
        return reached_limit(self.statistics, self.crawl.order.limits)

    def _control(self) -> None:
        """Follow the shards' holds, let the seeds be queued, and see whether a pause or the pass is complete."""
        present = [shard.status for shard in self.shards if shard.status and shard.applied.resumes == self._resumes]
        self.crawl.holds = {reason: reason for status in present for reason in status.holds}
        self._follow_holds()
        if not self._queue_seeds and may_queue_seeds(self.shards, self.crawl.order.cluster is not None):
            log.debug("the shards accept links, so the seeds are queued")
            self._queue_seeds = True
            self._heartbeat_now()
        if self.state is CrawlState.PAUSING:
            if all(shard.is_paused for shard in self.shards if shard.status):
                self._set_state(CrawlState.PAUSED)
        elif self.state is CrawlState.RUNNING and not self._changes_under_way and (statuses := self.idle_statuses()):
            self._consider_ending(statuses)

    def _consider_ending(self, statuses: Sequence[ShardStatus]) -> None:
        if not self.nothing_to_do and has_unvisited(statuses, self.statistics):
            if not self._queue_unvisited:
                log.debug("nothing is queued, so the unvisited URLs of earlier passes follow")
                self._queue_unvisited = True
                self._heartbeat_now()
            return
        # A shard that does not know of the limit yet may have leased more since it was idle.
        is_at_limit = bool(self._limit()) and all(shard.applied.share.reached for shard in self.shards)
        if ending := pass_end(statuses, self.statistics, is_at_limit):
            log.debug("all shards are idle and no link is in transit: the pass ends")
            self._ending = ending
            self._heartbeat_now()

    def _heartbeat_now(self) -> None:
        for shard in self.shards:
            shard.wake.set()

    def _set_state(self, state: CrawlState) -> None:
        super()._set_state(state)
        self._heartbeat_now()
