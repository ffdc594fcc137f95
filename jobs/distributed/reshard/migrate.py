"""Fills the new shards from the old ones, which it only reads."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.store import Table
from toecrawl.frontier.seen.catalogue import IN_SERVERS
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.reshard.batches import BatchMover
from toecrawl.jobs.distributed.reshard.drain import OldShard
from toecrawl.jobs.distributed.reshard.metadata import move_file_lengths, move_meta, whole_totals, write_totals
from toecrawl.jobs.distributed.reshard.processor_state import merge_state, move_state
from toecrawl.jobs.distributed.reshard.queues import QueueMover
from toecrawl.jobs.distributed.reshard.seen import SeenMover, Way, choose_way
from toecrawl.jobs.distributed.reshard.sites import move_payloads, move_seed_quotas, move_sites
from toecrawl.jobs.distributed.reshard.stores import Heirs, NewShard, opened
from toecrawl.jobs.folder import CrawlFolder

OPEN_AT_ONCE = 8
"""Each open database takes memory and descriptors, so more new shards than this are filled in rounds."""
TABLES = {
    *(Table.HISTORY, Table.HOSTS, Table.PAYLOADS, Table.QUOTAS, Table.SEEDS, Table.TALLIES, Table.URLS),
    *(Table.ACTIVATION, Table.QUEUES, Table.ROWS, Table.OUTBOX),
    *(Table.FILES, Table.JOURNAL, Table.META, Table.PROCESSOR_STATE, Table.SEEN_JOURNAL),
}
"""Those that are seen to here. A test fails if there is another."""


class Division:
    def __init__(self, old: Sequence[OldShard], new: Sequence[CrawlFolder], checked: CheckedJob) -> None:
        """Raises CrawlError if it cannot be done exactly."""
        self.totals = whole_totals(old)
        self._old, self._new, self._checked = old, new, checked
        self._way = choose_way(old, self.totals, checked, len(new))
        self._predecessors = [self._largest_giver(number) for number in range(len(new))]
        self._lost = Counter[str]()
        self._queued = self._renumbered = 0

    def _largest_giver(self, number: int) -> int:
        return max(self._old, key=lambda shard: (shard.shares[number], shard.shares.total())).number

    def run(self) -> None:
        for start in range(0, len(self._new), OPEN_AT_ONCE):
            with contextlib.ExitStack() as stores:
                shards = []
                for folder in self._new[start : start + OPEN_AT_ONCE]:
                    folder.prepare(disk := Disk())
                    disk.make_folder(folder.database)
                    stores.callback(disk.sync_folder, folder.database)
                    store = stores.enter_context(opened(folder))
                    shards.append(NewShard(folder, store, self._predecessors[folder.shard.number]))
                self._fill(Heirs(shards, len(self._new)))
        if self._queued != self.totals.queued:
            raise CrawlError(
                f"the crawl's state is damaged: its queues hold {self._queued:,} URLs, not {self.totals.queued:,}"
            )

    def _fill(self, heirs: Heirs) -> None:
        chain = self._checked.chain
        queues, batches = QueueMover(self._checked, heirs), BatchMover(self._old, self._predecessors, heirs)
        seen = SeenMover(self._way, self._checked.seen, self.totals, heirs)
        for old in self._old:
            with opened(old.folder) as store:
                move_sites(store, old.folder.shard, heirs)
                move_seed_quotas(store, heirs, self._checked.job.order.limits)
                move_payloads(store, heirs)
                move_meta(store, old.number, heirs)
                move_file_lengths(store, heirs)
                self._lost += move_state(store, old.number, chain, heirs)
                queues.move(store)
                batches.move(store, old.number)
                seen.move(store, old)
        for heir in heirs:
            merge_state(chain, [old.folder for old in self._old], heir)
            seen.finish(heir)
            write_totals(heir, self.totals, queues.queued[heir.number], batches.last_numbers[heir.number])
            heir.flush()
        self._queued += queues.queued.total()
        self._renumbered += batches.renumbered

    def notes(self) -> Iterator[str]:
        """What the user should know."""
        for step in self._checked.chain.steps:
            if (lost := self._lost[step.name]) and step.processor.warns_on_reshard:
                yield (
                    f"{step.name} had different values under one key of its state in shards that are now joined; "
                    f"those of the larger shard were kept, and {counted(lost, 'other')} dropped"
                )
        if self._renumbered:
            yield (
                f"{counted(self._renumbered, 'batch', 'batches')} that `committed` hooks have yet to get had to be "
                "given new numbers; a hook that was cut short in one will get it again under its new number"
            )
        if self._way is Way.RECORDS and not self._checked.job.order.keeps_history:
            yield "the seen filter now knows only the seeds, so begin a new pass (--again) if you add any"
        if self._way is not Way.NO_FILTER and self._checked.job.order.frontier.seen.use in IN_SERVERS:
            yield "the next run fills the seen filter's server anew; what the old shards put there is not deleted"
