"""Functions that the driver runs on a node, to find, make, read and write the shards' folders there."""

import asyncio
import contextlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.file_io import digest_of, restrict
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.output.archive.extent import open_part
from toecrawl.jobs.rpc import NotListening, ask
from toecrawl.jobs.state.committed import offline_store

_MARK = "state/mark"
_PATIENCE = 60


class FileInfo(NamedTuple):
    name: str
    size: int
    changed: int


def _crawl_folder(crawl: str) -> Path:
    return Path(os.environ.get("TOECRAWL_NODE_DIR") or "~/toecrawl-node").expanduser().absolute() / crawl


def shards_here(crawl: str) -> dict[str, Path]:
    """The folders of the crawl's shards on this node, by their marks."""
    return {mark: path for path in _crawl_folder(crawl).glob("shard-*") if (mark := mark_in(path))}


def mark_in(path: Path) -> str:
    """The random mark that identifies a shard's folder. Empty if the folder lacks its database."""
    # LevelDB would begin a new database there, and delete what it found.
    has_database = any(path.glob("state/leveldb/CURRENT")) or any(path.glob("state/shard-*/leveldb/CURRENT"))
    return (path / _MARK).read_text(errors="replace") if has_database and (path / _MARK).is_file() else ""


def make_shard(crawl: str, shard: Shard, mark: str) -> Path:
    path = _crawl_folder(crawl) / f"shard-{shard.number}"
    Disk().make_folder(path)
    restrict(path, 0o700)  # it gets the job's cookie files
    database = CrawlFolder(path, shard).database
    Disk().make_folder(database)
    LevelStore(database).close()
    Disk().sync_folder(database)
    Disk().replace(path / _MARK, [mark.encode()])
    return path


def outdated_files(folder: Path, digests: dict[str, str]) -> list[str]:
    """The names of the files that are missing, or have another digest."""
    return [name for name in digests if not (folder / name).is_file() or digest_of(folder / name) != digests[name]]


def write_piece(path: Path, offset: int, data: bytes, is_last: bool) -> None:
    """Write the next piece of a file, which appears under its name only once it is whole."""
    draft = path.with_name(".arriving")
    Disk().make_folder(path.parent)
    with draft.open("ab" if offset else "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if is_last:
        draft.replace(path)


def read_piece(path: Path, offset: int, size: int) -> bytes:
    with open_part(path) as file:
        file.seek(offset)
        return file.read(size)


def read_unchanged(folder: Path, listed: FileInfo, offset: int, size: int) -> bytes | None:
    """Read a piece of a file. Returns None if the file has been replaced since it was listed."""
    with (folder / listed.name).open("rb") as file:
        found = os.fstat(file.fileno())
        if (found.st_size, found.st_mtime_ns) != (listed.size, listed.changed):
            return None
        file.seek(offset)
        return file.read(size)


def list_folder(folder: Path, inner: str) -> tuple[list[FileInfo], list[str]]:
    """The finished files and the folders in `inner`, by their paths in `folder`."""
    files, folders = [], []
    for path in sorted((folder / inner).glob("*")):
        with contextlib.suppress(FileNotFoundError):
            if path.is_dir():
                folders.append(f"{inner}/{path.name}")
            elif not (inner == "warcs" and path.name.endswith(OPEN)):
                found = path.stat()
                files.append(FileInfo(f"{inner}/{path.name}", found.st_size, found.st_mtime_ns))
    return files, folders


def shard_lengths(folder: CrawlFolder) -> dict[str, int]:
    """The lengths that a shard has committed, whether or not it is running."""
    if not folder.has_database:
        return {}
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(NotListening, TimeoutError):
            return asyncio.run(ask(folder, "committed_lengths", dict[str, int]))
        with contextlib.suppress(FolderInUse), offline_store(folder) as store:
            return committed_lengths(store)
    raise CrawlError(f"the shard that is running in {folder.path} does not answer")
