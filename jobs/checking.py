"""A job with everything that it names loaded and checked, so that nothing can be wrong once a folder is touched."""

import time
from dataclasses import dataclass

from toecrawl.engine.chain import Chain
from toecrawl.engine.order import FrontierOrder
from toecrawl.engine.scope import Scope
from toecrawl.engine.urls import host_of
from toecrawl.frontier.policies import BUILT_IN, QueueAssignmentPolicy
from toecrawl.frontier.seen import catalogue
from toecrawl.frontier.seen.filter import SeenFilter
from toecrawl.jobs.chain_editing import build_chain
from toecrawl.jobs.job import Job, as_name
from toecrawl.jobs.plugins import Kind, NamedPath, PluginLoader
from toecrawl.jobs.problems import Problem, ProblemsFound, noting
from toecrawl.jobs.seeds import seeds_and_scope

POLICIES = Kind(QueueAssignmentPolicy, BUILT_IN, "toecrawl.queue_policies")
SEEN_FILTERS = Kind(SeenFilter, catalogue.BUILT_IN, "toecrawl.seen_filters")
_SHOWN_SEED_PROBLEMS = 20


@dataclass
class CheckedJob:
    job: Job
    chain: Chain
    policy: QueueAssignmentPolicy
    seen: SeenFilter
    scope: Scope
    seeds: list[str]
    paths: list[NamedPath]
    warnings: list[str]
    has_default_name: bool = False
    """If so, it keeps the name that it has in its crawl folder."""


def build_policy(loader: PluginLoader, order: FrontierOrder) -> QueueAssignmentPolicy:
    policy = loader.build(POLICIES, order.queue_policy, ("frontier", "queue_policy"))
    policy.queues_per_host = order.queues_per_host
    return policy


def build_seen(loader: PluginLoader, order: FrontierOrder) -> SeenFilter:
    return loader.build(SEEN_FILTERS, order.seen, ("frontier", "seen"))


def _check_schedule(job: Job) -> None:
    if job.order.schedule:
        from toecrawl.jobs.schedule import make_trigger  # slow to import

        try:
            make_trigger(job.order.schedule, time.time())
        except ValueError as error:
            raise job.error(("schedule",), str(error)) from None


def _seeds(loader: PluginLoader, skipped: list[Problem]) -> tuple[list[str], Scope]:
    job = loader.job
    seeds, scope = seeds_and_scope(job, skipped.append)
    if not seeds:
        key = ("seeds",) if job.order.seeds_file is None else ("seeds_file",)
        raise ProblemsFound([job.problem(key, "there is no valid seed"), *skipped])
    if job.order.seeds_file is not None:
        loader.paths.append(NamedPath(("seeds_file",), job.path(job.order.seeds_file).absolute()))
    return seeds, scope


def check_job(job: Job, default_name: str | None = None) -> CheckedJob:
    """Raises JobError. It also gives the order its name: `default_name`, or else the first seed's host."""
    loader, order = PluginLoader(job), job.order
    problems: list[Problem] = []
    skipped: list[Problem] = []
    with noting(problems):
        chain = build_chain(loader)
    with noting(problems):
        policy = build_policy(loader, order.frontier)
    with noting(problems):
        seen = build_seen(loader, order.frontier)
    with noting(problems):
        _check_schedule(job)
    with noting(problems):
        seeds, scope = _seeds(loader, skipped)
    if problems:
        raise ProblemsFound(problems)
    has_default_name = order.name is None
    order.name = order.name or as_name(default_name or host_of(seeds[0]))
    warnings = [str(problem) for problem in skipped[:_SHOWN_SEED_PROBLEMS]]
    if len(skipped) > _SHOWN_SEED_PROBLEMS:
        warnings.append(f"{len(skipped) - _SHOWN_SEED_PROBLEMS:,} more seeds were skipped")
    if not order.contact and not order.fetch.user_agent:
        warnings.append("the job has no `contact`, so site owners cannot tell who is crawling")
    return CheckedJob(job, chain, policy, seen, scope, seeds, loader.paths, warnings, has_default_name)
