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

QUIET_SECONDS = 2.0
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


def has_actions(folder: Path) -> bool:
    """Whether a crawl that started now would find an action file to take."""
    return any(map(_can_be_taken, _files(folder) + _files(folder / "working")))


def _is_open_for_writing(path: Path) -> bool:
    """Whether some process is writing the file, in which case Linux refuses a read lease. False if unknown."""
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
    def __init__(self, folder: Path, disk: Disk) -> None:
        self._folder, self._disk = folder, disk
        self._unchanged: dict[tuple[Path, int, float], float] = {}
        """Since when each file has had its size and mtime. This matters if the mtime lies in the future."""
        self._warned_of: set[Path] = set()

    def scan(self) -> tuple[list[Path], list[Path]]:
        """Return the files to take, beginning with any that a run left half done, and the files still being written."""
        ready = list(filter(_can_be_taken, _files(self._folder / "working")))
        unfinished: list[Path] = []
        now = time.time()
        before, self._unchanged = self._unchanged, {}
        for path in _files(self._folder):
            with contextlib.suppress(OSError):
                if not _can_be_taken(path):
                    self._warn_of(path)
                    continue
                found = path.stat()
                mark = path, found.st_size, found.st_mtime
                self._unchanged[mark] = since = before.get(mark, min(now, found.st_mtime))
                is_whole = now - since >= QUIET_SECONDS and not _is_open_for_writing(path)
                (ready if is_whole else unfinished).append(path)
        return ready, unfinished

    def _warn_of(self, path: Path) -> None:
        if path not in self._warned_of and os.path.lexists(path):
            self._warned_of.add(path)
            endings = "its name must end in .seeds, .include, .schedule, .force or .recover, with or without .gz"
            cause = "it is a link or a special file; put a copy there" if action_of(path) else endings
            log.warning("%s", printable(f"{path} is left alone: {cause}"))

    def take(self, path: Path) -> Path:
        """Move the file into `working/` under a unique name, so that the next file of the old name is a new action."""
        if path.parent != self._folder:
            return path
        with path.open("rb") as file:
            self._disk.sync(file.fileno())
        name = path.name
        while len(os.fsencode(name)) > _MAX_NAME_BYTES:
            name = name[1:]
        stamp = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"[:17]
        return self._move(path, self._folder / "working" / f"{stamp}.{name}")

    def finish(self, path: Path, place: str, note: Iterable[str]) -> Path:
        """Move the file to `done/` or `failed/`. Its note is written first, so no file is ever there without one."""
        text = "".join(f"{printable(line)}\n" for line in note)
        self._disk.replace(self._folder / place / f"{path.name}.txt", [text.encode(errors="backslashreplace")])
        return self._move(path, self._folder / place / path.name)

    def _move(self, path: Path, target: Path) -> Path:
        self._disk.make_folder(target.parent)
        self._disk.rename(path, target)
        self._disk.sync_folder(target.parent)
        self._disk.sync_folder(path.parent)
        return target
