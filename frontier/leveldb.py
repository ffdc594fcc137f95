"""The Store, in LevelDB."""

import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.store import Changes

if sys.version_info >= (3, 13):
    import plyvel_next as plyvel
else:
    import plyvel


class _Batch(Changes):
    """Changes that fill a write batch as they come.

    plyvel releases the GIL at each key, so filling a batch in a thread would hold up the event loop.
    """

    def __init__(self, database: Any, changes: Changes) -> None:
        super().__init__(changes)
        self.native = database.write_batch(sync=True)
        for key, value in changes.items():
            self._add(key, value)

    def __setitem__(self, key: bytes, value: bytes | None) -> None:
        super().__setitem__(key, value)
        self._add(key, value)

    def _add(self, key: bytes, value: bytes | None) -> None:
        if value is None:
            self.native.delete(key)
        else:
            self.native.put(key, value)


class LevelStore:
    """A Store on disk. The caller holds the folder's lock: LevelDB's own is lost if a process opens it twice."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._db = plyvel.DB(
                str(path),
                create_if_missing=True,
                bloom_filter_bits=10,
                write_buffer_size=8 << 20,
                lru_cache_size=16 << 20,
                # Few, large files, so that those of 100 million URLs all stay open, each with its Bloom filter.
                max_file_size=32 << 20,
                max_open_files=800,
            )
        except plyvel.Error as error:
            raise self._failure("open", error) from error

    def _failure(self, action: str, error: Exception) -> CrawlError:
        cause = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else error
        return CrawlError(f"cannot {action} {self._path}: {cause}")

    def get(self, key: bytes) -> bytes | None:
        try:
            value: bytes | None = self._db.get(key)
        except plyvel.Error as error:
            raise self._failure("read", error) from error
        return value

    def scan(self, prefix: bytes, start: bytes = b"") -> Generator[tuple[bytes, bytes], None, None]:
        try:
            with self._db.iterator(start=max(prefix, start), fill_cache=False) as rows:
                for key, value in rows:
                    if not key.startswith(prefix):
                        return
                    yield key, value
        except plyvel.Error as error:
            raise self._failure("read", error) from error

    def prepare(self, changes: Changes) -> Changes:
        return _Batch(self._db, changes)

    def write(self, changes: Changes) -> None:
        try:
            (changes if isinstance(changes, _Batch) else _Batch(self._db, changes)).native.write()
        except plyvel.Error as error:
            raise self._failure("write", error) from error

    def close(self) -> None:
        self._db.close()
