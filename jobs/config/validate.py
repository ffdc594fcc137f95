"""Loads and checks everything that a job names, so that nothing can be wrong once a folder is touched."""

import itertools
import logging
import re
import time
from dataclasses import dataclass
from functools import cached_property

from toecrawl.engine.order.order import FrontierOrder
from toecrawl.engine.run.chain import Chain
from toecrawl.engine.run.hook_check import hook_warnings
from toecrawl.engine.scope.rules.base import ScopeRule
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.policies import BUILT_IN, QueueAssignmentPolicy
from toecrawl.frontier.seen import catalogue
from toecrawl.frontier.seen.filter import SeenFilter
from toecrawl.jobs.config.added_seeds import with_added_seeds
from toecrawl.jobs.config.alert_filters import filter_warnings
from toecrawl.jobs.config.chain import build_chain
from toecrawl.jobs.config.credentials import cookie_file_problems, login_warnings, unset_secrets, with_logout_rule
from toecrawl.jobs.config.job import Job, as_name
from toecrawl.jobs.config.plugins import NamedPath, PluginKind, PluginLoader
from toecrawl.jobs.config.problems import Problem, ProblemsFound, noting
from toecrawl.jobs.config.scope_rules import build_rules, prefix_warnings, rule_warnings
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.folder import CrawlFolder

log = logging.getLogger(__name__)
POLICIES = PluginKind(QueueAssignmentPolicy, BUILT_IN, "toecrawl.queue_policies")
SEEN_FILTERS = PluginKind(SeenFilter, catalogue.BUILT_IN, "toecrawl.seen_filters")


@dataclass
class CheckedJob:
    job: Job
    chain: Chain
    policy: QueueAssignmentPolicy
    seen: SeenFilter
    seeds: JobSeeds
    rules: list[ScopeRule]
    paths: list[NamedPath]
    has_default_name: bool = False
    """Whether the job gave no name. If so, it keeps the name that it has in its crawl folder."""

    @cached_property
    def scope(self) -> Scope:
        """The scope. Like `warnings`, it may raise JobError, and reads the seeds file unless a survey is loaded."""
        return with_logout_rule(self.seeds.scope(self.rules), self.job.order)

    def load_seeds(self, folder: CrawlFolder) -> None:
        """Add the seeds that action files have brought to this crawl, and read the seeds file's saved survey."""
        self.seeds = with_added_seeds(self.seeds, self.job, folder)
        self.seeds.load_survey(folder)

    @property
    def warnings(self) -> list[str]:
        warnings, order = self.seeds.warnings(), self.job.order
        warnings += map(str, login_warnings(self.job, [self.seeds.first, *self.seeds.own]))
        warnings += map(str, filter_warnings(self.job))
        warnings += map(str, rule_warnings(self.job, self.rules))
        warnings += map(str, prefix_warnings(self.job, itertools.chain(self.seeds.own, self.seeds.of_the_file())))
        warnings += map(str, unitless_interval(self.job))
        warnings += [warning for step in self.chain.steps for warning in hook_warnings(step.processor)]
        if order.browser.model_fields_set and "mode" not in order.browser.model_fields_set and not order.uses_browser:
            warnings.append("`browser` has no `mode`, so no page is rendered; add `mode: auto` or `mode: always`")
        if not order.contact and not order.fetch.user_agent:
            warnings.append("the job has no `contact`, so site owners cannot tell who is crawling")
        return warnings


def build_policy(loader: PluginLoader, order: FrontierOrder) -> QueueAssignmentPolicy:
    policy = loader.build(POLICIES, order.queue_policy, ("frontier", "queue_policy"))
    policy.queues_per_host = order.queues_per_host
    return policy


def build_seen(loader: PluginLoader, order: FrontierOrder) -> SeenFilter:
    return loader.build(SEEN_FILTERS, order.seen, ("frontier", "seen"))


def _check_schedule(job: Job) -> None:
    if job.order.schedule:
        from toecrawl.jobs.config.schedule import make_trigger  # slow to import

        try:
            make_trigger(job.order.schedule, time.time())
        except ValueError as error:
            raise job.error(("schedule",), str(error)) from None


def unitless_interval(job: Job) -> list[Problem]:
    """The problem with a schedule such as `every 6`. Stored jobs may have one, so here it is only a warning."""
    found = job.order.schedule and re.fullmatch(r"every\s*([0-9.]{1,20})", job.order.schedule.at.strip().lower())
    if not found:
        return []
    number = found[1]
    message = f"'every {number}' has no unit, and would mean seconds; write 'every {number}h' for hours, or m, d or s"
    return [job.problem(("schedule",), message)]


def _check_browser(job: Job) -> None:
    if job.order.uses_browser:
        from toecrawl.processors.fetch.browser.executable import NoBrowser, find_executable  # most jobs have none

        given = job.order.browser.executable
        try:
            find_executable(given, job.base)
        except NoBrowser as error:
            raise job.error(("browser", "executable") if given else ("browser",), str(error)) from None


def check_job(job: Job, default_name: str | None = None, *, needs_secrets: bool = True) -> CheckedJob:
    """Build all that the job names, or raise JobError. A nameless order gets `default_name` or its first host."""
    loader, order = PluginLoader(job), job.order
    problems: list[Problem] = []
    with noting(problems):
        chain = build_chain(loader)
    problems += cookie_file_problems(loader)
    with noting(problems):
        policy = build_policy(loader, order.frontier)
    with noting(problems):
        seen = build_seen(loader, order.frontier)
    with noting(problems):
        rules = build_rules(loader)
    with noting(problems):
        _check_schedule(job)
    with noting(problems):
        seeds = JobSeeds(job)
    if needs_secrets:
        problems += unset_secrets(job, loader.secrets)
        with noting(problems):
            _check_browser(job)
    if problems:
        raise ProblemsFound(problems)
    has_default_name = order.name is None
    order.name = order.name or as_name(default_name or host_of(seeds.first))
    if seeds.path:
        loader.paths.append(NamedPath(("seeds_file",), seeds.path))
    log.debug("loaded the job %s, with the chain %s", order.name, ", ".join(step.name for step in chain.steps))
    return CheckedJob(job, chain, policy, seen, seeds, rules, loader.paths, has_default_name)
