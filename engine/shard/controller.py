"""The controller of one shard among several, and the state that it exchanges with their coordinator."""

import asyncio
import contextlib
import logging
from typing import Literal

from msgspec import Struct, field

from toecrawl.engine.context import COORDINATORS_HOLD
from toecrawl.engine.errors import WrongState
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.controller import ENDED, CrawlState
from toecrawl.engine.run.dispatcher import LimitShare
from toecrawl.engine.run.local_controller import LocalController, ShardParts
from toecrawl.engine.shard.outbox import LinkOutbox
from toecrawl.engine.statistics import Statistics

log = logging.getLogger(__name__)


class PassEnd(Struct):
    complete: bool
    totals: Statistics


class DesiredShardState(Struct):
    """All that the coordinator wants of a shard. It is always sent whole, so a lost or repeated one does no harm."""

    wanted: Literal["running", "paused", "stopped", "stopped at once"] = "running"
    resumes: int = 0
    """How often an operator has resumed the crawl, which lifts the shard's own holds."""
    share: LimitShare = field(default_factory=LimitShare)
    active_shards: int = 1
    seconds: float = 0.0
    site_answers: bool = False
    queue_seeds: bool = False
    """False until every shard knows which URLs an operator has marked as done."""
    queue_unvisited: bool = False
    freeze_outbox: bool = False
    """True during a checkpoint, or a link batch could be in neither its sender's copy nor its receiver's."""
    failure: str = ""
    """Why the whole crawl fails, for the one shard that is to tell its processors."""
    ending: PassEnd | None = None


class ShardStatus(Struct):
    """A shard's status at one moment. `sent` and `received` are the sequence numbers of its outbox."""

    state: CrawlState
    totals: Statistics
    reason: str = ""
    holds: list[str] = []
    busy_toes: int = 0
    waiting_for_hosts: int = 0
    documents: int = 0
    """The documents that are fetched or leased."""
    is_idle: bool = False
    has_unvisited: bool = False
    no_response: str = ""
    sent: list[int] = []
    received: list[int] = []
    accepts_links: bool = False
    is_sending: bool = False
    has_done_urls: bool = False


class ShardController(LocalController):
    """Runs a shard that queues its seeds, spends the limits and ends only as the coordinator says."""

    def __init__(self, parts: ShardParts, resources: contextlib.ExitStack) -> None:
        self.is_sending = self._accepts_links = False
        self._desired: DesiredShardState | None = None
        self._may_seed = asyncio.Event()
        super().__init__(parts, resources)

    @property
    def outbox(self) -> LinkOutbox:
        return self._committer.outbox

    def apply(self, desired: DesiredShardState) -> None:
        """Move towards the desired state. It must be called once before `run`."""
        crawl, dispatcher = self.crawl, self._dispatcher
        last, self._desired = self._desired, desired
        if self.state in ENDED:
            return
        if last and desired.resumes != last.resumes:
            crawl.holds.clear()
        if desired.wanted == "paused":
            crawl.holds[COORDINATORS_HOLD] = "paused"
        else:
            crawl.holds.pop(COORDINATORS_HOLD, None)
        if desired.wanted.startswith("stopped") and self.state is not CrawlState.STOPPING:
            self.stop()
        if desired.wanted == "stopped at once":
            self.stop()
        dispatcher.share, crawl.active_shards = desired.share, desired.active_shards
        self.statistics.seconds = desired.seconds
        dispatcher.site_answers |= desired.site_answers
        crawl.failure = crawl.failure or desired.failure
        self._follow_holds()
        if desired.queue_seeds or self.state is CrawlState.STOPPING:
            self._may_seed.set()
        if desired.ending or desired.queue_unvisited != (last and last.queue_unvisited):
            dispatcher.wake_controller.set()

    def status(self) -> ShardStatus:
        dispatcher = self._dispatcher
        is_idle = self._crawling.is_set() and not (dispatcher.busy or self._changes_under_way) and self._committer.idle
        return ShardStatus(
            state=self.state,
            totals=self.statistics,
            reason=self.reason if self.state in ENDED else "",
            holds=list(self.crawl.pause_reasons.values()),
            busy_toes=dispatcher.busy,
            waiting_for_hosts=self.waiting_for_hosts,
            documents=dispatcher.documents,
            is_idle=is_idle,
            has_unvisited=not self._unvisited_queued,
            no_response=self._no_response() if is_idle and self.state is CrawlState.RUNNING else "",
            sent=self.outbox.sent,
            received=self.outbox.received,
            accepts_links=self._accepts_links,
            is_sending=self.is_sending,
            has_done_urls=self.has_done_urls,
        )

    async def receive(self, source: int, first: int, batches: list[bytes]) -> int:
        """Commit another shard's link batches. Returns the sequence number of its last one that is committed here."""
        if not self._accepts_links or self._is_ending:
            raise WrongState("the shard is just beginning or ending")
        staged = self.outbox.receive(source, first, batches)
        await self.commit([Outcome(staged)] if staged else [])
        return self.outbox.received[source]

    @property
    def is_outbox_frozen(self) -> bool:
        return self._desired is not None and self._desired.freeze_outbox

    async def _before_seeds(self) -> None:
        await super()._before_seeds()
        self._accepts_links = True
        while not self._may_seed.is_set():
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._may_seed.wait(), 1)
            if self._failure:
                raise self._failure

    def acknowledge(self, destination: int, last: int) -> None:
        if last > self.outbox.acknowledged[destination] and not self._is_ending:
            self._committer.submit_rows(self.outbox.acknowledge(destination, last))

    def hold_back(self, is_wanted: bool) -> None:
        if is_wanted != self._dispatcher.is_held_back:
            log.debug("fetching %s", "is held back until its link batches are taken" if is_wanted else "goes on")
            self._dispatcher.is_held_back = is_wanted
            self._dispatcher.dispatch()

    def _had_ended(self) -> bool:
        return False

    async def _is_done(self) -> bool:
        assert self._desired
        if self._desired.queue_unvisited and not self._unvisited_queued:
            await self._queue_unvisited()
        return self._desired.ending is not None

    async def _end_pass(self) -> None:
        """Call the `pass_ended` hooks, and again if any shard has done more since, as after a limit was raised."""
        assert self._desired and self._desired.ending
        ending, totals = self._desired.ending, self.statistics
        if not totals.pass_ended or totals.ended_after != ending.totals.processed:
            self.crawl.total_statistics = ending.totals
            await self._hooks.pass_ended(ending.complete, after=ending.totals.processed)

    def _count_time(self) -> None:
        """Count nothing: the coordinator keeps the crawl's time."""

    def _log_hold(self, level: int, message: str) -> None:
        """Log nothing: the coordinator logs the pauses of the whole crawl."""
