"""The crawl folder: its layout, its format version and its lock."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.errors import CrawlError, Damaged
from toecrawl.engine.shard.partition import MAX_SHARDS, ONLY_SHARD, Shard, parts_of
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.storage.recovery import may_share_warcs, place_in_series, size_of
from toecrawl.jobs.file_io import restrict

FORMAT = 1
_QUERY_SECONDS = 30


class FolderInUse(CrawlError):
    """Another process holds the lock of the folder or of its database."""


@contextlib.contextmanager
def hold_lock(path: Path, refusal: str, patience: float = 0.2) -> Iterator[None]:
    """Lock a file until the context or the process ends. It waits `patience` seconds, to outlast an `is_locked`."""
    deadline = time.monotonic() + patience
    with path.open("a+") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    file.seek(0)
                    pid = file.read(20).strip()
                    holder = f" (process {pid})" if pid.isdigit() else ""
                    raise FolderInUse(refusal + holder) from None
                time.sleep(0.01)
        with contextlib.suppress(OSError):  # a full disk must not keep anyone from deleting a job
            file.truncate(0)
            os.write(file.fileno(), b"%d\n" % os.getpid())
        yield


@dataclass(frozen=True)
class CrawlFolder:
    """The paths and locks of a crawl folder. Given a `shard`, it has the same files but that shard's own `state`."""

    path: Path
    shard: Shard = ONLY_SHARD

    @property
    def job_file(self) -> Path:
        return self.path / "job.yaml"

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def actions(self) -> Path:
        return self.path / "action"

    @property
    def added_seeds(self) -> Path:
        return self.path / "state" / "added-seeds"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def restore_plan(self) -> Path:
        """A file that exists only while a repair, or the restore of a checkpoint, is unfinished."""
        return self.path / "state" / "returning" / "plan.json"

    @property
    def state(self) -> Path:
        return self.shard.state_in(self.path)

    @property
    def scratch(self) -> Path:
        return self.shard.scratch_in(self.path)

    @property
    def shards_file(self) -> Path:
        """The file that holds the number of shards. A crawl of one shard has no such file."""
        return self.path / "state" / "shards"

    def shards(self) -> list["CrawlFolder"]:
        """The folders of the shards, each with its own database. A crawl of one process is its own only shard."""
        try:
            count = int(self.shards_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            count = 1
        except ValueError:
            count = 0
        if not 1 <= count <= MAX_SHARDS:
            raise Damaged.at(self.path, f"{self.shards_file} is damaged: it should hold the number of shards")
        return self.divided(count)

    def divided(self, count: int) -> list["CrawlFolder"]:
        return [CrawlFolder(self.path, Shard(number, count)) for number in range(count)]

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.path))

    def parts_of(self, name: str) -> list[Path]:
        return parts_of(self.path, name)

    @property
    def database(self) -> Path:
        return self.state / "leveldb"

    @property
    def has_database(self) -> bool:
        return (self.database / "CURRENT").exists()

    @property
    def seeds_survey(self) -> Path:
        """A cache of what was found in the seeds file. It is made again if it is missing or out of date."""
        return self.path / "state" / "seeds.survey"

    @property
    def has_crawl(self) -> bool:
        return os.path.isfile(self.state / "format")  # noqa: PTH113 - Path's own raises on a name that is too long

    @property
    def has_output(self) -> bool:
        """Whether a crawl has written here, whatever has become of its state."""
        with contextlib.suppress(OSError):
            has_warcs = any(place_in_series(path.name)[1] >= 0 for path in self.path.glob("warcs/*.warc.gz*"))
            if has_warcs and ((self.path / CRAWL_LOG).parent.exists() or not may_share_warcs(self.path)):
                return True
            items = self.path.glob("items/*.jsonl") if self.job_file.exists() else ()
            return any(map(size_of, [*self.parts_of(CRAWL_LOG), *items]))
        return False

    @property
    def was_crawled(self) -> bool:
        """Whether it is a crawl folder, sound or not."""
        return self.has_crawl or self.has_output

    def locked(self, patience: float = 0.2) -> contextlib.AbstractContextManager[None]:
        """Hold the lock of the one crawl that may run here."""
        Disk().make_folder(self.state)
        return hold_lock(self.state / "lock", f"{self.path} is in use by another crawl", patience)

    def is_locked(self) -> bool:
        try:
            with (self.state / "lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def database_locked(self, patience: float = _QUERY_SECONDS) -> contextlib.AbstractContextManager[None]:
        """Hold the lock of whoever has the database open: a crawl, or for a moment an offline query."""
        return hold_lock(self.state / "leveldb.lock", f"{self.database} is in use", patience)

    def require_state(self) -> None:
        """Refuse a folder that has output but has lost `state/`. A crawl would begin anew, and store pages twice."""
        if not self.has_crawl and self.has_output:
            raise Damaged.at(self.path, f"{self.path} has a crawl's output, but {self.state / 'format'} is missing")

    def check_format(self) -> None:
        if self.restore_plan.exists():
            raise Damaged.at(self.path, f"{self.path} is half restored or half repaired")
        stamp = self.state / "format"
        found = stamp.read_text(errors="replace").strip()
        if not found[:1].isdigit():
            raise Damaged.at(self.path, f"{stamp} is damaged")
        if found != str(FORMAT):
            raise CrawlError(f"{stamp} says {found[:20]!r}, and this toecrawl reads format {FORMAT}; upgrade toecrawl")

    def lock_and_prepare(self, resources: contextlib.ExitStack, disk: Disk, patience: float = 0.2) -> None:
        """Lock the folder and its database for a run, and prepare it. The locks are held by `resources`."""
        resources.enter_context(self.locked(patience))
        self.prepare(disk)
        resources.enter_context(self.database_locked())

    def prepare(self, disk: Disk) -> None:
        """Check the format, or stamp a new folder with it. Call it with the lock held."""
        if self.has_crawl:
            self.check_format()
        else:
            disk.replace(self.state / "format", [b"%d\n" % FORMAT])
        restrict(self.state, 0o700)  # it holds cookies
        shutil.rmtree(self.scratch, ignore_errors=True)
        disk.make_folder(self.scratch)


@contextlib.contextmanager
def file_errors(folder: CrawlFolder) -> Iterator[None]:
    """Turn an OSError into a CrawlError that names the file."""
    try:
        yield
    except OSError as error:
        raise CrawlError(f"cannot use {error.filename or folder.path}: {error.strerror}") from error
