"""Moves the batches that `committed` hooks have yet to get, and keeps the numbers of later ones apart."""

from collections.abc import Sequence

import msgspec

from toecrawl.engine.storage.store import Store, Table
from toecrawl.jobs.distributed.reshard.drain import OldShard
from toecrawl.jobs.distributed.reshard.stores import Heirs, NewShard

_NUMBERS_A_SHARD = 10**10
"""Years of commits."""
_decode = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class BatchMover:
    """A hook may name what it writes by a batch's number and an id in its state, and new shards may share that id.

    So each has a range of numbers of its own, above all the old ones. An old batch keeps its number on a shard that
    has its old shard's state. Elsewhere that number may have been used, so it gets a new one.
    """

    def __init__(self, old: Sequence[OldShard], predecessors: Sequence[int], heirs: Heirs) -> None:
        highest = max(shard.totals.commits for shard in old)
        self.last_numbers = {heir.number: highest + heir.number * _NUMBERS_A_SHARD for heir in heirs}
        self.renumbered = 0
        self._predecessors, self._heirs = predecessors, heirs

    def move(self, store: Store, source: int) -> None:
        has_successor = source in self._predecessors
        if heir := self._heirs.of(self._predecessors.index(source) if has_successor else source):
            for key, entry in store.scan(Table.JOURNAL.key()):
                heir.put(*((key, entry) if has_successor else self._renumber(key, entry, heir)))

    def _renumber(self, key: bytes, entry: bytes, heir: NewShard) -> tuple[bytes, bytes]:
        self.renumbered += 1
        self.last_numbers[heir.number] = number = self.last_numbers[heir.number] + 1
        return key[:-8] + number.to_bytes(8), msgspec.json.encode({**_decode(entry), "number": number})
