"""Picks the next URI: the best head of the active queues that are neither snoozed nor held by a host throttle."""

import itertools
from collections.abc import Callable
from heapq import heappop, heappush

from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.liveness import Liveness
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.rows import PREREQUISITE_RANK, QueueEntry
from toecrawl.frontier.queues.work_queue import WorkQueue

_Candidate = tuple[int, int, WorkQueue, QueueEntry]
"""A queue's bid for the next lease: its head's rank, the turn that orders equals, the queue, and the head."""


class Scheduler:
    """Keeps the active queues in heaps. One with a head that is due is a candidate: ready, or throttled by its host.

    Ready queues have a heap for each liveness of their hosts.
    A queue in its politeness delay, or whose retry is not yet due, is snoozed.
    A stale candidate or snooze stays in its heap, and is skipped when it comes up.
    """

    def __init__(self, throttles: HostThrottles, on_unused: Callable[[WorkQueue], None]) -> None:
        self._throttles, self._on_unused = throttles, on_unused
        self.is_refused: Callable[[str], bool] | None = None
        self._stale = 0
        self._candidates: dict[WorkQueue, _Candidate] = {}
        self._ready: tuple[list[_Candidate], ...] = tuple([] for _ in Liveness)
        self._not_live: dict[str, set[WorkQueue]] = {}
        """By host, the queues that became candidates while it was not live."""
        self._snoozed_until: dict[WorkQueue, float] = {}
        self._snoozed: list[tuple[float, int, WorkQueue]] = []
        self._throttled: dict[str, list[_Candidate]] = {}
        self._host_wakeups: list[tuple[float, str]] = []
        self._hosts_to_wake: set[str] = set()
        self._admitted_by: dict[WorkQueue, str] = {}
        self._turns = itertools.count()

    def schedule(self, queue: WorkQueue, now: float) -> None:
        """Make the queue a candidate, snooze it, or report it unused. Call it whenever the queue has changed."""
        if queue.busy:
            return
        entry, due = (None, queue.delayed_until) if queue.delayed_until > now else self._head(queue, now)
        if due is None:
            self._snoozed_until.pop(queue, None)
        elif self._snoozed_until.get(queue) != due:
            self._snoozed_until[queue] = due
            heappush(self._snoozed, (due, next(self._turns), queue))
        old = self._candidates.get(queue)
        if old and old[3] is entry:
            return
        self._drop_candidate(queue, now)
        if entry:
            candidate = self._candidates[queue] = entry.rank, next(self._turns), queue, entry
            self._make_ready(candidate)
        elif due is None and queue.is_unused:
            self._on_unused(queue)
        if old:
            self._count_stale()

    def _head(self, queue: WorkQueue, now: float) -> tuple[QueueEntry | None, float | None]:
        """Like `queue.head`, but a retry for a host that is given up is due at once."""
        entry, due = queue.head(now)
        if entry is None and due and (retry := queue.head(due)[0]) and self._is_given_up(retry.row.url, now):
            return retry, None
        return entry, due

    def _is_given_up(self, url: str, now: float) -> bool:
        return self._throttles.given_up(self._throttles[host_of(url)], url, now) is not None

    def _make_ready(self, candidate: _Candidate) -> None:
        url = candidate[3].row.url
        liveness = self._throttles.liveness(url)
        heappush(self._ready[liveness], candidate)
        if liveness is not Liveness.LIVE:
            self._not_live.setdefault(host_of(url), set()).add(candidate[2])

    def host_answered(self, host: str) -> None:
        """Move the host's candidates to the heap of live hosts. They keep their turns."""
        for queue in self._not_live.pop(host, ()):
            rank, turn, _, entry = self._candidates[queue]
            candidate = self._candidates[queue] = rank, turn, queue, entry
            self._make_ready(candidate)
            self._count_stale()

    def remove(self, queue: WorkQueue, now: float) -> None:
        was_scheduled = queue in self._candidates or queue in self._snoozed_until
        self._drop_candidate(queue, now)
        self._snoozed_until.pop(queue, None)
        if was_scheduled:
            self._count_stale()

    def _count_stale(self) -> None:
        self._stale += 1
        if self._stale > len(self._candidates) + len(self._snoozed_until):
            self._drop_stale()

    def _drop_stale(self) -> None:
        """Purge the heaps. Stale items may never come up, as in an ever deeper crawl, and they hold inactive queues."""
        self._stale = 0
        self._snoozed = sorted(snooze for snooze in self._snoozed if self._snoozed_until.get(snooze[2]) == snooze[0])
        for heap in (*self._ready, *self._throttled.values()):
            heap[:] = sorted(filter(self._is_current, heap))

    def best_rank(self, liveness: Liveness) -> int | None:
        ready = self._ready[liveness]
        while ready and not self._is_current(ready[0]):
            heappop(ready)
        return ready[0][0] if ready else None

    def _drop_candidate(self, queue: WorkQueue, now: float) -> None:
        candidate = self._candidates.pop(queue, None)
        if candidate and self._not_live:
            name = host_of(candidate[3].row.url)
            if queues := self._not_live.get(name):
                queues.discard(queue)
                if not queues:
                    del self._not_live[name]
        if host := self._admitted_by.pop(queue, None):
            self.admit_next(host, now)

    def _is_current(self, candidate: _Candidate) -> bool:
        return self._candidates.get(candidate[2]) is candidate

    def admit_next(self, host: str, now: float) -> None:
        """Make the host's best throttled queue ready, if the host allows. After its turn, the next one is admitted."""
        waiting = self._throttled.get(host)
        if waiting is None or (throttle := self._throttles[host]).is_full:
            return
        if throttle.not_before > now:
            if host not in self._hosts_to_wake:
                self._hosts_to_wake.add(host)
                heappush(self._host_wakeups, (throttle.not_before, host))
            return
        while waiting:
            if self._is_current(candidate := heappop(waiting)):
                self._admitted_by[candidate[2]] = host
                self._make_ready(candidate)
                break
        if not waiting:
            del self._throttled[host]

    def admit_for_all_hosts(self, now: float) -> None:
        for host in list(self._throttled):
            self.admit_next(host, now)

    def take_best(self, liveness: Liveness, now: float) -> QueueEntry | None:
        """Lease the best head of this liveness. None if there is none, or its host does not allow that yet."""
        if self.best_rank(liveness) is None:
            return None
        candidate = heappop(self._ready[liveness])
        _, _, queue, entry = candidate
        throttle = self._throttles[host_of(entry.row.url)]
        entry.is_early = throttle.not_before > now
        if throttle.is_full or (entry.is_early and not self._needs_no_fetch(entry, now)):
            heappush(self._throttled.setdefault(throttle.name, []), candidate)
            if host := self._admitted_by.pop(queue, None):
                self.admit_next(host, now)
            self.admit_next(throttle.name, now)
            return None
        throttle.connections += 1
        queue.take(entry)
        self._drop_candidate(queue, now)
        return entry

    def _needs_no_fetch(self, entry: QueueEntry, now: float) -> bool:
        is_refused = entry.rank != PREREQUISITE_RANK and self.is_refused and self.is_refused(entry.row.url)
        return is_refused or self._is_given_up(entry.row.url, now)

    def wake(self, now: float) -> None:
        """Make ready the queues whose time has come."""
        while self._snoozed and self._snoozed[0][0] <= now:
            due, _, queue = heappop(self._snoozed)
            if self._snoozed_until.get(queue) == due:
                del self._snoozed_until[queue]
                self.schedule(queue, now)
        while self._host_wakeups and self._host_wakeups[0][0] <= now:
            host = heappop(self._host_wakeups)[1]
            self._hosts_to_wake.remove(host)
            self.admit_next(host, now)

    def next_wake(self) -> float | None:
        while self._snoozed and self._snoozed_until.get(self._snoozed[0][2]) != self._snoozed[0][0]:
            heappop(self._snoozed)
        return min((heap[0][0] for heap in (self._snoozed, self._host_wakeups) if heap), default=None)
