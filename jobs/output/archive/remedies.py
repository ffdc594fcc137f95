"""What to do next about a crawl that lacks something, judged by its job as it is now."""

import contextlib
import shlex
from collections.abc import Iterable
from functools import cached_property

from toecrawl.engine.errors import JobError
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.config.added_seeds import with_added_seeds
from toecrawl.jobs.config.job import Job, load_job
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.processors.fetch.address_guard import AllowList
from toecrawl.processors.postprocess.left_out.causes import BACK_AT_A_START, OF_THE_SCOPE, PRIVATE, is_lifted


class Remedies:
    """If the job cannot be read, nothing counts as allowed, and the advice is that for a default job."""

    def __init__(self, folder: CrawlFolder) -> None:
        self._folder = folder
        self._command = f"toecrawl crawl {shlex.quote(str(folder.path))}"

    @cached_property
    def _job(self) -> Job | None:
        with contextlib.suppress(JobError, OSError):
            return load_job(self._folder.job_file)
        return None

    @cached_property
    def _scope(self) -> Scope | None:
        with contextlib.suppress(JobError, OSError):
            if self._job:
                seeds = with_added_seeds(JobSeeds(self._job), self._job, self._folder)
                seeds.load_survey(self._folder)
                return seeds.scope()
        return None

    def now_allows(self, cause: str, url: str, hops: str) -> bool:
        """Whether the setting that left this URL out has been changed so that it no longer would."""
        if not self._job:
            return False
        if cause in OF_THE_SCOPE:
            return bool(self._scope and self._scope.decide(url, hops)[0])
        if cause == PRIVATE:
            allowed, host = AllowList(self._job.order.fetch.allow_private), host_of(url)
            return allowed.has_host(host) or allowed.has_address(host.strip("[]"))
        return is_lifted(cause, self._job.order)

    @property
    def new_pass(self) -> str:
        """The command for a pass that reads every page again, and so finds its links again."""
        return f"`{self._command} {'--full' if self._job and self._job.order.is_adaptive else '--again'}`"

    def command_for(self, causes: Iterable[str]) -> str:
        """The command that gets what these causes left out, once the job allows it."""
        return f"`{self._command}`" if BACK_AT_A_START.issuperset(causes) else self.new_pass

    def after_a_change(self, causes: Iterable[str]) -> str:
        return f"The settings are in {self._folder.job_file}. After a change, run {self.command_for(causes)}."

    def past_the_limit(self, limit: str) -> str:
        job_file = self._folder.job_file
        if limit == "max_documents":
            return f"To go on, run `{self._command} --max-pages N` with a higher N, or raise it in {job_file}."
        return f"To go on, raise it in {job_file}, then run `{self._command}`."

    def for_the_queue(self, totals: Statistics) -> str:
        """How to get what is still queued."""
        used = {"max_documents": totals.documents, "max_bytes": totals.bytes, "max_time": totals.seconds}
        for limit, amount in used.items():
            most = getattr(self._job.order.limits, limit) if self._job else None
            if most is not None and amount >= most:
                return f"The crawl has reached limits.{limit}. {self.past_the_limit(limit)}"
        return "The crawl is running." if self._folder.is_locked() else f"To go on, run `{self._command}`."
