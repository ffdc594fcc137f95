"""The array of bits that the bitmap and the Bloom filters are made of."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.units import format_size

HASH_NAME = "xxh3-128"
# numpy lets go of the GIL for longer arrays, and beside a busy event loop it takes 5 ms to get it back.
_PROBES_AT_ONCE = 500
_CHUNK_BYTES = 8 << 20
_MASKS = np.array([1 << bit for bit in range(8)], np.uint8)
_HALF_WORD = np.uint64(32)


def hashed(keys: Sequence[str]) -> NDArray[np.uint64]:
    """A row of two 64-bit hashes for each key."""
    return np.frombuffer(b"".join(map(xxh3_128_digest, map(str.encode, keys))), "<u8").reshape(-1, 2)


class BitArray:
    """An array of bits, of which each key sets `hashes`. `ones` is how many are set."""

    def __init__(self, bits: int, hashes: int) -> None:
        self.bits, self.hashes, self.ones = bits, hashes, 0
        size = -(-bits // 8)
        try:
            self._bytes = np.zeros(size, np.uint8)
        except MemoryError:
            raise CrawlError(f"there is not enough memory for a seen filter of {format_size(size)}") from None
        self._steps = np.arange(hashes, dtype=np.uint64)

    def error_rate(self) -> float:
        return (self.ones / self.bits) ** self.hashes

    def _probes(self, rows: NDArray[np.uint64]) -> Iterator[NDArray[np.int64]]:
        """The bits of a few keys at a time, by double hashing."""
        count, bits = _PROBES_AT_ONCE // self.hashes, np.uint64(self.bits)
        for start in range(0, len(rows), count):
            some = rows[start : start + count]
            mixed = (some[:, :1] + some[:, 1:] * self._steps).ravel()
            mixed ^= mixed >> _HALF_WORD  # or else, where `bits` is a power of two, only the low bits would count
            yield (mixed % bits).view(np.int64)

    def hits(self, rows: NDArray[np.uint64]) -> Iterator[NDArray[np.uint8]]:
        """Yield a row for each key, a few keys at a time. A cell is not zero where one of the key's bits is set."""
        for probes in self._probes(rows):
            yield (self._bytes[probes >> 3] & _MASKS[probes & 7]).reshape(-1, self.hashes)

    def contains(self, rows: NDArray[np.uint64]) -> list[bool]:
        found: list[bool] = []
        for hits in self.hits(rows):
            found += np.logical_and.reduce(hits, axis=1).tolist()
        return found

    def add(self, rows: NDArray[np.uint64]) -> None:
        for probes in self._probes(rows):
            offsets, masks = probes >> 3, _MASKS[probes & 7]
            missing = (self._bytes[offsets] & masks) == 0
            self.ones += len(set(probes[missing].tolist()))
            while missing.any():  # of two writes to one byte, only one lasts
                offsets, masks = offsets[missing], masks[missing]
                self._bytes[offsets] |= masks
                missing = (self._bytes[offsets] & masks) == 0

    def dump(self) -> Iterator[bytes]:
        yield self.ones.to_bytes(8)
        for start in range(0, len(self._bytes), _CHUNK_BYTES):
            yield self._bytes.data[start : start + _CHUNK_BYTES].tobytes()

    def load(self, ones: bytes, chunks: Iterator[bytes]) -> None:
        """Restore what `dump` gave: `ones` is its first chunk, and only this array's others are taken from `chunks`."""
        self.ones, filled = int.from_bytes(ones), 0
        while filled < len(self._bytes):
            chunk = next(chunks)
            self._bytes.data[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
