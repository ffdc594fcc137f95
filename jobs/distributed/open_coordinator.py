"""From a job and its locked folder to a crawl of several shards that is ready to run."""

import asyncio
import logging
import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.clock import steady_clock
from toecrawl.engine.web.dns import DnsCache, Resolver
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.coordinator import Coordinator
from toecrawl.jobs.distributed.fanout import JointQuestions
from toecrawl.jobs.distributed.local_launcher import Processes
from toecrawl.jobs.distributed.merging import merge_details
from toecrawl.jobs.distributed.ray.connect import join
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reports import write_reports
from toecrawl.jobs.runtime.commands import steer
from toecrawl.jobs.runtime.monitor import Monitor
from toecrawl.jobs.state.action_inbox import has_actions
from toecrawl.jobs.state.collected import collected_lengths
from toecrawl.jobs.state.snapshots import job_digest, read_snapshot
from toecrawl.jobs.views import Snapshot

if TYPE_CHECKING:
    from toecrawl.jobs.distributed.ray.launcher import ClusterCrew

log = logging.getLogger(__name__)


def _refuse_what_stays_here(checked: CheckedJob, resolver: Resolver) -> None:
    """Another process can only import things by name."""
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


def _refuse_a_missing_shard(folder: CrawlFolder) -> None:
    """An empty one in its place would fetch and archive its sites again."""
    for shard in folder.shards():
        if not (shard.database / "CURRENT").exists():
            raise CrawlError(f"{shard.database} is missing; put it back, or crawl into a new folder")


def _cluster(order: CrawlOrder, folder: CrawlFolder, count: int, resolver: Resolver) -> "ClusterCrew | None":
    if not order.cluster:
        return None
    join(order.cluster.ray)
    from toecrawl.jobs.distributed.ray.launcher import ClusterCrew

    if has_actions(folder.actions):
        log.warning("the files in %s are left where they are: a crawl on a cluster takes none", folder.actions)
    if order.frontier.order == "page_rank":
        log.warning("frontier.order: page_rank has little effect on a cluster, where no shard has the whole link graph")
    return ClusterCrew(folder, str(order.name), count, resolver)


def open_shards(
    checked: CheckedJob, folder: CrawlFolder, count: int, pass_number: int | None, resolver: Resolver
) -> Coordinator:
    _refuse_what_stays_here(checked, resolver)
    order, clock = checked.job.order, steady_clock()
    cluster = _cluster(order, folder, count, resolver)
    crew = cluster or Processes(folder.path, count, resolver)
    before = read_snapshot(folder)
    if before.totals.processed and not cluster:
        _refuse_a_missing_shard(folder)
    if not folder.shards_file.exists():
        Disk().replace(folder.shards_file, [b"%d\n" % count])
    store, dns = LevelStore(folder.state / "scratch" / "listings"), DnsCache(resolver, clock, 1)
    frontier = QueueFrontier(store, order, checked.policy, dns.known_address)
    crawl = CrawlContext(order, folder.path, checked.scope, frontier, dns, clock)
    coordinator = Coordinator(crawl, checked.chain, store, crew, count, pass_number)
    coordinator.resources.callback(store.close)
    coordinator.keeps_stored_name = checked.has_default_name
    if pass_number is None or pass_number > before.totals.pass_number:
        coordinator.statistics.pass_number = pass_number or before.totals.pass_number + bool(before.totals.started)
    else:
        coordinator.statistics = before.totals
    coordinator.on_end.append(lambda ended: write_reports(coordinator, coordinator.has_listings))
    if cluster:
        coordinator.on_end.append(_point_to_the_output)
    _JointSteering(coordinator, folder, cluster)
    return coordinator


def _point_to_the_output(ended: Coordinator) -> None:
    if ended.statistics.processed:
        log.info("the output is on the nodes; to bring it here, run: toecrawl collect %s", ended.crawl.folder)


class _JointMonitor(Monitor):
    def __init__(self, coordinator: Coordinator, cluster: "ClusterCrew | None") -> None:
        super().__init__(coordinator, lambda: merge_details([each.details for each in coordinator.members]))
        self._cluster = cluster

    def snapshot(self, details: bool = False) -> Snapshot:
        snapshot = super().snapshot(details)
        if self._cluster and snapshot.state == "running":
            snapshot.reason = self._cluster.trouble()
        return snapshot


class _JointSteering:
    def __init__(self, coordinator: Coordinator, folder: CrawlFolder, cluster: "ClusterCrew | None") -> None:
        self._coordinator, self._folder, self._cluster = coordinator, folder, cluster
        self._questions = JointQuestions(coordinator.crew, len(coordinator.members))
        self._monitor = _JointMonitor(coordinator, cluster)
        handlers: dict[str, Callable[..., Any]] = {
            **self._questions.handlers,
            "reload": self._reload,
            "write_reports": self._write_reports,
            "save_checkpoint": self._save_checkpoint,
        }
        if cluster:  # whoever asks is going to read this folder's files
            handlers["committed_lengths"] = lambda: collected_lengths(folder)
        steer(coordinator, self._monitor, handlers)

    async def _write_reports(self) -> None:
        coordinator = self._coordinator
        write_reports(coordinator, await coordinator.copy_listings(hurry=True))

    async def _save_checkpoint(self, draft: str) -> None:
        async with self._coordinator.nothing_sent():
            await self._questions.ask_all("save_checkpoint", type(None), draft=draft)

    async def _reload(self) -> list[str]:
        async with self._coordinator.being_changed():
            digest, new = job_digest(self._folder), (await asyncio.to_thread(load_job, self._folder.job_file)).order
            if self._cluster:
                await self._cluster.send_the_job()
            order = self._coordinator.crawl.order
            order.limits, order.toe_threads = new.limits, new.toe_threads
            waiting = (await self._questions.ask_all("reload", list[str]))[0]
        if not waiting:
            self._monitor.job_digest = digest
        return waiting
