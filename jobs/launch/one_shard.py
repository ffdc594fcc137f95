"""Opens one shard of a crawl in this process, while no other runs. Links for the others wait in its outbox."""

import contextlib
from dataclasses import replace

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Service
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.rpc import serving
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.state.committed import offline_store
from toecrawl.jobs.state.reconcile import stored_name
from toecrawl.jobs.state.snapshots import read_snapshot, write_snapshot
from toecrawl.jobs.state.totals import merge_totals

_PATIENCE = 30


def open_alone(checked: CheckedJob, shard: CrawlFolder, environment: Environment) -> LocalController:
    whole, order = CrawlFolder(shard.path), checked.job.order
    with contextlib.ExitStack() as resources, naming_the_file(shard):
        for folder in (whole, shard):
            if shard not in whole.shards():
                raise CrawlError(f"the shards of {whole.path} have just been changed; run this again")
            folder.take_over(resources, environment.disk)
        store = resources.enter_context(contextlib.closing(environment.open_store(shard.database)))
        order.name = stored_name(store) or order.name
        checked.load_seeds(shard)
        environment = replace(environment, last_services=[_StandIn, *environment.last_services])
        return open_shard(Mode.ALONE, checked, shard, store, environment, resources)


class _StandIn(Service):
    """Does what the missing shard server and coordinator would: answers readers, and saves the crawl's totals."""

    def __init__(self, controller: LocalController) -> None:
        self._controller = controller
        self._own = CrawlFolder(controller.crawl.folder, controller.crawl.shard)

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return serving(self._own, {"committed_lengths": self._controller.handlers["committed_lengths"]})

    def ended(self) -> None:
        # From the stores, since a shard that was killed, restored or newly made has no true snapshot.
        whole, parts = CrawlFolder(self._own.path), [self._controller.statistics]
        for shard in whole.shards():
            if shard != self._own and shard.database.exists():
                with offline_store(shard, _PATIENCE) as store:
                    parts.append(Statistics.load(store))
        snapshot = read_snapshot(whole)
        snapshot.totals = merge_totals(parts)
        write_snapshot(whole, snapshot)
