"""The control commands of a running crawl: pause, resume, stop, reload, reports and checkpoints."""

import asyncio
import contextlib
import logging
import time

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.patterns.user_pattern import noting_timeouts
from toecrawl.engine.run.controller import CrawlController, CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Handlers, Service
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.status import Status
from toecrawl.engine.util.pacing import SLICE_SECONDS
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.config.added_seeds import with_added_seeds
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reports import write_reports
from toecrawl.jobs.rpc import serving
from toecrawl.jobs.runtime.details import OwnDetails
from toecrawl.jobs.runtime.monitor import Monitor
from toecrawl.jobs.state.checkpoints.create import save_running_shard
from toecrawl.jobs.state.snapshots import job_digest

log = logging.getLogger(__name__)
_LIVE_KEYS = {"seeds", "seeds_file", "toe_threads", "scope", "politeness", "overrides", "limits", "schedule", "name"}


def _read_job(folder: CrawlFolder) -> tuple[str, CrawlOrder, JobSeeds, Scope]:
    digest, job = job_digest(folder), load_job(folder.job_file)
    seeds = with_added_seeds(JobSeeds(job), job, folder)
    seeds.load_survey(folder)
    return digest, job.order, seeds, seeds.scope()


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

    def __init__(self, controller: LocalController, queues: QueueFrontier, stored_order: CrawlOrder) -> None:
        super().__init__(controller, OwnDetails(controller, queues))
        self._local, self._frontier = controller, queues
        self._at_start = stored_order.model_copy()
        self._reloading = asyncio.Lock()

    @property
    def handlers(self) -> Handlers:
        return {
            **super().handlers,
            "reload": self._reload,
            "write_reports": lambda: write_reports(self._local),
            "save_checkpoint": lambda draft: save_running_shard(self._local, self._frontier, self._folder, draft),
        }

    async def _reload(self) -> list[str]:
        """Apply the live keys of the folder's job.yaml to the running crawl. Returns notes for the operator."""
        async with self._reloading, self._local.being_changed():
            digest, new, seeds, scope = await asyncio.to_thread(_read_job, CrawlFolder(self._folder.path))
            controller, crawl = self._local, self._local.crawl
            order = crawl.order
            may_be_narrower = (order.scope, order.seeds) != (new.scope, new.seeds)
            new_delays = (order.politeness, order.overrides) != (new.politeness, new.overrides)
            order.overrides = new.overrides
            order.toe_threads, order.politeness, order.limits = new.toe_threads, new.politeness, new.limits
            order.scope, order.seeds = new.scope, new.seeds
            may_be_narrower |= scope.minus.prefixes != crawl.scope.minus.prefixes
            crawl.scope.replace_with(scope)
            if new_delays:
                self._frontier.politeness_changed(crawl.clock())
            log.debug("reloaded the job: scope or seeds changed: %s, delays changed: %s", may_be_narrower, new_delays)
            controller.order_changed()
            await controller.queue_seeds(seeds)
            with noting_timeouts() as timeouts:
                if may_be_narrower:
                    await self._drop_out_of_scope()
            later = [key for key, value in new if key not in _LIVE_KEYS and value != getattr(self._at_start, key)]
            if new.uses_browser and not self._at_start.uses_browser and "browser" not in later:
                later.append("browser")  # an override asks for it
            if new.scope.skip_utility_pages and not self._at_start.scope.skip_utility_pages:
                later.append("scope.skip_utility_pages")
            if not later:
                self.job_digest = digest
        when = {key: "pass" if key == "frontier" else "start" for key in later}
        notes = [f"the change to {key} takes effect at the next {when[key]}" for key in later]
        return [*notes, *map(str, timeouts.values())]

    async def _drop_out_of_scope(self) -> None:
        """Drop the queued URLs that are out of scope now. If the crawl stops first, the rest go when leased."""
        controller, crawl = self._local, self._local.crawl
        chunks = self._frontier.waiting()
        while (chunk := next(chunks, None)) is not None:
            if controller.state is CrawlState.STOPPING:
                return
            dropped, slice_ends = [], time.monotonic() + SLICE_SECONDS
            for entry in chunk:
                accepted, rule = crawl.scope.decide(entry.row.url, entry.row.hops)
                if not accepted:
                    curi = self._frontier.withdraw(entry, crawl.clock())
                    curi.finish(Status.OUT_OF_SCOPE, rule)
                    curi.annotate(rule)
                    dropped.append(curi)
                if time.monotonic() > slice_ends:  # the rest of the chunk may change meanwhile, so it is read again
                    chunks = self._frontier.waiting((entry.queue, entry.rank, entry.index + 1))
                    break
            await controller.commit([Outcome(curi.staged, curi) for curi in dropped])
