"""Applies a change to a job in whatever state it is, or previews that. Only a worker opens the job's queues."""

import contextlib
from collections.abc import Awaitable, Callable

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.effects import Effects, FrontierEffects
from toecrawl.jobs.manager.effects import JobChange, gives_work, work_out
from toecrawl.jobs.manager.managed_job import ManagedJob
from toecrawl.jobs.manager.workers import ask_worker
from toecrawl.jobs.state.placement import is_on_a_cluster
from toecrawl.jobs.views import Snapshot

Ask = Callable[..., Awaitable[FrontierEffects]]
"""Sends the job a query, whether or not it runs."""
_FAILURES = (JobError, CrawlError, WrongState)


def _could_start(job: ManagedJob, snapshot: Snapshot) -> bool:
    return snapshot.state == "finished" and "start" in job.actions(snapshot)


async def _count(change: JobChange, snapshot: Snapshot, ask: Ask) -> FrontierEffects | None:
    has_queues = snapshot.state != "new"
    if not (change.seeds or change.concerns_pace or (change.concerns_queues and has_queues)):
        return None
    arguments = {"text": change.text, "seeds": change.seeds, "with_queues": change.concerns_queues}
    return await ask("preview_change", FrontierEffects, **arguments)


async def preview_change(job: ManagedJob, change: JobChange, ask: Ask) -> Effects:
    snapshot, frontier, warnings = await job.snapshot(), None, []
    try:
        frontier = await _count(change, snapshot, ask)
    except _FAILURES as error:
        warnings.append(f"the effect on the queues is not known: {error}")
    effects = work_out(change, snapshot, job.is_live, frontier, _could_start(job, snapshot))
    effects.warnings += warnings
    return effects


async def _apply_offline(job: ManagedJob, change: JobChange, snapshot: Snapshot, ask: Ask) -> FrontierEffects | None:
    if not (change.concerns_queues and snapshot.totals.commits):
        return await _count(change, snapshot, ask)
    if is_on_a_cluster(job.folder):
        raise WrongState("they are on the nodes of its cluster")
    return await ask_worker(job.folder.path, "change", FrontierEffects, seeds=change.seeds)


async def apply_change(job: ManagedJob, change: JobChange, save: Callable[[], None], ask: Ask) -> Effects:
    """Save the change, and have the running crawl take it up, or else a worker apply it to the queues."""
    frontier, warnings = None, []
    snapshot = await job.snapshot()
    could_start = _could_start(job, snapshot)
    save()
    try:
        with contextlib.suppress(WrongState):  # it is ending, or is slow to answer
            if job.is_live:
                frontier = await job.call("reload", FrontierEffects, seeds=change.seeds)
        if frontier is None:
            async with job.lock:  # it must not start meanwhile
                snapshot = await job.snapshot()
                if job.is_live:
                    warnings.append("the crawl is ending or busy, and has not yet said what the change did")
                else:
                    frontier = await _apply_offline(job, change, snapshot, ask)
    except _FAILURES as error:
        warnings.append(f"the queues follow the change only at the next start: {error}")
    has_work = could_start or gives_work(change, snapshot, frontier)
    if snapshot.state == "finished" and not (has_work or job.is_live):
        job.note_nothing_to_start()
    effects = work_out(change, snapshot, job.is_live, frontier, could_start)
    effects.warnings += warnings
    return effects
