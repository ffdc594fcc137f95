"""Finds out how many shards a damaged crawl has, and how far each one's state can be trusted."""

import contextlib
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from toecrawl.engine.errors import CrawlError, Damaged, Unavailable
from toecrawl.engine.shard.outbox import LinkOutbox, SequenceNumbers
from toecrawl.engine.shard.partition import MAX_SHARDS
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.recovery import OPEN, Recovery, next_serial, writer_of
from toecrawl.engine.storage.rotation import is_log
from toecrawl.engine.storage.store import Store, Table
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.frontier import QUEUED
from toecrawl.frontier.seen.filters import sqlite
from toecrawl.frontier.seen.filters.filter_file import unusable
from toecrawl.frontier.seen.journal import is_filtered
from toecrawl.jobs.config.plugins import PluginLoader
from toecrawl.jobs.config.validate import CheckedJob, build_seen
from toecrawl.jobs.distributed.reshard.stores import opened
from toecrawl.jobs.distributed.startup_barrier import check_sequences
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import is_lost_log, warc_files
from toecrawl.jobs.state.reconcile import frozen_frontier, stored_name
from toecrawl.jobs.state.seen import build_included

_SHARD_FOLDER = re.compile(r"shard-\d+-of-(\d{1,4})")


@dataclass
class OldShard:
    """A shard as the repair found it."""

    folder: CrawlFolder
    faults: list[str] = field(default_factory=list)
    is_readable: bool = False
    """Whether its store is whole, though perhaps of another moment than the output."""
    is_exact: bool = False
    """Whether its store tells of just the pages that the archive has."""
    has_sound_filter: bool = True
    totals: Statistics = field(default_factory=Statistics)
    lengths: dict[str, int] = field(default_factory=dict)
    """The committed lengths of its files. Empty unless the store is as recent as they are."""
    short: list[str] = field(default_factory=list)
    """Its files of items and the like that have lost committed bytes."""
    serial: int = 0
    sequences: SequenceNumbers | None = None


def find_shards(folder: CrawlFolder, wanted: int | str) -> list[CrawlFolder]:
    """The shards as `state/shards` says, or else as their folders do, the job does, or the last WARC files do."""
    with contextlib.suppress(Damaged):
        if folder.shards_file.exists():
            return folder.shards()
    names = (_SHARD_FOLDER.fullmatch(path.name) for path in folder.state.iterdir())
    counts = {int(name[1]) for name in names if name} | ({1} if folder.database.exists() else set())
    if isinstance(wanted, int) and (wanted in counts or not counts):
        return folder.divided(wanted)
    count = min(counts, default=1 + max((writer_of(path.name) or 0 for path in warc_files(folder)), default=0))
    return folder.divided(max(1, min(count, MAX_SHARDS)))


def diagnose(shards: Sequence[CrawlFolder], checked: CheckedJob, notes: list[str]) -> list[OldShard]:
    found = [OldShard(shard) for shard in shards]
    for old in found:
        if not old.folder.has_database:
            old.faults.append(f"{old.folder.database} is missing, or lacks its file CURRENT")
            continue
        try:
            with opened(old.folder) as store:
                _examine(old, store, checked, notes)
        except Damaged as error:
            old.faults.append(error.cause)
    _compare_shards([old for old in found if old.is_exact])
    return found


def _examine(old: OldShard, store: Store, checked: CheckedJob, notes: list[str]) -> None:
    for _ in store.scan(b""):  # reading checks every block's checksum
        pass
    folder = old.folder
    old.is_readable, old.totals, old.serial = True, Statistics.load(store), next_serial(store)
    if checked.has_default_name:
        checked.job.order.name = stored_name(store) or checked.job.order.name
    recovery = Recovery(folder.path, store, folder.shard)
    recovery.check_store_is_current()
    old.lengths, old.sequences = committed_lengths(store), LinkOutbox(store, folder.shard).sequences()
    losses = [name for name in recovery.short_files() if not is_log(name)]
    logs = [name for name in recovery.short_files() if is_log(name) and is_lost_log(folder.path / name)]
    old.faults += [recovery.loss_of(name).cause for name in [*losses, *logs]]
    old.short = [name for name in losses if not name.endswith(OPEN)]
    old.is_exact = old.short == losses
    if sum(1 for _ in Table.ROWS.scan(store)) < int(store.get(QUEUED) or 0):
        old.faults.append(f"the queues in {folder.database} have lost rows")
        old.is_exact = False
    if is_filtered(store):
        old.has_sound_filter = False
        try:
            _open_filter(folder, store, checked)
        except Unavailable as error:
            notes.append(f"the seen filter could not be checked: {error}")
        old.has_sound_filter = True


def _open_filter(folder: CrawlFolder, store: Store, checked: CheckedJob) -> None:
    order = checked.job.order
    seen = build_seen(PluginLoader(checked.job), frozen_frontier(store) or order.frontier)
    look_up = at_once(build_included(seen, order, store, folder, Disk()).look_up([checked.seeds.first]))
    with contextlib.closing(seen):
        if look_up:
            look_up()
    for path in folder.state.glob(f"seen-*/{sqlite.FILE_NAME}"):
        _check_database(path)


def _check_database(path: Path) -> None:
    try:
        with contextlib.closing(sqlite3.connect(path)) as database:
            (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        raise unusable(path, verdict)


def _compare_shards(shards: Sequence[OldShard]) -> None:
    """Links that were lost between shards show that one of them is behind, but not which."""
    latest = max((old.totals.pass_number for old in shards), default=1)
    of_the_pass = [old for old in shards if old.totals.pass_number == latest]
    try:
        check_sequences({old.folder.shard.number: old.sequences for old in of_the_pass if old.sequences})
    except CrawlError:
        shards[0].faults.append("the states of the shards do not belong together")
        for old in shards:
            old.is_exact = False
