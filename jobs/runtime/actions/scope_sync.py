"""Keeps the running shards' scopes in step with the seeds that action files add."""

import asyncio
import contextlib

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import JobError, WrongState
from toecrawl.engine.scope.scope import Scope
from toecrawl.jobs.config.added_seeds import with_added_seeds
from toecrawl.jobs.config.job import Job, load_job
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.rpc import NotListening, ask
from toecrawl.jobs.state.snapshots import job_digest

_PATIENCE = 3600


class Widening:
    def __init__(self, crawl: CrawlContext, job: Job, folder: CrawlFolder) -> None:
        self._crawl, self._job, self._folder = crawl, job, folder
        self._job_digest = job_digest(folder)
        self._busy = asyncio.Lock()

    async def here(self) -> None:
        """Answers `widen`."""
        async with self._busy:
            self._crawl.scope.replace_with(await asyncio.to_thread(self._scope))

    async def everywhere(self) -> None:
        """The others first, since a shard drops a link that it is sent if its own scope does not take it."""
        others = [shard for shard in self._folder.shards() if shard != self._folder]
        await asyncio.gather(*map(_widen, others))
        await self.here()

    def _scope(self) -> Scope:
        if job_digest(self._folder) != self._job_digest:  # it has been edited while it runs
            with contextlib.suppress(JobError):
                return self._scope_of(load_job(self._folder.job_file))
        return self._scope_of(self._job)

    def _scope_of(self, job: Job) -> Scope:
        return with_added_seeds(JobSeeds(job), job, self._folder).scope()


async def _widen(shard: CrawlFolder) -> None:
    with contextlib.suppress(NotListening, WrongState):  # it reads the added seeds when it begins
        await ask(shard, "widen", type(None), _PATIENCE)
