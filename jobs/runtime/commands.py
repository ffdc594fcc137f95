"""The control commands of a running crawl: pause, resume, stop, reload, reports and checkpoints."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence

from toecrawl.engine.outcome import Outcome
from toecrawl.engine.patterns.user_pattern import noting_timeouts
from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Handlers, Service
from toecrawl.engine.storage.staging import Staged
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.config.changes import SCOPE_SECTIONS, any_within, changed_keys
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.effects import FrontierEffects, merge_frontier_effects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reports import write_reports
from toecrawl.jobs.rpc import serving
from toecrawl.jobs.runtime.brakes import brakes_with
from toecrawl.jobs.runtime.details import OwnDetails
from toecrawl.jobs.runtime.monitor import Monitor
from toecrawl.jobs.runtime.rescoping import Rescoping, ScopedJob, log_effects
from toecrawl.jobs.state.checkpoints.create import save_running_shard
from toecrawl.jobs.state.reconcile import changed_scope
from toecrawl.jobs.state.scope_changes import SCOPE_CHANGED, new_rule_names
from toecrawl.jobs.state.snapshots import job_digest

log = logging.getLogger(__name__)


def _read_job(folder: CrawlFolder) -> tuple[str, ScopedJob]:
    return job_digest(folder), ScopedJob.of(load_job(folder.job_file), folder)


class ControlSocket(Service):
    """Serves the commands and queries of a whole crawl's services. A shard among several has its own server."""

    def __init__(self, controller: CrawlController) -> None:
        self._controller = controller

    @property
    def handlers(self) -> Handlers:
        controller = self._controller
        return {"pause": controller.pause, "resume": controller.resume, "stop": controller.stop}

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return serving(CrawlFolder(self._controller.crawl.folder), self._controller.handlers)


class Commands(Monitor):
    """A shard's monitor, and the commands that change the shard or write from it while it runs."""

    def __init__(self, controller: LocalController, queues: QueueFrontier, seeds: JobSeeds, is_patch: bool) -> None:
        super().__init__(controller, OwnDetails(controller, queues))
        self._local, self._frontier, self._is_patch = controller, queues, is_patch
        self._job = ScopedJob(controller.crawl.order, seeds, controller.crawl.scope)
        self._reloading = asyncio.Lock()
        self._has_yet_to_bring_back = False

    @property
    def handlers(self) -> Handlers:
        return {
            **super().handlers,
            "reload": self._reload,
            "bring_back": self._bring_back,
            "write_reports": lambda: write_reports(self._local),
            "save_checkpoint": lambda draft: save_running_shard(self._local, self._frontier, self._folder, draft),
        }

    async def before_seeds(self) -> None:
        """Bring the queues in line with a scope that has changed since the last run."""
        controller = self._local
        has_new_file = controller.statistics.seeds_file not in ("", self._job.seeds.file_digest)
        if self._is_patch or not (has_new_file or controller.store.get(SCOPE_CHANGED)):
            return
        rescoping = Rescoping(controller, self._frontier, self._job)
        await rescoping.drop()
        await rescoping.bring_back()
        log_effects(rescoping.effects)

    async def _reload(self, seeds: Sequence[str] = ()) -> FrontierEffects:
        """Apply the live keys of the folder's job.yaml to the running crawl. `seeds` are those that were added.

        One shard among several is told to `bring_back` afterwards, once none turns links away by the old scope.
        """
        controller = self._local
        async with controller.being_changed():
            async with self._reloading:
                effects = await self._take_up_job(seeds)
            if controller.crawl.shard.is_alone:
                effects = merge_frontier_effects([effects, await self._bring_back()])
        return effects

    async def _take_up_job(self, seeds: Sequence[str]) -> FrontierEffects:
        controller, crawl = self._local, self._local.crawl
        digest, job = await asyncio.to_thread(_read_job, CrawlFolder(self._folder.path))
        order, new = crawl.order, job.order
        keys = changed_keys(order, new)
        has_new_scope = any_within(keys, SCOPE_SECTIONS) or job.seeds.file_digest != self._job.seeds.file_digest
        log.debug("reloading the job, with changes to %s", keys)
        if has_new_scope:
            rows = changed_scope(new, controller.store) | new_rule_names(job.scope, controller.store)
            await controller.commit([Outcome(Staged(rows=rows))])
        order.overrides = new.overrides
        order.toe_threads, order.politeness, order.limits = new.toe_threads, new.politeness, new.limits
        order.scope, order.seeds, order.seeds_file = new.scope, new.seeds, new.seeds_file
        crawl.scope.replace_with(job.scope)
        self._job = ScopedJob(order, job.seeds, crawl.scope)
        if any_within(keys, ("politeness", "overrides")):
            self._frontier.politeness_changed(crawl.clock())
        controller.order_changed()
        rescoping = Rescoping(controller, self._frontier, self._job)
        rescoping.effects.brakes = brakes_with(order, crawl, self._frontier)
        with noting_timeouts() as timeouts:
            if has_new_scope:
                await rescoping.drop()
        await rescoping.add_seeds(seeds)
        await controller.queue_seeds(job.seeds)
        self._has_yet_to_bring_back |= has_new_scope
        self.job_digest = digest
        rescoping.effects.warnings = list(map(str, timeouts.values()))
        log_effects(rescoping.effects)
        return rescoping.effects

    async def _bring_back(self) -> FrontierEffects:
        """Queue the URLs that were left out, and that the reloaded scope accepts."""
        async with self._local.being_changed(), self._reloading:
            rescoping = Rescoping(self._local, self._frontier, self._job)
            if self._has_yet_to_bring_back:
                self._has_yet_to_bring_back = False
                await rescoping.bring_back()
        log_effects(rescoping.effects)
        rescoping.effects.queued = 0  # the reload has counted them
        return rescoping.effects
