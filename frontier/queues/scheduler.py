"""Picks the next URI: the best head of the active queues that are neither snoozed nor held by a host throttle."""

import itertools
from collections.abc import Callable
from heapq import heappop, heappush

from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.rows import QueueEntry
from toecrawl.frontier.queues.work_queue import WorkQueue

_Candidate = tuple[int, int, WorkQueue, QueueEntry]
"""A queue's bid for the next lease: its head's rank, the turn that orders equals, the queue, and the head."""


class Scheduler:
    """Keeps the active queues in heaps. One with a head that is due is a candidate: ready, or throttled by its host.

    A queue in its politeness delay, or whose retry is not yet due, is snoozed.
    A stale candidate or snooze stays in its heap, and is skipped when it comes up.
    """

    def __init__(self, throttles: HostThrottles, on_unused: Callable[[WorkQueue], None]) -> None:
        self._throttles, self._on_unused = throttles, on_unused
        self._stale = 0
        self._candidates: dict[WorkQueue, _Candidate] = {}
        self._ready: list[_Candidate] = []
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
        entry, due = (None, queue.delayed_until) if queue.delayed_until > now else queue.head(now)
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
            heappush(self._ready, candidate)
        elif due is None and queue.is_unused:
            self._on_unused(queue)
        if old:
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
        for heap in (self._ready, *self._throttled.values()):
            heap[:] = sorted(filter(self._is_current, heap))

    def best_rank(self, now: float) -> int | None:
        self._wake(now)
        while self._ready and not self._is_current(self._ready[0]):
            heappop(self._ready)
        return self._ready[0][0] if self._ready else None

    def _drop_candidate(self, queue: WorkQueue, now: float) -> None:
        self._candidates.pop(queue, None)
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
                heappush(self._ready, candidate)
                break
        if not waiting:
            del self._throttled[host]

    def admit_for_all_hosts(self, now: float) -> None:
        for host in list(self._throttled):
            self.admit_next(host, now)

    def next_entry(self, now: float) -> QueueEntry | None:
        self._wake(now)
        while self._ready:
            candidate = heappop(self._ready)
            if not self._is_current(candidate):
                continue
            _, _, queue, entry = candidate
            throttle = self._throttles[host_of(entry.row.url)]
            if throttle.not_before > now or throttle.is_full:
                heappush(self._throttled.setdefault(throttle.name, []), candidate)
                if host := self._admitted_by.pop(queue, None):
                    self.admit_next(host, now)
                self.admit_next(throttle.name, now)
                continue
            throttle.connections += 1
            queue.take(entry)
            self._drop_candidate(queue, now)
            return entry
        return None

    def _wake(self, now: float) -> None:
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
