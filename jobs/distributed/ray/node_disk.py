"""Runs on a node: where it keeps its shards, and the few things that the driver does to its disk."""

import asyncio
import contextlib
import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

import xxhash

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import OPEN, committed_lengths
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.rpc import NotListening, ask

_MARK = "state/mark"
_PATIENCE = 60


class Entry(NamedTuple):
    name: str
    size: int
    changed: int


def _crawl_folder(crawl: str) -> Path:
    return Path(os.environ.get("TOECRAWL_NODE_DIR") or "~/toecrawl-node").expanduser().absolute() / crawl


def shards_here(crawl: str) -> dict[str, Path]:
    """Their folders, by their marks."""
    return {mark: path for path in _crawl_folder(crawl).glob("shard-*") if (mark := mark_in(path))}


def mark_in(path: Path) -> str:
    """A folder without its database has none: LevelDB would begin a new one there, and delete what it found."""
    has_database = any(path.glob("state/leveldb/CURRENT")) or any(path.glob("state/shard-*/leveldb/CURRENT"))
    return (path / _MARK).read_text(errors="replace") if has_database and (path / _MARK).is_file() else ""


def make_shard(crawl: str, shard: Shard, mark: str) -> Path:
    path = _crawl_folder(crawl) / f"shard-{shard.number}"
    Disk().make_folder(path)
    with contextlib.suppress(PermissionError):  # some file systems have no modes
        path.chmod(0o700)  # it gets the job's cookie files
    Disk().make_folder(database := CrawlFolder(path, shard).database)
    LevelStore(database).close()
    Disk().sync_folder(database)
    Disk().replace(path / _MARK, [mark.encode()])
    return path


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def lacking(folder: Path, digests: dict[str, str]) -> list[str]:
    return [
        name for name, digest in digests.items() if not (folder / name).is_file() or digest_of(folder / name) != digest
    ]


def write_piece(path: Path, offset: int, data: bytes, is_last: bool) -> None:
    """The file appears whole, or not at all."""
    draft = path.with_name(".arriving")
    Disk().make_folder(path.parent)
    with draft.open("ab" if offset else "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if is_last:
        draft.replace(path)


def read_piece(path: Path, offset: int, size: int) -> bytes:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        file = path.with_name(path.name.removesuffix(OPEN)).open("rb")
    with file:
        file.seek(offset)
        return file.read(size)


def read_unchanged(folder: Path, entry: Entry, offset: int, size: int) -> bytes | None:
    """None if the file has been replaced since it was listed."""
    with (folder / entry.name).open("rb") as file:
        found = os.fstat(file.fileno())
        if (found.st_size, found.st_mtime_ns) != (entry.size, entry.changed):
            return None
        file.seek(offset)
        return file.read(size)


def listing(folder: Path, inner: str) -> tuple[list[Entry], list[str]]:
    """The finished files and the folders in `inner`, by their paths in `folder`."""
    files, folders = [], []
    for path in sorted((folder / inner).glob("*")):
        with contextlib.suppress(FileNotFoundError):
            if path.is_dir():
                folders.append(f"{inner}/{path.name}")
            elif not (inner == "warcs" and path.name.endswith(OPEN)):
                found = path.stat()
                files.append(Entry(f"{inner}/{path.name}", found.st_size, found.st_mtime_ns))
    return files, folders


def lengths_of(folder: CrawlFolder) -> dict[str, int]:
    """What the shard has committed, whether or not it is running."""
    if not (folder.database / "CURRENT").exists():
        return {}
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(NotListening, TimeoutError):
            return asyncio.run(ask(folder, "committed_lengths", dict[str, int]))
        with (
            contextlib.suppress(FolderInUse),
            folder.database_locked(patience=0.1),
            contextlib.closing(LevelStore(folder.database)) as store,
        ):
            return committed_lengths(store)
    raise CrawlError(f"the shard that is running in {folder.path} does not answer")
