"""Checks a job and returns its problems as data, for an editor to show."""

import contextlib
import re
from collections.abc import Iterator
from importlib.metadata import entry_points
from typing import Any

from toecrawl.engine.errors import JobError, Key
from toecrawl.engine.order.order import CrawlOrder, FrontierOrder, PluginOrder
from toecrawl.jobs.config.chain import PROCESSORS
from toecrawl.jobs.config.job import Job, parse_job
from toecrawl.jobs.config.plugins import PluginKind, PluginLoader
from toecrawl.jobs.config.problems import Problem, ProblemsFound, key_name, noting
from toecrawl.jobs.config.scope_rules import RULES
from toecrawl.jobs.config.validate import POLICIES, SEEN_FILTERS, check_job, unitless_interval
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.views import LineProblem, Verdict

JOB_FILE = "job.yaml"


class JobRefused(JobError):
    def __init__(self, result: Verdict) -> None:
        self.problems = result.problems
        places = [(f"{JOB_FILE}:{p.line}" if p.line else "", p.key, p.message) for p in result.problems]
        super().__init__("\n".join(": ".join(filter(None, place)) for place in places))


def _runs_users_code(kind: PluginKind[Any], use: object) -> bool:
    if not isinstance(use, str) or use in kind.built_in:
        return False
    return ":" in use or use in entry_points(group=kind.entry_point_group).names


def _entries(order: CrawlOrder) -> Iterator[tuple[PluginKind[Any], PluginOrder, Key]]:
    """Each place in the job that has a `use`."""
    for index, processor in enumerate(order.processors):
        yield PROCESSORS, processor, ("processors", index)
    for index, rule in enumerate(order.scope.rules):
        yield RULES, rule, ("scope", "rules", index)
    yield POLICIES, order.frontier.queue_policy, ("frontier", "queue_policy")
    yield SEEN_FILTERS, order.frontier.seen, ("frontier", "seen")


def _check_and_leave_out_entries(job: Job, problems: list[Problem]) -> None:
    """Check each `use` that is no plugin by itself, since a chain or a scope cannot be built without its plugins."""
    loader = PluginLoader(job)
    for kind, entry, key in _entries(job.order):
        if not _runs_users_code(kind, entry.use):
            with noting(problems):
                loader.build(kind, entry, key)
    job.order.frontier = FrontierOrder()
    job.order.processors = []
    job.order.scope.rules = []


def _may_mean_seconds(job: Job, saved: CrawlFolder | None) -> bool:
    """Whether an interval without a unit is one such as `every 3600`, or is what the saved job already has."""
    if job.order.schedule and re.search(r"(?<![.\d])[1-9]\d\d", job.order.schedule.at):
        return True
    with contextlib.suppress(JobError, OSError):
        return saved is not None and _read(saved).order.schedule == job.order.schedule
    return False


def _refusal(error: JobError) -> Verdict:
    if not isinstance(error, ProblemsFound):
        return Verdict([LineProblem(None, "", str(error))])
    problems = [
        LineProblem(p.line, key_name(p.key), p.message) if p.file == JOB_FILE else LineProblem(None, "", str(p))
        for p in error.problems
    ]
    return Verdict(problems)


def _read(folder: CrawlFolder) -> Job:
    return parse_job(folder.job_file.read_bytes(), JOB_FILE, folder.path)


def check_with_plugins(folder: CrawlFolder) -> Verdict:
    """Check the folder's job in full, which runs its plugins' code."""
    try:
        return Verdict(warnings=check_job(_read(folder)).warnings)
    except JobError as error:
        return _refusal(error)


def check_without_plugins(folder: CrawlFolder, saved: CrawlFolder | None = None) -> tuple[Verdict, bool]:
    """Check the folder's job without running any plugin. Also returns whether that settles it.

    `saved` is the job that this one would replace.
    """
    try:
        job = _read(folder)
        problems = unitless_interval(job)
        if problems and _may_mean_seconds(job, saved):
            problems = []
        has_plugins = any(_runs_users_code(kind, entry.use) for kind, entry, _ in _entries(job.order))
        if has_plugins:
            _check_and_leave_out_entries(job, problems)
        with noting(problems):
            warnings = check_job(job).warnings
        if problems:
            raise ProblemsFound(problems)
        return Verdict(warnings=warnings), not has_plugins
    except JobError as error:
        return _refusal(error), True
