"""Builds the parts of one process's crawl around its open store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.store import Store
from toecrawl.engine.util.clock import Clock, steady_clock
from toecrawl.engine.web.dns import DnsCache, Resolver
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.plugins import PluginLoader
from toecrawl.jobs.config.validate import CheckedJob, build_policy, build_seen
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.rpc import Handlers
from toecrawl.jobs.runtime.actions.action_folder import ActionFolder
from toecrawl.jobs.runtime.commands import Steering
from toecrawl.jobs.runtime.disk_space import DiskSpace
from toecrawl.jobs.state.passes import leftovers, reach_pass
from toecrawl.jobs.state.reconcile import reconcile, warn_of_removed_seeds
from toecrawl.jobs.state.seen import build_included

Kind = TypeVar("Kind", bound=LocalController)


@dataclass
class Parts:
    """Those that can be replaced."""

    resolver: Resolver
    disk: Disk = field(default_factory=Disk)
    clock: Clock = field(default_factory=steady_clock)
    wrap_frontier: Callable[[Frontier], Frontier] | None = None


def wire(
    kind: type[Kind],
    checked: CheckedJob,
    copy: Job,
    folder: CrawlFolder,
    store: Store,
    pass_number: int | None,
    parts: Parts,
) -> tuple[Kind, Handlers]:
    """`copy` is the job as the folder has it. Returns the controller, and what answers questions about it."""
    order, policy, seen = checked.job.order, checked.policy, checked.seen
    copy.order.name = order.name
    reach_pass(store, pass_number)
    warn_of_removed_seeds(checked.seeds, store)
    if frozen := reconcile(copy.order, store):
        loader, order.frontier = PluginLoader(copy), frozen
        policy, seen = build_policy(loader, frozen), build_seen(loader, frozen)
    dns = DnsCache(parts.resolver, parts.clock, order.fetch.connect_timeout)
    included = build_included(seen, order, store, folder, parts.disk)
    queues = QueueFrontier(store, order, policy, dns.known_address, included, folder.shard)
    frontier = parts.wrap_frontier(queues) if parts.wrap_frontier else queues
    crawl = CrawlContext(order, folder.path, checked.scope, frontier, dns, parts.clock, parts.disk, folder.shard)
    controller = kind(crawl, checked.chain, store, checked.seeds)
    controller.leftovers = leftovers(store, crawl, controller.statistics.pass_number)
    steering = Steering(controller, queues, copy.order)
    DiskSpace(controller)
    actions = ActionFolder(controller, checked.job, folder, read=folder.shard.number == 0 and not order.cluster)
    return controller, {**steering.handlers, "widen": actions.widening.here}
