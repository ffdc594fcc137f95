"""Reads the files of one output, such as `crawl.log`, `crawl-0.log` and `crawl-1.log`, as if they were one."""

import heapq
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path
from typing import Any, Self, TypeVar

from toecrawl.engine.errors import JobError
from toecrawl.engine.shard.partition import MAX_SHARDS, part_number
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder

T = TypeVar("T")
_LINES_AT_ONCE = 2000
_CURSOR = re.compile(rf"[0-9]{{1,18}}(?:\.[0-9]{{1,18}}){{0,{MAX_SHARDS}}}")


def slot_of(output: str, path: str) -> int | None:
    """A file's slot in an output: 0 for the undivided file and K + 1 for shard K's. None for any other file."""
    folder, _, name = path.rpartition("/")
    number = part_number(output, name) if folder == output.rpartition("/")[0] else None
    return None if number is None or number >= MAX_SHARDS else number + 1


def by_slot(output: str, values: Mapping[str, T]) -> dict[int, T]:
    """Pick an output's values from a mapping by path in the crawl folder, and key them by slot."""
    return {slot: value for path, value in values.items() if (slot := slot_of(output, path)) is not None}


def files_of(path: Path) -> dict[int, Path]:
    """The existing files, by slot, of the output that a single process would write to `path`."""
    return by_slot(path.name, {part.name: part for part in CrawlFolder(path.parent).parts_of(path.name)})


def time_of(line: bytes) -> bytes:
    return line[:24]


def _whole_lines(path: Path) -> Iterator[bytes]:
    """The whole lines that the file has now, and no later ones: a crawl may write faster than a client reads."""
    with path.open("rb") as file:
        left = os.fstat(file.fileno()).st_size
        while (line := file.readline(left)).endswith(b"\n"):
            left -= len(line)
            yield line


def joined_log(paths: Iterable[Path]) -> Iterator[bytes]:
    """The files of a log as one, in pieces, merged by the time with which their lines begin."""
    lines = heapq.merge(*map(_whole_lines, paths), key=time_of)
    while piece := b"".join(islice(lines, _LINES_AT_ONCE)):
        yield piece


@dataclass(frozen=True)
class Cursor:
    """An offset in each file, by slot. A file that it does not know had not begun, so its offset is 0."""

    offsets: Mapping[int, int]

    @classmethod
    def parse(cls, text: str | None, name: str) -> Self | None:
        """Read a cursor from the parameter `name`, which an error names. None if it was not given."""
        if not text:
            return None
        if not _CURSOR.fullmatch(text):
            raise JobError(f"`{name}` must be the cursor of an earlier answer (found {shown(text)})")
        return cls(dict(enumerate(map(int, text.split(".")))))

    def __getitem__(self, slot: int) -> int:
        return self.offsets.get(slot, 0)

    def __str__(self) -> str:
        return ".".join(str(self[slot]) for slot in range(max(self.offsets, default=0) + 1))

    def has_reached(self, other: "Cursor") -> bool:
        return all(self[slot] >= offset for slot, offset in other.offsets.items())


START = Cursor({})


class ReverseMerge:
    """Merges several files, newest first, and keeps track of how far it has come in each."""

    def __init__(self, starts: Mapping[int, int], ends: Mapping[int, int]) -> None:
        self._starts, self._places = starts, dict(ends)

    def merge(self, walks: Mapping[int, Iterable[tuple[Any, int, T]]]) -> Iterator[T]:
        """Yield the walks' finds by rank. Each walk gives a rank (higher for newer), an offset and its find."""
        tagged = [zip(repeat(slot), walk) for slot, walk in walks.items()]
        for slot, (_, offset, found) in heapq.merge(*tagged, key=lambda step: step[1][0], reverse=True):
            self._places[slot] = offset
            yield found

    @property
    def before(self) -> str | None:
        """The cursor for what `merge` has not given yet. None if that is nothing."""
        is_done = all(place <= self._starts.get(slot, 0) for slot, place in self._places.items())
        return None if is_done else str(Cursor(self._places))
