"""A crawl's WARC files and logs at one moment, each as far as it was committed then."""

import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar

from toecrawl.engine.errors import Damaged, JobError
from toecrawl.engine.shard.partition import part_number
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.storage.recovery import OPEN, whole_lines_end
from toecrawl.engine.storage.rotation import is_rotated, last_rotations, rotated_files
from toecrawl.engine.warc.reader import PIECE, DamagedWarc, GzipMember, WarcRecord
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.committed import lengths_committed_in

T = TypeVar("T")
OnFault = Callable[[Path, int, str], None]
"""A callback that takes a file, an offset in it, and what is wrong there."""
_MAX_LINE = 1 << 20
_GZIP = b"\x1f\x8b\x08"


def open_part(path: Path) -> BinaryIO:
    """Open a file, also if a running crawl has closed it, and so renamed it, since it was listed."""
    with contextlib.suppress(FileNotFoundError):
        return path.open("rb")
    return path.with_name(path.name.removesuffix(OPEN)).open("rb")


@dataclass(frozen=True)
class CommittedFile:
    path: Path
    length: int
    """The committed length. A crawl never changes the bytes before it."""

    def _open(self) -> BinaryIO:
        return self.path.open("rb")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's offset and text. A line over 1 MiB is cut."""
        offset = 0
        with self._open() as file:
            while offset < self.length and (line := file.readline(_MAX_LINE)):
                yield offset, line.decode(errors="replace")
                offset += len(line)
                while not line.endswith(b"\n") and (line := file.readline(_MAX_LINE)):
                    offset += len(line)

    def read(self, look: Callable[[WarcRecord], T], on_fault: OnFault, start: int = 0) -> Iterator[tuple[int, int, T]]:
        """The start and end of each sound WARC record, and what `look` made of it. Damage is reported and skipped."""
        with open_part(self.path) as file:
            while start < self.length:
                try:
                    member = GzipMember(file, start, self.length)
                    seen, end = look(member.record), member.end()
                except (DamagedWarc, EOFError) as error:
                    on_fault(self.path, start, f"the record is damaged: {str(error) or 'it is cut short'}")
                    start = self._next_record(file, start + 1)
                else:
                    yield start, end, seen
                    start = end

    def _next_record(self, file: BinaryIO, start: int) -> int:
        for base in range(start, self.length, PIECE):
            file.seek(base)
            for found in re.finditer(_GZIP, file.read(PIECE + len(_GZIP) - 1)):
                with contextlib.suppress(DamagedWarc, EOFError):
                    return GzipMember(file, base + found.start(), self.length).start
        return self.length


@dataclass(frozen=True)
class Extent:
    folder: CrawlFolder
    warcs: list[CommittedFile]
    logs: list[CommittedFile]
    scope_logs: list[CommittedFile]
    short: dict[Path, tuple[int, int]]
    """The files that have lost committed bytes: how many they have, and should have."""
    uncommitted: int
    """How many bytes the files have beyond their committed lengths."""
    damage: Damaged | None = None
    """Why the state cannot say what was committed. The files then count as far as their records and lines are whole."""

    @property
    def has_rotated(self) -> bool:
        """Whether a log has ever been rotated, as far as the folder shows."""
        return bool(last_rotations(self.folder.path) or rotated_files(self.folder.path, CRAWL_LOG))

    def report_losses(self, on_fault: OnFault, of_warcs_only: bool = False) -> None:
        """Report the committed bytes and files that are known to be gone without reading anything."""
        for path, (size, length) in self.short.items():
            if path.parent.name == "logs" and not is_lost_log(path):
                continue
            if path.suffix == OPEN or not of_warcs_only:
                found = "the file ends here" if path.exists() else "the file is missing"
                on_fault(path, size, f"{found}, but {length:,} bytes were committed to it")
        if self.warcs and not (self.logs or self.short or of_warcs_only or self.has_rotated):
            on_fault(self.folder.path / CRAWL_LOG, 0, "the file is missing")


def is_lost_log(short: Path) -> bool:
    """Whether a log that has lost lines needs a repair: it is a crawl.log, and was not just rotated."""
    return part_number(CRAWL_LOG, short.name) is not None and not is_rotated(short)


def warc_files(folder: CrawlFolder) -> list[Path]:
    paths = (folder.path / "warcs").glob("[!.]*")
    return sorted(path for path in paths if path.name.endswith((".warc.gz", ".gz" + OPEN)))


def whole_length(path: Path) -> int:
    """Where a file's last whole line ends, or an open WARC file's last whole exchange. A closed one counts in full."""
    if path.parent.name != "warcs":
        return whole_lines_end(path)
    if path.suffix != OPEN:
        return _size(path)
    records = CommittedFile(path, _size(path)).read(lambda record: record.kind, lambda *fault: None)
    return max((end for _, end, kind in records if kind == "metadata"), default=0)


def _files(folder: CrawlFolder) -> list[list[Path]]:
    return [warc_files(folder), folder.parts_of(CRAWL_LOG), folder.parts_of(SCOPE_LOG)]


def _size(path: Path) -> int:
    try:
        with open_part(path) as file:
            return file.seek(0, 2)
    except FileNotFoundError:
        return 0


def crawl_folder(path: Path) -> CrawlFolder:
    """The crawl folder at `path`. One whose `state/` has been deleted still counts, as it has an archive to read."""
    if not ((folder := CrawlFolder(path)).has_crawl or any(_files(folder))):
        raise JobError(f"{path} is not a crawl folder")
    return folder


def measure(folder: CrawlFolder) -> Extent:
    groups, damage = None, None
    while groups != (groups := _files(folder)):  # or else a file was begun or closed meanwhile
        try:
            folder.require_state()
            committed = {folder.path / name: size for name, size in asyncio.run(lengths_committed_in(folder)).items()}
        except Damaged as error:
            committed, damage = {path: whole_length(path) for paths in groups for path in paths}, error
    sizes = {path: _size(path) for paths in (*groups, committed) for path in paths}
    lengths = {path: min(size, committed.get(path, size)) for path, size in sizes.items()}
    parts = [[CommittedFile(path, lengths[path]) for path in paths] for paths in groups]
    short = {path: (sizes[path], length) for path, length in committed.items() if sizes[path] < length}
    uncommitted = sum(sizes[part.path] - part.length for group in parts for part in group)
    warcs, logs, scope_logs = parts
    warcs = [part for part in warcs if part.length or part.path.suffix != OPEN]
    return Extent(folder, warcs, logs, scope_logs, short, uncommitted, damage)
