"""Which queues are in memory. A bounded number have seats there; the rest are parked on disk, in line."""

import contextlib
import math
from collections.abc import Iterator
from itertools import islice

from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.inactive import SEATED, SNOOZED_LANE, Line, entry_key, position_of
from toecrawl.frontier.queues.rows import Lease
from toecrawl.frontier.queues.scheduler import Scheduler
from toecrawl.frontier.queues.work_queue import WorkQueue

SEATS = 5000
"""A parked queue with a better head, or any while all the seated ones rest, is let in up to twice this."""
SESSION_BUDGET = 50
"""After this many URIs a queue gives its seat to one that waits. Until then its host's caches stay warm."""
_TURN = Table.META.key("turn")
_NAMES_AT_ONCE = 1000


class ActiveQueues:
    def __init__(self, store: Store, throttles: HostThrottles, toes: int) -> None:
        self.seated: dict[str, WorkQueue] = {}
        self.scheduler = Scheduler(throttles, self._forget)
        self._store, self._throttles, self._inactive = store, throttles, Line(store)
        self._target = max(SEATS, 2 * toes)
        self._turn = int(store.get(_TURN) or 0)
        self._unsaved: dict[WorkQueue, bool] = {}
        """Each with whether it came into memory only to be given rows."""
        self._being_saved: list[WorkQueue] = []
        self._deactivating: dict[WorkQueue, bool] = {}
        """Each with whether its entry in the line is new."""
        self._pinned: set[WorkQueue] = set()

    @property
    def is_at_limit(self) -> bool:
        """If so, no more queues are let in until a commit has parked some."""
        return len(self.seated) >= 2 * self._target

    def stored(self, name: str) -> WorkQueue | None:
        """The seated queue, or else a copy of the parked one, only to be looked at."""
        if queue := self.seated.get(name):
            return queue
        value = self._store.get(Table.QUEUES.key(name))
        return WorkQueue.load(name, value, self._store) if value else None

    def names(self, start: str = "") -> Iterator[str]:
        """Of all the queues that have rows, in order. The store may change between one and the next."""
        prefix, key = Table.QUEUES.key(), Table.QUEUES.key(start)
        while True:
            with contextlib.closing(self._store.scan(prefix, key)) as rows:
                keys = [key for key, _ in islice(rows, _NAMES_AT_ONCE)]
            if not keys:
                return
            yield from (key[len(prefix) :].decode() for key in keys)
            key = keys[-1] + b"\0"

    def get_for_plan(self, name: str, partition: int) -> WorkQueue:
        """For a plan: the queue, made if need be, to be saved with that plan."""
        if queue := self.seated.get(name):
            self._unsaved.setdefault(queue, False)
        else:
            queue = self.seated[name] = self.stored(name) or WorkQueue(name, partition, self._store)
            self._unsaved[queue] = True
        return queue

    def get_active(self, name: str, partition: int) -> WorkQueue:
        """Outside a plan: the queue, made if need be, with a seat. The caller places it."""
        queue = self.stored(name) or WorkQueue(name, partition, self._store)
        self._activate(queue)
        return queue

    def _activate(self, queue: WorkQueue) -> None:
        if queue.entry and (queue.name not in self.seated or queue in self._deactivating):
            self._unsaved[queue] = False
        self._deactivating.pop(queue, None)
        self.seated[queue.name] = queue

    def _forget(self, queue: WorkQueue) -> None:
        """An unused queue goes, but not while the store still has an older state of it."""
        if queue not in self._unsaved and queue not in self._pinned:
            self.seated.pop(queue.name, None)

    def next_entry(self, now: float) -> Lease | None:
        while not self.is_at_limit and (lane := self._inactive.best_lane(now)) is not None:
            ready = self.scheduler.best_rank(now)
            is_better = ready is None or lane in (SEATED, SNOOZED_LANE) or lane < ready
            if is_better or (lane == ready and len(self.seated) < self._target):
                self._activate_from(lane, now)
            if not is_better:
                break
        while (entry := self.scheduler.next_entry(now)) is None:
            if self.is_at_limit or (lane := self._inactive.best_lane(now)) is None:
                return None
            self._activate_from(lane, now)
        return entry

    def _activate_from(self, lane: int, now: float) -> None:
        key, name = self._inactive.pop(lane)
        if (queue := self.stored(name)) and queue.entry == key:
            self._activate(queue)
            self.scheduler.schedule(queue, now)

    def next_wake(self) -> float | None:
        times = self.scheduler.next_wake(), None if self.is_at_limit else self._inactive.next_due()
        return min((time for time in times if time is not None), default=None)

    def save(self, changes: Changes, now: float) -> None:
        """Add the changed queues to a plan, and park those that should make room."""
        unsaved, self._unsaved = self._unsaved, {}
        self._pinned = set(unsaved)
        best_inactive = self._inactive.best_lane(now)
        # Those that came first get the free seats, so later arrivals do not count yet.
        later_arrivals = sum(unsaved.values())
        for queue, only_given_rows in unsaved.items():
            later_arrivals -= only_given_rows
            rank, is_over_target = (
                queue.known_rank,
                len(self.seated) - len(self._deactivating) - later_arrivals > self._target,
            )
            if rank is not None and self._should_deactivate(
                queue, rank, only_given_rows, is_over_target, best_inactive
            ):
                keeps_key = only_given_rows and queue.entry and position_of(queue.entry)[0] in (rank, SNOOZED_LANE)
                self._deactivate(queue, queue.entry if keeps_key else self._key_at_back(rank, queue), changes, now)
            else:
                self._save_queue(queue, entry_key(SEATED, 0, queue.name) if queue.has_rows else b"", changes)
        if len(self.seated) - len(self._deactivating) > 1.5 * self._target:
            self._make_room(changes, now)
        if self._deactivating:
            changes[_TURN] = b"%d" % self._turn

    def _should_deactivate(
        self, queue: WorkQueue, rank: int, only_given_rows: bool, is_over_target: bool, best_inactive: int | None
    ) -> bool:
        is_outranked = best_inactive is not None and best_inactive < rank and queue.served > 0
        wanted = (is_over_target and (only_given_rows or is_outranked)) or (
            queue.served >= SESSION_BUDGET and best_inactive is not None and best_inactive <= rank
        )
        return wanted and queue.can_deactivate

    def _make_room(self, changes: Changes, now: float) -> None:
        """Park those that have longest to wait."""
        movable = [
            q for q in self.seated.values() if q.can_deactivate and not q.has_incoming and q not in self._deactivating
        ]
        starts = sorted(((self._next_start(queue, now), queue) for queue in movable), key=lambda pair: pair[0])
        for (wake, rank), queue in starts[::-1][: len(self.seated) - len(self._deactivating) - self._target]:
            is_snoozed = wake > now or not rank
            key = (
                entry_key(SNOOZED_LANE, math.ceil(wake * 1000), queue.name)
                if is_snoozed
                else self._key_at_back(rank, queue)
            )
            self._deactivate(queue, key, changes, now)

    def _next_start(self, queue: WorkQueue, now: float) -> tuple[float, int]:
        entry, due = queue.head(now)
        wake = max(now, queue.rest_until, (due or 0) if entry is None else 0)
        if entry:
            throttle = self._throttles[host_of(entry.row.url)]
            wake = max(wake, throttle.not_before, now + 1 if throttle.is_full else 0)
        return wake, entry.rank if entry else 0

    def _key_at_back(self, rank: int, queue: WorkQueue) -> bytes:
        self._turn += 1
        return entry_key(rank, self._turn, queue.name)

    def _deactivate(self, queue: WorkQueue, key: bytes, changes: Changes, now: float) -> None:
        self._deactivating[queue] = key != queue.entry
        self._pinned.add(queue)
        self.scheduler.remove(queue, now)
        self._save_queue(queue, key, changes)

    def _save_queue(self, queue: WorkQueue, key: bytes, changes: Changes) -> None:
        if key != queue.entry:
            self._inactive.move(queue.entry, key, changes)
            queue.entry = key
        queue.save(changes)
        self._being_saved.append(queue)

    def committed(self, now: float) -> None:
        saved, deactivated = dict.fromkeys(self._being_saved), self._deactivating
        self._being_saved, self._deactivating, self._pinned = [], {}, set()
        for queue in saved:
            queue.committed()
            if queue not in deactivated:
                self.scheduler.schedule(queue, now)
            else:
                del self.seated[queue.name]
                if deactivated[queue]:
                    self._inactive.added(queue.entry)

    def staying_active(self) -> list[WorkQueue]:
        return [queue for queue in self.seated.values() if queue not in self._deactivating]
