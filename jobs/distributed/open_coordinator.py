"""From a job and its locked folder to a crawl of several shards that is ready to run."""

import asyncio
import contextlib
import logging
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.run.service import Handlers
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.web.dns import Resolver
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.coordinator import Coordinator
from toecrawl.jobs.distributed.fanout import QueryFanout, merge_details
from toecrawl.jobs.distributed.local_launcher import ProcessLauncher
from toecrawl.jobs.distributed.ray.connect import join_cluster
from toecrawl.jobs.distributed.startup_barrier import next_pass
from toecrawl.jobs.effects import FrontierEffects, merge_frontier_effects
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reports import write_reports
from toecrawl.jobs.runtime.commands import ControlSocket
from toecrawl.jobs.runtime.monitor import Monitor
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.jobs.state.action_inbox import has_actions
from toecrawl.jobs.state.committed import check_shards
from toecrawl.jobs.state.placement import collected_lengths
from toecrawl.jobs.state.snapshots import job_digest, read_snapshot
from toecrawl.jobs.views import Snapshot

if TYPE_CHECKING:
    from toecrawl.jobs.distributed.ray.launcher import RayLauncher

log = logging.getLogger(__name__)


def _require_importable(checked: CheckedJob, resolver: Resolver) -> None:
    """Refuse plugins and resolvers that a shard's process could not import by name."""
    kinds = [type(step.processor) for step in checked.chain.steps] + [type(checked.policy), type(checked.seen)]
    for part in (*kinds, resolver):
        name = getattr(part, "__qualname__", repr(part))
        if getattr(part, "__module__", "") == "__main__" or "<" in name:
            raise JobError(
                f"{name} must be at the top level of a module other than the script, for shards to import it"
            )
    try:
        pickle.dumps(resolver)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise JobError(f"the resolver cannot be sent to the shards: {error}") from None


def _cluster(order: CrawlOrder, folder: CrawlFolder, count: int, resolver: Resolver) -> "RayLauncher | None":
    if not order.cluster:
        return None
    join_cluster(order.cluster.ray)
    from toecrawl.jobs.distributed.ray.launcher import RayLauncher

    if has_actions(folder.actions):
        log.warning("the files in %s are left where they are: a crawl on a cluster takes none", folder.actions)
    if order.frontier.order == "page_rank":
        log.warning("frontier.order: page_rank has little effect on a cluster, where no shard has the whole link graph")
    return RayLauncher(folder, str(order.name), count, resolver)


def open_coordinator(
    checked: CheckedJob,
    folder: CrawlFolder,
    count: int,
    pass_number: int | None,
    is_full: bool,
    environment: Environment,
    resources: contextlib.ExitStack,
) -> Coordinator:
    """Build the coordinator of a locked folder. It takes over `resources`, and starts the shards when it runs."""
    order, resolver = checked.job.order, environment.resolver
    _require_importable(checked, resolver)
    cluster = _cluster(order, folder, count, resolver)
    totals = read_snapshot(folder).totals
    if folder.shards_file.exists() and not cluster:
        check_shards(folder)
    if not folder.shards_file.exists():
        Disk().replace(folder.shards_file, [b"%d\n" % count])
    if pass_number is None or pass_number > totals.pass_number:
        totals = Statistics(pass_number=pass_number or next_pass(totals))
    listings = resources.enter_context(contextlib.closing(LevelStore(folder.scratch / "listings")))
    commands = partial(_CoordinatorCommands, cluster=cluster)
    return Coordinator(
        CrawlContext(order, folder.path, checked.scope, statistics=totals),
        checked.chain,
        listings,
        [*environment.first_services, commands, ControlSocket, *environment.last_services],
        resources,
        launcher=cluster or ProcessLauncher(folder.path, count, resolver),
        count=count,
        pass_number=pass_number,
        is_full=is_full,
        keeps_stored_name=checked.has_default_name,
    )


class _CoordinatorCommands(Monitor):
    """The monitor, commands, queries and reports of the whole crawl, which it gets from the shards."""

    def __init__(self, coordinator: Coordinator, cluster: "RayLauncher | None") -> None:
        super().__init__(coordinator, lambda: merge_details([each.details for each in coordinator.shards]))
        self._coordinator, self._cluster = coordinator, cluster
        self._fanout = QueryFanout(coordinator.launcher.exchange, len(coordinator.shards))

    @property
    def handlers(self) -> Handlers:
        handlers: dict[str, Callable[..., Any]] = {
            **super().handlers,
            **self._fanout.handlers,
            "reload": self._reload,
            "write_reports": self._write_reports,
            "save_checkpoint": self._save_checkpoint,
        }
        if self._cluster:  # whoever asks is going to read this folder's files
            handlers["committed_lengths"] = lambda: collected_lengths(self._folder)
        return handlers

    def snapshot(self, details: bool = False) -> Snapshot:
        snapshot = super().snapshot(details)
        if self._cluster and snapshot.state == "running":
            snapshot.reason = self._cluster.waiting_for()
        return snapshot

    def ended(self) -> None:
        write_reports(self._coordinator, self._coordinator.has_listings)
        if self._cluster and self._coordinator.statistics.processed:
            log.info("the output is on the nodes; to bring it here, run: toecrawl collect %s", self._folder.path)
        super().ended()

    async def _write_reports(self) -> None:
        write_reports(self._coordinator, await self._coordinator.copy_listings(hurry=True))

    async def _save_checkpoint(self, draft: str) -> None:
        async with self._coordinator.outboxes_frozen():
            await self._fanout.ask_all("save_checkpoint", type(None), draft=draft)

    async def _reload(self, seeds: Sequence[str] = ()) -> FrontierEffects:
        async with self._coordinator.being_changed():
            digest = job_digest(self._folder)
            new = (await asyncio.to_thread(load_job, self._folder.job_file)).order
            if self._cluster:
                await self._cluster.resend_job()
            order = self._coordinator.crawl.order
            order.limits, order.toe_threads = new.limits, new.toe_threads
            reloaded = await self._fanout.effects_of("reload", seeds=seeds)
            brought_back = await self._fanout.effects_of("bring_back")
        self.job_digest = digest
        return merge_frontier_effects([reloaded, brought_back])
