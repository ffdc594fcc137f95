"""`logs/rotations.txt`: when a crawl found one of its logs rotated or deleted, and went on in what was there."""

import re
from datetime import UTC, datetime
from pathlib import Path

from toecrawl.engine.shard.partition import part_number
from toecrawl.engine.storage.disk import Disk

ROTATIONS = "logs/rotations.txt"
_NOTE = re.compile(r"^([\dT:.-]{23})Z (\S+)", re.MULTILINE)


def is_log(name: str) -> bool:
    return name.startswith("logs/")


def is_rotated(log: Path) -> bool:
    """Whether a log's earlier lines lie beside it, in `crawl.log.1`, `crawl.log.gz` or the like."""
    return any(log.parent.glob(f"{log.name}?*"))


def rotated_files(folder: Path, name: str) -> list[Path]:
    """The rotated files of a log and of its shards' parts, oldest first."""
    paths = (path for path in folder.glob("logs/*.log?*") if path.is_file())
    own = (path for path in paths if part_number(name, path.name.partition(".log")[0] + ".log") is not None)
    return sorted(own, key=lambda path: path.stat().st_mtime_ns)


def time_digits(moment: float) -> str:
    """A time in the 17 digits of crawl.log's fetch column, which sort."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y%m%d%H%M%S%f}"[:17]


def _notes(folder: Path) -> str:
    try:
        return (folder / ROTATIONS).read_text(errors="replace")
    except FileNotFoundError:
        return ""


def note_rotation(folder: Path, name: str, disk: Disk) -> None:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3]
    disk.add_to(folder / ROTATIONS, [f"{now}Z {name}\n".encode()])


def last_rotations(folder: Path) -> dict[str, str]:
    """For each log that may lack earlier lines, the `time_digits` from which on it has all."""
    return {name: re.sub(r"\D", "", moment) for moment, name in _NOTE.findall(_notes(folder))}
