"""Whose turn it is: among the queues that have rested and whose host lets them in, the best head goes first."""

import itertools
from collections.abc import Callable
from heapq import heappop, heappush

from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostGates
from toecrawl.frontier.queues.rows import Lease
from toecrawl.frontier.queues.work_queue import WorkQueue

_Place = tuple[int, int, WorkQueue, Lease]
"""A rank, the turn that orders equals, the queue, and its head."""


class Scheduler:
    """A queue with something to give has a place: ready, or at the gate of a host.

    One that rests, or whose retry is not yet due, has an alarm.
    An old place or alarm stays in its heap, and is skipped when it comes up.
    """

    def __init__(self, gates: HostGates, on_unused: Callable[[WorkQueue], None]) -> None:
        self._gates, self._on_unused = gates, on_unused
        self._outdated = 0
        self._places: dict[WorkQueue, _Place] = {}
        self._ready: list[_Place] = []
        self._alarm_of: dict[WorkQueue, float] = {}
        self._alarms: list[tuple[float, int, WorkQueue]] = []
        self._at_gate: dict[str, list[_Place]] = {}
        self._gate_times: list[tuple[float, str]] = []
        self._timed_gates: set[str] = set()
        self._let_in_by: dict[WorkQueue, str] = {}
        self._turns = itertools.count()

    def place(self, queue: WorkQueue, now: float) -> None:
        """Call it whenever the queue has changed."""
        if queue.busy:
            return
        ticket, due = (None, queue.rest_until) if queue.rest_until > now else queue.head(now)
        if due is None:
            self._alarm_of.pop(queue, None)
        elif self._alarm_of.get(queue) != due:
            self._alarm_of[queue] = due
            heappush(self._alarms, (due, next(self._turns), queue))
        old = self._places.get(queue)
        if old and old[3] is ticket:
            return
        self._leave(queue, now)
        if ticket:
            place = self._places[queue] = ticket.rank, next(self._turns), queue, ticket
            heappush(self._ready, place)
        elif due is None and queue.is_unused:
            self._on_unused(queue)
        if old:
            self._count_outdated()

    def remove(self, queue: WorkQueue, now: float) -> None:
        had_a_place = queue in self._places or queue in self._alarm_of
        self._leave(queue, now)
        self._alarm_of.pop(queue, None)
        if had_a_place:
            self._count_outdated()

    def _count_outdated(self) -> None:
        self._outdated += 1
        if self._outdated > len(self._places) + len(self._alarm_of):
            self._drop_old_places()

    def _drop_old_places(self) -> None:
        """They may never come up, as in a crawl that goes ever deeper, and they keep parked queues in memory."""
        self._outdated = 0
        self._alarms = sorted(alarm for alarm in self._alarms if self._alarm_of.get(alarm[2]) == alarm[0])
        for heap in (self._ready, *self._at_gate.values()):
            heap[:] = sorted(filter(self._is_current, heap))

    def best_rank(self, now: float) -> int | None:
        self._wake(now)
        while self._ready and not self._is_current(self._ready[0]):
            heappop(self._ready)
        return self._ready[0][0] if self._ready else None

    def _leave(self, queue: WorkQueue, now: float) -> None:
        self._places.pop(queue, None)
        if host := self._let_in_by.pop(queue, None):
            self.open_gate(host, now)

    def _is_current(self, place: _Place) -> bool:
        return self._places.get(place[2]) is place

    def open_gate(self, host: str, now: float) -> None:
        """Let the best waiting queue in, if the host allows. When that one has had its turn, the next is asked."""
        waiting = self._at_gate.get(host)
        if waiting is None or (gate := self._gates[host]).is_full:
            return
        if gate.not_before > now:
            if host not in self._timed_gates:
                self._timed_gates.add(host)
                heappush(self._gate_times, (gate.not_before, host))
            return
        while waiting:
            if self._is_current(place := heappop(waiting)):
                self._let_in_by[place[2]] = host
                heappush(self._ready, place)
                break
        if not waiting:
            del self._at_gate[host]

    def open_gates(self, now: float) -> None:
        for host in list(self._at_gate):
            self.open_gate(host, now)

    def next_ticket(self, now: float) -> Lease | None:
        self._wake(now)
        while self._ready:
            place = heappop(self._ready)
            if not self._is_current(place):
                continue
            _, _, queue, ticket = place
            gate = self._gates[host_of(ticket.row.url)]
            if gate.not_before > now or gate.is_full:
                heappush(self._at_gate.setdefault(gate.name, []), place)
                if host := self._let_in_by.pop(queue, None):
                    self.open_gate(host, now)
                self.open_gate(gate.name, now)
                continue
            gate.connections += 1
            queue.take(ticket)
            self._leave(queue, now)
            return ticket
        return None

    def _wake(self, now: float) -> None:
        while self._alarms and self._alarms[0][0] <= now:
            due, _, queue = heappop(self._alarms)
            if self._alarm_of.get(queue) == due:
                del self._alarm_of[queue]
                self.place(queue, now)
        while self._gate_times and self._gate_times[0][0] <= now:
            host = heappop(self._gate_times)[1]
            self._timed_gates.remove(host)
            self.open_gate(host, now)

    def next_wake(self) -> float | None:
        while self._alarms and self._alarm_of.get(self._alarms[0][2]) != self._alarms[0][0]:
            heappop(self._alarms)
        return min((heap[0][0] for heap in (self._alarms, self._gate_times) if heap), default=None)
