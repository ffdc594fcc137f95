"""The details in a shard's snapshot, beyond its totals: its toes, hosts, seeds and passes."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.run.controller import ENDED, CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.statistics import host_tallies
from toecrawl.engine.storage.store import Store
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reports import seed_results
from toecrawl.jobs.runtime.brakes import main_brake
from toecrawl.jobs.runtime.idleness import why_toes_are_idle
from toecrawl.jobs.state.passes import earlier_passes, present_pass
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.jobs.views import Details, HostView, SeedView, ToeView

TOP_HOSTS, SHOWN_SEEDS = 20, 200
SHOWN_PASSES = 100
_SCAN_SECONDS, _LAST_SCAN_SECONDS = 0.03, 3.0
_AT_ONCE = 250
_SHARE_OF_TIME = 0.005
View = TypeVar("View")


def busiest_first(host: HostView) -> tuple[int, int, str]:
    return -host.fetched, -host.queued, host.host


def failed_first(seed: SeedView) -> tuple[bool, str]:
    return not seed.failure, seed.url


def _keep_best(best: list[View], views: Iterator[View], size: int, key: Callable[[View], Any]) -> Iterable[int]:
    """Keep the first `size` views by `key` in `best`. Yields the count seen, whenever `best` is up to date."""
    count = 0
    while some := list(islice(views, _AT_ONCE)):
        best[:] = sorted(best + some, key=key)[:size]
        count += len(some)
        yield count


class TopLists:
    """The hosts and seeds that the console shows. With a million of them, they are found a little at a time."""

    def __init__(self, store: Store, crawl: CrawlContext, before: Details | None) -> None:
        self._store, self._crawl, self._whole = store, crawl, before
        self._partial = Details()
        self._scan: Generator[None, None, None] | None = None
        self._spent = self._stale_at = 0.0

    def latest(self, seconds: float) -> Details:
        """Scan for about this long at most, and return the last complete lists, or else the partial ones."""
        started = time.monotonic()
        if self._scan is None and started >= self._stale_at:
            self._scan, self._spent = self._scanning(), 0
        if self._scan:
            cpu_before = time.thread_time()
            is_done = all(time.thread_time() < cpu_before + seconds for _ in self._scan)
            self._spent += time.thread_time() - cpu_before
            if is_done:
                self._whole, self._scan = self._partial, None
                self._stale_at = started + self._spent / _SHARE_OF_TIME
        return self._whole or self._partial

    def reset(self) -> None:
        """Close the scan, which releases the store. The next scan starts afresh."""
        if self._scan:
            self._scan.close()
        self._scan, self._stale_at = None, 0

    def _scanning(self) -> Generator[None, None, None]:
        found = self._partial = Details()
        hosts = (
            HostView(host, each.fetched, each.bytes, each.queued, each.refused_by_robots)
            for host, each in host_tallies(self._store)
        )
        for count in _keep_best(found.hosts, hosts, TOP_HOSTS, busiest_first):
            found.host_count = count
            yield
        seeds = seed_results(self._store, self._crawl.scope, self._crawl.shard)
        for count in _keep_best(found.seeds, seeds, SHOWN_SEEDS, failed_first):
            found.seed_count = count
            yield


class OwnDetails:
    def __init__(self, controller: LocalController, frontier: QueueFrontier) -> None:
        self._controller, self._frontier = controller, frontier
        crawl, number = controller.crawl, controller.statistics.pass_number
        before = read_snapshot(CrawlFolder(crawl.folder, crawl.shard))
        self._passes = earlier_passes(controller.store, number, SHOWN_PASSES)
        self._lists = TopLists(controller.store, crawl, before.details if before.totals.pass_number == number else None)

    def _hosts_and_seeds(self, is_final: bool) -> Details:
        if not is_final:
            return self._lists.latest(_SCAN_SECONDS)
        self._lists.reset()
        try:
            return self._lists.latest(_LAST_SCAN_SECONDS)
        finally:
            self._lists.reset()

    def __call__(self, is_final: bool = False) -> Details:
        controller = self._controller
        details = self._hosts_and_seeds(is_final or controller.state in ENDED)
        now = controller.crawl.clock()
        details.toes = [
            ToeView(toe.number, toe.stage.name.lower(), toe.curi.url, round(now - toe.busy_since, 1))
            if toe.curi and toe.stage
            else ToeView(toe.number)
            for toe in controller.toes
        ]
        busy = controller.busy_toes - controller.waiting_for_hosts
        is_running = controller.state is CrawlState.RUNNING and not controller.limit
        details.brake = main_brake(controller.crawl, self._frontier, busy) if is_running else None
        details.idle = why_toes_are_idle(controller, self._frontier, details.brake)
        details.passes = [*self._passes, present_pass(controller.statistics)]
        return details
