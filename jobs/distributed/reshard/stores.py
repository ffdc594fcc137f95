"""Reads the source shards' databases, and writes the target shards'."""

import contextlib
from collections.abc import Iterator, Sequence

from toecrawl.engine.storage.store import SHARD, Changes, Store
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder

_BUFFERED_BYTES = 2 << 20
_BYTES_PER_ROW = 150


def opened(folder: CrawlFolder) -> contextlib.closing[LevelStore]:
    return contextlib.closing(LevelStore(folder.database))


def site_partitions(store: Store) -> Iterator[int]:
    """The partitions of sites that have rows in this store."""
    partition = 0
    while (row := next(store.scan(b"", partition.to_bytes(2)), None)) and row[0][:2] != SHARD.to_bytes(2):
        partition = int.from_bytes(row[0][:2])
        yield partition
        partition += 1


class TargetShard:
    """A new shard's database, with buffered writes. Nothing uses it before the switch, so it may flush anywhere."""

    def __init__(self, folder: CrawlFolder, store: Store, main_source: int) -> None:
        self.folder, self.store, self.number = folder, store, folder.shard.number
        self.main_source = main_source
        """The source shard that gives this one the most work. Its value wins where the sources disagree."""
        self._unwritten: Changes = {}
        self._size = 0

    def get(self, key: bytes) -> bytes | None:
        return self._unwritten[key] if key in self._unwritten else self.store.get(key)

    def put(self, key: bytes, value: bytes | None) -> None:
        self._unwritten[key] = value
        self._size += len(key) + len(value or b"") + _BYTES_PER_ROW
        if self._size > _BUFFERED_BYTES:
            self.flush()

    def put_all(self, changes: Changes) -> None:
        for key, value in changes.items():
            self.put(key, value)

    def flush(self) -> None:
        self.store.write(self._unwritten)
        self._unwritten, self._size = {}, 0


class TargetShards:
    """The target shards that are open, which are only some of `count` if that is large."""

    def __init__(self, shards: Sequence[TargetShard], count: int) -> None:
        self.count = count
        self._shards = {shard.number: shard for shard in shards}

    def __iter__(self) -> Iterator[TargetShard]:
        return iter(self._shards.values())

    def of(self, partition: int) -> TargetShard | None:
        return self._shards.get(partition % self.count)
