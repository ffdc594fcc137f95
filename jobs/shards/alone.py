"""Opens one shard of a crawl in this process, while no other runs. Links for the others wait in its outbox."""

import contextlib

from toecrawl.engine.controller import CrawlController
from toecrawl.engine.disk import Disk
from toecrawl.engine.dns import Resolver
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.actions.added_seeds import with_added_seeds
from toecrawl.jobs.changes import stored_name
from toecrawl.jobs.checking import CheckedJob
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.running.snapshots import read_snapshot, write_snapshot
from toecrawl.jobs.shards.merging import merge_totals
from toecrawl.jobs.wiring import Parts, wire


def open_alone(checked: CheckedJob, shard: CrawlFolder, resolver: Resolver) -> CrawlController:
    whole, order = CrawlFolder(shard.path), checked.job.order
    with contextlib.ExitStack() as resources, naming_the_file(shard):
        for folder in (whole, shard):
            resources.enter_context(folder.locked())
            folder.prepare(Disk())
            resources.enter_context(folder.database_locked())
        store = resources.enter_context(contextlib.closing(LevelStore(shard.database)))
        order.name = stored_name(store) or order.name
        checked.seeds = with_added_seeds(checked.seeds, checked.job, shard)
        checked.seeds.recall(shard)
        controller, _ = wire(CrawlController, checked, checked.job, shard, store, 1, Parts(resolver))
        controller.on_end.append(lambda ended: _add_up(whole))
        controller.resources.push(resources.pop_all())
    return controller


def _add_up(whole: CrawlFolder) -> None:
    snapshot, parts = read_snapshot(whole), [read_snapshot(shard) for shard in whole.shards()]
    if all(part.totals.started for part in parts):  # a shard that has not run since it was made has no snapshot
        snapshot.totals = merge_totals([part.totals for part in parts])
        write_snapshot(whole, snapshot)
