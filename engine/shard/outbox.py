"""The outbox, through which links and shared rows reach another shard exactly once.

Each commit adds link batches for other shards, with sequence numbers. The receiver commits a batch's number together
with its contents, and the sender keeps the batch until that is acknowledged.
"""

from collections.abc import Iterable

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.staging import KnownUrl, Staged, encode_value
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.util.pacing import Steps

MAX_BATCH_URLS = 1000
"""A link batch must fit in one message, however long its URLs are."""
_MAX_SENT_BYTES = 1 << 20


class LinkBatch(msgspec.Struct, array_like=True):
    urls: list[KnownUrl] = []
    rows: Changes = {}


_decode_batch = msgspec.msgpack.Decoder(LinkBatch).decode


class SequenceNumbers(msgspec.Struct):
    """The numbers of the last link batches that a shard has exchanged. Each list is indexed by the other shard."""

    sent: list[int]
    acknowledged: list[int]
    received: list[int]


def mismatch(one: int, other: int) -> CrawlError:
    return CrawlError(
        f"the states of shards {one} and {other} do not belong together: one of them was lost, or put back from a copy"
        "; to make the folder usable, run `toecrawl repair` on it"
    )


def _batch_key(destination: int, number: int) -> bytes:
    return Table.OUTBOX.key("#") + destination.to_bytes(2) + number.to_bytes(8)


def _counter(name: str, other: int) -> bytes:
    return Table.OUTBOX.key(f"{name} {other}")


class LinkOutbox:
    """A shard's end of the exchange. Batches are numbered from 1 between each two shards, anew in each pass."""

    def __init__(self, store: Store, shard: Shard, shared_prefixes: tuple[bytes, ...] = ()) -> None:
        self.shared_prefixes = shared_prefixes
        """Changes to keys with these prefixes are sent to every shard."""
        self._store, self._shard = store, shard
        self.sent, self.acknowledged, self.received = map(self._read, ("sent", "acknowledged", "received"))
        self._accepted = list(self.received)
        """Like `received`, but it includes the batches that are not yet committed."""
        self._planned: dict[int, list[LinkBatch]] = {}
        self._arrived: list[tuple[int, int]] = []
        self._from_others: set[bytes] = set()

    def sequences(self) -> SequenceNumbers:
        return SequenceNumbers(self.sent, self.acknowledged, self.received)

    def _read(self, name: str) -> list[int]:
        return [int(self._store.get(_counter(name, other)) or 0) for other in range(self._shard.count)]

    def plan(self, urls: Iterable[KnownUrl], changes: Changes) -> Steps[None]:
        """Put these URLs in the outbox, and the shared rows that are among `changes`."""
        shard, planned = self._shard, self._planned
        if shard.is_alone:
            return
        shared = {key: value for key, value in changes.items() if key.startswith(self.shared_prefixes)}
        if own := {key: value for key, value in shared.items() if key not in self._from_others}:
            planned |= {other: [LinkBatch(rows=own)] for other in range(shard.count) if other != shard.number}
        self._from_others -= shared.keys()
        for known in urls:
            batches = planned.setdefault(shard.owner_of(known.url), [])
            if not batches or len(batches[-1].urls) >= MAX_BATCH_URLS:
                batches.append(LinkBatch())
            batches[-1].urls.append(known)
            yield
        for other, batches in planned.items():
            for number, batch in enumerate(batches, self.sent[other] + 1):
                changes[_batch_key(other, number)] = encode_value(batch)
                yield
            changes[_counter("sent", other)] = b"%d" % (self.sent[other] + len(batches))
        self._arrived = [
            (other, int(last))
            for other, accepted in enumerate(self._accepted)
            if accepted > self.received[other] and (last := changes.get(_counter("received", other)))
        ]

    def committed(self) -> None:
        for other, batches in self._planned.items():
            self.sent[other] += len(batches)
        for other, number in self._arrived:
            self.received[other] = number
        self._planned, self._arrived = {}, []

    def next_batches(self, destination: int) -> tuple[int, list[bytes]]:
        """The sequence number of the oldest unacknowledged batch, and about a megabyte of batches from there on."""
        first, batches, size = self.acknowledged[destination] + 1, [], 0
        for number in range(first, self.sent[destination] + 1):
            batches.append(self._store.get(_batch_key(destination, number)) or b"")
            size += len(batches[-1])
            if size > _MAX_SENT_BYTES:
                break
        return first, batches

    def acknowledge(self, destination: int, last: int) -> Changes:
        """The changes that drop the batches up to `last`. If they are lost, the batches are sent again and ignored."""
        numbers = range(self.acknowledged[destination] + 1, last + 1)
        self.acknowledged[destination] = last
        done: Changes = {_batch_key(destination, number): None for number in numbers}
        return done | {_counter("acknowledged", destination): b"%d" % last}

    def receive(self, source: int, first: int, batches: list[bytes]) -> Staged | None:
        """Stage the batches that are new, of those numbered from `first` on. None if none is new, or there is a gap."""
        already = self._accepted[source] + 1 - first
        if not 0 <= already < len(batches):
            return None
        staged = Staged()
        for batch in map(_decode_batch, batches[already:]):
            staged.known += batch.urls
            staged.rows |= batch.rows
        self._from_others |= {key for key in staged.rows if key.startswith(self.shared_prefixes)}
        self._accepted[source] = last = first + len(batches) - 1
        staged.rows[_counter("received", source)] = b"%d" % last
        return staged
