"""Copies and moves files and folders so that they outlast a power cut."""

import contextlib
import errno
import shutil
from collections.abc import Iterator
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.file_io import chunks_of


@contextlib.contextmanager
def explained(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise CrawlError(f"cannot {action}: {place}{error.strerror or error}") from error


def copy(source: Path, target: Path, disk: Disk) -> None:
    if source.is_dir():
        disk.make_folder(target)
        for path in source.iterdir():
            copy(path, target / path.name, disk)
    else:
        disk.replace(target, chunks_of(source))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def move(source: Path, target: Path, disk: Disk) -> None:
    """Move a file or folder, even to another disk. It may be repeated after a crash, for as long as `source` exists."""
    disk.make_folder(target.parent)
    try:
        disk.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # warcs/ may be a link to another disk
            raise
        copy(source, target, disk)
        remove(source)
    disk.sync_folder(target.parent)
    disk.sync_folder(source.parent)
