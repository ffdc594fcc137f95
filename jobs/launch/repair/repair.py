"""Repairs a crawl folder.

All is prepared in the work folder of a checkpoint's restore, and carried out by the same plan. So a kill leaves the
folder as it was, or with a plan that the next command completes.
"""

import asyncio
import contextlib
import logging
import shlex
import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError, Damaged, JobError
from toecrawl.engine.shard.partition import part_number
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.history_entry import UrlHistory
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.storage.recovery import OPEN, SERIAL, Committed, growing_files, place_in_series, writer_of
from toecrawl.engine.storage.rotation import note_rotation
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.records import read_record
from toecrawl.frontier.seen.filters.leveldb import LevelDbSeen
from toecrawl.jobs.config.job import as_name, load_job
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.distributed.reshard.drain import SourceShard
from toecrawl.jobs.distributed.reshard.reshard import Migration
from toecrawl.jobs.distributed.reshard.seen import SeenStrategy
from toecrawl.jobs.distributed.reshard.stores import opened
from toecrawl.jobs.distributed.reshard.tables import appender_of
from toecrawl.jobs.folder import FORMAT, CrawlFolder, FolderInUse, hold_lock
from toecrawl.jobs.launch.repair.caveats import caveats
from toecrawl.jobs.launch.repair.diagnosis import OldShard, diagnose, find_shards
from toecrawl.jobs.launch.repair.files import FileChanges
from toecrawl.jobs.launch.repair.inventory import Inventory
from toecrawl.jobs.launch.repair.replay import Replay
from toecrawl.jobs.launch.repair.rewriting import Rewriter
from toecrawl.jobs.launch.repair.salvage import salvage_state, salvage_urls
from toecrawl.jobs.output.archive.verify import archives_everything
from toecrawl.jobs.state.checkpoints.restore_plan import carry_out, finish_restore
from toecrawl.jobs.state.checkpoints.trees import copy, explained, remove
from toecrawl.jobs.state.passes import move_log_offsets
from toecrawl.jobs.state.placement import is_on_a_cluster
from toecrawl.jobs.state.reconcile import reconcile
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.jobs.state.totals import merge_totals
from toecrawl.jobs.views import Snapshot

_LOCK_SECONDS = 30
"""How long to wait for the shards of a killed run to be gone."""
_decode_history = msgspec.msgpack.Decoder(UrlHistory).decode
log = logging.getLogger(__name__)


@dataclass
class Repaired:
    faults: list[str] = field(default_factory=list)
    """What was wrong. If nothing was, nothing has been changed."""
    done: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What could not be rebuilt or checked, and what to do about it."""
    totals: Statistics = field(default_factory=Statistics)
    set_aside: Path | None = None


def repair(path: Path, warcs_moved: bool | None = None) -> Repaired:
    """Repair a crawl. Raises JobError for a wrong folder or job, and CrawlError if it runs or is on a cluster.

    If closed WARC files are absent, it raises JobError unless `warcs_moved` says whether they are moved or lost.
    """
    folder = CrawlFolder(path)
    if not folder.was_crawled:
        raise JobError(f"{path} is not a crawl folder, or nothing has been crawled in it yet")
    with explained("repair the crawl"), contextlib.ExitStack() as locks:
        with contextlib.suppress(Damaged):  # without its plan, a half restored folder is like any damaged one
            finish_restore(folder)
        try:
            locks.enter_context(folder.locked())
        except FolderInUse as error:
            raise FolderInUse(f"{error}; stop it before repairing it") from None
        locks.enter_context(
            hold_lock(folder.state / "checkpoints.lock", f"the checkpoints of {path} are being changed")
        )
        locks.enter_context(folder.database_locked())
        checked = _load_job(folder)
        shards = find_shards(folder, checked.job.order.processes)
        for shard in shards:
            if shard != folder and shard.state.is_dir():
                locks.enter_context(shard.database_locked(_LOCK_SECONDS))
        return _repair_locked(folder, shards, checked, warcs_moved)


def _load_job(folder: CrawlFolder) -> CheckedJob:
    if not folder.job_file.exists():
        raise JobError(f"{folder.job_file} is missing; copy the crawl's job file there, and run this again")
    checked = check_job(load_job(folder.job_file), folder.path.resolve().name, needs_secrets=False)
    if checked.job.order.cluster:
        raise CrawlError(
            f"{folder.path} is a crawl on a cluster, whose state lies on its nodes and cannot be repaired there. "
            "To continue it on this machine, run `toecrawl collect` if any node is left, "
            f"take `cluster` out of {folder.job_file}, and run this again"
        )
    checked.load_seeds(folder)
    return checked


def _repair_locked(
    folder: CrawlFolder, shards: list[CrawlFolder], checked: CheckedJob, warcs_moved: bool | None
) -> Repaired:
    work, disk = folder.restore_plan.parent, Disk()
    remove(work)
    disk.make_folder(work)
    try:
        with contextlib.closing(sqlite3.connect(work / "inventory.sqlite")) as database:
            repairer = _Repair(folder, shards, checked, Inventory(folder, database), warcs_moved)
            is_needed = repairer.examine()
            if is_needed:
                repairer.prepare()
    except BaseException as error:
        remove(work)
        if isinstance(error, sqlite3.Error):
            raise CrawlError(f"cannot repair the crawl: {work}: {error}") from error
        raise
    if is_needed:
        disk.replace(folder.restore_plan, [msgspec.json.encode(repairer.files.plan)])
        carry_out(folder, disk)
    else:
        remove(work)
    return repairer.result


class _Repair:
    def __init__(
        self,
        folder: CrawlFolder,
        shards: list[CrawlFolder],
        checked: CheckedJob,
        inventory: Inventory,
        moved: bool | None,
    ) -> None:
        self.result = Repaired()
        self._folder, self._checked, self._inventory, self._warcs_moved = folder, checked, inventory, bool(moved)
        self._is_told_of_warcs = moved is not None
        self._new = CrawlFolder(folder.restore_plan.parent)
        """A crawl folder whose `state/` is what the plan puts in place."""
        self._check_stamps(shards)
        self._shards = diagnose(shards, checked, self.result.notes)
        self._short = [name for old in self._shards for name in old.short]
        self._has_lost_history = False
        self.files = FileChanges(folder, self._shards)

    def _check_stamps(self, shards: list[CrawlFolder]) -> None:
        """Note faults in the small files that say what the folder is. A later format raises CrawlError."""
        folder = self._folder
        try:
            folder.require_state()
            for each in {folder, *shards}:
                if each.has_crawl:
                    each.check_format()
            if folder.shards() != shards:
                self.result.faults.append(f"{folder.shards_file} is missing")
        except Damaged as error:
            self.result.faults.append(error.cause)
        if is_on_a_cluster(folder):
            self.result.faults.append("the crawl began on a cluster, whose nodes hold its state")

    @property
    def _is_exact(self) -> bool:
        return all(old.is_exact for old in self._shards)

    def examine(self) -> bool:
        """Compare the state, the archive, the log and the items. Returns whether anything needs repair."""
        folder, inventory, faults = self._folder, self._inventory, self.result.faults
        if not (folder.has_output or any(old.folder.database.exists() for old in self._shards)):
            return False  # it was stopped before it began
        faults += [fault for old in self._shards for fault in old.faults]
        log.info("reading %s", counted(len(self.files.warcs), "WARC file"))
        inventory.read_warcs(self.files.warcs)
        if self._checked.has_default_name and inventory.job_name and not any(old.is_readable for old in self._shards):
            self._checked.job.order.name = as_name(inventory.job_name)
        for part in self.files.items:
            inventory.read_items(part)
        totals = [old.totals for old in self._shards if old.is_readable]
        self._known = merge_totals(totals if self._is_exact else [*totals, read_snapshot(folder).totals])
        inventory.place_in_passes(self._known)
        for part in self.files.logs:
            inventory.read_log(part)
        self._find_lost_pages()
        self._find_returned_pages()
        self._rewriter = Rewriter(folder.path, inventory, self._may_lack_items)
        faults += [
            f"{folder.path / name} lacks lines of archived pages" for name in sorted(self._rewriter.logs_to_fill)
        ]
        faults += [f"{folder.path / name} has {counted(n, 'damaged line')}" for name, n in inventory.bad_lines.items()]
        for name, count in inventory.damaged_records.items():
            self.result.notes.append(
                f"{folder.path / name.removesuffix(OPEN)} is damaged in {counted(count, 'place')}. Its other records "
                "count, and it stays as it is, so `toecrawl verify` will go on naming it"
            )
        self.result.totals = self._known
        if faults and not self._is_told_of_warcs and self._lacks_closed_files():
            command = f"toecrawl repair {shlex.quote(str(folder.path))}"
            raise JobError(
                f"closed WARC files are missing from {folder.path / 'warcs'}; nothing has been changed. "
                f"If you have moved them, put them back or run: {command} --warcs-moved. "
                f"If they are lost, have their pages fetched again: {command} --warcs-lost"
            )
        return bool(faults)

    def _lacks_closed_files(self) -> bool:
        """Whether records are absent, and a file is missing from a series or no torn file explains it."""
        inventory = self._inventory
        lacks_records = inventory.count("unarchived WHERE lacks_record") or inventory.count("captures WHERE is_lost")
        if not (lacks_records or self._has_lost_history):
            return False
        names = {part.path.name for part in self.files.warcs}
        growing = {Path(name).name for old in self._shards for name in old.lengths if name.endswith(OPEN)}
        serials = defaultdict[int | None, set[int]](set)
        for name in names | growing:
            serials[writer_of(name)].add(place_in_series(name)[1])
        begun = {writer: max(present) + 1 for writer, present in serials.items()}
        for old in self._shards:
            writer = None if old.folder.shard.is_alone else old.folder.shard.number
            begun[writer] = max(old.serial, begun.get(writer, 0))
        if any(not serials[writer].issuperset(range(count)) for writer, count in begun.items()):
            return True
        may_be_torn = inventory.damaged_records or any(name.endswith(OPEN) for name in names | growing)
        return self._archives_everything and not may_be_torn

    def _may_lack_items(self, file: str) -> bool:
        return not self._is_exact or file in self._short or file in self._inventory.bad_lines

    def _find_lost_pages(self) -> None:
        """Find the pages that must be fetched again, and stop trusting the stores that take them for done."""
        inventory = self._inventory
        self._archives_everything = archives_everything(self._folder)
        has_lost_items = any(name.startswith("items/") for name in self._short)
        # Where no record is to be expected, a page is fetched again only for its links or its items.
        self._trusts_log = self._warcs_moved or (self._is_exact and not (self._archives_everything or has_lost_items))
        if self._warcs_moved:
            inventory.sql("UPDATE captures SET is_lost = 0")
        if self._trusts_log:
            return
        if lost := inventory.drop_lines_without_records():
            self.result.faults.append(f"the archive lacks {counted(lost, 'URL')} that this pass has logged")
        for fetch in inventory.logged(inventory.pass_number, is_lost=True):
            self._owner_of(fetch.url).is_exact = False
        for old in self._shards:
            if old.is_exact and self._refers_to_lost_records(old):
                self._has_lost_history = True
                old.is_exact = False
                self.result.faults.append(f"{old.folder.database} refers to records that the archive lacks")

    def _find_returned_pages(self) -> None:
        """Stop trusting a store that has queued archived pages, as when a lost WARC file has been put back."""
        # An embed may be a further request, which leaves its URL queued.
        query = "SELECT url FROM captures WHERE pass = ? AND notes IS NULL AND status < 400 AND hops NOT GLOB '*[EPR]'"
        for old in [old for old in self._shards if old.is_exact]:
            urls = (url for (url,) in self._inventory.sql(f"{query} AND NOT is_lost", [self._inventory.pass_number]))
            with opened(old.folder) as store:
                records = (read_record(store, url) for url in urls if old.folder.shard.owns(url))
                if any(record and record.status is None for record in records):
                    old.is_exact = False
                    self.result.faults.append(f"{old.folder.database} has queued pages that the archive already has")

    def _owner_of(self, url: str) -> OldShard:
        return self._shards[self._shards[0].folder.shard.owner_of(url)]

    def _refers_to_lost_records(self, old: OldShard) -> bool:
        with opened(old.folder) as store, contextlib.closing(Table.HISTORY.scan(store)) as rows:
            return any(not self._inventory.place_of(_decode_history(value).capture.record_id) for _, value in rows)

    def prepare(self) -> None:
        """Put the new state and the new files in the work folder, and complete the plan."""
        keeps_state = self._is_exact and all(old.has_sound_filter for old in self._shards)
        rebuilt, failures = CrawlFolder(self._new.path / "rebuilt"), {}
        if not keeps_state or self._short or self._rewriter.logs_to_fill or self._inventory.bad_lines:
            failures = self._replay(rebuilt)
        self.files.prepare(self._rewriter, self.result.done, self.result.notes)
        if keeps_state:
            self._copy_state()
        else:
            self._divide(rebuilt)
            self.files.set_old_state_aside()
            self.result.done.insert(0, "rebuilt the state from the output")
        self._finish_state()
        for name in self._rewriter.rotated_logs:
            note_rotation(self._folder.path, name, Disk())
        self.result.notes += caveats(
            self._folder, self._checked, self._shards, self._inventory, failures, self._warcs_moved
        )
        self.result.set_aside = self.files.finish_plan()

    def _replay(self, rebuilt: CrawlFolder) -> dict[str, str]:
        log.info("reading the archived pages back")
        inventory = self._inventory
        Disk().make_folder(rebuilt.database)
        with opened(rebuilt) as store:
            replay = Replay(self._checked, self._folder.path, rebuilt.path, inventory, self._rewriter, store)
            asyncio.run(replay.run(partial(salvage_urls, self._shards, store, inventory.pass_number)))
            reconcile(self._checked.job.order, store)
            if not self._is_exact:
                self._rewriter.drop_items(partial(self._will_come_again, store))
        return replay.failures

    def _will_come_again(self, rebuilt: Store, key: str | None) -> bool:
        """Whether the crawl will emit an item anew that has this URL, and that no page in the archive gave."""
        if key is None:
            return not self._trusts_log
        if self._owner_of(key).is_exact:
            return False
        record = read_record(rebuilt, key)
        if record is None or record.pass_number < self._inventory.pass_number:
            return not self._trusts_log
        return record.status is None

    def _copy_state(self) -> None:
        for old, new in zip(self._shards, self._new.divided(len(self._shards)), strict=True):
            new.prepare(Disk())
            for path in (old.folder.database, *old.folder.state.glob("seen-*")):
                copy(path, new.state / path.name, Disk())

    def _divide(self, rebuilt: CrawlFolder) -> None:
        """Make the shards' stores from the rebuilt one, as a reshard would, and add what the old ones still have."""
        serials = [place_in_series(path.name)[1] + 1 for path in self._folder.path.glob("warcs/*")]
        with opened(rebuilt) as store:
            totals = Statistics.load(store)
            totals.commits += self._known.commits  # hooks must not get a batch's number twice
            totals.seconds = self._known.seconds if self._known.pass_number == totals.pass_number else 0
            changes: Changes = {SERIAL: b"%d" % max([*serials, *(old.serial for old in self._shards)])}
            totals.save(changes)
            store.write(changes)
        source = SourceShard(rebuilt, totals, Counter(), False, True)
        seen = SeenStrategy.NO_FILTER if isinstance(self._checked.seen, LevelDbSeen) else SeenStrategy.RECORDS
        targets = self._new.divided(len(self._shards))
        Migration([source], targets, self._checked, seen).run()
        is_all_kept = self._is_exact and all(old.totals.pass_number == totals.pass_number for old in self._shards)
        for old, new in zip(self._shards, targets, strict=True):
            if old.is_readable:
                with opened(new) as store:
                    salvage_state(old, store, self._checked.chain, is_all_kept)

    def _finish_state(self) -> None:
        """Give each new store its files' lengths, and write the small files of `state/`."""
        disk, shards, parts = Disk(), self._new.divided(len(self._shards)), []
        logs = {
            name: n for name, n in self.files.lengths.items() if part_number(CRAWL_LOG, Path(name).name) is not None
        }
        for shard in shards:
            with opened(shard) as store:
                rows: Changes = {Table.FILES.key(name): None for name in growing_files(store)}
                for name, length in self.files.lengths.items():
                    if appender_of(name, len(shards)) == shard.shard.number:
                        rows[Table.FILES.key(name)] = msgspec.msgpack.encode(Committed(length, allowance=0))
                store.write(rows)
                move_log_offsets(store, partial(self._rewriter.log_offsets, lengths=logs))
                parts.append(Statistics.load(store))
            disk.sync_folder(shard.database)
        disk.replace(self._new.state / "format", [b"%d\n" % FORMAT])
        if len(shards) > 1:
            disk.replace(self._new.shards_file, [b"%d\n" % len(shards)])
        self.result.totals = merge_totals(parts)
        disk.replace(
            self._new.state / "status.json", [msgspec.json.encode(Snapshot("stopped", totals=self.result.totals))]
        )
