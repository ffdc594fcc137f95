"""Tells which of a crawl folder's files, and which ends of files, came after a checkpoint."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from toecrawl.engine.errors import Damaged
from toecrawl.engine.run.chain import ERROR_LOG
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.storage.recovery import OPEN, place_in_series, size_of
from toecrawl.engine.storage.rotation import is_log, last_rotations, time_digits
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.checkpoints.parts import CheckpointPart

_LOGS = (CRAWL_LOG, SCOPE_LOG, ERROR_LOG)
_SHARD_NUMBER = re.compile(r"-(\d+)(?=(?:\.[^/]*)?$)")
_WARCS_SHARD = re.compile(r"-\d{14}-\d+-(\d+)\.[^-]+$")


class LaterOutput:
    """Names later files by their paths in the crawl folder. Parts differ in time, so only a file's writer counts."""

    def __init__(self, folder: CrawlFolder, parts: Sequence[CheckpointPart]) -> None:
        self._folder, self._parts = folder, parts
        self._lengths = {name: length for part in parts for name, length in part.lengths.items()}
        self._forget_rotated_logs()
        self._taken = parts[0].sizes  # the first shard reads the action files

    def _forget_rotated_logs(self) -> None:
        """A log that has been rotated since the checkpoint is later output from its first line on."""
        rotations = last_rotations(self._folder.path)
        for part in self._parts:
            for name in filter(is_log, part.lengths):
                is_short = size_of(self._folder.path / name) < part.lengths[name]
                if is_short or rotations.get(name, "") > time_digits(part.made):
                    self._lengths[name] = 0

    def _writer(self, number: re.Match[str] | None) -> CheckpointPart:
        return self._parts[int(number[1]) if number and int(number[1]) < len(self._parts) else 0]

    def _length_then(self, name: str) -> int:
        return self._lengths.get(name, self._writer(_SHARD_NUMBER.search(name)).sizes.get(name, 0))

    def _files(self, place: Path) -> list[str]:
        return sorted(self._folder.name_of(path) for path in place.glob("[!.]*") if path.is_file())

    def appended(self, known_now: Iterable[str]) -> dict[str, int]:
        """Return the files that have grown, each with its length then. Raises CrawlError if one has lost bytes."""
        for name, length in self._lengths.items():
            path = self._folder.path / name
            if (size := path.stat().st_size if path.exists() else 0) < length:
                found = f"has {size:,} bytes" if path.exists() else "is missing"
                raise Damaged.at(self._folder.path, f"{path} {found}, but had {length:,} bytes at the checkpoint")
        items = map(self._folder.name_of, self._folder.path.glob("items/*.jsonl"))
        names = {name for name in (*self._lengths, *known_now, *items, *_LOGS) if not name.endswith(OPEN)}
        # Runs with another number of shards wrote parts that no present shard knows.
        paths = {path for name in names for path in self._folder.parts_of(_SHARD_NUMBER.sub("", name))}
        grown = {}
        for path in sorted(paths | {self._folder.path / name for name in names}):
            name = self._folder.name_of(path)
            if path.is_file() and path.stat().st_size > (length := self._length_then(name)):
                grown[name] = length
        return grown

    def _is_later_warc(self, path: Path) -> bool:
        """Whether a WARC file came later. An earlier file may have been moved away then, so its serial must agree."""
        part = self._writer(_WARCS_SHARD.search(path.name))
        return f"warcs/{path.name}" not in part.sizes and place_in_series(path.name)[1] >= part.serial

    def warcs(self) -> list[str]:
        return [name for name in self._files(self._folder.path / "warcs") if self._is_later_warc(Path(name))]

    def added_seeds(self) -> list[str]:
        return [name for name in self._files(self._folder.added_seeds) if name not in self._taken]

    def action_files(self) -> Iterator[tuple[str, str | None]]:
        """Yield each taken action file, with its name at the checkpoint, or None if it had not been taken then."""
        places = ("done", "working")
        for name in (name for place in places for name in self._files(self._folder.actions / place)):
            earlier = (self._folder.name_of(self._folder.actions / place / Path(name).name) for place in places)
            yield name, next((each for each in earlier if each in self._taken), None)
