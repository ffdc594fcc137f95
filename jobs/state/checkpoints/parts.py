"""One shard's part of a checkpoint: its database, its seen filter's files, and how far its output had come."""

import contextlib
import itertools
import logging
import threading
import time
from collections.abc import Generator
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.recovery import next_serial
from toecrawl.engine.storage.store import Store
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.file_io import by_size, digest_of
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.checkpoints.trees import copy
from toecrawl.jobs.state.seen import check_restorable

log = logging.getLogger(__name__)
_MANIFEST = "part.json"
_BATCH_BYTES = 4 << 20


class CheckpointPart(msgspec.Struct):
    made: float
    totals: Statistics
    lengths: dict[str, int]
    """The committed lengths of the files that this shard appends to, by their paths in the crawl folder."""
    serial: int
    """The serial of the shard's next WARC file. The files before it are closed."""
    sizes: dict[str, int]
    """The sizes of all output files and action files."""
    digests: dict[str, str] = {}
    """The digests of the part's own files."""


def part_folder(checkpoint: Path, number: int) -> Path:
    return checkpoint / f"shard-{number}"


def _digests(state: Path) -> dict[str, str]:
    return {str(path.relative_to(state)): digest_of(path) for path in state.rglob("*") if path.is_file()}


def _sizes(folder: CrawlFolder, lengths: dict[str, int]) -> dict[str, int]:
    outputs = {(folder.path / name).parent for name in lengths} | {folder.path / n for n in ("warcs", "logs", "items")}
    found = {}
    # In the order in which an action file moves, so that one that moves just now is not missed.
    for place in (folder.actions / "working", folder.actions / "done", folder.added_seeds, *outputs):
        for path in place.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                found[folder.name_of(path)] = path.stat().st_size
    return found


class PartSaver:
    """Saves a shard's part. `freeze` is quick, and no commit may run during it. `finish` is slow, and commits may."""

    def __init__(self, shard: CrawlFolder, store: Store, checkpoint: Path, disk: Disk) -> None:
        self._shard, self._store, self._disk = shard, store, disk
        self._target = part_folder(checkpoint, shard.shard.number)
        self.cancelled = threading.Event()

    def freeze(self) -> None:
        """Fix what the part will hold. Call it between commits, with the WARC files and the seen filter closed."""
        shard, store = self._shard, self._store
        totals, lengths = Statistics.load(store), committed_lengths(store)
        seen = shard.state / f"seen-{totals.pass_number}"
        check_restorable(store, seen)
        if seen.exists():
            copy(seen, self._target / "state" / seen.name, self._disk)
        self._part = CheckpointPart(time.time(), totals, lengths, next_serial(store), _sizes(shard, lengths))
        # Rows are copied, not files, since LevelDB rewrites those at any time. A scan sees the store as at its start.
        self._rows: Generator[tuple[bytes, bytes], None, None] = store.scan(b"")
        log.debug("copying the state at %d fetched into %s", totals.fetched, self._target)
        self._first = list(itertools.islice(self._rows, 1))

    def finish(self) -> None:
        database = self._target / "state" / self._shard.database.name
        self._disk.make_folder(database)
        with contextlib.closing(self._rows), contextlib.closing(LevelStore(database)) as saved:
            rows = itertools.chain(self._first, self._rows)
            for batch in by_size(rows, lambda row: len(row[0]) + len(row[1]), _BATCH_BYTES):
                if self.cancelled.is_set():
                    return
                saved.write(dict(batch))
        (database / "LOG").unlink(missing_ok=True)  # LevelDB's own log
        self._disk.sync_folder(database)
        self._part.digests = _digests(database.parent)
        self._disk.replace(self._target / _MANIFEST, [msgspec.json.encode(self._part)])
        log.debug("saved %s in %.1f s", self._target, time.time() - self._part.made)


def read_part(checkpoint: Path, number: int) -> CheckpointPart:
    manifest = part_folder(checkpoint, number) / _MANIFEST
    try:
        return msgspec.json.decode(manifest.read_bytes(), type=CheckpointPart)
    except (OSError, msgspec.DecodeError):
        raise CrawlError(f"the checkpoint is damaged: {manifest} cannot be read") from None


def unpack_part(checkpoint: Path, number: int, part: CheckpointPart, state: Path, disk: Disk) -> None:
    """Copy a part's files into `state`, and check their digests."""
    saved = part_folder(checkpoint, number) / "state"
    for name in part.digests:
        if (saved / name).is_file():
            copy(saved / name, state / name, disk)
    found = _digests(state)
    for name, digest in part.digests.items():
        if found.get(name) != digest:
            raise CrawlError(f"the checkpoint is damaged: {saved / name} is missing or has changed")
