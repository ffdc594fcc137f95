"""What the filters that live in memory share: each is saved, whole, to one file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, SeenFilter
from toecrawl.frontier.seen.filters.filter_file import framed, require_match, unframed, unusable

FILE_NAME = "seen.filter"
CHUNK_BYTES = 1 << 20


def packed(items: Iterable[object]) -> Iterator[bytes]:
    """The items as MessagePack arrays of about CHUNK_BYTES each."""
    encode, count = msgspec.msgpack.Encoder().encode_into, 0
    chunk = bytearray(b"\xdd\0\0\0\0")  # an array, and room for its length
    for item in items:
        encode(item, chunk, -1)
        count += 1
        if len(chunk) >= CHUNK_BYTES:
            chunk[1:5] = count.to_bytes(4)
            yield bytes(chunk)
            del chunk[5:]
            count = 0
    chunk[1:5] = count.to_bytes(4)
    yield bytes(chunk)


def unpacked(chunks: Iterable[bytes]) -> Iterator[Any]:
    for chunk in chunks:
        yield from msgspec.msgpack.decode(chunk)


class InMemoryFilter(SeenFilter):
    saves = True
    kind: ClassVar[str]
    hash_name: ClassVar[str] = "none"
    disk = Disk()

    def sizes(self) -> dict[str, float]:
        """The settings that a saved filter must have been made with."""
        return {}

    def clear(self) -> None:
        """Empty the filter, so that it takes next to no memory."""
        raise NotImplementedError

    def insert(self, keys: Sequence[str]) -> None:
        raise NotImplementedError

    def dump(self) -> Iterator[bytes]:
        raise NotImplementedError

    def load(self, chunks: Iterator[bytes]) -> None:
        """Restore the filter from all the chunks that `dump` gave."""
        raise NotImplementedError

    def open(self, context: SeenContext) -> int:
        self._path = context.folder / FILE_NAME
        self._header = {"kind": self.kind, "hash": self.hash_name, **self.sizes()}
        self._header |= {"crawl_id": context.crawl_id, "pass": context.pass_number}
        self._position = 0
        self.clear()
        try:
            for temporary in context.folder.glob(".*.tmp"):  # left by a save that was killed
                temporary.unlink()
            if self._path.exists():
                with self._path.open("rb") as file:
                    header, chunks = unframed(file, self._path)
                    require_match(self._path, header, self._header)
                    self.load(chunks)
                self._position = header["position"]
        except OSError as error:
            raise unusable(self._path, str(error.strerror)) from error
        self._saved_position = self._position
        return self._position

    def add(self, batch: SeenBatch) -> None:
        self.insert(batch.keys)
        self._position = max(self._position, batch.position)

    def save(self) -> None:
        if self._position == self._saved_position:
            return
        try:
            self.disk.replace(self._path, framed(self._header | {"position": self._position}, self.dump()))
        except OSError as error:
            raise CrawlError(f"cannot write {self._path}: {error.strerror}") from error
        self._saved_position = self._position

    def close(self) -> None:
        self.clear()
