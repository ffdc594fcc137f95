"""The coordinator's side of one shard: keeps it alive, gives it its orders, and knows how it last stood."""

import asyncio
import logging
import time
from collections.abc import Callable

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.lifecycle import ENDED
from toecrawl.engine.shard_controller import Orders, Standing
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.running.control import NotListening
from toecrawl.jobs.shards.crew import Beginning, Crew, Report, ask_shard
from toecrawl.jobs.views import Details

MAX_FRUITLESS_LIVES = 5
_DETAILS_SECONDS = 1.0
log = logging.getLogger("toecrawl")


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

    async def run(self) -> None:
        """Until it is cancelled, or the shard cannot run."""
        fruitless = 0
        while True:
            before = self._processed()
            death = await self._live()
            if self.has_ended:
                await asyncio.Event().wait()
            self.standing, self.details.toes = None, []
            fruitless = fruitless + 1 if self._processed() <= before else 0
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

    async def _talk(self) -> str:
        details_due = 0.0
        while not self.has_ended:
            self.wake.clear()
            (orders, beginning), now = self._brief(self), time.monotonic()
            asking = {"orders": orders, "beginning": beginning, "details": now >= details_due}
            try:
                report = await ask_shard(self._crew, self.number, "report", Report, **asking)
            except NotListening:
                pass
            else:
                self.standing, self.totals, self.obeyed, self.asked_at = (
                    report.standing,
                    report.standing.totals,
                    orders,
                    now,
                )
                self.name = report.name or self.name
                if report.details:
                    self.details = report.details
                    if report.details.toes:  # one that has only just begun has none
                        details_due = now + _DETAILS_SECONDS
                self._heard(self, report)
            timer = asyncio.get_running_loop().call_later(self._period, self.wake.set)
            await self.wake.wait()
            timer.cancel()
        return await asyncio.Future[str]()
