"""Turns a Heritrix job, of version 3 or 1, into a job file."""

from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.errors import JobError


@dataclass(frozen=True)
class Imported:
    text: str
    """The job file."""
    left_out: list[str]
    """What was not carried over, each by name and with the reason."""


def import_job(content: bytes, name: str, folder: Path | None) -> Imported:
    """`name` is what messages call the file, and `folder` holds the files that it names. Raises JobError."""
    raise JobError(f"{name}: Heritrix jobs cannot be read yet")
