"""Reads files of lines backwards, a block at a time, and searches the files of a log as one."""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from toecrawl.jobs.output.shard_files import START, Cursor, ReverseMerge, files_of

T = TypeVar("T")
Prefilter = Callable[[list[bytes]], list[bytes]]
"""Takes lines in lower case, and keeps at least those that match. It spares the rest from being parsed."""

BLOCK = 1 << 18
_TIME = re.compile(rb"^[0-9]{4}-\S{19}", re.MULTILINE)


@dataclass(frozen=True)
class LogRange:
    """A part of a log. Without an end, it goes on to the newest line."""

    start: Cursor = START
    end: Cursor | None = None


@dataclass(frozen=True)
class LineFilter(Generic[T]):
    parse: Callable[[str, str, int], T]
    is_dated: bool
    """Whether lines begin with a time. If not, they are ranked by how far into their file they lie."""
    prefilters: list[Prefilter] = field(default_factory=list)
    tests: list[Callable[[T], bool]] = field(default_factory=list)

    def walk(self, path: Path, start: int, end: int, size: int) -> Iterator[tuple[bytes | float, int, T | None]]:
        """The rank, offset and parsed form of each matching line, last first, and a None after each block."""

        def rank(lines: bytes, offset: int) -> bytes | float:
            if not self.is_dated:
                return offset / size
            return found[0] if (found := _TIME.search(lines)) else b"~"

        for block_start, block in blocks_backwards(path, start, end, BLOCK):
            for offset, raw in _prefiltered(block, self.prefilters):
                with contextlib.suppress(ValueError):  # not a line of ours
                    line = self.parse(raw.decode(errors="replace"), path.name, place := block_start + offset)
                    if all(test(line) for test in self.tests):
                        yield rank(raw, place), place, line
            yield rank(block, block_start), block_start, None


def search_backwards(
    path: Path, keep: LineFilter[T], within: LogRange, after: str | None, before: str | None, limit: int, seconds: float
) -> tuple[list[T], str | None, str]:
    """The newest matching lines of a log, the cursor for older lines, and the cursor for later ones."""
    deadline = time.monotonic() + seconds
    seen = Cursor.parse(after, "after") or START
    ceilings = within.end, Cursor.parse(before, "before")
    starts, ends, walks = {}, {}, {}
    for slot, part in files_of(path).items():
        with contextlib.suppress(FileNotFoundError), part.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            ends[slot] = _line_start(file, min([size, *(ceiling[slot] for ceiling in ceilings if ceiling)]))
            starts[slot] = _line_start(file, min(max(within.start[slot], seen[slot]), ends[slot]))
            walks[slot] = keep.walk(part, starts[slot], ends[slot], size)
    merged, found = ReverseMerge(starts, ends), list[T]()
    for line in merged.merge(walks):
        if line is not None:
            found.append(line)
        if len(found) >= limit or (line is None and time.monotonic() >= deadline):
            break
    return found, merged.before, str(Cursor(ends))


def _line_start(file: BinaryIO, offset: int) -> int:
    """Where the line that holds this offset begins. At the file's end, that leaves out a line still being written."""
    while offset > 0:
        file.seek(low := max(0, offset - 4096))
        if (newline := file.read(offset - low).rfind(b"\n")) >= 0:
            return low + newline + 1
        offset = low
    return 0


def blocks_backwards(
    path: Path, start: int, end: int, size: int, max_line: float = math.inf
) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of each run of lines from `end` back to `start`, which must be the start of a line.

    A run has at most `size` bytes, or else is a single line. A line longer than `max_line` comes as an empty run.
    """
    while end > start:
        # Closed between blocks, since a crawl may have more shards than a process has descriptors.
        with path.open("rb") as file:
            low = file.seek(max(start, end - size))
            block = file.read(end - low)
            if low > start and (cut := block.find(b"\n", 0, -1) + 1):
                low += cut
                block = block[cut:]
            elif low > start:
                low = file.seek(max(start, _line_start(file, low)))
                block = file.read(end - low) if end - low <= max_line else b""
        yield low, block
        end = low


def _prefiltered(block: bytes, prefilters: Sequence[Prefilter]) -> Iterator[tuple[int, bytes]]:
    """The lines that pass every prefilter, last first, with their offsets in the block."""
    folded = b"\n" + block.lower()
    lines = folded.split(b"\n")[1:-1]
    for prefilter in prefilters:
        lines = prefilter(lines)
    offset = len(block)
    for line in reversed(lines):
        offset = folded.rindex(b"\n" + line + b"\n", 0, offset + 1)
        yield offset, block[offset : offset + len(line)]
