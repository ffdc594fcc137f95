"""The coordinator's side of one shard: keeps it alive, gives it its orders, and knows how it last stood."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.controller import ENDED, CrawlState
from toecrawl.engine.shard.controller import Orders, Standing
from toecrawl.engine.shard.outbox import Ledger
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.protocol import Beginning, Crew, Report, ask_shard
from toecrawl.jobs.rpc import NotListening
from toecrawl.jobs.views import Details

MAX_FRUITLESS_LIVES = 5
SILENT_SECONDS = 60.0
_DETAILS_SECONDS = 1.0
_SILENT = "shard %d has not answered for %d s. If it hangs, kill its process, and it is started again from its disk"
log = logging.getLogger(__name__)


class Member:
    def __init__(
        self,
        number: int,
        crew: Crew,
        period: float,
        brief: Callable[["Member"], tuple[Orders, Beginning | None]],
        heard: Callable[["Member", Report], None],
    ) -> None:
        self.number = number
        self.standing: Standing | None = None
        """None while it is away."""
        self.totals: Statistics | None = None
        """The last that were heard."""
        self.name = ""
        self.ledger: Ledger | None = None
        self.has_begun = False
        """Whether it may have opened files in this run."""
        self.details = Details()
        self.obeyed = Orders()
        self.asked_at = 0.0
        """When the report behind `standing` was asked for."""
        self.wake = asyncio.Event()
        self._crew, self._period, self._brief, self._heard = crew, period, brief, heard

    @property
    def has_ended(self) -> bool:
        return self.standing is not None and self.standing.state in ENDED

    def _processed(self) -> int:
        return self.totals.processed if self.totals else 0

    def _was_idle(self, since: float) -> bool:
        """A shard that had long had nothing to do is not to blame for having fetched nothing."""
        last, is_old = self.standing, self.asked_at > since + SILENT_SECONDS
        return bool(is_old and last and last.at_rest and (last.state is CrawlState.PAUSED or not last.totals.queued))

    async def run(self) -> None:
        """Until it is cancelled, or the shard cannot run."""
        fruitless = 0
        while True:
            before, born = self._processed(), time.monotonic()
            death = await self._live()
            was_idle = self._was_idle(since=born)
            if self.has_ended:
                await asyncio.Event().wait()
            self.standing, self.details.toes = None, []
            fruitless = fruitless + 1 if self._processed() <= before and not was_idle else 0
            if fruitless >= MAX_FRUITLESS_LIVES:
                raise CrawlError(f"shard {self.number} {death}, {fruitless} times in a row with nothing fetched")
            log.warning("shard %d %s; it is started again from its disk", self.number, death)
            await asyncio.sleep(0.1 * fruitless)

    async def _live(self) -> str:
        tasks = [asyncio.create_task(self._crew.keep(self.number)), asyncio.create_task(self._talk())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _ask(self, asking: dict[str, Any]) -> Report:
        """A silent shard is not killed: it may only be reading a large seeds file or filter."""
        late = asyncio.get_running_loop().call_later(SILENT_SECONDS, log.warning, _SILENT, self.number, SILENT_SECONDS)
        try:
            return await ask_shard(self._crew, self.number, "report", Report, **asking)
        finally:
            late.cancel()

    async def _talk(self) -> str:
        details_due = 0.0
        while not self.has_ended:
            self.wake.clear()
            (orders, beginning), now = self._brief(self), time.monotonic()
            asking = {"orders": orders, "beginning": beginning, "details": now >= details_due}
            self.has_begun |= beginning is not None
            try:
                report = await self._ask(asking)
            except NotListening:
                pass
            else:
                self.standing, self.totals = report.standing, report.standing.totals
                self.obeyed, self.asked_at = orders, now
                self.name, self.ledger = report.name or self.name, report.ledger or self.ledger
                if report.details:
                    self.details = report.details
                    if report.details.toes:  # one that has only just begun has none
                        details_due = now + _DETAILS_SECONDS
                self._heard(self, report)
            timer = asyncio.get_running_loop().call_later(self._period, self.wake.set)
            await self.wake.wait()
            timer.cancel()
        return await asyncio.Future[str]()
