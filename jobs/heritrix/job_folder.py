"""The files that a Heritrix job names."""

import os
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.util.textfile import open_text
from toecrawl.jobs.config.job import as_name

_SMALL = 100_000


@dataclass(frozen=True)
class JobFolder:
    path: Path | None
    is_trusted: bool = False
    """Whether the job may name files outside the folder."""
    known_as: str | None = None
    """What the job file calls the folder, such as `files/`. Without it, paths are absolute."""

    def holds(self, path: Path) -> bool:
        if self.path is None:
            return False
        return self.is_trusted or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.path))

    def find(self, named: str) -> Path | None:
        """The file that the job names. Its path is often another machine's, so its name alone is tried too."""
        if self.path is None or "\0" in named:
            return None
        named = named.replace("\\", "/").removeprefix("file:")
        paths = (self.path / each for each in (named, named.rpartition("/")[2], _bare(named)))
        return next((path for path in paths if os.path.isfile(path) and self.holds(path)), None)  # noqa: PTH113

    def small_text(self, named: str) -> str | None:
        """The file's text. None if it is missing, or too large to be written into a job file."""
        if not (path := self.find(named)) or path.stat().st_size > _SMALL:
            return None
        with open_text(path) as file:
            return file.read()

    def name_in_job(self, named: str) -> str:
        if not (path := self.find(named)):
            return (self.known_as or "") + _bare(named)
        real = os.path.realpath(path)
        if self.known_as is None or self.path is None:
            return real
        return self.known_as + os.path.relpath(real, os.path.realpath(self.path))


def _bare(named: str) -> str:
    return as_name(named.replace("\\", "/").rpartition("/")[2])
