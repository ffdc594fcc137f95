"""One work queue: a first-in, first-out lane on disk for each rank."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import xxhash

from toecrawl.engine.errors import Damaged
from toecrawl.engine.storage.staging import encode_value
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.queues.rows import EMBED_RANK, PREREQUISITE_RANK, QueueEntry, Row, decode_row

_POSITION = struct.Struct(">IQ")


class _StoredQueue(msgspec.Struct, array_like=True):
    """A WorkQueue on disk: `rest_until` is its `delayed_until`, and `entry` its `activation_key`."""

    partition: int
    rest_until: float
    entry: bytes
    lanes: dict[int, tuple[int, int, int]]


_decode_queue = msgspec.msgpack.Decoder(_StoredQueue).decode


@dataclass(slots=True)
class _Lane:
    """The rows of one rank. They are numbered as they arrive and read by number, so no read walks over deleted keys."""

    cursor: int = 0
    end: int = 0
    count: int = 0
    incoming: int = 0
    """How many rows the commit being written adds."""
    in_memory: set[int] = field(default_factory=set)
    leaving: set[int] = field(default_factory=set)
    """Rows ahead of the cursor that the commit being written deletes."""
    unleased: list[QueueEntry] = field(default_factory=list)
    """The entries of `in_memory` that no toe has; the next one is last."""

    def is_taken(self, index: int) -> bool:
        return index in self.in_memory or index in self.leaving

    @property
    def has_next(self) -> bool:
        return bool(self.unleased) or self.count > len(self.in_memory)


class WorkQueue:
    __slots__ = (
        "_lanes",
        "_partition",
        "_prefix",
        "_store",
        "activation_key",
        "blocked",
        "busy",
        "delayed_until",
        "last_url",
        "name",
        "prerequisites",
        "served",
    )

    def __init__(self, name: str, partition: int, store: Store) -> None:
        self.name = name
        self.delayed_until = 0.0
        self.activation_key = b""
        """The queue's key in the activation order (see `inactive.py`); empty if the queue is not stored."""
        self.last_url = ""
        """The URL that was last added or leased. Its host's liveness stands for the queue's."""
        self.served = 0
        """How many of the queue's URIs were fetched since it became active."""
        self.busy = False
        self.blocked = False
        """Whether the queue waits for a prerequisite. Prerequisites that are queued in it are still leased."""
        self.prerequisites: list[QueueEntry] = []
        self._partition, self._store = partition, store
        self._prefix = Table.ROWS.key("", partition) + xxhash.xxh3_128_digest(name.encode())
        self._lanes: dict[int, _Lane] = {}

    @classmethod
    def load(cls, name: str, value: bytes, store: Store) -> "WorkQueue":
        saved = _decode_queue(value)
        queue = cls(name, saved.partition, store)
        queue.delayed_until, queue.activation_key = saved.rest_until, saved.entry
        queue._lanes = {rank: _Lane(*numbers) for rank, numbers in saved.lanes.items()}
        return queue

    def save(self, changes: Changes) -> None:
        lanes = {
            rank: (min([lane.cursor, *lane.in_memory]), lane.end, lane.count + lane.incoming)
            for rank, lane in self._lanes.items()
        }
        saved = _StoredQueue(self._partition, self.delayed_until, self.activation_key, lanes)
        changes[Table.QUEUES.key(self.name)] = msgspec.msgpack.encode(saved) if self.activation_key else None

    @property
    def has_rows(self) -> bool:
        return bool(self._lanes)

    @property
    def has_incoming(self) -> bool:
        return any(lane.incoming for lane in self._lanes.values())

    @property
    def known_rank(self) -> int | None:
        """The queue's best rank, or None if that takes a read, as with retries, or if the queue is empty."""
        rank = next(iter(self._lanes), 0)
        return rank if rank >= EMBED_RANK else None

    @property
    def can_deactivate(self) -> bool:
        """Whether the queue may leave memory: none of it is leased, and it neither holds nor awaits prerequisites."""
        if self.busy or self.blocked or self.prerequisites:
            return False
        return all(len(lane.in_memory) == len(lane.unleased) for lane in self._lanes.values())

    @property
    def size(self) -> int:
        return sum(lane.count for lane in self._lanes.values())

    @property
    def is_unused(self) -> bool:
        return not (self._lanes or self.prerequisites or self.busy or self.blocked)

    def _key(self, rank: int, index: int) -> bytes:
        return self._prefix + _POSITION.pack(rank, index)

    def add(self, rank: int, row: Row, changes: Changes) -> int:
        """Append a row to its rank's lane, and return its index. It can be leased after `committed`."""
        lane = self._lanes.get(rank)
        if lane is None:
            lane = _Lane()
            self._lanes = dict(sorted({**self._lanes, rank: lane}.items()))
        changes[self._key(rank, lane.end)] = encode_value(row)
        self.last_url = row.url
        lane.end += 1
        lane.incoming += 1
        return lane.end - 1

    def unleased_row(self, rank: int, index: int, changes: Changes) -> Row | None:
        """The row at this position, on disk or in `changes`; None if there is none, or a toe has it."""
        lane, key = self._lanes.get(rank), self._key(rank, index)
        if lane is None or (index in lane.in_memory and all(entry.index != index for entry in lane.unleased)):
            return None
        value = changes[key] if key in changes else self._store.get(key)
        return decode_row(value) if value else None

    def remove_unleased(self, entry: QueueEntry, changes: Changes) -> bool:
        """Remove a row that `unleased_row` gave. Returns whether it was a head, so the queue must be scheduled anew."""
        lane, key = self._lanes[entry.rank], self._key(entry.rank, entry.index)
        was_head = entry.index in lane.in_memory
        if key in changes:
            changes[key] = None
            lane.incoming -= 1
            if not lane.count and not lane.incoming:
                del self._lanes[entry.rank]
        else:
            self.withdraw(entry)
            self.remove(entry, changes)
        return was_head

    def remove(self, entry: QueueEntry, changes: Changes) -> None:
        lane = self._lanes[entry.rank]
        changes[self._key(entry.rank, entry.index)] = None
        lane.in_memory.remove(entry.index)
        if entry.index >= lane.cursor:
            lane.leaving.add(entry.index)
        lane.count -= 1
        if not lane.count and not lane.incoming:
            del self._lanes[entry.rank]

    def committed(self) -> None:
        for lane in self._lanes.values():
            lane.count += lane.incoming
            lane.incoming = 0
            lane.leaving.clear()

    def head(self, now: float) -> tuple[QueueEntry | None, float | None]:
        """The best entry that is due, and the time when a better one will be."""
        due: float | None = None
        for entry in self.prerequisites:
            if entry.row.not_before <= now:
                return entry, due
            due = min(due or entry.row.not_before, entry.row.not_before)
        if not self.blocked:
            for rank, lane in self._lanes.items():
                if lane.has_next:
                    entry = lane.unleased[-1] if lane.unleased else self._read(rank, lane)
                    if rank >= EMBED_RANK or entry.row.not_before <= now:
                        return entry, due
                    due = min(due or entry.row.not_before, entry.row.not_before)
        return None, due

    def _read(self, rank: int, lane: _Lane) -> QueueEntry:
        value = None if lane.is_taken(lane.cursor) else self._store.get(self._key(rank, lane.cursor))
        # There are gaps where rows were withdrawn, or committed out of turn before a restart.
        entry = QueueEntry(decode_row(value), self.name, rank, lane.cursor) if value else None
        entry = entry or next(self._on_disk(rank, lane), None)
        if entry is None:
            raise Damaged.at(Path("DIR"), f"the crawl's state is damaged: the queue {self.name} has lost rows")
        lane.in_memory.add(entry.index)
        lane.unleased.append(entry)
        lane.cursor = entry.index + 1
        return entry

    def _on_disk(self, rank: int, lane: _Lane, start: int = 0) -> Iterator[QueueEntry]:
        start, end = max(start, lane.cursor), lane.end - lane.incoming
        for key, value in self._store.scan(self._key(rank, 0)[:-8], self._key(rank, start)) if start < end else ():
            if (index := int.from_bytes(key[-8:])) < end and not lane.is_taken(index):
                yield QueueEntry(decode_row(value), self.name, rank, index)
            if index + 1 >= end:
                return

    def waiting(self, from_rank: int = 0, from_index: int = 0) -> Iterator[QueueEntry]:
        """The entries that no toe has, in order, from this position on."""
        for rank, lane in self._lanes.items():
            if rank >= from_rank:
                start = from_index if rank == from_rank else 0
                yield from sorted((entry for entry in lane.unleased if entry.index >= start), key=lambda t: t.index)
                yield from self._on_disk(rank, lane, start)

    def withdraw(self, entry: QueueEntry) -> None:
        lane = self._lanes[entry.rank]
        lane.unleased = [other for other in lane.unleased if other.index != entry.index]
        lane.in_memory.add(entry.index)

    def take(self, entry: QueueEntry) -> None:
        """Lease the entry that `head` gave."""
        self.busy, self.last_url = True, entry.row.url
        if entry.rank == PREREQUISITE_RANK:
            self.prerequisites.remove(entry)
        else:
            self._lanes[entry.rank].unleased.pop()

    def put_back(self, entry: QueueEntry) -> None:
        if entry.rank == PREREQUISITE_RANK:
            self.prerequisites.append(entry)
        else:
            self._lanes[entry.rank].unleased.append(entry)
