"""The crawl's durable map of bytes to bytes, and how its keys are laid out.

A key is a two-byte partition, a table's letter, and the rest. What belongs to no one site is in partition SHARD.
"""

from collections.abc import Generator, Iterator
from enum import Enum
from typing import Protocol

SHARD = 0xFFFF

Changes = dict[bytes, bytes | None]
"""Keys to set, or with None to delete, all at once."""


class Store(Protocol):
    def get(self, key: bytes) -> bytes | None: ...

    def scan(self, prefix: bytes, start: bytes = b"") -> Generator[tuple[bytes, bytes], None, None]:
        """The rows whose keys begin with `prefix`, in order, from the key `start` on."""

    def write(self, changes: Changes) -> None:
        """Apply all the changes or none, and sync them to disk. It may be called from a thread."""

    def prepare(self, changes: Changes) -> Changes:
        """The same changes, in a form that a thread can `write` with less work. Keys may still be set in it."""

    def close(self) -> None: ...


class Table(bytes, Enum):
    ACTIVATION = b"l"
    FILES = b"f"
    HISTORY = b"y"
    HOSTS = b"h"
    HOOK_JOURNAL = b"j"
    LINK_DETAILS = b"k"
    META = b"m"
    OUTBOX = b"o"
    PAYLOADS = b"d"
    PROCESSOR_STATE = b"p"
    QUEUES = b"q"
    QUOTAS = b"a"
    ROWS = b"r"
    SEEDS = b"s"
    SEEN_JOURNAL = b"n"
    TALLIES = b"t"
    URLS = b"u"

    def key(self, name: str = "", partition: int = SHARD) -> bytes:
        return partition.to_bytes(2) + self + name.encode()

    def scan(self, store: Store, start: bytes = b"") -> Generator[tuple[bytes, bytes], None, None]:
        """Every key and value of this table from the key `start` on, hopping from one used partition to the next."""
        partition = int.from_bytes(start[:2])
        while partition <= SHARD and (first := next(store.scan(b"", partition.to_bytes(2)), None)):
            partition = int.from_bytes(first[0][:2])
            yield from store.scan(self.key("", partition), start)
            partition += 1

    def rows(self, store: Store) -> Iterator[tuple[str, bytes]]:
        """Every name and value of this table."""
        return ((key[3:].decode(), value) for key, value in self.scan(store))
