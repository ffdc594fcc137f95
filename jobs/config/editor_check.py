"""Checks a job and returns its problems as data, for an editor to show."""

from importlib.metadata import entry_points
from typing import Any

from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import CrawlOrder, FrontierOrder
from toecrawl.jobs.config.chain import PROCESSORS
from toecrawl.jobs.config.job import Job, parse_job
from toecrawl.jobs.config.plugins import PluginKind
from toecrawl.jobs.config.problems import ProblemsFound, key_name
from toecrawl.jobs.config.scope_rules import RULES
from toecrawl.jobs.config.validate import POLICIES, SEEN_FILTERS, check_job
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


def _uses_plugins(order: CrawlOrder) -> bool:
    in_chain = any(_runs_users_code(PROCESSORS, each.use) for each in order.processors)
    in_scope = any(_runs_users_code(RULES, each.use) for each in order.scope.rules)
    policy, seen = order.frontier.queue_policy.use, order.frontier.seen.use
    return in_chain or in_scope or _runs_users_code(POLICIES, policy) or _runs_users_code(SEEN_FILTERS, seen)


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


def check_without_plugins(folder: CrawlFolder) -> tuple[Verdict, bool]:
    """Check the folder's job without running any plugin. Also returns whether that was the full check."""
    try:
        job = _read(folder)
        if has_plugins := _uses_plugins(job.order):
            job.order.frontier = FrontierOrder()
            job.order.processors = []
            job.order.scope.rules = []
        return Verdict(warnings=check_job(job).warnings), not has_plugins
    except JobError as error:
        return _refusal(error), True
