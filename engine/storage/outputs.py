"""The append-only files of a crawl, each with a committed length in the store."""

import logging
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.recovery import (
    OPEN,
    SERIAL,
    TAILS,
    Committed,
    Recovery,
    growing_files,
    next_serial,
    size_of,
    whole_lines_end,
)
from toecrawl.engine.storage.rotation import ROTATIONS, is_log, note_rotation
from toecrawl.engine.storage.spool import MEMORY_LIMIT, Spool
from toecrawl.engine.storage.store import Changes, Store, Table

_HEADROOM, _DECAY, _LEAST_ALLOWANCE = 2, 0.98, 4096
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


def committed_lengths(store: Store) -> dict[str, int]:
    """The committed length of each file that may still grow, by its path in the crawl folder."""
    return {name: committed.length for name, committed in growing_files(store).items()}


def _row(name: str, committed: Committed) -> Changes:
    return {Table.FILES.key(name): msgspec.msgpack.encode(committed)}


@dataclass(slots=True)
class _File:
    name: str
    descriptor: int
    length: int
    allowance: int
    buffer: list[bytes] = field(default_factory=list)

    def row(self) -> Changes:
        return _row(self.name, Committed(self.length, allowance=self.allowance))


class Outputs:
    """Writes a shard's files, in the committer's thread only. After an OSError they are fit only for `recover`.

    No commit appends more to a file than the allowance that the store holds for it. So a longer tail shows that the
    store has lost commits. An allowance follows the size of recent commits, and seldom needs a write of its own.
    """

    def __init__(self, folder: Path, store: Store, disk: Disk, shard: Shard = ONLY_SHARD) -> None:
        self._folder, self._store, self._disk, self._shard = folder, store, disk, shard
        self._files: dict[Output, _File] = {}
        self._full: list[_File] = []
        self.last_path = folder
        self.rotated: list[str] = []
        """The logs that have begun anew, for the caller to take."""

    def recover(self) -> None:
        """Cut each file back to its committed length, and close the series' files that a crash left open."""
        recovery = Recovery(self._folder, self._store, self._shard)
        recovery.check()
        self.last_path = self._folder / TAILS
        recovery.cut_tails(self._disk)
        for name in recovery.short_files():
            length = whole_lines_end(self._folder / name)
            recovery.cut(name, length, self._disk)
            self._note_rotation(name)
            self._store.write(_row(name, Committed(length, allowance=0)))
        self._seal({name: committed.length for name, committed in recovery.known.items() if name.endswith(OPEN)})
        self._disk.sync_folder(self._folder)  # a killed run may have made a folder here, and not synced its name

    def _note_rotation(self, name: str) -> None:
        self.last_path = self._folder / ROTATIONS
        note_rotation(self._folder, name, self._disk)
        self.rotated.append(name)
        log.warning(
            "%s has been rotated, cut or deleted; the crawl goes on without its earlier lines", self._folder / name
        )

    def _follow_rotations(self) -> None:
        """Open a log anew if it has been moved or emptied while the crawl runs."""
        for output, file in list(self._files.items()):
            if is_log(file.name) and size_of(self._folder / file.name) < file.length:
                os.close(self._files.pop(output).descriptor)
                self._open(output, file.name, file.allowance, {})

    def commit(
        self, records: Sequence[tuple[Output, bytes | Spool]], changes: Changes, on_placed: Mapping[int, OnPlaced]
    ) -> None:
        """Append and sync the records, then write `changes` together with the files' new lengths."""
        self._follow_rotations()
        sizes: dict[Output, int] = {}
        for output, data in records:
            sizes[output] = sizes.get(output, 0) + len(data)
        self._raise_allowances(sizes)
        touched: dict[str, tuple[_File, Output]] = {}
        for index, (output, data) in enumerate(records):
            file = self._file_for(output, sizes)
            if index in on_placed:
                on_placed[index](file.name.removesuffix(OPEN), file.length, changes)
            touched[file.name] = file, output
            self._append(file, data)
        for file, output in touched.values():
            self._flush(file)
            self._disk.sync(file.descriptor)
            file.allowance = max(_HEADROOM * sizes[output], int(file.allowance * _DECAY), _LEAST_ALLOWANCE)
            for key, value in file.row().items():  # a prepared batch sees only what is set by key
                changes[key] = value
        self._store.write(changes)
        self._close_full()

    def _raise_allowances(self, sizes: Mapping[Output, int]) -> None:
        rows: Changes = {}
        for output, size in sizes.items():
            file = self._files.get(output)
            if file and size > file.allowance:
                file.allowance = size
                rows |= file.row()
        if rows:
            self._store.write(rows)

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

    def _file_for(self, output: Output, sizes: Mapping[Output, int]) -> _File:
        file = self._files.get(output)
        if isinstance(output, str):
            return file or self._open(output, self._shard.file_name(output), sizes[output], {})
        if file and file.length < output.max_bytes:
            return file
        if file:
            self._full.append(self._files.pop(output))
        serial = next_serial(self._store)
        name = f"{output.stem}-{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{serial:05}"
        name += output.suffix if self._shard.is_alone else f"-{self._shard.number}{output.suffix}"
        log.debug("beginning %s%s", name, f", since {file.name} is full" if file else "")
        header = output.header(Path(name).name)
        file = self._open(output, name + OPEN, len(header) + sizes[output], {SERIAL: b"%d" % (serial + 1)})
        self._append(file, header)
        return file

    def _open(self, output: Output, name: str, allowance: int, changes: Changes) -> _File:
        """Open a file for appending. It is recorded in the store, and its folder synced, before anything is written."""
        self.last_path = path = self._folder / name
        length = size_of(path)
        stored = self._store.get(Table.FILES.key(name))
        if stored and length < msgspec.msgpack.decode(stored, type=Committed).length:
            self._accept_loss(name)
        self._store.write(changes | _row(name, Committed(length, allowance=allowance)))
        self._disk.make_folder(path.parent)
        file = self._files[output] = _File(name, self._disk.open(path), length, allowance)
        self._disk.sync_folder(path.parent)
        return file

    def _accept_loss(self, name: str) -> None:
        """Deal with a file that has lost bytes since the run began. Only a log may."""
        if not is_log(name):
            raise Recovery(self._folder, self._store, self._shard).loss_of(name)
        self._note_rotation(name)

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
        self._store.write({Table.FILES.key(name): encode(Committed(n, True, 0)) for name, n in lengths.items()})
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
        """Close every series' file under its final name, and record that no commit is under way."""
        self._follow_rotations()
        self._full += [self._files.pop(output) for output in list(self._files) if isinstance(output, Series)]
        self._close_full()
        rows: Changes = {}
        for name, committed in growing_files(self._store).items():
            if committed.allowance != 0:
                rows |= _row(name, Committed(committed.length, committed.closing, 0))
        for file in self._files.values():
            file.allowance = 0
        if rows:
            self._store.write(rows)

    def close(self) -> None:
        for file in [*self._files.values(), *self._full]:
            os.close(file.descriptor)
        self._files, self._full = {}, []
