"""The crawl folder: its layout, its format version and its lock."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.disk import Disk
from toecrawl.engine.errors import CrawlError

FORMAT = 1


class FolderInUse(CrawlError):
    pass


@dataclass(frozen=True)
class CrawlFolder:
    path: Path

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
    def state(self) -> Path:
        return self.path / "state"

    @property
    def database(self) -> Path:
        return self.state / "leveldb"

    @property
    def has_crawl(self) -> bool:
        return os.path.isfile(self.state / "format")  # noqa: PTH113 - Path's own raises on a name that is too long

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock when the process ends, however it ends."""
        Disk().make_folder(self.state)
        with (self.state / "lock").open("a+") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                file.seek(0)
                holder = f" (process {pid})" if (pid := file.read(20).strip()).isdigit() else ""
                raise FolderInUse(f"{self.path} is in use by another crawl{holder}") from None
            file.truncate(0)
            os.write(file.fileno(), b"%d\n" % os.getpid())
            yield

    def prepare(self, disk: Disk) -> None:
        """Check the format, or stamp a new folder with it. Call it with the lock held."""
        stamp = self.state / "format"
        if not stamp.exists():
            disk.replace(stamp, [b"%d\n" % FORMAT])
        elif (found := stamp.read_text(errors="replace").strip()) != str(FORMAT):
            raise CrawlError(f"{stamp} says {found[:20]!r}, and this toecrawl reads format {FORMAT}; upgrade toecrawl")
        shutil.rmtree(self.state / "scratch", ignore_errors=True)
        for folder in (self.state / "scratch", self.database):
            disk.make_folder(folder)
