"""What Heritrix knows of a job and the console does not: `state/heritrix.json` and `logs/job.log`."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.text import printable
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import snapshot_time

JOB_LOG = "logs/job.log"
BuildMark = Literal["", "built", "launched", "torn down"]


class HeritrixMetadata(msgspec.Struct):
    mark: BuildMark = ""
    marked_after: float = 0.0
    """The modification time of status.json when `mark` was set. Any later run makes the mark stale."""
    launch_count: int = 0
    last_launch: str | None = None
    imported: str | None = None
    """The digest of the job that crawler-beans.cxml last gave. None if job.yaml does not come from there."""
    uploads: list[str] = []

    @classmethod
    def load(cls, folder: CrawlFolder) -> "HeritrixMetadata":
        try:
            return msgspec.json.decode((folder.state / "heritrix.json").read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()


def update_metadata(folder: CrawlFolder, **changes: Any) -> None:
    metadata = msgspec.structs.replace(HeritrixMetadata.load(folder), **changes)
    Disk().replace(folder.state / "heritrix.json", [msgspec.json.encode(metadata)])


def set_mark(folder: CrawlFolder, mark: BuildMark) -> None:
    update_metadata(folder, mark=mark, marked_after=snapshot_time(folder))


def mark_of(folder: CrawlFolder) -> BuildMark:
    metadata = HeritrixMetadata.load(folder)
    return metadata.mark if metadata.marked_after == snapshot_time(folder) else ""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def log_to_job(folder: CrawlFolder, level: Literal["INFO", "WARNING", "SEVERE"], message: str) -> None:
    path = folder.path / JOB_LOG
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{now()} {level} {printable(line)}\n" for line in message.splitlines())
