"""Runs several shards as one crawl. It keeps nothing that matters: all that is in the shards' own stores."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Sequence

from toecrawl.engine.chain import Chain
from toecrawl.engine.context import CrawlContext
from toecrawl.engine.controller import NO_SEED
from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.lifecycle import Controller, CrawlState
from toecrawl.engine.shard_controller import Ending, Orders, Standing
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.store import Store
from toecrawl.jobs.shards.allowance import Allowance
from toecrawl.jobs.shards.crew import Beginning, Crew, Report
from toecrawl.jobs.shards.listings import copy_listings
from toecrawl.jobs.shards.member import Member
from toecrawl.jobs.shards.merging import merge_totals
from toecrawl.jobs.shards.messages import Messages

ROLL_CALL_SECONDS = 30.0
"""How long a run waits for every shard before it begins with those that have answered."""
_PERIOD, _PERIOD_A_SHARD = 0.05, 0.004
_PERIODS_A_TURN = 4
_CLOSING_SECONDS = 15.0
log = logging.getLogger("toecrawl")


def is_in_transit(standings: Sequence[Standing]) -> bool:
    """The standings may be of different moments. If all are at rest and this is False, none can have been woken since:
    that would take a parcel from one that had itself been woken earlier."""
    return any(
        sender.sent[to] != receiver.received[source]
        for source, sender in enumerate(standings)
        for to, receiver in enumerate(standings)
    )


class Coordinator(Controller):
    """Its `store` is empty until the end, when it gets what the reports need of the shards' stores."""

    def __init__(
        self, crawl: CrawlContext, chain: Chain, store: Store, crew: Crew, count: int, pass_number: int | None
    ) -> None:
        super().__init__(crawl, chain, store)
        self.crew, self._pass_number = crew, pass_number
        self.keeps_stored_name = self.has_listings = False
        self._period = max(_PERIOD, _PERIOD_A_SHARD * count)
        self.members = [Member(number, crew, self._period, self._brief, self._heard) for number in range(count)]
        self._allowance, self._messages = Allowance(count), Messages()
        self._beginning: Beginning | None = None
        self._ending: Ending | None = None
        self._failure: BaseException | None = None
        self._queue_seeds = self._queue_leftovers = self._keep_parcels = self._is_waiting = False
        self._untold_failure = ""
        self._resumes = self._changes = self._processed_before = 0
        self._bytes = [0] * count
        self._fresh_after = 0.0
        """Reports that were asked for before this no longer say whether a shard has work."""
        self._news, self._listing = asyncio.Event(), asyncio.Lock()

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
        """The shards' standings, if no toe has work and no link is in transit."""
        fresh = [member.standing for member in self.members if member.asked_at > self._fresh_after]
        resting = [standing for standing in fresh if standing and standing.at_rest]
        return resting if len(resting) == len(self.members) and not is_in_transit(resting) else None

    @property
    def _is_ending(self) -> bool:
        return bool(self._ending or self._failure) or self.state not in _GOING

    def _brief(self, member: Member) -> tuple[Orders, Beginning | None]:
        totals, limit = self.statistics, self.crawl.order.limits.max_documents
        with_work = [each.number for each in self.members if each.standing and each.standing.totals.queued]
        orders = Orders(
            resumes=self._resumes,
            others_bytes=totals.bytes - self._bytes[member.number],
            active_shards=max(1, len(with_work)),
            seconds=totals.seconds,
            site_answers=totals.good_documents + totals.bad_documents > 0,
            queue_seeds=self._queue_seeds,
            queue_leftovers=self._queue_leftovers,
            keep_parcels=self._keep_parcels,
            failure=self._untold_failure
            if member is next((each for each in self.members if each.standing), None)
            else "",
            ending=self._ending,
        )
        if limit is not None and self._beginning and all(each.totals for each in self.members):
            turn = int(time.monotonic() / (self._period * _PERIODS_A_TURN))
            orders.documents = self._allowance.grant(member.number, limit, with_work, turn)
        if self.state is CrawlState.STOPPING:
            orders.wanted = "stopped at once" if self._grace_is_over() else "stopped"
        elif self.state is not CrawlState.RUNNING and not self._ending:
            orders.wanted = "paused"
        return orders, None if self.state is CrawlState.STOPPING else self._beginning

    def _heard(self, member: Member, report: Report) -> None:
        standing = report.standing
        self._messages.show(member.number, report.messages)
        if not self._beginning or standing.totals.pass_number == self._beginning.pass_number:
            used = max(standing.documents, standing.totals.documents)
            self._allowance.confirmed(member.number, member.obeyed.documents, used)
        if standing.state is CrawlState.FAILED:
            self._fail(CrawlError(standing.reason), is_told=True)
        elif self._beginning and standing.totals.pass_number > self._beginning.pass_number:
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
        roll_call_ends, give_up_at = time.monotonic() + ROLL_CALL_SECONDS, None
        while True:
            for member, task in zip(self.members, tasks, strict=True):
                if task.done() and (error := task.exception()):
                    member.standing = None
                    self._fail(error)
            self._add_up()
            if self.state is CrawlState.STOPPING:
                if self._grace_is_over():
                    give_up_at = give_up_at or time.monotonic() + _CLOSING_SECONDS
                has_run = [m for m in self.members if m.standing and m.standing.sent]
                if all(m.has_ended for m in has_run) or (give_up_at and time.monotonic() > give_up_at):
                    return
            elif all(member.has_ended for member in self.members):
                return
            elif not self._beginning:
                self._begin(is_late=time.monotonic() > roll_call_ends)
            elif not self._ending:
                self._steer()
            self._news.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._period):
                    await self._news.wait()

    def _begin(self, is_late: bool) -> None:
        """A new pass, or an exact limit, takes every shard."""
        away = [str(member.number) for member in self.members if member.totals is None]
        known = [member.totals for member in self.members if member.totals]
        totals = merge_totals(known) if known else self.statistics
        number = max(totals.pass_number, self._pass_number or totals.pass_number + bool(totals.started))
        if away and is_late and not self._is_waiting:
            self._is_waiting = True
            log.warning("no answer yet from these shards: %s", ", ".join(away))
        if away and not (is_late and totals.started and number == totals.pass_number):
            return
        if number > totals.pass_number:
            totals = Statistics(pass_number=number)
            self._allowance = Allowance(len(self.members))
        order = self.crawl.order
        if self.keeps_stored_name:
            order.name = max(member.name for member in self.members) or order.name
        self._beginning = Beginning(str(order.name), number, totals.good_documents, totals.queued)
        self.statistics, self._processed_before = totals, totals.processed
        self.nothing_to_do = totals.pass_ended
        self._tell_at_once()

    def _add_up(self) -> None:
        self._count_time()
        if not self._beginning:
            return
        known = [member.totals for member in self.members if member.totals]
        totals = merge_totals(known)
        if totals.pass_number < self._beginning.pass_number:
            return
        totals.seconds = self.statistics.seconds
        self.statistics = totals
        self._bytes = [
            m.totals.bytes if m.totals and m.totals.pass_number == totals.pass_number else 0 for m in self.members
        ]
        self.nothing_to_do &= totals.processed == self._processed_before and (not totals.queued or bool(self._limit()))

    def _limit(self) -> str:
        totals, limits = self.statistics, self.crawl.order.limits
        spent = {"max_documents": totals.documents, "max_bytes": totals.bytes, "max_time": totals.seconds}
        return next((name for name in spent if (most := getattr(limits, name)) is not None and spent[name] >= most), "")

    def _steer(self) -> None:
        present = [m.standing for m in self.members if m.standing and m.obeyed.resumes == self._resumes]
        self.crawl.holds = {reason: reason for standing in present for reason in standing.holds}
        self._follow_holds()
        if not self._queue_seeds and self._all_have_heard():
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

    def _all_have_heard(self) -> bool:
        """Whether the shards that are there have all that the first one, which reads the action files, has sent."""
        first, present = self.members[0].standing, {m.number: m.standing for m in self.members if m.standing}
        if not all(standing.takes_parcels for standing in present.values()):
            return False
        if first is None:
            return bool(present and self.crawl.order.cluster)
        if len(present) < len(self.members) and not self.crawl.order.cluster:
            return False
        return all(first.sent[number] <= standing.received[0] for number, standing in present.items())

    def _consider_ending(self, standings: Sequence[Standing]) -> None:
        totals = self.statistics
        if totals.queued and not self._limit():
            silences = [standing.silence for standing in standings if standing.totals.queued]
            if all(silences):
                self._fail(CrawlError(silences[0]))
            return
        if (
            not (totals.queued or self.nothing_to_do)
            and totals.pass_number > 1
            and any(s.has_leftovers for s in standings)
        ):
            if not self._queue_leftovers:
                self._queue_leftovers = True
                self._tell_at_once()
        elif not (totals.queued or totals.good_documents or standings[0].carries_on):
            self._fail(CrawlError(NO_SEED))
        else:
            self._ending = Ending(not totals.queued, totals)
            self._tell_at_once()

    def _tell_at_once(self) -> None:
        for member in self.members:
            member.wake.set()

    def _set_state(self, state: CrawlState) -> None:
        super()._set_state(state)
        self._tell_at_once()

    def _let_go(self) -> None:
        self.crawl.dns.close()


_GOING = (CrawlState.RUNNING, CrawlState.PAUSING, CrawlState.PAUSED)
