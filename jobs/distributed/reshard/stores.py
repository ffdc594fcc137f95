"""Reads the old shards' databases and fills the new ones."""

import contextlib
from collections.abc import Iterator, Sequence

from toecrawl.engine.storage.store import SHARD, Changes, Store
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder

_BUFFERED_BYTES = 2 << 20
_BYTES_A_ROW = 150


def opened(folder: CrawlFolder) -> contextlib.closing[LevelStore]:
    return contextlib.closing(LevelStore(folder.database))


def site_partitions(store: Store) -> Iterator[int]:
    """Those that have rows."""
    partition = 0
    while (row := next(store.scan(b"", partition.to_bytes(2)), None)) and row[0][:2] != SHARD.to_bytes(2):
        yield (partition := int.from_bytes(row[0][:2]))
        partition += 1


class NewShard:
    """Its rows are written in batches. Nothing reads them before the switch, so a batch may end anywhere."""

    def __init__(self, folder: CrawlFolder, store: Store, predecessor: int) -> None:
        self.folder, self.store, self.number = folder, store, folder.shard.number
        self.predecessor = predecessor
        """The old shard whose word counts where the old ones disagree."""
        self._unwritten: Changes = {}
        self._size = 0

    def get(self, key: bytes) -> bytes | None:
        return self._unwritten[key] if key in self._unwritten else self.store.get(key)

    def put(self, key: bytes, value: bytes | None) -> None:
        self._unwritten[key] = value
        self._size += len(key) + len(value or b"") + _BYTES_A_ROW
        if self._size > _BUFFERED_BYTES:
            self.flush()

    def put_all(self, changes: Changes) -> None:
        for key, value in changes.items():
            self.put(key, value)

    def flush(self) -> None:
        self.store.write(self._unwritten)
        self._unwritten, self._size = {}, 0


class Heirs:
    """The new shards that are open. They are only some of `count`, if that is large."""

    def __init__(self, shards: Sequence[NewShard], count: int) -> None:
        self.count = count
        self._shards = {shard.number: shard for shard in shards}

    def __iter__(self) -> Iterator[NewShard]:
        return iter(self._shards.values())

    def of(self, partition: int) -> NewShard | None:
        return self._shards.get(partition % self.count)
