"""Applies a saved change to the queues of a folder in which no crawl is running. It fetches nothing."""

import contextlib
import time
from collections.abc import Sequence

from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.distributed.fanout import merge_details
from toecrawl.jobs.effects import FrontierEffects, merge_frontier_effects
from toecrawl.jobs.folder import CrawlFolder, file_errors
from toecrawl.jobs.runtime.brakes import brakes_with
from toecrawl.jobs.runtime.details import OwnDetails
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.runtime.rescoping import Rescoping, ScopedJob
from toecrawl.jobs.state.committed import require_database
from toecrawl.jobs.state.reconcile import stored_name
from toecrawl.jobs.state.snapshots import read_snapshot, write_snapshot
from toecrawl.jobs.state.totals import merge_totals
from toecrawl.jobs.views import Details

_SECONDS = 30
"""What is not done by then is left to the next start."""


async def change_offline(folder: CrawlFolder, seeds: Sequence[str]) -> FrontierEffects:
    """Drop what is out of scope, queue the added `seeds`, and bring back what is in scope. A starting crawl waits.

    A finished pass is opened again only for a seed that has failed. Without one, the rest is counted, and queued at the
    next start, or else a scheduled run would find the pass abandoned.
    """
    deadline = time.monotonic() + _SECONDS
    with file_errors(folder), folder.database_locked():
        folder.check_format()
        snapshot = read_snapshot(folder)
        is_finished = snapshot.state == "finished"
        parts = [await _change_shard(shard, seeds, is_finished, deadline) for shard in folder.shards()]
        effects = merge_frontier_effects([effects for effects, _, _ in parts])
        is_reopened = is_finished and effects.seeds_that_are("again").count > 0
        if is_reopened:  # so what was only counted need not wait
            parts = [await _change_shard(shard, seeds, False, deadline) for shard in folder.shards()]
            effects.is_whole &= all(each.is_whole for each, _, _ in parts)
        snapshot.totals = merge_totals([totals for _, totals, _ in parts])
        history = snapshot.details.history if snapshot.details else []
        snapshot.details = merge_details([details for _, _, details in parts])
        snapshot.details.history = history
        if is_reopened:
            snapshot.state, snapshot.reason = "stopped", ""
        elif is_finished and not snapshot.totals.queued:
            snapshot.reason = ""
        write_snapshot(folder, snapshot)
    return effects


async def _change_shard(
    shard: CrawlFolder, seeds: Sequence[str], is_finished: bool, deadline: float
) -> tuple[FrontierEffects, Statistics, Details]:
    with contextlib.ExitStack() as resources:
        if not shard.shard.is_alone:
            resources.enter_context(shard.database_locked())
        require_database(shard)
        store = resources.enter_context(contextlib.closing(LevelStore(shard.database)))
        checked = check_job(load_job(shard.job_file), needs_secrets=False)
        checked.job.order.name = stored_name(store) or checked.job.order.name
        checked.load_seeds(shard)
        controller = open_shard(Mode.ALONE, checked, shard, store, Environment(), contextlib.ExitStack())
        resources.callback(controller.close)
        frontier = controller.frontier
        assert isinstance(frontier, QueueFrontier)
        job = ScopedJob(checked.job.order, checked.seeds, checked.scope)
        rescoping = Rescoping(controller, frontier, job, seconds=deadline - time.monotonic())
        async with controller.only_committing():
            await _take_steps(controller, rescoping, seeds, is_finished)
        rescoping.effects.brakes = brakes_with(job.order, controller.crawl, frontier)
        return rescoping.effects, controller.statistics, OwnDetails(controller, frontier)(is_final=True)


async def _take_steps(
    controller: LocalController, rescoping: Rescoping, seeds: Sequence[str], is_finished: bool
) -> None:
    totals = controller.statistics
    had_ended = totals.pass_ended
    await rescoping.drop()
    await rescoping.add_seeds(seeds, only_failed=is_finished)
    await rescoping.bring_back(only_count=is_finished)
    queued_anew = rescoping.effects.seeds_that_are("again").count if is_finished else rescoping.effects.added
    totals.pass_ended = had_ended and not queued_anew
    await controller.commit([Outcome(Staged())])
