"""The coordinator's handle on one shard: restarts it when it dies, sends it heartbeats, and keeps its last status."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.controller import ENDED, CrawlState
from toecrawl.engine.shard.controller import DesiredShardState, ShardStatus
from toecrawl.engine.shard.outbox import SequenceNumbers
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.protocol import HeartbeatReply, Launcher, ShardStart, ask_shard
from toecrawl.jobs.rpc import NotListening
from toecrawl.jobs.views import Details

MAX_FAILED_STARTS = 5
SILENT_SECONDS = 60.0
_DETAILS_SECONDS = 1.0
_SILENT = "shard %d has not answered for %d s. If it hangs, kill its process, and it is started again from its disk"
log = logging.getLogger(__name__)


@dataclass(eq=False)
class ShardHandle:
    number: int
    _launcher: Launcher
    _period: float
    _next_request: Callable[["ShardHandle"], tuple[DesiredShardState, ShardStart | None]]
    _on_reply: Callable[["ShardHandle", HeartbeatReply], None]
    status: ShardStatus | None = None
    """None while the shard is starting or dead."""
    totals: Statistics | None = None
    """The totals of the last status. They outlast the shard's death."""
    name: str = ""
    sequences: SequenceNumbers | None = None
    has_started: bool = False
    """Whether the shard was told to start in this run, and so may have opened files."""
    details: Details = field(default_factory=Details)
    applied: DesiredShardState = field(default_factory=DesiredShardState)
    asked_at: float = 0.0
    """When the heartbeat was sent that carried `applied`, and brought back `status`."""
    wake: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def has_ended(self) -> bool:
        return self.status is not None and self.status.state in ENDED

    @property
    def is_paused(self) -> bool:
        return self.applied.wanted == "paused" and self.status is not None and self.status.state is CrawlState.PAUSED

    def has_stopped_sending(self, since: float) -> bool:
        return self.asked_at > since and self.status is not None and not self.status.is_sending

    def _processed(self) -> int:
        return self.totals.processed if self.totals else 0

    def _was_idle(self, since: float) -> bool:
        """Whether the shard lived long and had nothing to do, so that it is no fault that it fetched nothing."""
        last = self.status
        is_old = self.asked_at > since + SILENT_SECONDS
        return bool(is_old and last and last.is_idle and (last.state is CrawlState.PAUSED or not last.totals.queued))

    async def run(self) -> None:
        """Keep the shard running until this is cancelled. Raises CrawlError if it keeps dying with nothing fetched."""
        failed_starts = 0
        while True:
            log.debug("launching shard %d%s", self.number, " again" if self.has_started else "")
            before, started_at = self._processed(), time.monotonic()
            death = await self._run_once()
            was_idle = self._was_idle(since=started_at)
            if self.has_ended:
                await asyncio.Event().wait()
            self.status, self.details.toes = None, []
            failed_starts = failed_starts + 1 if self._processed() <= before and not was_idle else 0
            if failed_starts >= MAX_FAILED_STARTS:
                raise CrawlError(f"shard {self.number} {death}, {failed_starts} times in a row with nothing fetched")
            log.warning("shard %d %s; it is started again from its disk", self.number, death)
            await asyncio.sleep(0.1 * failed_starts)

    async def _run_once(self) -> str:
        tasks = [asyncio.create_task(self._launcher.run_shard(self.number)), asyncio.create_task(self._poll())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _heartbeat(self, **request: object) -> HeartbeatReply:
        """Send one heartbeat. A silent shard is not killed: it may only be reading a large seeds file or filter."""
        late = asyncio.get_running_loop().call_later(SILENT_SECONDS, log.warning, _SILENT, self.number, SILENT_SECONDS)
        try:
            return await ask_shard(self._launcher.exchange, self.number, "heartbeat", HeartbeatReply, **request)
        finally:
            late.cancel()

    async def _poll(self) -> str:
        details_due = 0.0
        while not self.has_ended:
            self.wake.clear()
            desired, start = self._next_request(self)
            now = time.monotonic()
            self.has_started |= start is not None
            try:
                reply = await self._heartbeat(desired=desired, start=start, details=now >= details_due)
            except NotListening:
                pass
            else:
                self.status, self.totals = reply.status, reply.status.totals
                self.applied, self.asked_at = desired, now
                self.name = reply.name or self.name
                self.sequences = reply.sequences or self.sequences
                if reply.details:
                    self.details = reply.details
                    if reply.details.toes:  # a shard that has only just started has none
                        details_due = now + _DETAILS_SECONDS
                self._on_reply(self, reply)
            timer = asyncio.get_running_loop().call_later(self._period, self.wake.set)
            await self.wake.wait()
            timer.cancel()
        return await asyncio.Future[str]()  # only the shard's death ends `_run_once`
