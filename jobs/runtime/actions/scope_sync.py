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


class ScopeSync:
    def __init__(self, crawl: CrawlContext, job: Job, folder: CrawlFolder) -> None:
        self._crawl, self._job, self._folder = crawl, job, folder
        self._job_digest = job_digest(folder)
        self._busy = asyncio.Lock()

    async def update_own(self) -> None:
        """Rebuild this shard's scope with the added seeds."""
        async with self._busy:
            self._crawl.scope.replace_with(await asyncio.to_thread(self._scope))

    async def update_all(self) -> None:
        """Rebuild every shard's scope, this one's last, since a shard drops a link that its own scope does not take."""
        others = [shard for shard in self._folder.shards() if shard != self._folder]
        await asyncio.gather(*map(_ask_to_update, others))
        await self.update_own()

    def _scope(self) -> Scope:
        if job_digest(self._folder) != self._job_digest:  # it has been edited while it runs
            with contextlib.suppress(JobError):
                return self._scope_of(load_job(self._folder.job_file))
        return self._scope_of(self._job)

    def _scope_of(self, job: Job) -> Scope:
        return with_added_seeds(JobSeeds(job), job, self._folder).scope()


async def _ask_to_update(shard: CrawlFolder) -> None:
    with contextlib.suppress(NotListening, WrongState):  # it reads the added seeds when it begins
        await ask(shard, "update_scope", type(None), _PATIENCE)
