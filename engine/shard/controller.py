"""The controller of one shard among several. It ends, and spends the limits, only as their coordinator says."""

import asyncio
import contextlib
from typing import Literal

from msgspec import Struct, field

from toecrawl.engine.context import COORDINATORS_HOLD
from toecrawl.engine.errors import WrongState
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.controller import ENDED, CrawlState
from toecrawl.engine.run.dispatcher import Share
from toecrawl.engine.run.local_controller import LocalController, ShardParts
from toecrawl.engine.shard.outbox import Mail
from toecrawl.engine.statistics import Statistics


class Ending(Struct):
    complete: bool
    totals: Statistics


class Orders(Struct):
    """All that the coordinator wants of a shard, so it does no harm to lose or repeat them."""

    wanted: Literal["running", "paused", "stopped", "stopped at once"] = "running"
    resumes: int = 0
    """How often an operator has resumed the crawl, which lifts the shard's own holds."""
    share: Share = field(default_factory=Share)
    active_shards: int = 1
    seconds: float = 0.0
    site_answers: bool = False
    queue_seeds: bool = False
    """Not before every shard knows what an operator has marked as done."""
    queue_leftovers: bool = False
    keep_parcels: bool = False
    """While a checkpoint is made, so that none is both gone from its sender's part and missing from its receiver's."""
    failure: str = ""
    """Why the whole crawl fails, for the one shard that is to tell its processors."""
    ending: Ending | None = None


class Standing(Struct):
    """How a shard stood at one moment."""

    state: CrawlState
    totals: Statistics
    reason: str = ""
    holds: list[str] = []
    busy_toes: int = 0
    documents: int = 0
    """With those that are leased."""
    at_rest: bool = False
    has_leftovers: bool = False
    silence: str = ""
    sent: list[int] = []
    received: list[int] = []
    takes_parcels: bool = False
    is_sending: bool = False
    carries_on: bool = False


class ShardController(LocalController):
    def __init__(self, parts: ShardParts, resources: contextlib.ExitStack) -> None:
        self.is_sending = self._takes_parcels = False
        self._orders: Orders | None = None
        self._may_seed = asyncio.Event()
        super().__init__(parts, resources)

    @property
    def mail(self) -> Mail:
        return self._committer.mail

    def obey(self, orders: Orders) -> None:
        """To be called before `run`, too."""
        crawl, dispatcher, last, self._orders = self.crawl, self._dispatcher, self._orders, orders
        if self.state in ENDED:
            return
        if last and orders.resumes != last.resumes:
            crawl.holds.clear()
        if orders.wanted == "paused":
            crawl.holds[COORDINATORS_HOLD] = "paused"
        else:
            crawl.holds.pop(COORDINATORS_HOLD, None)
        if orders.wanted.startswith("stopped") and self.state is not CrawlState.STOPPING:
            self.stop()
        if orders.wanted == "stopped at once":
            self.stop()
        dispatcher.share, crawl.active_shards = orders.share, orders.active_shards
        self.statistics.seconds = orders.seconds
        dispatcher.site_answers |= orders.site_answers
        crawl.failure = crawl.failure or orders.failure
        self._follow_holds()
        if orders.queue_seeds or self.state is CrawlState.STOPPING:
            self._may_seed.set()
        if orders.ending or orders.queue_leftovers != (last and last.queue_leftovers):
            dispatcher.quiet.set()

    def standing(self) -> Standing:
        dispatcher = self._dispatcher
        at_rest = self._crawling.is_set() and not (dispatcher.busy or self._changes) and self._committer.idle
        return Standing(
            self.state,
            self.statistics,
            self.reason if self.state in ENDED else "",
            list(self.crawl.pause_reasons.values()),
            dispatcher.busy,
            dispatcher.documents,
            at_rest,
            not self._leftovers_queued,
            self._silence() if at_rest and self.state is CrawlState.RUNNING else "",
            self.mail.sent,
            self.mail.received,
            self._takes_parcels,
            self.is_sending,
            self.carries_on,
        )

    async def receive(self, source: int, first: int, parcels: list[bytes]) -> int:
        """Returns the number of the source's last parcel that is committed here."""
        if not self._takes_parcels or self._winding_up:
            raise WrongState("the shard is just beginning or ending")
        staged = self.mail.receive(source, first, parcels)
        await self.commit([Outcome(staged)] if staged else [])
        return self.mail.received[source]

    @property
    def keeps_parcels(self) -> bool:
        return self._orders is not None and self._orders.keep_parcels

    async def _before_the_seeds(self) -> None:
        await super()._before_the_seeds()
        self._takes_parcels = True
        while not self._may_seed.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._may_seed.wait(), 1)
            if self._failure:
                raise self._failure

    def acknowledge(self, destination: int, last: int) -> None:
        if last > self.mail.acknowledged[destination] and not self._winding_up:
            self._committer.submit_rows(self.mail.acknowledge(destination, last))

    def hold_back(self, is_wanted: bool) -> None:
        if is_wanted != self._dispatcher.is_held_back:
            self._dispatcher.is_held_back = is_wanted
            self._dispatcher.poke()

    def _had_ended(self) -> bool:
        return False

    async def _is_done(self) -> bool:
        assert self._orders
        if self._orders.queue_leftovers and not self._leftovers_queued:
            await self._queue_leftovers()
        return self._orders.ending is not None

    async def _end_pass(self) -> None:
        """It has ended again if any shard has done more since, as after a limit was raised."""
        assert self._orders and self._orders.ending
        ending, totals = self._orders.ending, self.statistics
        if not totals.pass_ended or totals.ended_after != ending.totals.processed:
            self.crawl.total_statistics = ending.totals
            await self._hooks.pass_ended(ending.complete, after=ending.totals.processed)

    def _count_time(self) -> None:
        """The coordinator does."""

    def _announce(self, level: int, message: str) -> None:
        """The coordinator does."""
