"""Activates and deactivates queues. A bounded number are active, in memory; the inactive ones wait on disk."""

import contextlib
import logging
import math
from collections.abc import Iterator
from itertools import islice

from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.util.pacing import Steps
from toecrawl.engine.waiting import most_waits
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.liveness import Liveness
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.inactive import (
    ACTIVE_LANE,
    SNOOZED_LANE,
    InactiveQueues,
    activation_key,
    lane_of,
    position_of,
)
from toecrawl.frontier.queues.rows import QueueEntry, precedence
from toecrawl.frontier.queues.scheduler import Scheduler
from toecrawl.frontier.queues.work_queue import WorkQueue

TARGET_ACTIVE = 5000
"""How many queues are active. Up to twice as many are, for a better head or while all the active ones are snoozed."""
SESSION_BUDGET = 50
"""After this many URIs a queue makes way for an inactive one. Until then its host's caches stay warm."""
FAIR_SHARE = 10
"""One lease in this many goes by rank alone, so that live hosts cannot keep the others waiting for ever."""
_LATER = {Liveness.LIVE: 0, Liveness.UNTRIED: 5, Liveness.FAILING: 3600}
"""When room is made, a queue counts as if it had this many more seconds to wait."""
_LIVENESSES = tuple(Liveness)
_TURN = Table.META.key("turn")
_NAMES_AT_ONCE = 1000
log = logging.getLogger(__name__)


class ActiveQueues:
    def __init__(self, store: Store, throttles: HostThrottles, toes: int) -> None:
        self.active: dict[str, WorkQueue] = {}
        self.scheduler = Scheduler(throttles, self._forget)
        self._store, self._throttles, self._inactive = store, throttles, InactiveQueues(store)
        self._target = max(TARGET_ACTIVE, 2 * toes)
        self.probes = 0
        """How many leased URIs are from hosts that are not live."""
        self.is_being_planned = False
        """While a plan is made, none is taken from the activation order, since the plan may keep its key there."""
        self._most_probes = max(most_waits(), toes)
        self._leases = 0
        self._turn = int(store.get(_TURN) or 0)
        self._unsaved: dict[WorkQueue, bool] = {}
        """The queues that the next plan saves, each with whether it was loaded only to be given rows."""
        self._being_saved: list[WorkQueue] = []
        self._deactivating: dict[WorkQueue, bool] = {}
        """The queues that the commit being written deactivates, each with whether its activation key is new."""
        self._pinned: set[WorkQueue] = set()

    @property
    def is_at_limit(self) -> bool:
        """Whether so many queues are active that no more can be, until a commit has deactivated some."""
        return len(self.active) >= 2 * self._target

    @property
    def _may_activate(self) -> bool:
        return not (self.is_being_planned or self.is_at_limit)

    @property
    def is_full_of_probes(self) -> bool:
        """Whether failing hosts must wait for a probe to end. They may have half of the probes, untried ones all."""
        return 2 * self.probes >= self._most_probes

    @property
    def needs_room(self) -> bool:
        return len(self.active) - len(self._deactivating) > 1.5 * self._target

    def peek(self, name: str) -> WorkQueue | None:
        """The active queue of this name, or else a copy of the inactive one, which must not be changed."""
        if queue := self.active.get(name):
            return queue
        value = self._store.get(Table.QUEUES.key(name))
        return WorkQueue.load(name, value, self._store) if value else None

    def names(self, start: str = "") -> Iterator[str]:
        """The names of all queues that have rows, in order. The store may change between one name and the next."""
        prefix, key = Table.QUEUES.key(), Table.QUEUES.key(start)
        while True:
            with contextlib.closing(self._store.scan(prefix, key)) as rows:
                keys = [key for key, _ in islice(rows, _NAMES_AT_ONCE)]
            if not keys:
                return
            yield from (key[len(prefix) :].decode() for key in keys)
            key = keys[-1] + b"\0"

    def get_for_plan(self, name: str, partition: int) -> WorkQueue:
        """The queue that a plan is about to change, made if need be. It is saved with that plan."""
        if queue := self.active.get(name):
            self._unsaved.setdefault(queue, False)
        else:
            queue = self.active[name] = self.peek(name) or WorkQueue(name, partition, self._store)
            self._unsaved[queue] = True
        return queue

    def get_active(self, name: str, partition: int) -> WorkQueue:
        """The queue, made and activated if need be, for use outside a plan. The caller schedules it."""
        queue = self.peek(name) or WorkQueue(name, partition, self._store)
        self._activate(queue)
        return queue

    def _activate(self, queue: WorkQueue) -> None:
        if queue.activation_key and (queue.name not in self.active or queue in self._deactivating):
            log.debug("activated queue %s", queue.name)
            self._unsaved[queue] = False
        self._deactivating.pop(queue, None)
        self.active[queue.name] = queue

    def _forget(self, queue: WorkQueue) -> None:
        """Drop an unused queue from memory, but not while the store still has an older state of it."""
        if queue not in self._unsaved and queue not in self._pinned:
            self.active.pop(queue.name, None)

    def next_entry(self, now: float) -> QueueEntry | None:
        """Lease the best entry, after activating the queues that have better heads."""
        while self._may_activate and (lane := self._inactive.unranked_lane(now)) is not None:
            self._activate_from(lane, now)
        self.scheduler.wake(now)
        while best := self._best_heads():
            liveness = self._choose(best)
            rank = best[liveness]
            if self.scheduler.best_rank(liveness) != rank:
                self._activate_from(lane_of(liveness, rank), now)
                continue
            if self._may_activate and len(self.active) < self._target and self._inactive.best_rank(liveness) == rank:
                self._activate_from(lane_of(liveness, rank), now)
            if entry := self.scheduler.take_best(liveness, now):
                entry.is_probe = self._throttles.liveness(entry.row.url) is not Liveness.LIVE
                self.probes += entry.is_probe
                self._leases += 1
                return entry
        return None

    def _best_heads(self) -> dict[Liveness, int]:
        """The best rank on offer for each liveness."""
        worst = Liveness.FAILING
        if self.is_full_of_probes:
            worst = Liveness.UNTRIED if self.probes < self._most_probes else Liveness.LIVE
        may_activate, best = self._may_activate, {}
        for liveness in _LIVENESSES[: worst + 1]:
            ready = self.scheduler.best_rank(liveness)
            inactive = self._inactive.best_rank(liveness) if may_activate else None
            if inactive is not None and (ready is None or inactive < ready):
                best[liveness] = inactive
            elif ready is not None:
                best[liveness] = ready
        return best

    def _choose(self, best: dict[Liveness, int]) -> Liveness:
        if len(best) == 1:
            return next(iter(best))
        if self._leases % FAIR_SHARE == FAIR_SHARE - 1:
            return min(best, key=lambda liveness: (best[liveness], -liveness))
        return min(best, key=lambda liveness: precedence(liveness, best[liveness]))

    def _activate_from(self, lane: int, now: float) -> None:
        key, name = self._inactive.pop(lane)
        if (queue := self.peek(name)) and queue.activation_key == key:
            if lane == ACTIVE_LANE:  # its delay is from an earlier run, whose job may have had longer ones
                queue.delayed_until = min(queue.delayed_until, now + self._throttles.longest_delay)
            self._activate(queue)
            self.scheduler.schedule(queue, now)

    def next_wake(self) -> float | None:
        times = self.scheduler.next_wake(), self._inactive.next_due() if self._may_activate else None
        return min((time for time in times if time is not None), default=None)

    def save(self, changes: Changes, now: float) -> Steps[None]:
        """Add the changed queues to a plan, and deactivate those that should make room."""
        unsaved, self._unsaved = self._unsaved, {}
        self._pinned = set(unsaved)
        # The queues that came first may stay active, so later arrivals do not count yet.
        later_arrivals = list(unsaved.values()).count(True)
        for queue, only_given_rows in unsaved.items():
            if only_given_rows:
                later_arrivals -= 1
            rank = queue.known_rank
            is_crowded = len(self.active) - len(self._deactivating) - later_arrivals > self._target
            lane = None if rank is None else self._lane_to_leave_for(queue, rank, only_given_rows, is_crowded, now)
            if lane is not None:
                key = queue.activation_key
                keeps_key = only_given_rows and key and position_of(key)[0] in (lane, SNOOZED_LANE)
                self._deactivate(queue, key if keeps_key else self._key_at_back(lane, queue), changes, now)
            else:
                self._save_queue(queue, activation_key(ACTIVE_LANE, 0, queue.name) if queue.has_rows else b"", changes)
            yield
        if self.needs_room:
            yield from self._make_room(changes, now)
        if self._deactivating:
            changes[_TURN] = b"%d" % self._turn

    def _lane_to_leave_for(
        self, queue: WorkQueue, rank: int, only_given_rows: bool, is_crowded: bool, now: float
    ) -> int | None:
        """The lane in which a changed queue should wait on disk, or None if it stays active."""
        if not (is_crowded or queue.served >= SESSION_BUDGET) or not queue.can_deactivate:
            return None
        liveness = self._throttles.liveness(queue.last_url) if queue.last_url else Liveness.LIVE
        rival = 0 if self._inactive.unranked_lane(now) is not None else self._inactive.best_rank(liveness)
        is_outranked = rival is not None and rival < rank and queue.served > 0
        has_spent_budget = queue.served >= SESSION_BUDGET and rival is not None and rival <= rank
        leaves = has_spent_budget or (is_crowded and (only_given_rows or is_outranked))
        return lane_of(liveness, rank) if leaves else None

    def _make_room(self, changes: Changes, now: float) -> Steps[None]:
        """Deactivate the queues that have longest to wait, until the target is met."""
        starts = []
        for queue in self.staying_active():
            if queue.can_deactivate and not queue.has_incoming:
                starts.append((queue, *self._next_start(queue, now)))
            yield
        starts.sort(key=lambda start: (start[1] + _LATER[start[2]], start[3]))
        for queue, wake, liveness, rank in starts[::-1][: len(self.active) - len(self._deactivating) - self._target]:
            yield
            if not queue.can_deactivate or self.active.get(queue.name) is not queue:  # it has been used meanwhile
                continue
            if wake > now or not rank:
                key = activation_key(SNOOZED_LANE, math.ceil(wake * 1000), queue.name)
            else:
                key = self._key_at_back(lane_of(liveness, rank), queue)
            self._deactivate(queue, key, changes, now)

    def _next_start(self, queue: WorkQueue, now: float) -> tuple[float, Liveness, int]:
        """When the queue could next be leased from, its host's liveness, and its head's rank, or 0 if none is due."""
        entry, due = queue.head(now)
        wake = max(now, queue.delayed_until, (due or 0) if entry is None else 0)
        if entry is None:
            return wake, Liveness.LIVE, 0
        throttle = self._throttles[host_of(entry.row.url)]
        wake = max(wake, throttle.not_before, now + 1 if throttle.is_full else 0)
        return wake, throttle.liveness(entry.row.url), entry.rank

    def _key_at_back(self, lane: int, queue: WorkQueue) -> bytes:
        self._turn += 1
        return activation_key(lane, self._turn, queue.name)

    def _deactivate(self, queue: WorkQueue, key: bytes, changes: Changes, now: float) -> None:
        log.debug("deactivating queue %s after %d fetches", queue.name, queue.served)
        self._deactivating[queue] = key != queue.activation_key
        self._pinned.add(queue)
        self._unsaved.pop(queue, None)  # it may have been activated during this plan, and the next must not save it
        self.scheduler.remove(queue, now)
        self._save_queue(queue, key, changes)

    def _save_queue(self, queue: WorkQueue, key: bytes, changes: Changes) -> None:
        if key != queue.activation_key:
            self._inactive.move(queue.activation_key, key, changes)
            queue.activation_key = key
        queue.save(changes)
        self._being_saved.append(queue)

    def committed(self, now: float) -> Steps[None]:
        saved, self._being_saved = dict.fromkeys(self._being_saved), []
        for queue in saved:
            self._pinned.remove(queue)
            queue.committed()
            has_new_key = self._deactivating.pop(queue, None)
            if has_new_key is None:
                self.scheduler.schedule(queue, now)
            else:
                del self.active[queue.name]
                if has_new_key:
                    self._inactive.added(queue.activation_key)
            yield

    def staying_active(self) -> list[WorkQueue]:
        return [queue for queue in self.active.values() if queue not in self._deactivating]
