"""Opens one shard of a crawl in this process, while no other runs. Links for the others wait in its outbox."""

import contextlib

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.web.dns import Resolver
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.added_seeds import with_added_seeds
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.rpc import serving
from toecrawl.jobs.runtime.open_shard import Parts, wire
from toecrawl.jobs.state.committed import store_at_rest
from toecrawl.jobs.state.reconcile import stored_name
from toecrawl.jobs.state.snapshots import read_snapshot, write_snapshot
from toecrawl.jobs.state.totals import merge_totals

_PATIENCE = 30


def open_alone(checked: CheckedJob, shard: CrawlFolder, resolver: Resolver) -> LocalController:
    whole, order = CrawlFolder(shard.path), checked.job.order
    with contextlib.ExitStack() as resources, naming_the_file(shard):
        for folder in (whole, shard):
            if shard not in whole.shards():
                raise CrawlError(f"the shards of {whole.path} have just been changed; run this again")
            resources.enter_context(folder.locked())
            folder.prepare(Disk())
            resources.enter_context(folder.database_locked())
        store = resources.enter_context(contextlib.closing(LevelStore(shard.database)))
        order.name = stored_name(store) or order.name
        checked.seeds = with_added_seeds(checked.seeds, checked.job, shard)
        checked.seeds.recall(shard)
        controller, _ = wire(LocalController, checked, checked.job, shard, store, 1, Parts(resolver))
        handlers = {"committed_lengths": lambda: committed_lengths(store)}
        controller.companions.append(lambda: serving(shard, handlers))
        controller.on_end.append(lambda ended: _add_up(shard, ended.statistics))
        controller.resources.push(resources.pop_all())
    return controller


def _add_up(own: CrawlFolder, totals: Statistics) -> None:
    """From the stores, since a shard that was killed, restored or newly made has no true snapshot."""
    whole, parts = CrawlFolder(own.path), [totals]
    for shard in whole.shards():
        if shard != own and shard.database.exists():
            with store_at_rest(shard, _PATIENCE) as store:
                parts.append(Statistics.load(store))
    snapshot = read_snapshot(whole)
    snapshot.totals = merge_totals(parts)
    write_snapshot(whole, snapshot)
