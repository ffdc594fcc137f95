"""Opens a shard: builds its parts around its store, and lists the services that run beside it.

A crawl of one process is its own only shard, so every crawl, patch and offline query starts in `open_shard`.
"""

import contextlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from pathlib import Path

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.run.controller import ServiceFactory
from toecrawl.engine.run.local_controller import LocalController, ShardParts
from toecrawl.engine.run.seeding import FIRST_SEEDS
from toecrawl.engine.shard.controller import ShardController
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.history import History
from toecrawl.engine.storage.state import Overlay
from toecrawl.engine.storage.store import Store
from toecrawl.engine.util.clock import Clock, steady_clock
from toecrawl.engine.web.dns import DnsCache, Resolver
from toecrawl.engine.web.resolver import system_resolver
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.plugins import PluginLoader
from toecrawl.jobs.config.validate import CheckedJob, build_policy, build_seen
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.reports import Reports
from toecrawl.jobs.runtime.actions.action_folder import ActionFolder
from toecrawl.jobs.runtime.commands import Commands, ControlSocket
from toecrawl.jobs.runtime.disk_space import DiskSpace
from toecrawl.jobs.runtime.queries import Queries
from toecrawl.jobs.state.passes import reach_pass, unvisited_urls
from toecrawl.jobs.state.reconcile import frozen_frontier, reconcile, warn_of_removed_seeds
from toecrawl.jobs.state.scope_changes import new_rule_names
from toecrawl.jobs.state.seen import build_included

log = logging.getLogger(__name__)


class Mode(Enum):
    """What a shard is opened for."""

    SINGLE = "to run a crawl of one process"
    COORDINATED = "to run beside the other shards, as their coordinator says"
    ALONE = "to run while no other shard does"
    OFFLINE = "to answer queries, and change nothing"


@dataclass
class Environment:
    """The parts of a shard that a caller may replace, and the services that it may add."""

    resolver: Resolver = system_resolver
    disk: Disk = field(default_factory=Disk)
    clock: Clock = field(default_factory=steady_clock)
    open_store: Callable[[Path], Store] = LevelStore
    wrap_frontier: Callable[[QueueFrontier], Frontier] | None = None
    first_services: Sequence[ServiceFactory] = ()
    last_services: Sequence[ServiceFactory] = ()


def open_shard(
    mode: Mode,
    checked: CheckedJob,
    folder: CrawlFolder,
    store: Store,
    environment: Environment,
    resources: contextlib.ExitStack,
    *,
    pass_number: int | None = 1,
    is_full: bool = False,
    stored_job: Job | None = None,
    crawl_totals: tuple[int, int] | None = None,
) -> LocalController:
    """Build a shard's controller, which closes `resources` when it ends. Call it with the folder locked.

    A new pass begins if the shard is not yet at `pass_number`, or if that is None. `stored_job` is the job as the
    folder has it, if `checked` came from elsewhere. `crawl_totals` are all shards' good documents and queued URLs.
    """
    log.debug("opening %s %s", folder.state, mode.value)
    order, clock = checked.job.order, environment.clock
    stored_job = stored_job or checked.job
    stored_job.order.name = order.name
    if mode is Mode.OFFLINE:
        frozen = frozen_frontier(store)
    else:
        reach_pass(store, pass_number, is_full)
        warn_of_removed_seeds(checked.seeds, store)
        frozen = reconcile(stored_job.order, store)
        if names := new_rule_names(checked.scope, store):
            store.write(names)
    if frozen:  # the queues were built with it, so it holds for the rest of the pass
        order.frontier = frozen
    loader = PluginLoader(stored_job)
    policy = build_policy(loader, frozen) if frozen else checked.policy
    included = None
    if mode is not Mode.OFFLINE:
        seen = build_seen(loader, frozen) if frozen else checked.seen
        included = build_included(seen, order, store, folder, environment.disk)

    dns = DnsCache(environment.resolver, clock, order.fetch.connect_timeout)
    queues = QueueFrontier(store, order, policy, dns.known_address, included, folder.shard)
    if crawl_totals:
        queues.set_prior_counts(*crawl_totals)
    frontier = environment.wrap_frontier(queues) if environment.wrap_frontier else queues
    overlay = Overlay(store)
    crawl = CrawlContext(
        order,
        folder.path,
        checked.scope,
        clock=clock,
        statistics=Statistics.load(store),
        shard=folder.shard,
        hosts=frontier,
        included=frontier.included,
        dns=dns,
        disk=environment.disk,
        history=History(overlay.get if order.keeps_history else None, store),
        job_folder=checked.job.base,
    )
    if mode in (Mode.SINGLE, Mode.COORDINATED) and len(checked.seeds) >= FIRST_SEEDS:
        seeds, totals = checked.seeds, crawl.statistics
        queues.expect_seeds(lambda url: totals.seeds_file != seeds.file_digest and url in seeds)
    resources.callback(crawl.pure_calls.close)
    checked.chain.attach(crawl, overlay)

    services = list(environment.first_services)
    services.append(partial(Queries, queues=queues, unqueued_seeds=checked.seeds if mode is Mode.OFFLINE else ()))
    if mode is not Mode.OFFLINE:
        services.append(partial(Commands, queues=queues, seeds=checked.seeds, is_patch=mode is Mode.ALONE))
        services.append(DiskSpace)
        services.append(partial(ActionFolder, job=checked.job, folder=folder))
    if mode is Mode.SINGLE:
        services += [ControlSocket, Reports]
    services += environment.last_services

    unvisited = unvisited_urls(store, crawl, checked.chain.recrawl_priority)
    parts = ShardParts(crawl, checked.chain, store, overlay, frontier, checked.seeds, unvisited, services)
    return (ShardController if mode is Mode.COORDINATED else LocalController)(parts, resources)
