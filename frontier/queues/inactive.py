"""The activation order: the list on disk in which inactive queues wait. Every stored queue has one key in it."""

import contextlib
import struct
from bisect import insort
from collections import deque
from dataclasses import dataclass, field
from itertools import islice

from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.liveness import Liveness

ACTIVE_LANE = 0
"""The lane of the active queues. Only a new run reads it."""
SNOOZED_LANE = 0xFFFFFFFF
"""The lane ordered by wake time. Each other lane is made by `lane_of`, and is ordered by turn."""
_RANK_BITS = 28

_PREFIX = Table.ACTIVATION.key()
_POSITION = struct.Struct(">IQ")
_NAME_AT = len(_PREFIX) + _POSITION.size
_LAST = 0xFFFFFFFFFFFFFFFF
_READ_AT_ONCE = 128


def lane_of(liveness: Liveness, rank: int) -> int:
    """The lane of the queues whose heads have this rank, on hosts of this liveness."""
    return liveness << _RANK_BITS | rank


def activation_key(lane: int, position: int, name: str) -> bytes:
    return _PREFIX + _POSITION.pack(lane, position) + name.encode()


def position_of(key: bytes) -> tuple[int, int]:
    lane, position = _POSITION.unpack_from(key, len(_PREFIX))
    return lane, position


@dataclass(slots=True)
class _LaneReader:
    cursor: bytes
    ahead: deque[bytes] = field(default_factory=deque)


class InactiveQueues:
    """Reads and changes the activation order.

    Each lane is read from a cursor and ends in a key that is never deleted, so deleted keys are walked over only once.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lanes: dict[int, _LaneReader] = {}
        self._unread: tuple[list[int], ...] = tuple([] for _ in Liveness)
        """For each liveness, the lanes that may have more keys, best first. The snoozed lane is not among them."""
        self._any_snoozed = False
        lane = ACTIVE_LANE
        while lane <= SNOOZED_LANE and (found := next(store.scan(_PREFIX, activation_key(lane, 0, "")), None)):
            self.added(found[0])
            lane = position_of(found[0])[0] + 1

    def move(self, old: bytes, new: bytes, changes: Changes) -> None:
        """Replace a queue's key; either may be empty. After the write, pass a deactivated queue's key to `added`."""
        if old:
            changes[old] = None
        if new:
            changes[new] = b""
            if (lane := position_of(new)[0]) not in self._lanes:
                end = activation_key(lane, _LAST, "")
                self._lanes[lane] = _LaneReader(end)
                changes[end] = b""

    def added(self, key: bytes) -> None:
        number = position_of(key)[0]
        lane = self._lanes.setdefault(number, _LaneReader(key))
        if key < lane.cursor:
            lane.cursor = min(key, lane.ahead[0]) if lane.ahead else key
            lane.ahead.clear()
        if number == SNOOZED_LANE:
            self._any_snoozed = True
        elif number not in self._unread[number >> _RANK_BITS]:
            insort(self._unread[number >> _RANK_BITS], number)

    def _first(self, number: int) -> bytes | None:
        lane = self._lanes[number]
        if not lane.ahead:
            end = activation_key(number, _LAST, "")
            with contextlib.closing(self._store.scan(_PREFIX, lane.cursor)) as rows:
                for key, _ in islice(rows, _READ_AT_ONCE):
                    if key >= end:
                        break
                    lane.ahead.append(key)
                    lane.cursor = key + b"\0"
        return lane.ahead[0] if lane.ahead else None

    def next_due(self) -> float | None:
        key = self._first(SNOOZED_LANE) if self._any_snoozed else None
        self._any_snoozed = key is not None
        return position_of(key)[1] / 1000 if key else None

    def unranked_lane(self, now: float) -> int | None:
        """A lane with a queue that must be activated before its rank is known: one that is due, or was active."""
        if self._any_snoozed and (due := self.next_due()) is not None and due <= now:
            return SNOOZED_LANE
        return ACTIVE_LANE if self.best_rank(Liveness.LIVE) == ACTIVE_LANE else None

    def best_rank(self, liveness: Liveness) -> int | None:
        unread = self._unread[liveness]
        while unread and self._first(unread[0]) is None:
            del unread[0]
        return unread[0] - lane_of(liveness, 0) if unread else None

    def pop(self, lane: int) -> tuple[bytes, str]:
        """Take the first key of a lane that was just found to have one, and its queue's name. It may be stale."""
        key = self._lanes[lane].ahead.popleft()
        return key, key[_NAME_AT:].decode()
