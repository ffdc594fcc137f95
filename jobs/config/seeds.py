"""A job's seeds: its own list, and its seeds file, which is streamed and never held in memory."""

import contextlib
import mmap
import os
import sys
from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
import xxhash

from toecrawl.engine.errors import JobError
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.scope.seed_index import ListedSeeds
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.version import VERSION
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.plugins import PluginLoader
from toecrawl.jobs.config.problems import Problem, ProblemsFound, shown
from toecrawl.jobs.config.scope_rules import build_rules
from toecrawl.jobs.config.seed_files import Report, ScopeLines, file_seeds, seed_url
from toecrawl.jobs.file_io import digest_of
from toecrawl.jobs.folder import CrawlFolder

_SHOWN_PROBLEMS = 20
_WORD = 8


class _SeedsSurvey(msgspec.Struct):
    """What one reading of a seeds file found, apart from the fingerprints."""

    digest: str
    lines: ScopeLines = msgspec.field(default_factory=ScopeLines)
    warnings: list[str] = []
    skipped: int = 0
    key: bytes = b""
    count: int = 0
    fingerprints_digest: int = 0

    def skip(self, problem: Problem) -> None:
        self.skipped += 1
        if len(self.warnings) < _SHOWN_PROBLEMS:
            self.warnings.append(str(problem))


class JobSeeds:
    """All of a job's seeds. Making one reads the file only up to its first seed, and raises JobError if none exists."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._skipped: list[Problem] = []
        self.own = dict.fromkeys(self._own_seeds())
        self.path = None if job.order.seeds_file is None else job.input_path(job.order.seeds_file).absolute()
        if self.path and not os.path.isfile(self.path):  # noqa: PTH113 - Path's own raises on a name that is too long
            missing = job.path(str(job.order.seeds_file))
            raise job.error(("seeds_file",), f"there is no file {missing}; paths are relative to the job file")
        self.first = next(iter(self.own), None) or self._first_of_the_file()

    def _own_seeds(self) -> Iterator[str]:
        for index, text in enumerate(self._job.order.seeds):
            try:
                yield seed_url(text)
            except ValueError as error:
                self._skipped.append(self._job.problem(("seeds", index), f"skipped {shown(text)}: {error}"))

    def of_the_file(self, report: Report = lambda problem: None, lines: ScopeLines | None = None) -> Iterator[str]:
        if self._job.order.seeds_file is not None:
            yield from file_seeds(self._job.input_path(self._job.order.seeds_file), report, lines or ScopeLines())

    def _first_of_the_file(self) -> str:
        problems = list(self._skipped)
        seeds = self.of_the_file(lambda problem: problems.append(problem) if len(problems) < 1000 else None)
        if first := next(seeds, None):
            return first
        key = ("seeds_file",) if self.path else ("seeds",)
        raise ProblemsFound([self._job.problem(key, "there is no valid seed"), *problems])

    def __contains__(self, url: object) -> bool:
        return url in self.own or self._surveyed[1].has_url(str(url))

    def __len__(self) -> int:
        listed = self._surveyed[1]
        return listed.count + sum(not listed.has_url(url) for url in self.own)

    @cached_property
    def file_digest(self) -> str:
        if self.path is None:
            return ""
        try:
            return f"{digest_of(self.path)}{self.path.suffix.lower()} {VERSION} {sys.byteorder}"
        except OSError as error:
            raise JobError(f"{self.path}: {error.strerror}") from None

    @cached_property
    def _surveyed(self) -> tuple[_SeedsSurvey, ListedSeeds]:
        survey = _SeedsSurvey(self.file_digest)
        listed = ListedSeeds.of(self.of_the_file(survey.skip, survey.lines))
        survey.key, survey.count = listed.key, listed.count
        return survey, listed

    def warnings(self) -> list[str]:
        survey = self._surveyed[0]
        shown = [*map(str, self._skipped), *survey.warnings][:_SHOWN_PROBLEMS]
        more = len(self._skipped) + survey.skipped - len(shown)
        return [*shown, f"{more:,} more seeds were skipped"] if more else shown

    def scope(self, rules: Sequence[ScopeRule] | None = None) -> Scope:
        """The scope of these seeds. The job's `scope.rules` are built here, unless `rules` gives them."""
        survey, listed = self._surveyed
        rules = build_rules(PluginLoader(self._job)) if rules is None else rules
        scope = Scope(self._job.order.scope, survey.lines.plus, survey.lines.minus, listed, rules)
        for seed in self.own:
            scope.add_seed(seed)
        return scope

    def load_survey(self, folder: CrawlFolder) -> None:
        """Loads the folder's survey of the seeds file, to spare reading it, if the survey is whole and of this file."""
        with contextlib.suppress(OSError, ValueError, msgspec.DecodeError), folder.seeds_survey.open("rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            end = _WORD + int.from_bytes(data[:_WORD])
            survey = msgspec.msgpack.decode(data[end:], type=_SeedsSurvey)
            is_whole = survey.fingerprints_digest == xxhash.xxh3_64_intdigest(data[_WORD:end])
            if survey.digest == self.file_digest and is_whole:
                self._surveyed = survey, ListedSeeds(survey.key, data[_WORD:end].cast("Q"), survey.count)

    def save_survey(self, folder: CrawlFolder, disk: Disk) -> None:
        """Saves the survey of the seeds file in the folder, for the next start."""
        survey, listed = self._surveyed
        if self.path and isinstance(listed.fingerprints, array):
            data = listed.fingerprints.tobytes()
            survey.fingerprints_digest = xxhash.xxh3_64_intdigest(data)
            disk.replace(folder.seeds_survey, [len(data).to_bytes(_WORD), data, msgspec.msgpack.encode(survey)])
