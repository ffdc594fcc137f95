"""What Heritrix knows of a job and the console does not: `state/heritrix.json` and `logs/job.log`."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.text import printable
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import snapshot_time

JOB_LOG = "logs/job.log"
Mark = Literal["", "built", "launched", "torn down"]


class Record(msgspec.Struct):
    mark: Mark = ""
    marked_after: float = 0.0
    """The modification time of status.json when `mark` was set. Any later run makes the mark stale."""
    launch_count: int = 0
    last_launch: str | None = None
    imported: str | None = None
    """The digest of the job that crawler-beans.cxml last gave. None if job.yaml does not come from there."""
    uploads: list[str] = []

    @classmethod
    def load(cls, folder: CrawlFolder) -> "Record":
        try:
            return msgspec.json.decode((folder.state / "heritrix.json").read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()


def remember(folder: CrawlFolder, **changes: Any) -> None:
    record = msgspec.structs.replace(Record.load(folder), **changes)
    Disk().replace(folder.state / "heritrix.json", [msgspec.json.encode(record)])


def set_mark(folder: CrawlFolder, mark: Mark) -> None:
    remember(folder, mark=mark, marked_after=snapshot_time(folder))


def mark_of(folder: CrawlFolder) -> Mark:
    record = Record.load(folder)
    return record.mark if record.marked_after == snapshot_time(folder) else ""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def note(folder: CrawlFolder, level: Literal["INFO", "WARNING", "SEVERE"], message: str) -> None:
    path = folder.path / JOB_LOG
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{now()} {level} {printable(line)}\n" for line in message.splitlines())
