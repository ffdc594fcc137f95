"""The `memory` seen filter."""

from collections.abc import Iterator, Sequence

from toecrawl.frontier.seen.filters.in_memory import InMemoryFilter, packed, unpacked


class MemorySeen(InMemoryFilter):
    """Exact: a hash set of whole keys. The quickest, and by far the largest."""

    kind = "memory"

    def clear(self) -> None:
        self._keys: set[str] = set()

    def contains(self, keys: Sequence[str]) -> list[bool]:
        return list(map(self._keys.__contains__, keys))

    def insert(self, keys: Sequence[str]) -> None:
        self._keys.update(keys)

    def dump(self) -> Iterator[bytes]:
        return packed(self._keys)

    def load(self, chunks: Iterator[bytes]) -> None:
        self._keys.update(unpacked(chunks))
