"""Compares a shard's files with what its store says was committed, and sets aside what a crash left beyond that."""

import logging
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import msgspec

from toecrawl.engine.errors import Damaged
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.rotation import is_log
from toecrawl.engine.storage.store import Store, Table

OPEN = ".open"
SERIAL = Table.META.key("serial")
SET_ASIDE = "set-aside"
TAILS = f"{SET_ASIDE}/tails.cut"
_IN_A_SERIES = re.compile(r"-(\d{14})-(\d{5,18})(?:-(\d+))?\.[^-/]+$")
_BLOCK = 4096
"""A power cut may leave a file's length rounded up to a block."""
_CHUNK = 1 << 20
log = logging.getLogger(__name__)


class Committed(msgspec.Struct, array_like=True):
    """A growing file's row in the store."""

    length: int
    closing: bool = False  # it may already have lost its ".open", and then been moved away
    allowance: int | None = None
    """The most that the next commit may append. None in a row from before there were allowances."""


def growing_files(store: Store) -> dict[str, Committed]:
    prefix, decode = Table.FILES.key(), msgspec.msgpack.Decoder(Committed).decode
    return {key[len(prefix) :].decode(): decode(value) for key, value in store.scan(prefix)}


def next_serial(store: Store) -> int:
    return int(store.get(SERIAL) or 0)


def place_in_series(name: str) -> tuple[str, int]:
    """The time and serial in a file's name, or ("", -1). Each shard counts its own files, so the time comes first."""
    return (found[1], int(found[2])) if (found := _IN_A_SERIES.search(name)) else ("", -1)


def writer_of(name: str) -> int | None:
    """The number of the shard in the name of a series' file. None if a crawl of one process wrote it."""
    found = _IN_A_SERIES.search(name)
    return int(found[3]) if found and found[3] else None


def may_share_warcs(folder: Path) -> bool:
    """Whether `warcs/` leads out of the crawl folder, so that other crawls may write there too."""
    return (folder / "warcs").is_symlink() or os.path.ismount(folder / "warcs")


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def read_range(path: Path, start: int, end: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(min(_CHUNK, end - file.tell())):
            yield chunk


def whole_lines_end(path: Path) -> int:
    """The offset after the file's last line end."""
    for end in range(size_of(path), 0, -_CHUNK):
        start = max(0, end - _CHUNK)
        if (found := b"".join(read_range(path, start, end)).rfind(b"\n")) >= 0:
            return start + found + 1
    return 0


def _tail_entry(folder: Path, name: str, length: int) -> Iterator[bytes]:
    """What a file has beyond `length`, under a line that says where it is from."""
    size = size_of(folder / name)
    heading = f"== {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {name}: {size - length} bytes from offset {length}\n"
    return chain([os.fsencode(heading)], read_range(folder / name, length, size), [b"\n"])


class Recovery:
    """One shard's files as they are now, beside its store."""

    def __init__(self, folder: Path, store: Store, shard: Shard) -> None:
        self._folder, self._store, self._shard = folder, store, shard
        self.known = growing_files(store)

    def check(self) -> None:
        """Raise Damaged unless the files are as a crash can leave them. A log may also have been rotated."""
        self.check_store_is_current()
        for name in self.short_files():
            if not is_log(name):
                raise self.loss_of(name)

    def short_files(self) -> list[str]:
        return [
            name
            for name, committed in self.known.items()
            if size_of(self._folder / name) < committed.length
            and not (committed.closing and not (self._folder / name).exists())
        ]

    def loss_of(self, name: str) -> Damaged:
        path = self._folder / name
        found = f"has {size_of(path):,} bytes" if path.exists() else "is missing"
        return Damaged.at(self._folder, f"{path} {found}, but {self.known[name].length:,} bytes were committed to it")

    def check_store_is_current(self) -> None:
        """Like `check_lengths_hold`, for whoever will write: an open WARC file must be the store's too."""
        self.check_lengths_hold()
        for name, _ in self._unlisted_warcs():
            if name.endswith(OPEN):
                raise self._behind(f"it knows nothing of {name}")

    def check_lengths_hold(self) -> None:
        """Raise Damaged if there is more output than the store knows of, and one unfinished commit could add."""
        for name, committed in self.known.items():
            beyond = size_of(self._folder / name) - committed.length
            if committed.allowance is not None and beyond > committed.allowance + _BLOCK:
                raise self._behind(f"{name} has {beyond:,} bytes more than were committed to it")
        if not self.known and self._shard.is_alone and any(map(size_of, self._folder.glob("logs/crawl*.log"))):
            raise self._behind("it knows nothing of the log")
        serial = next_serial(self._store)
        for name, number in self._unlisted_warcs():
            if number >= serial:
                raise self._behind(f"it knows nothing of {name}")

    def _unlisted_warcs(self) -> Iterator[tuple[str, int]]:
        """This shard's WARC files that have no row in the store, as no closed one has, with their serials."""
        for path in () if may_share_warcs(self._folder) else self._folder.glob("warcs/[!.]*"):
            name, number = f"warcs/{path.name}", place_in_series(path.name)[1]
            is_own = number >= 0 and (self._shard.is_alone or writer_of(name) == self._shard.number)
            if is_own and name not in self.known:
                yield name, number

    def _behind(self, sign: str) -> Damaged:
        state = self._shard.state_in(self._folder)
        return Damaged.at(self._folder, f"the state in {state} is not of the same moment as the output: {sign}")

    def cut_tails(self, disk: Disk) -> None:
        """Cut each file back to its committed length, and keep what is cut. Call it only after a check."""
        for name, committed in self.known.items():
            self.cut(name, committed.length, disk)

    def cut(self, name: str, length: int, disk: Disk) -> None:
        if size_of(self._folder / name) > length:
            log.debug("recovery: setting aside what %s has beyond %d bytes", name, length)
            disk.add_to(self._folder / self._shard.file_name(TAILS), _tail_entry(self._folder, name, length))
            disk.cut(self._folder / name, length)
