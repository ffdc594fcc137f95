"""Which queues are in memory. A bounded number have seats there; the rest are parked on disk, in line."""

import contextlib
import math
from collections.abc import Iterator
from itertools import islice

from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostGates
from toecrawl.frontier.queues.inactive import ASLEEP, SEATED, Line, entry_key, place_of
from toecrawl.frontier.queues.rows import Lease
from toecrawl.frontier.queues.scheduler import Scheduler
from toecrawl.frontier.queues.work_queue import WorkQueue

SEATS = 5000
"""A parked queue with a better head, or any while all the seated ones rest, is let in up to twice this."""
SITTING = 50
"""After this many URIs a queue gives its seat to one that waits. Until then its host's caches stay warm."""
_TURN = Table.META.key("turn")
_NAMES_AT_ONCE = 1000


class Roster:
    def __init__(self, store: Store, gates: HostGates, toes: int) -> None:
        self.seated: dict[str, WorkQueue] = {}
        self.scheduler = Scheduler(gates, self._forget)
        self._store, self._gates, self._line = store, gates, Line(store)
        self._seats = max(SEATS, 2 * toes)
        self._turn = int(store.get(_TURN) or 0)
        self._unsaved: dict[WorkQueue, bool] = {}
        """Each with whether it came into memory only to be given rows."""
        self._being_saved: list[WorkQueue] = []
        self._leaving: dict[WorkQueue, bool] = {}
        """Each with whether its entry in the line is new."""
        self._pinned: set[WorkQueue] = set()

    @property
    def is_crowded(self) -> bool:
        """If so, no more queues are let in until a commit has parked some."""
        return len(self.seated) >= 2 * self._seats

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

    def to_change(self, name: str, partition: int) -> WorkQueue:
        """For a plan: the queue, made if need be, to be saved with that plan."""
        if queue := self.seated.get(name):
            self._unsaved.setdefault(queue, False)
        else:
            queue = self.seated[name] = self.stored(name) or WorkQueue(name, partition, self._store)
            self._unsaved[queue] = True
        return queue

    def to_use(self, name: str, partition: int) -> WorkQueue:
        """Outside a plan: the queue, made if need be, with a seat. The caller places it."""
        queue = self.stored(name) or WorkQueue(name, partition, self._store)
        self._seat(queue)
        return queue

    def _seat(self, queue: WorkQueue) -> None:
        if queue.entry and (queue.name not in self.seated or queue in self._leaving):
            self._unsaved[queue] = False
        self._leaving.pop(queue, None)
        self.seated[queue.name] = queue

    def _forget(self, queue: WorkQueue) -> None:
        """An unused queue goes, but not while the store still has an older state of it."""
        if queue not in self._unsaved and queue not in self._pinned:
            self.seated.pop(queue.name, None)

    def next_ticket(self, now: float) -> Lease | None:
        while not self.is_crowded and (lane := self._line.best_lane(now)) is not None:
            ready = self.scheduler.best_rank(now)
            is_better = ready is None or lane in (SEATED, ASLEEP) or lane < ready
            if is_better or (lane == ready and len(self.seated) < self._seats):
                self._call_up(lane, now)
            if not is_better:
                break
        while (ticket := self.scheduler.next_ticket(now)) is None:
            if self.is_crowded or (lane := self._line.best_lane(now)) is None:
                return None
            self._call_up(lane, now)
        return ticket

    def _call_up(self, lane: int, now: float) -> None:
        entry, name = self._line.call(lane)
        if (queue := self.stored(name)) and queue.entry == entry:
            self._seat(queue)
            self.scheduler.place(queue, now)

    def next_wake(self) -> float | None:
        times = self.scheduler.next_wake(), None if self.is_crowded else self._line.next_due()
        return min((time for time in times if time is not None), default=None)

    def save(self, changes: Changes, now: float) -> None:
        """Add the changed queues to a plan, and park those that should make room."""
        unsaved, self._unsaved = self._unsaved, {}
        self._pinned = set(unsaved)
        waiting = self._line.best_lane(now)
        # Those that came first get the free seats, so later arrivals do not count yet.
        later_arrivals = sum(unsaved.values())
        for queue, only_given_rows in unsaved.items():
            later_arrivals -= only_given_rows
            rank, is_full = queue.plain_rank, len(self.seated) - len(self._leaving) - later_arrivals > self._seats
            if rank is not None and self._should_leave(queue, rank, only_given_rows, is_full, waiting):
                keeps_place = only_given_rows and queue.entry and place_of(queue.entry)[0] in (rank, ASLEEP)
                self._park(queue, queue.entry if keeps_place else self._back_of(rank, queue), changes, now)
            else:
                self._write(queue, entry_key(SEATED, 0, queue.name) if queue.has_rows else b"", changes)
        if len(self.seated) - len(self._leaving) > 1.5 * self._seats:
            self._make_room(changes, now)
        if self._leaving:
            changes[_TURN] = b"%d" % self._turn

    def _should_leave(
        self, queue: WorkQueue, rank: int, only_given_rows: bool, is_full: bool, waiting: int | None
    ) -> bool:
        is_outranked = waiting is not None and waiting < rank and queue.served > 0
        wanted = (is_full and (only_given_rows or is_outranked)) or (
            queue.served >= SITTING and waiting is not None and waiting <= rank
        )
        return wanted and queue.can_be_parked

    def _make_room(self, changes: Changes, now: float) -> None:
        """Park those that have longest to wait."""
        movable = [q for q in self.seated.values() if q.can_be_parked and not q.has_incoming and q not in self._leaving]
        outlooks = sorted(((self._outlook(queue, now), queue) for queue in movable), key=lambda pair: pair[0])
        for (wake, rank), queue in outlooks[::-1][: len(self.seated) - len(self._leaving) - self._seats]:
            asleep = wake > now or not rank
            entry = entry_key(ASLEEP, math.ceil(wake * 1000), queue.name) if asleep else self._back_of(rank, queue)
            self._park(queue, entry, changes, now)

    def _outlook(self, queue: WorkQueue, now: float) -> tuple[float, int]:
        ticket, due = queue.head(now)
        wake = max(now, queue.rest_until, (due or 0) if ticket is None else 0)
        if ticket:
            gate = self._gates[host_of(ticket.row.url)]
            wake = max(wake, gate.not_before, now + 1 if gate.is_full else 0)
        return wake, ticket.rank if ticket else 0

    def _back_of(self, rank: int, queue: WorkQueue) -> bytes:
        self._turn += 1
        return entry_key(rank, self._turn, queue.name)

    def _park(self, queue: WorkQueue, entry: bytes, changes: Changes, now: float) -> None:
        self._leaving[queue] = entry != queue.entry
        self._pinned.add(queue)
        self.scheduler.remove(queue, now)
        self._write(queue, entry, changes)

    def _write(self, queue: WorkQueue, entry: bytes, changes: Changes) -> None:
        if entry != queue.entry:
            self._line.move(queue.entry, entry, changes)
            queue.entry = entry
        queue.save(changes)
        self._being_saved.append(queue)

    def committed(self, now: float) -> None:
        saved, leaving = dict.fromkeys(self._being_saved), self._leaving
        self._being_saved, self._leaving, self._pinned = [], {}, set()
        for queue in saved:
            queue.settle()
            if queue not in leaving:
                self.scheduler.place(queue, now)
            else:
                del self.seated[queue.name]
                if leaving[queue]:
                    self._line.added(queue.entry)

    def each_staying(self) -> list[WorkQueue]:
        return [queue for queue in self.seated.values() if queue not in self._leaving]
