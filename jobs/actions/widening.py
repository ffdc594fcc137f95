"""Keeps a running shard's scope in step with the seeds that action files add."""

import asyncio
import contextlib

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import JobError
from toecrawl.engine.scope import Scope
from toecrawl.engine.uri import CrawlURI
from toecrawl.jobs.actions.added_seeds import added_files, with_added_seeds
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.job import Job, load_job
from toecrawl.jobs.job_seeds import JobSeeds
from toecrawl.jobs.running.snapshots import job_digest


class Widening:
    def __init__(self, crawl: CrawlContext, job: Job, folder: CrawlFolder) -> None:
        self._crawl, self._job, self._folder = crawl, job, folder
        self._job_digest = job_digest(folder)
        self._known = added_files(folder)
        self._busy = asyncio.Lock()
        if not folder.shard.is_alone:
            crawl.guards.append(self._before_fetch)

    async def catch_up(self) -> None:
        async with self._busy:
            if (files := added_files(self._folder)) != self._known:
                known, scope = self._known, await asyncio.to_thread(self._scope)
                if self._known is known:  # or `_before_fetch` has been quicker
                    self._crawl.scope.become(scope)
                    self._known = files

    def _before_fetch(self, curi: CrawlURI) -> None:
        """A seed that another shard has sent may come before this one has looked, and its links need the scope."""
        if not curi.hops and (files := added_files(self._folder)) != self._known:
            self._crawl.scope.become(self._scope())
            self._known = files

    def _scope(self) -> Scope:
        if job_digest(self._folder) != self._job_digest:  # it has been edited while it runs
            with contextlib.suppress(JobError):
                return self._scope_of(load_job(self._folder.job_file))
        return self._scope_of(self._job)

    def _scope_of(self, job: Job) -> Scope:
        return with_added_seeds(JobSeeds(job), job, self._folder).scope()
