"""Where a job's saved settings are ahead of its crawl, which all its pages say for as long as that is so."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import lru_cache

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.order import LimitsOrder
from toecrawl.jobs.distributed.termination import reached_limit
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.views import JobStatus


@dataclass
class Standing:
    shards: int = 0
    wanted_shards: int = 0
    """The job's `processes`, if the crawl has begun with another number."""
    is_limit_raised: bool = False
    """Whether the limit that ended the last run would now let it go on."""


@lru_cache(maxsize=256)
def _saved(manager: JobManager, name: str, version: tuple[int, int, int]) -> tuple[int, LimitsOrder]:
    """The job's number of processes, or 0 if it names none, and its limits. `version` keys the cache."""
    order = manager.order(name)
    return 0 if order.cluster or order.processes == "auto" else order.processes, order.limits


async def standing_of(manager: JobManager, job: JobStatus) -> Standing:
    folder, standing = CrawlFolder(manager.folder(job.name)), Standing()
    with contextlib.suppress(JobError, CrawlError, OSError):
        stat = folder.job_file.stat()
        version = stat.st_ino, stat.st_mtime_ns, stat.st_size
        processes, limits = await asyncio.to_thread(_saved, manager, job.name, version)
        standing.shards = len(folder.shards())
        if job.totals.commits and processes != standing.shards:
            standing.wanted_shards = processes
        if job.state == "finished" and "limits." in job.reason and "start" in job.actions:
            standing.is_limit_raised = not reached_limit(job.totals, limits)
    return standing
