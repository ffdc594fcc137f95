"""`action/`: which files are ready to be taken, and their way through `working/` to `done/` or `failed/`."""

import contextlib
import fcntl
import logging
import os
import re
import signal
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.text import printable

SETTLE_SECONDS = 2.0
_NAME = re.compile(r".*?(\.s)?\.(seeds|include|schedule|force|recover)(?:\.gz)?", re.IGNORECASE | re.DOTALL)
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "~")
_MAX_NAME_BYTES = 220
log = logging.getLogger(__name__)


class Action(NamedTuple):
    kind: str
    in_scope_only: bool


def action_of(path: Path) -> Action | None:
    found = _NAME.fullmatch(path.name)
    return Action(found[2].lower(), bool(found[1])) if found else None


def _files(place: Path) -> list[Path]:
    return sorted(path for path in place.glob("[!.]*") if not path.is_dir() and not path.name.endswith(_UNFINISHED))


def _can_be_taken(path: Path) -> bool:
    return action_of(path) is not None and path.is_file() and not path.is_symlink()


def has_actions(home: Path) -> bool:
    """Whether a start would find any."""
    return any(map(_can_be_taken, _files(home) + _files(home / "working")))


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. Where it cannot tell, the answer is no."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError), path.open("rb") as file:
            # A writer that comes during the lease is signalled to us, by default with a signal that kills.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


class Inbox:
    def __init__(self, home: Path, disk: Disk) -> None:
        self._home, self._disk = home, disk
        self._unchanged: dict[tuple[Path, int, float], float] = {}
        """Since when each file has had its size and time, for one whose time lies in the future."""
        self._strangers: set[Path] = set()

    def look(self) -> tuple[list[Path], list[Path]]:
        """The files to take, beginning with any that an earlier run left half done, and those still being written."""
        ready = list(filter(_can_be_taken, _files(self._home / "working")))
        unsettled: list[Path] = []
        before, self._unchanged, now = self._unchanged, {}, time.time()
        for path in _files(self._home):
            with contextlib.suppress(OSError):
                if not _can_be_taken(path):
                    self._warn_of(path)
                    continue
                found = path.stat()
                mark = path, found.st_size, found.st_mtime
                self._unchanged[mark] = since = before.get(mark, min(now, found.st_mtime))
                (ready if now - since >= SETTLE_SECONDS and not _is_open_for_writing(path) else unsettled).append(path)
        return ready, unsettled

    def _warn_of(self, path: Path) -> None:
        if path not in self._strangers and os.path.lexists(path):
            self._strangers.add(path)
            endings = "its name must end in .seeds, .include, .schedule, .force or .recover, with or without .gz"
            cause = "it is a link or a special file; put a copy there" if action_of(path) else endings
            log.warning("%s", printable(f"{path} is left alone: {cause}"))

    def take(self, path: Path) -> Path:
        """Its new name is unique, so the next file of the old name is a new action."""
        if path.parent != self._home:
            return path
        with path.open("rb") as file:
            self._disk.sync(file.fileno())
        name = path.name
        while len(os.fsencode(name)) > _MAX_NAME_BYTES:
            name = name[1:]
        stamp = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"[:17]
        return self._move(path, self._home / "working" / f"{stamp}.{name}")

    def put_away(self, path: Path, place: str, note: Iterable[str]) -> Path:
        """The note is written first, so that no file is ever there without it."""
        text = "".join(f"{printable(line)}\n" for line in note)
        self._disk.replace(self._home / place / f"{path.name}.txt", [text.encode(errors="backslashreplace")])
        return self._move(path, self._home / place / path.name)

    def _move(self, path: Path, target: Path) -> Path:
        self._disk.make_folder(target.parent)
        self._disk.rename(path, target)
        self._disk.sync_folder(target.parent)
        self._disk.sync_folder(path.parent)
        return target
