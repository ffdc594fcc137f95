"""Runs several shards as one crawl. It keeps nothing that matters: all that is in the shards' own stores."""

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
from toecrawl.engine.shard.controller import Ending, Orders, Standing
from toecrawl.engine.storage.store import Store
from toecrawl.jobs.distributed.limits import Sharing
from toecrawl.jobs.distributed.listings import copied_report, copy_listings
from toecrawl.jobs.distributed.log_relay import Messages
from toecrawl.jobs.distributed.protocol import Beginning, Crew, Report
from toecrawl.jobs.distributed.shard_handle import Member
from toecrawl.jobs.distributed.startup_barrier import RollCall, all_have_heard
from toecrawl.jobs.distributed.termination import at_rest, ending_of, has_leftovers, reached_limit
from toecrawl.jobs.state.totals import merge_totals

_PERIOD, _PERIOD_A_SHARD = 0.05, 0.004
_PERIODS_A_TURN = 4
_CLOSING_SECONDS = 15.0
log = logging.getLogger(__name__)


class Coordinator(CrawlController):
    """Its `store` is empty until the end, when it gets what the reports need of the shards' stores."""

    def __init__(
        self,
        crawl: CrawlContext,
        chain: Chain,
        store: Store,
        services: Sequence[ServiceFactory],
        resources: contextlib.ExitStack,
        *,
        crew: Crew,
        count: int,
        pass_number: int | None,
        keeps_stored_name: bool,
    ) -> None:
        self.crew = crew
        self.has_listings = False
        self._keeps_stored_name = keeps_stored_name
        self._period = max(_PERIOD, _PERIOD_A_SHARD * count)
        self.members = [Member(number, crew, self._period, self._brief, self._heard) for number in range(count)]
        self._roll_call, self._messages = RollCall(self.members, pass_number), Messages()
        self._beginnings: list[Beginning] = []
        self._sharing: Sharing | None = None
        self._ending: Ending | None = None
        self._failure: BaseException | None = None
        self._queue_seeds = self._queue_leftovers = self._keep_parcels = False
        self._untold_failure = ""
        self._resumes = self._changes = self._processed_before = 0
        self._give_up_at = 0.0
        self._fresh_after = 0.0
        """Reports that were asked for before this no longer say whether a shard has work."""
        self._news, self._listing = asyncio.Event(), asyncio.Lock()
        super().__init__(crawl, chain, store, services, resources)

    def report_lines(self, step: Step) -> Iterator[ReportLine] | None:
        return copied_report(self.store, step.name)

    @property
    def busy_toes(self) -> int:
        return sum(member.standing.busy_toes for member in self.members if member.standing)

    @property
    def all_toes(self) -> int:
        return super().all_toes * len(self.members)

    def resume(self) -> None:
        super().resume()
        self._resumes += 1

    def stop(self) -> None:
        super().stop()
        self._tell_at_once()

    @contextlib.asynccontextmanager
    async def being_changed(self) -> AsyncIterator[None]:
        """Within it the shards may be given more work, and the crawl does not finish."""
        while not (self._is_ending or self._queue_seeds):
            await asyncio.sleep(self._period)
        if self._is_ending:
            raise WrongState("the crawl is ending")
        self._changes += 1
        try:
            yield
        finally:
            self._changes -= 1
            self._fresh_after = time.monotonic()

    @contextlib.asynccontextmanager
    async def nothing_sent(self) -> AsyncIterator[None]:
        """Within it no parcel is sent or acknowledged, so the shards' states fit together whenever each is copied."""
        async with self.being_changed():
            self._keep_parcels, asked_after = True, time.monotonic()
            try:
                while not all(
                    m.asked_at > asked_after and m.standing and not m.standing.is_sending for m in self.members
                ):
                    if self._is_ending:
                        raise WrongState("the crawl is ending")
                    await asyncio.sleep(self._period)
                yield
            finally:
                self._keep_parcels = False

    async def copy_listings(self, hurry: bool) -> bool:
        async with self._listing:
            return await copy_listings(self.crew, len(self.members), self, hurry)

    def at_rest(self) -> list[Standing] | None:
        return at_rest(self.members, self._fresh_after)

    @property
    def _is_ending(self) -> bool:
        return bool(self._ending or self._failure) or self.state not in _GOING

    def _brief(self, member: Member) -> tuple[Orders, Beginning | None]:
        totals = self.statistics
        orders = Orders(
            resumes=self._resumes,
            seconds=totals.seconds,
            site_answers=totals.good_documents + totals.bad_documents > 0,
            queue_seeds=self._queue_seeds,
            queue_leftovers=self._queue_leftovers,
            keep_parcels=self._keep_parcels,
            ending=self._ending,
        )
        if member is next((each for each in self.members if each.standing), None):
            orders.failure = self._untold_failure
        if self._sharing:
            orders.share = self._sharing.share_of(member, totals, self.crawl.order.limits)
            orders.active_shards = max(1, len(self._sharing.with_work()))
        if self.state is CrawlState.STOPPING:
            orders.wanted = "stopped at once" if self._grace_is_over() else "stopped"
        elif self.state is not CrawlState.RUNNING and not self._ending:
            orders.wanted = "paused"
        may_begin = self._beginnings and (member.has_begun or self.state is not CrawlState.STOPPING)
        return orders, self._beginnings[member.number] if may_begin else None

    def _heard(self, member: Member, report: Report) -> None:
        standing = report.standing
        self._messages.show(member.number, report.messages)
        if self._sharing:
            self._sharing.heard(member)
        if standing.state is CrawlState.FAILED:
            self._fail(CrawlError(standing.reason), is_told=True)
        elif self._beginnings and standing.totals.pass_number > self.statistics.pass_number:
            self._fail(
                CrawlError(f"shard {member.number} had begun a later pass while it was away; run the crawl again")
            )
        if standing.at_rest or member.has_ended or not self._queue_seeds:
            self._news.set()

    def _fail(self, error: BaseException, is_told: bool = False) -> None:
        if self._failure is None:
            self._failure, self._untold_failure = error, "" if is_told else str(error)
        if self.state is not CrawlState.STOPPING:
            self.stop()

    async def _run(self) -> CrawlState:
        tasks = [asyncio.create_task(member.run()) for member in self.members]
        try:
            await self._coordinate(tasks)
            self.has_listings = await self.copy_listings(hurry=self.state is CrawlState.STOPPING)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._failure:
            raise CrawlError(str(self._failure)) if isinstance(self._failure, JobError) else self._failure
        if not all(m.standing and m.standing.state is CrawlState.FINISHED for m in self.members):
            return CrawlState.STOPPED
        self.reason = f"reached limits.{self._limit()}" if self.statistics.queued and self._limit() else ""
        return CrawlState.FINISHED

    async def _coordinate(self, tasks: Sequence[asyncio.Task[None]]) -> None:
        while True:
            for member, task in zip(self.members, tasks, strict=True):
                if task.done() and (error := task.exception()):
                    member.standing = None
                    self._fail(error)
            self._add_up()
            if self.state is CrawlState.STOPPING:
                if self._has_stopped(tasks):
                    return
            elif all(member.has_ended for member in self.members):
                return
            elif not self._ending:
                self._take_a_step()
            self._news.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._period):
                    await self._news.wait()

    def _take_a_step(self) -> None:
        try:
            if self._beginnings:
                self._steer()
            else:
                self._begin()
        except CrawlError as error:
            self._fail(error)

    def _has_stopped(self, tasks: Sequence[asyncio.Task[None]]) -> bool:
        """A shard that has just died is started once more, to close its files. A lost node is not waited for."""
        awaited = [
            str(member.number)
            for member, task in zip(self.members, tasks, strict=True)
            if member.has_begun and not (member.has_ended or task.done())
            if member.standing or not self.crawl.order.cluster
        ]
        if awaited and self._grace_is_over():
            self._give_up_at = self._give_up_at or time.monotonic() + _CLOSING_SECONDS
            if time.monotonic() > self._give_up_at:
                log.warning("these shards did not stop, and are killed: %s. Nothing is lost", ", ".join(awaited))
                return True
        return not awaited

    def _begin(self) -> None:
        if not (totals := self._roll_call.totals()):
            return
        order = self.crawl.order
        if self._keeps_stored_name:
            order.name = max(member.name for member in self.members) or order.name
        self._beginnings = self._roll_call.beginnings(str(order.name), totals)
        for beginning in self._beginnings:
            beginning.is_verbose = log.isEnabledFor(logging.DEBUG)
        self._sharing = Sharing(self.members, totals.pass_number, self._period * _PERIODS_A_TURN)
        self.statistics, self._processed_before = totals, totals.processed
        self.nothing_to_do = totals.pass_ended
        self._tell_at_once()

    def _add_up(self) -> None:
        self._count_time()
        if not self._beginnings:
            return
        totals = merge_totals([member.totals for member in self.members if member.totals])
        if totals.pass_number != self.statistics.pass_number:
            return
        totals.seconds = self.statistics.seconds
        self.statistics = totals
        self.nothing_to_do &= totals.processed == self._processed_before and (not totals.queued or bool(self._limit()))

    def _limit(self) -> str:
        return reached_limit(self.statistics, self.crawl.order.limits)

    def _steer(self) -> None:
        present = [m.standing for m in self.members if m.standing and m.obeyed.resumes == self._resumes]
        self.crawl.holds = {reason: reason for standing in present for reason in standing.holds}
        self._follow_holds()
        if not self._queue_seeds and all_have_heard(self.members, self.crawl.order.cluster is not None):
            self._queue_seeds = True
            self._tell_at_once()
        if self.state is CrawlState.PAUSING:
            if all(
                m.standing is None or (m.obeyed.wanted == "paused" and m.standing.state is CrawlState.PAUSED)
                for m in self.members
            ):
                self._set_state(CrawlState.PAUSED)
        elif self.state is CrawlState.RUNNING and not self._changes and (standings := self.at_rest()):
            self._consider_ending(standings)

    def _consider_ending(self, standings: Sequence[Standing]) -> None:
        if not self.nothing_to_do and has_leftovers(standings, self.statistics):
            if not self._queue_leftovers:
                self._queue_leftovers = True
                self._tell_at_once()
            return
        # One that has not heard of the limit may have leased more since it was at rest.
        is_at_limit = bool(self._limit()) and all(member.obeyed.share.reached for member in self.members)
        if ending := ending_of(standings, self.statistics, is_at_limit):
            self._ending = ending
            self._tell_at_once()

    def _tell_at_once(self) -> None:
        for member in self.members:
            member.wake.set()

    def _set_state(self, state: CrawlState) -> None:
        super()._set_state(state)
        self._tell_at_once()

    def _let_go(self) -> None:
        pass


_GOING = (CrawlState.RUNNING, CrawlState.PAUSING, CrawlState.PAUSED)
