"""What one shard sends another, so that it arrives exactly once.

Each commit adds numbered parcels for other shards to the outbox. The receiver commits a parcel's number together with
its contents, and the sender keeps the parcel until it has heard of that.
"""

import contextlib
from collections.abc import Iterable, Iterator

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.staging import KnownUrl, Staged, encode_value
from toecrawl.engine.storage.store import Changes, Store, Table

MAX_PARCEL_URLS = 1000
"""However long they are, a parcel must fit in one message."""
_MAX_SENT_BYTES = 1 << 20


class Parcel(msgspec.Struct, array_like=True):
    urls: list[KnownUrl] = []
    rows: Changes = {}


_decode_parcel = msgspec.msgpack.Decoder(Parcel).decode


class Ledger(msgspec.Struct):
    """For each other shard, the number of the last parcel."""

    sent: list[int]
    acknowledged: list[int]
    received: list[int]


def mismatch(one: int, other: int) -> CrawlError:
    return CrawlError(
        f"the states of shards {one} and {other} do not belong together: one of them was lost, or put back from a copy"
    )


def _parcel_key(destination: int, number: int) -> bytes:
    return Table.OUTBOX.key("#") + destination.to_bytes(2) + number.to_bytes(8)


def _counter(name: str, other: int) -> bytes:
    return Table.OUTBOX.key(f"{name} {other}")


class Mail:
    """Parcels are numbered from 1 between each two shards, anew in each pass."""

    def __init__(self, store: Store, shard: Shard, shared_prefixes: tuple[bytes, ...] = ()) -> None:
        self.shared_prefixes = shared_prefixes
        """Changes to the keys that begin so are sent to every shard."""
        self._store, self._shard = store, shard
        self.sent, self.acknowledged, self._taken = (self._read(name) for name in ("sent", "acknowledged", "received"))
        self.received = list(self._taken)
        """As `sent`, for each shard: the last number that is committed."""
        self._planned: dict[int, list[Parcel]] = {}
        self._arrived: list[tuple[int, int]] = []
        self._from_others: set[bytes] = set()

    def ledger(self) -> Ledger:
        return Ledger(self.sent, self.acknowledged, self.received)

    def _read(self, name: str) -> list[int]:
        return [int(self._store.get(_counter(name, other)) or 0) for other in range(self._shard.count)]

    def plan(self, urls: Iterable[KnownUrl], changes: Changes) -> None:
        """Put these URLs in the outbox, and the shared rows that are among `changes`."""
        shard, planned = self._shard, self._planned
        if shard.is_alone:
            return
        shared = {key: value for key, value in changes.items() if key.startswith(self.shared_prefixes)}
        if own := {key: value for key, value in shared.items() if key not in self._from_others}:
            planned |= {other: [Parcel(rows=own)] for other in range(shard.count) if other != shard.number}
        self._from_others -= shared.keys()
        for known in urls:
            parcels = planned.setdefault(shard.owner_of(known.url), [])
            if not parcels or len(parcels[-1].urls) >= MAX_PARCEL_URLS:
                parcels.append(Parcel())
            parcels[-1].urls.append(known)
        for other, parcels in planned.items():
            for number, parcel in enumerate(parcels, self.sent[other] + 1):
                changes[_parcel_key(other, number)] = encode_value(parcel)
            changes[_counter("sent", other)] = b"%d" % (self.sent[other] + len(parcels))
        self._arrived = [
            (other, int(last))
            for other, taken in enumerate(self._taken)
            if taken > self.received[other] and (last := changes.get(_counter("received", other)))
        ]

    def committed(self) -> None:
        for other, parcels in self._planned.items():
            self.sent[other] += len(parcels)
        for other, number in self._arrived:
            self.received[other] = number
        self._planned, self._arrived = {}, []

    def next_parcels(self, destination: int) -> tuple[int, list[bytes]]:
        """The oldest that wait, after the number of the first."""
        first, parcels, size = self.acknowledged[destination] + 1, [], 0
        for number in range(first, self.sent[destination] + 1):
            parcels.append(self._store.get(_parcel_key(destination, number)) or b"")
            if (size := size + len(parcels[-1])) > _MAX_SENT_BYTES:
                break
        return first, parcels

    def acknowledge(self, destination: int, last: int) -> Changes:
        """Returns what to commit. If that is lost, the parcels are sent again, and ignored."""
        numbers = range(self.acknowledged[destination] + 1, last + 1)
        self.acknowledged[destination] = last
        done: Changes = {_parcel_key(destination, number): None for number in numbers}
        return done | {_counter("acknowledged", destination): b"%d" % last}

    def receive(self, source: int, first: int, parcels: list[bytes]) -> Staged | None:
        """What to commit of them, if any is new."""
        already = self._taken[source] + 1 - first
        if not 0 <= already < len(parcels):
            return None
        staged = Staged()
        for parcel in map(_decode_parcel, parcels[already:]):
            staged.known += parcel.urls
            staged.rows |= parcel.rows
        self._from_others |= {key for key in staged.rows if key.startswith(self.shared_prefixes)}
        self._taken[source] = last = first + len(parcels) - 1
        staged.rows[_counter("received", source)] = b"%d" % last
        return staged

    def unreceived(self, destination: int, received: int) -> Iterator[Parcel]:
        """For a crawl at rest: those after the last that the destination has."""
        start = _parcel_key(destination, received + 1)
        with contextlib.closing(self._store.scan(start[:-8], start)) as rows:
            yield from (_decode_parcel(value) for _, value in rows)
