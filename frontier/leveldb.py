"""The Store, in LevelDB, with checks for the lost writes that LevelDB itself passes over in silence.

Writes are numbered. Each puts a key with its number and deletes that of the write before, so a gap leaves a key over.
Once a write is synced, its number also goes to a file, without a sync. That file may lag after a power cut, but it is
ahead of the database only if the database has lost its last writes.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import Any

from toecrawl.engine.errors import CrawlError, Damaged
from toecrawl.engine.storage.store import Changes

if sys.version_info >= (3, 13):
    import plyvel_next as plyvel
else:
    import plyvel

_LAST_WRITE = "LAST-WRITE"
_NUMBERS = b"\xff\xff\xff"
"""The prefix of the writes' numbers. They sort after every table, and no scan shows them."""
_OPTIONS = {
    "create_if_missing": True,
    "bloom_filter_bits": 10,
    "write_buffer_size": 8 << 20,
    "lru_cache_size": 16 << 20,
    # Few, large files, so that those of 100 million URLs all stay open, each with its Bloom filter.
    "max_file_size": 32 << 20,
    "max_open_files": 800,
}
_SIGNS_OF_DAMAGE = ("Corruption", "No such file", "Invalid argument")


def _number_key(number: int) -> bytes:
    return _NUMBERS + number.to_bytes(8)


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
        self._path, self._writing = path, threading.Lock()
        if not (path / "CURRENT").exists() and any(path.glob("[0-9]*.l[od][gb]")):  # LevelDB would begin anew
            raise Damaged.within(path, f"{path / 'CURRENT'} is missing")
        marked = 0
        with contextlib.suppress(OSError, ValueError):
            marked = int((path / _LAST_WRITE).read_bytes())
        try:
            self._db = self._open(is_numbered=marked > 0)
        except plyvel.Error as error:
            raise self._failure("open", error) from error
        try:
            self._written = self._last_number(marked)
            self._mark = os.open(path / _LAST_WRITE, os.O_WRONLY | os.O_CREAT, 0o666)
        except BaseException:
            self._db.close()
            raise

    def _open(self, is_numbered: bool) -> Any:
        try:
            return plyvel.DB(str(self._path), paranoid_checks=True, **_OPTIONS)
        except plyvel.CorruptionError:
            if not is_numbered:
                raise
        # A power cut may garble the write that it interrupts. Drop what is garbled; the numbers show if that was more.
        plyvel.DB(str(self._path), **_OPTIONS).close()
        return plyvel.DB(str(self._path), paranoid_checks=True, **_OPTIONS)

    def _last_number(self, marked: int) -> int:
        """The number of the last write. Raises Damaged if a write is lost. Number 0 stays, to show a lost beginning."""
        with contextlib.closing(self._rows(_NUMBERS)) as rows:
            numbers = [int.from_bytes(key[len(_NUMBERS) :]) for key, _ in islice(rows, 3)]
        last = max(numbers, default=0)
        if last < marked or numbers not in ([], [0, last]):
            raise Damaged.within(self._path, f"{self._path} has lost some of what was committed to it")
        return last

    def _failure(self, action: str, error: Exception) -> CrawlError:
        cause = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else error
        message = f"cannot {action} {self._path}: {cause}"
        is_damage = any(sign in str(cause) for sign in _SIGNS_OF_DAMAGE)
        return Damaged.within(self._path, message) if is_damage else CrawlError(message)

    def get(self, key: bytes) -> bytes | None:
        try:
            value: bytes | None = self._db.get(key, verify_checksums=True)
        except plyvel.Error as error:
            raise self._failure("read", error) from error
        return value

    def scan(self, prefix: bytes, start: bytes = b"") -> Generator[tuple[bytes, bytes], None, None]:
        return self._rows(prefix, start, _NUMBERS)

    def _rows(
        self, prefix: bytes, start: bytes = b"", stop: bytes | None = None
    ) -> Generator[tuple[bytes, bytes], None, None]:
        try:
            with self._db.iterator(
                start=max(prefix, start), stop=stop, fill_cache=False, verify_checksums=True
            ) as rows:
                for key, value in rows:
                    if not key.startswith(prefix):
                        return
                    yield key, value
        except plyvel.Error as error:
            raise self._failure("read", error) from error

    def prepare(self, changes: Changes) -> Changes:
        return _Batch(self._db, changes)

    def write(self, changes: Changes) -> None:
        batch = (changes if isinstance(changes, _Batch) else _Batch(self._db, changes)).native
        with self._writing:
            if self._written:
                batch.delete(_number_key(self._written))
            else:
                batch.put(_number_key(0), b"")
            batch.put(_number_key(self._written + 1), b"")
            try:
                batch.write()
            except plyvel.Error as error:
                raise self._failure("write", error) from error
            self._written += 1
            with contextlib.suppress(OSError):  # the write is committed all the same
                os.pwrite(self._mark, b"%20d\n" % self._written, 0)

    def close(self) -> None:
        if not self._db.closed:
            self._db.close()
            os.close(self._mark)
