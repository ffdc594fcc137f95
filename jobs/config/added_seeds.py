"""`state/added-seeds/`: the seeds of `.seeds` files, which count as a continuation of the job's seeds file.

Each line is a URL, or a sign and a SURT prefix. The files never change, and every shard reads them.
"""

import itertools
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import xxhash

from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.seed_files import Report, ScopeLines
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.file_io import batched
from toecrawl.jobs.folder import CrawlFolder


def write_added(path: Path, seeds: Iterable[str], lines: ScopeLines, disk: Disk) -> None:
    """Write the seeds and then the scope lines, which fill while `seeds` is read. With neither, write no file."""

    def all_lines() -> Iterator[str]:
        yield from seeds
        yield from (sign + surt for sign, surts in (("+", lines.plus), ("-", lines.minus)) for surt in surts)

    chunks = batched(f"{line}\n" for line in all_lines())
    if first := next(chunks, None):
        disk.replace(path, itertools.chain([first], chunks))


def read_added(path: Path, lines: ScopeLines) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        for line in file:
            if line[0] in "+-":
                (lines.plus if line[0] == "+" else lines.minus).append(line[1:-1])
            else:
                yield line[:-1]


class _SeedsWithAdded(JobSeeds):
    def __init__(self, job: Job, added: list[Path]) -> None:
        self._added = added
        super().__init__(job)

    def of_the_file(self, report: Report = lambda problem: None, lines: ScopeLines | None = None) -> Iterator[str]:
        yield from super().of_the_file(report, lines)
        for path in self._added:
            yield from read_added(path, lines or ScopeLines())

    @cached_property
    def file_digest(self) -> str:
        names = b"/".join(os.fsencode(path.name) for path in self._added)
        return f"{super().file_digest} +{xxhash.xxh3_128_hexdigest(names)}"


def with_added_seeds(seeds: JobSeeds, job: Job, folder: CrawlFolder) -> JobSeeds:
    added = sorted(folder.added_seeds.glob("[!.]*")) if os.path.isdir(folder.added_seeds) else []  # noqa: PTH112
    return _SeedsWithAdded(job, added) if added else seeds
