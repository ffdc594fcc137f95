"""Changes the number of a crawl's shards.

The target shards are built beside the source shards. One change of `state/shards` switches over, so a kill leaves the
crawl whole in either layout, and the next reshard deletes what is left of the other.
"""

import contextlib
import logging
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from toecrawl.engine.errors import CrawlError, Damaged, JobError
from toecrawl.engine.shard.partition import MAX_SHARDS
from toecrawl.engine.storage.disk import Disk
from toecrawl.frontier.seen.catalogue import IN_SERVERS
from toecrawl.jobs.config.editing import with_values
from toecrawl.jobs.config.job import Job, load_job
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.distributed.reshard import tables
from toecrawl.jobs.distributed.reshard.drain import SourceShard, drain
from toecrawl.jobs.distributed.reshard.queues import QueueMover
from toecrawl.jobs.distributed.reshard.seen import SeenMover, SeenStrategy, choose_strategy
from toecrawl.jobs.distributed.reshard.stores import TargetShard, TargetShards, opened
from toecrawl.jobs.folder import CrawlFolder, file_errors
from toecrawl.jobs.state.committed import require_database
from toecrawl.jobs.state.placement import is_on_a_cluster

_LOCK_SECONDS = 30
"""How long to wait for the shards of a killed run to be gone."""
_SHARD_FOLDER = re.compile(r"shard-\d+-of-(\d+)")
log = logging.getLogger(__name__)
OPEN_AT_ONCE = 8
"""Each open database takes memory and descriptors, so more targets than this are filled in rounds."""


@dataclass
class Resharded:
    before: int
    notes: list[str] = field(default_factory=list)


def reshard(path: Path, count: int) -> Resharded:
    """Reshard a crawl. Raises JobError for a wrong folder, number or job; CrawlError if it runs or cannot be split."""
    folder = CrawlFolder(path)
    if not 1 <= count <= MAX_SHARDS:
        raise JobError(f"the number of shards must be from 1 to {MAX_SHARDS}, not {count}")
    folder.require_state()
    if not folder.has_crawl:
        raise JobError(f"{path} holds no crawl; before a crawl begins, just set `processes` in its job file")
    with file_errors(folder), folder.locked():
        folder.check_format()
        with folder.database_locked():
            return _reshard(folder, count)


def _reshard(folder: CrawlFolder, count: int) -> Resharded:
    job, old = load_job(folder.job_file), folder.shards()
    if job.order.cluster or is_on_a_cluster(folder):
        raise CrawlError(
            f"{folder.path} is a crawl on a cluster, whose shards lie on the disks of its nodes; "
            "for another number of them, crawl into a new folder"
        )
    if not any(shard.has_database for shard in old):
        require_database(old[0])
        raise JobError(f"{folder.path} has no shards yet; just set `processes` in {folder.job_file}")
    try:
        if count == len(old):
            _set_processes(job, folder, count)
            return Resharded(len(old))
        _wait_for(old)
        _delete_other_layouts(folder)
        checked = check_job(job, needs_secrets=False)
        log.debug("draining the %d source shards", len(old))
        migration = Migration(drain(old, checked, count), folder.divided(count), checked)
        migration.run()
        # First, so that after a kill the next run tells of the number that was wanted, and how to get it.
        _set_processes(job, folder, count)
        log.debug("switching over to the %d target shards", count)
        _switch(folder, count)
    finally:
        _delete_other_layouts(folder)
    return Resharded(len(old), list(migration.notes()))


def _wait_for(shards: list[CrawlFolder]) -> None:
    """Wait until no shard's process is left. No new one can start while the whole folder is locked."""
    for shard in shards:
        with contextlib.nullcontext() if shard.shard.is_alone else shard.locked(_LOCK_SECONDS):
            if shard.has_crawl:
                shard.check_format()


def _set_processes(job: Job, folder: CrawlFolder, count: int) -> None:
    if job.document and job.order.processes != count:
        Disk().replace(folder.job_file, [with_values(job.document.text, {"processes": count}).encode()])


def _switch(folder: CrawlFolder, count: int) -> None:
    if count > 1:
        Disk().replace(folder.shards_file, [b"%d\n" % count])
    else:
        folder.shards_file.unlink()
        Disk().sync_folder(folder.state)


def _delete_other_layouts(folder: CrawlFolder) -> None:
    count = len(folder.shards())
    for name in [path.name for path in folder.state.iterdir()]:
        found = _SHARD_FOLDER.fullmatch(name)
        is_of_one_shard = name == folder.database.name or name.startswith("seen-")
        if (found and int(found[1]) != count) or (is_of_one_shard and count > 1):
            shutil.rmtree(folder.state / name)


class Migration:
    """Fills the target shards from the source shards, which it only reads."""

    def __init__(
        self,
        old: Sequence[SourceShard],
        new: Sequence[CrawlFolder],
        checked: CheckedJob,
        seen: SeenStrategy | None = None,
    ) -> None:
        """Plan the migration. Without a strategy for the seen filter, raises CrawlError if none is exact."""
        self.totals = tables.whole_totals(old)
        self._old, self._new, self._checked = old, new, checked
        self._strategy = seen or choose_strategy(old, self.totals, checked, len(new))
        self._main_sources = [self._main_source_of(number) for number in range(len(new))]
        self._lost = Counter[str]()
        self._queued = self._renumbered = 0

    def _main_source_of(self, number: int) -> int:
        return max(self._old, key=lambda shard: (shard.shares[number], shard.shares.total())).number

    def run(self) -> None:
        disk = Disk()
        for start in range(0, len(self._new), OPEN_AT_ONCE):
            with contextlib.ExitStack() as stores:
                shards = []
                for folder in self._new[start : start + OPEN_AT_ONCE]:
                    folder.prepare(disk)
                    disk.make_folder(folder.database)
                    stores.callback(disk.sync_folder, folder.database)
                    store = stores.enter_context(opened(folder))
                    shards.append(TargetShard(folder, store, self._main_sources[folder.shard.number]))
                self._fill(TargetShards(shards, len(self._new)))
        if self._queued != self.totals.queued:
            problem = f"its queues hold {self._queued:,} URLs, not {self.totals.queued:,}"
            raise Damaged.at(self._new[0].path, f"the crawl's state is damaged: {problem}")

    def _fill(self, targets: TargetShards) -> None:
        chain = self._checked.chain
        queues = QueueMover(self._checked, targets)
        batches = tables.HookJournalMover(self._old, self._main_sources, targets)
        seen = SeenMover(self._strategy, self._checked.seen, self.totals, targets)
        for old in self._old:
            log.debug("moving shard %d to the targets %s", old.number, [target.number for target in targets])
            with opened(old.folder) as store:
                tables.move_sites(store, old.folder.shard, targets)
                tables.move_seed_quotas(store, targets, self._checked.job.order.limits)
                tables.move_payloads(store, targets)
                tables.move_meta(store, old.number, targets)
                tables.move_file_lengths(store, targets)
                self._lost += tables.move_state(store, old.number, chain, targets)
                queues.move(store)
                batches.move(store, old.number)
                seen.move(store, old)
        for target in targets:
            tables.merge_state(chain, [old.folder for old in self._old], target)
            seen.finish(target)
            queued, commits = queues.queued_by_target[target.number], batches.last_numbers[target.number]
            tables.write_totals(target, self.totals, queued, commits)
            target.flush()
        self._queued += queues.queued_by_target.total()
        self._renumbered += batches.renumbered

    def notes(self) -> Iterator[str]:
        """Warnings for the user about what could not be carried over exactly."""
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
        if self._strategy is SeenStrategy.RECORDS and not self._checked.job.order.keeps_history:
            yield "the seen filter now knows only the seeds, so begin a new pass (--again) if you add any"
        if self._strategy is not SeenStrategy.NO_FILTER and self._checked.job.order.frontier.seen.use in IN_SERVERS:
            yield "the next run fills the seen filter's server anew; what the old shards put there is not deleted"
