"""Samples a running crawl's rate and history, and saves the snapshots that other processes read."""

import asyncio
import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.controller import CrawlController, CrawlState
from toecrawl.engine.run.service import Handlers, Service, in_background
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import job_digest, read_snapshot, write_snapshot
from toecrawl.jobs.views import Details, JobState, Sample, Snapshot

MAX_SAMPLES = 360
_SAMPLE_SECONDS = 1.0
_RATE_SAMPLES = 5
_SAVE_EVERY = 5


def _halved(history: list[Sample]) -> list[Sample]:
    pairs = zip(history[::2], history[1::2], strict=False)
    return [Sample(later.time, round((earlier.rate + later.rate) / 2, 2), later.queued) for earlier, later in pairs]


class Monitor(Service):
    def __init__(self, controller: CrawlController, details: Callable[[], Details]) -> None:
        self._controller, self._details = controller, details
        self._folder = CrawlFolder(controller.crawl.folder, controller.crawl.shard)
        self.job_digest = job_digest(self._folder)
        totals, before = controller.statistics, read_snapshot(self._folder)
        same_pass = before.totals.pass_number == totals.pass_number
        self._history = before.details.history if before.details and same_pass else []
        self._counts: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)
        self._charted = time.time(), totals.fetched
        self._chart_every = _SAMPLE_SECONDS

    @property
    def handlers(self) -> Handlers:
        return {"snapshot": self.snapshot}

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return in_background(self._keep_sampling())

    async def _keep_sampling(self) -> None:
        self._charted = time.time(), self._controller.statistics.fetched
        for tick in itertools.count():
            self._sample(time.time())
            if tick % _SAVE_EVERY == 0:
                self._save(durable=False)
            await asyncio.sleep(_SAMPLE_SECONDS)

    def ended(self) -> None:
        self._chart_every = 0
        if self._controller.statistics.fetched != self._charted[1]:
            self._sample(time.time())
        self._save(durable=True)

    def _save(self, durable: bool) -> None:
        with contextlib.suppress(OSError, CrawlError):  # the crawl itself says when the disk fails
            write_snapshot(self._folder, self.snapshot(details=True), durable)

    def _sample(self, now: float) -> None:
        totals = self._controller.statistics
        self._counts.append((now, totals.fetched))
        then, fetched_then = self._charted
        if now - then > 0.9 * self._chart_every:
            rate = round(max(0, totals.fetched - fetched_then) / max(now - then, 0.5), 2)
            self._history.append(Sample(round(now, 1), rate, totals.queued))
            self._charted = now, totals.fetched
        if len(self._history) >= MAX_SAMPLES:
            self._history, self._chart_every = _halved(self._history), self._chart_every * 2

    def _rate(self) -> float:
        if self._controller.state is not CrawlState.RUNNING or not self._counts:
            return 0
        then, fetched_then = self._counts[0]
        return round((self._controller.statistics.fetched - fetched_then) / max(time.time() - then, 0.5), 2)

    def snapshot(self, details: bool = False) -> Snapshot:
        controller = self._controller
        more = replace(self._details(), history=self._history) if details else None
        state: JobState = controller.state.value
        was_idle = controller.nothing_to_do and controller.state is CrawlState.FINISHED
        return Snapshot(state, controller.reason, self._rate(), controller.statistics, more, self.job_digest, was_idle)
