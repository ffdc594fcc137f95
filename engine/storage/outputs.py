"""The append-only files of a crawl, each with a committed length in the store."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.spool import MEMORY_LIMIT, Spool
from toecrawl.engine.storage.store import Changes, Store, Table

OPEN = ".open"
SERIAL = Table.META.key("serial")
_IN_A_SERIES = re.compile(r"-(\d{14})-(\d{5,18})(?:-\d+)?\.[^-/]+$")
_OWN_OUTPUT = re.compile(r"[a-z0-9_]{1,100}/[a-z0-9_][a-z0-9_.]{0,100}")
_CRAWLS_FOLDERS = {"action", "checkpoints", "files", "indexes", "items", "logs", "mirror", "reports", "state", "warcs"}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Series:
    """Files named `STEM-TIME-SERIAL` + `suffix`, one after another. Each begins with `header(its name)`."""

    stem: str
    suffix: str
    max_bytes: int
    header: Callable[[str], bytes]


@dataclass(slots=True)
class Unpacked:
    """A small record that is packed at its commit. Many in a row go quicker, as the processor's caches stay warm."""

    pack: Callable[[], bytes]
    size: int

    def __len__(self) -> int:
        return self.size


Output = str | Series
"""A series, or the path of one file within the crawl folder."""
OnPlaced = Callable[[str, int, Changes], None]
"""A callback that is told a record's file, by its final name, and its offset. It may add to the commit's changes."""


def check_own_output(path: str) -> None:
    """Raises ValueError unless a processor may append to this file."""
    if not _OWN_OUTPUT.fullmatch(path) or path.partition("/")[0] in _CRAWLS_FOLDERS or path.endswith(OPEN):
        raise ValueError(f"{path!r} must be a file in a folder of the processor's own, such as tables/prices.csv")


def place_in_series(name: str) -> tuple[str, int]:
    """The time and serial in a file's name, or ("", -1). Each shard counts its own files, so the time comes first."""
    return (found[1], int(found[2])) if (found := _IN_A_SERIES.search(name)) else ("", -1)


class _Committed(msgspec.Struct, array_like=True):
    length: int
    closing: bool = False  # it may already have lost its ".open", and then been moved away


def _growing_files(store: Store) -> dict[str, _Committed]:
    prefix, decode = Table.FILES.key(), msgspec.msgpack.Decoder(_Committed).decode
    return {key[len(prefix) :].decode(): decode(value) for key, value in store.scan(prefix)}


def committed_lengths(store: Store) -> dict[str, int]:
    """The committed length of each file that may still grow, by its path in the crawl folder."""
    return {name: committed.length for name, committed in _growing_files(store).items()}


def next_serial(store: Store) -> int:
    return int(store.get(SERIAL) or 0)


@dataclass(slots=True)
class _File:
    name: str
    descriptor: int
    length: int
    buffer: list[bytes] = field(default_factory=list)


class Outputs:
    """Writes a shard's files, in the committer's thread only. After an OSError they are fit only for `recover`."""

    def __init__(self, folder: Path, store: Store, disk: Disk, shard: Shard = ONLY_SHARD) -> None:
        self._folder, self._store, self._disk, self._shard = folder, store, disk, shard
        self._files: dict[Output, _File] = {}
        self._full: list[_File] = []
        self.last_path = folder

    def recover(self) -> None:
        """Cut each file back to its committed length, and close the series' files that a crash left open."""
        known = _growing_files(self._store)
        for name, committed in known.items():
            self._check(self._folder / name, committed)
        for name, committed in known.items():
            self.last_path = self._folder / name
            log.debug("recovery: cutting off whatever %s has beyond %d bytes", name, committed.length)
            self._disk.cut(self.last_path, committed.length)
        self._seal({name: committed.length for name, committed in known.items() if name.endswith(OPEN)})
        self._disk.sync_folder(self._folder)  # a killed run may have made a folder here, and not synced its name

    def _check(self, path: Path, committed: _Committed) -> None:
        if committed.closing and not path.exists():
            return
        size = path.stat().st_size if path.exists() else 0
        if size < committed.length:
            found = f"has {size:,} bytes" if path.exists() else "is missing"
            raise CrawlError(
                f"{path} {found}, but {committed.length:,} bytes were committed to it. "
                "Put the whole file back, or crawl into a new folder."
            )

    def commit(
        self, records: Iterable[tuple[Output, bytes | Spool]], changes: Changes, on_placed: Mapping[int, OnPlaced]
    ) -> None:
        """Append and sync the records, then write `changes` together with the files' new lengths."""
        touched: dict[str, _File] = {}
        for index, (output, data) in enumerate(records):
            file = self._file_for(output)
            if index in on_placed:
                on_placed[index](file.name.removesuffix(OPEN), file.length, changes)
            touched[file.name] = file
            self._append(file, data)
        for file in touched.values():
            self._flush(file)
            self._disk.sync(file.descriptor)
            changes[Table.FILES.key(file.name)] = msgspec.msgpack.encode(_Committed(file.length))
        self._store.write(changes)
        self._close_full()

    def _append(self, file: _File, data: bytes | Spool) -> None:
        file.length += len(data)
        for chunk in (data,) if isinstance(data, bytes) else data:
            file.buffer.append(chunk)
            if len(data) > MEMORY_LIMIT:
                self._flush(file)

    def _flush(self, file: _File) -> None:
        self.last_path = self._folder / file.name
        self._disk.append(file.descriptor, b"".join(file.buffer))
        file.buffer.clear()

    def _file_for(self, output: Output) -> _File:
        file = self._files.get(output)
        if isinstance(output, str):
            return file or self._open(output, self._shard.file_name(output), {})
        if file and file.length < output.max_bytes:
            return file
        if file:
            self._full.append(self._files.pop(output))
        serial = next_serial(self._store)
        name = f"{output.stem}-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{serial:05}"
        name += output.suffix if self._shard.is_alone else f"-{self._shard.number}{output.suffix}"
        log.debug("beginning %s%s", name, f", since {file.name} is full" if file else "")
        file = self._open(output, name + OPEN, {SERIAL: b"%d" % (serial + 1)})
        self._append(file, output.header(Path(name).name))
        return file

    def _open(self, output: Output, name: str, changes: Changes) -> _File:
        """Open a file for appending. It is recorded in the store, and its folder synced, before anything is written."""
        self.last_path = path = self._folder / name
        length = path.stat().st_size if path.exists() else 0
        self._store.write(changes | {Table.FILES.key(name): msgspec.msgpack.encode(_Committed(length))})
        self._disk.make_folder(path.parent)
        file = self._files[output] = _File(name, self._disk.open(path), length)
        self._disk.sync_folder(path.parent)
        return file

    def _close_full(self) -> None:
        full, self._full = self._full, []
        for file in full:
            os.close(file.descriptor)
        self._seal({file.name: file.length for file in full})

    def _seal(self, lengths: dict[str, int]) -> None:
        """Take `.open` off these names, and forget the files."""
        if not lengths:
            return
        encode = msgspec.msgpack.encode
        self._store.write({Table.FILES.key(name): encode(_Committed(n, closing=True)) for name, n in lengths.items()})
        for name, length in lengths.items():
            self.last_path = path = self._folder / name
            if not length:
                path.unlink(missing_ok=True)
            elif path.exists():
                self._disk.rename(path, path.with_name(path.name.removesuffix(OPEN)))
            if path.parent.exists():
                self._disk.sync_folder(path.parent)
        self._store.write(dict.fromkeys(map(Table.FILES.key, lengths)))

    def finish(self) -> None:
        """Close every series' file under its final name."""
        self._full += [self._files.pop(output) for output in list(self._files) if isinstance(output, Series)]
        self._close_full()

    def close(self) -> None:
        for file in [*self._files.values(), *self._full]:
            os.close(file.descriptor)
        self._files, self._full = {}, []
