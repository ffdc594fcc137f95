"""From a job and its locked folder to a crawl of several shards that is ready to run."""

import asyncio
import pickle

from toecrawl.engine.clock import steady_clock
from toecrawl.engine.context import CrawlContext
from toecrawl.engine.disk import Disk
from toecrawl.engine.dns import DnsCache, Resolver
from toecrawl.engine.errors import JobError
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.checking import CheckedJob
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.job import load_job
from toecrawl.jobs.reports import write_reports
from toecrawl.jobs.running.monitor import Monitor
from toecrawl.jobs.running.snapshots import job_digest, read_snapshot
from toecrawl.jobs.running.steering import steer
from toecrawl.jobs.shards.coordinator import Coordinator
from toecrawl.jobs.shards.crew import Crew
from toecrawl.jobs.shards.merging import merge_details
from toecrawl.jobs.shards.processes import Processes
from toecrawl.jobs.shards.questions import JointQuestions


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


def _crew(checked: CheckedJob, folder: CrawlFolder, count: int, resolver: Resolver) -> Crew:
    return Processes(folder.path, count, resolver)


def open_shards(
    checked: CheckedJob, folder: CrawlFolder, count: int, pass_number: int | None, resolver: Resolver
) -> Coordinator:
    _refuse_what_stays_here(checked, resolver)
    order, clock, crew = checked.job.order, steady_clock(), _crew(checked, folder, count, resolver)
    before = read_snapshot(folder)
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
    _JointSteering(coordinator, folder)
    return coordinator


class _JointSteering:
    def __init__(self, coordinator: Coordinator, folder: CrawlFolder) -> None:
        self._coordinator, self._folder = coordinator, folder
        self._questions = JointQuestions(coordinator.crew, len(coordinator.members))
        self._monitor = Monitor(coordinator, lambda: merge_details([each.details for each in coordinator.members]))
        steer(coordinator, self._monitor, {**self._questions.handlers, "reload": self._reload})

    async def _reload(self) -> list[str]:
        async with self._coordinator.being_changed():
            digest, new = job_digest(self._folder), (await asyncio.to_thread(load_job, self._folder.job_file)).order
            order = self._coordinator.crawl.order
            order.limits, order.toe_threads = new.limits, new.toe_threads
            waiting = (await self._questions.ask_all("reload", list[str]))[0]
        if not waiting:
            self._monitor.job_digest = digest
        return waiting
