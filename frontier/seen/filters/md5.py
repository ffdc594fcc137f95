"""The `md5` seen filter."""

from collections.abc import Iterator, Sequence

from toecrawl.frontier.seen.filters.digests import DIGEST_BYTES, md5_digests
from toecrawl.frontier.seen.filters.in_memory import InMemoryFilter, packed, unpacked

_DIGESTS_A_BUCKET = 64


class Md5Seen(InMemoryFilter):
    """The MD5 digests of the keys, in little more than their 16 bytes each.

    A bucket is digests end to end, so there are no empty slots. The table grows by linear hashing, one bucket at a
    time, so it is never copied. A match across two digests is as unlikely as a collision, and is not ruled out.
    """

    kind = hash_name = "md5"

    def clear(self) -> None:
        self._buckets = [b""]
        self._count = 0

    def _bucket_indexes(self, digests: list[bytes]) -> list[int]:
        size = len(self._buckets)
        half = 1 << size.bit_length() - 1
        mask, number = 2 * half - 1, int.from_bytes
        return [index if (index := number(digest) & mask) < size else index - half for digest in digests]

    def contains(self, keys: Sequence[str]) -> list[bool]:
        digests, buckets = md5_digests(keys), self._buckets
        return [digest in buckets[index] for digest, index in zip(digests, self._bucket_indexes(digests), strict=True)]

    def insert(self, keys: Sequence[str]) -> None:
        digests, buckets = md5_digests(keys), self._buckets
        while self._count + len(digests) > len(buckets) * _DIGESTS_A_BUCKET:
            self._split_next()
        for digest, index in zip(digests, self._bucket_indexes(digests), strict=True):
            if digest not in buckets[index]:
                buckets[index] += digest
                self._count += 1

    def _split_next(self) -> None:
        bit = len(self._buckets).bit_length() - 1
        index = len(self._buckets) - (1 << bit)
        bucket = self._buckets[index]
        byte, mask = DIGEST_BYTES - 1 - bit // 8, 1 << bit % 8
        staying: list[bytes] = []
        leaving: list[bytes] = []
        for start in range(0, len(bucket), DIGEST_BYTES):
            (leaving if bucket[start + byte] & mask else staying).append(bucket[start : start + DIGEST_BYTES])
        self._buckets[index] = b"".join(staying)
        self._buckets.append(b"".join(leaving))

    def dump(self) -> Iterator[bytes]:
        return packed(self._buckets)

    def load(self, chunks: Iterator[bytes]) -> None:
        self._buckets = list(unpacked(chunks))
        self._count = sum(map(len, self._buckets)) // DIGEST_BYTES
