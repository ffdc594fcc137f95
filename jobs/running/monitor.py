"""Watches a crawl from inside: its rate, its history, and the snapshots that others read."""

import asyncio
import contextlib
import heapq
import itertools
import time
from collections import deque

from msgspec.structs import asdict

from toecrawl.engine.controller import CrawlController, CrawlState
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.statistics import host_tallies
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.passes import earlier_passes, present_pass
from toecrawl.jobs.reports import seed_results
from toecrawl.jobs.running.idleness import why_toes_are_idle
from toecrawl.jobs.running.snapshots import job_digest, read_snapshot, write_snapshot
from toecrawl.jobs.views import Details, HostView, JobState, Sample, SeedView, Snapshot, ToeView

TOP_HOSTS, SHOWN_SEEDS, SHOWN_PASSES, MAX_SAMPLES = 20, 200, 100, 360
_SAMPLE_SECONDS = 1.0
_RATE_SAMPLES = 5
_SAVE_EVERY = 5
_SHARE_OF_TIME = 0.005
"""What may go into the lists of hosts and seeds, whose cost grows with the crawl."""


def _halved(history: list[Sample]) -> list[Sample]:
    pairs = zip(history[::2], history[1::2], strict=False)
    return [Sample(later.time, round((earlier.rate + later.rate) / 2, 2), later.queued) for earlier, later in pairs]


class Monitor:
    def __init__(self, controller: CrawlController, frontier: QueueFrontier) -> None:
        self._controller, self._frontier = controller, frontier
        self._folder = CrawlFolder(controller.crawl.folder)
        self.job_digest = job_digest(self._folder)
        totals, before = controller.statistics, read_snapshot(self._folder)
        same_pass = before.totals.pass_number == totals.pass_number
        self._history = before.details.history if before.details and same_pass else []
        self._passes = earlier_passes(controller.store, totals.pass_number, SHOWN_PASSES)
        self._counts: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)
        self._charted = time.time(), totals.fetched
        self._chart_every = _SAMPLE_SECONDS
        self._lists = Details()
        self._lists_stale_at = 0.0

    async def run(self) -> None:
        """Until it is cancelled."""
        self._charted = time.time(), self._controller.statistics.fetched
        for tick in itertools.count():
            self._sample(time.time())
            if tick % _SAVE_EVERY == 0:
                self._save(durable=False)
            await asyncio.sleep(_SAMPLE_SECONDS)

    def finish(self, controller: CrawlController) -> None:
        self._lists_stale_at = self._chart_every = 0
        if controller.statistics.fetched != self._charted[1]:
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
            rate = round(max(0, totals.fetched - fetched_then) / (now - then), 2)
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
        more = self._details() if details else None
        state: JobState = controller.state.value
        return Snapshot(state, controller.reason, self._rate(), controller.statistics, more, self.job_digest)

    def _details(self) -> Details:
        controller, details = self._controller, self._listed()
        now = controller.crawl.clock()
        details.toes = [
            ToeView(toe.number, toe.stage.name.lower(), toe.curi.url, round(now - toe.busy_since, 1))
            if toe.curi and toe.stage
            else ToeView(toe.number)
            for toe in controller.toes
        ]
        details.idle = why_toes_are_idle(controller, self._frontier)
        details.history = self._history
        details.passes = [*self._passes, present_pass(controller.statistics)]
        return details

    def _listed(self) -> Details:
        if (started := time.monotonic()) >= self._lists_stale_at:
            cpu_before, store = time.thread_time(), self._controller.store
            hosts = [HostView(host, **asdict(tally)) for host, tally in host_tallies(store)]
            seeds = [SeedView(seed.url, seed.status, seed.redirect, seed.failure) for seed in seed_results(store)]
            self._lists = Details(
                hosts=heapq.nsmallest(TOP_HOSTS, hosts, key=lambda host: (-host.fetched, -host.queued, host.host)),
                host_count=len(hosts),
                seeds=heapq.nsmallest(SHOWN_SEEDS, seeds, key=lambda seed: (not seed.failure, seed.url)),
                seed_count=len(seeds),
            )
            self._lists_stale_at = started + (time.thread_time() - cpu_before) / _SHARE_OF_TIME
        return self._lists
