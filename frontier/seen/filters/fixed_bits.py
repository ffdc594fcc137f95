"""What the bitmap and the Bloom filter share: one array of bits, whose size never changes."""

from collections.abc import Iterator, Sequence

from toecrawl.frontier.seen.filters.bits import HASH_NAME, BitArray, hashed
from toecrawl.frontier.seen.filters.in_memory import InMemoryFilter
from toecrawl.frontier.seen.sizing import one_in

_WARNING_RATES = (0.5, 0.1, 0.01, 0.001)


class FixedBitsFilter(InMemoryFilter):
    hash_name = HASH_NAME

    def shape(self) -> tuple[int, int]:
        """The filter's number of bits, and of hashes for each key."""
        raise NotImplementedError

    def sizes(self) -> dict[str, float]:
        return dict(zip(("bits", "hashes"), self.shape(), strict=True))

    def clear(self) -> None:
        self.array = BitArray(*self.shape())

    def close(self) -> None:
        self.array = BitArray(1, 1)

    def contains(self, keys: Sequence[str]) -> list[bool]:
        return self.array.contains(hashed(keys))

    def insert(self, keys: Sequence[str]) -> None:
        self.array.add(hashed(keys))

    def dump(self) -> Iterator[bytes]:
        return self.array.dump()

    def load(self, chunks: Iterator[bytes]) -> None:
        for first in chunks:
            self.array.load(first, chunks)

    def error_rate(self) -> float:
        return self.array.error_rate()

    def warning(self) -> str:
        for rate in _WARNING_RATES:
            if self.error_rate() >= rate:
                return f"the {self.kind} seen filter is filling up: it now skips at least {one_in(rate)} new URLs"
        return ""
