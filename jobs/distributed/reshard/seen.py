"""Carries over a seen filter that lies outside LevelDB, where that can be done exactly."""

import contextlib
import secrets
import sqlite3
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import islice
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.web.urls import host_of, partition_of
from toecrawl.frontier.records import decode_record
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, SeenFilter, UrlEvent
from toecrawl.frontier.seen.filters import in_memory, sqlite
from toecrawl.frontier.seen.filters.filter_file import framed, unframed, unusable
from toecrawl.frontier.seen.journal import JournalledFilter
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.reshard.drain import SourceShard
from toecrawl.jobs.distributed.reshard.stores import TargetShard, TargetShards

_ENTRIES, _PROGRESS = Table.SEEN_JOURNAL.key("#"), Table.SEEN_JOURNAL.key("progress")
_KEYS_PER_ENTRY = 5000
_decode = msgspec.msgpack.Decoder(SeenBatch).decode


class SeenStrategy(Enum):
    NO_FILTER = auto()
    JOURNAL = auto()
    """The seen journal still has every key, so the new filters are filled from it."""
    COPY = auto()
    """Each target has a part of one source's sites, and gets that source's whole filter."""
    RECORDS = auto()
    """The URLs' records fill the new filters. A repair has all, and with nothing left to fetch the seeds' suffice."""


def choose_strategy(old: Sequence[SourceShard], totals: Statistics, checked: CheckedJob, count: int) -> SeenStrategy:
    is_a_file = isinstance(checked.seen, in_memory.InMemoryFilter | sqlite.SqliteSeen)
    if not any(shard.is_filtered for shard in old):
        return SeenStrategy.NO_FILTER
    if all(shard.has_whole_seen_journal for shard in old):
        return SeenStrategy.JOURNAL
    if is_a_file and count % len(old) == 0:
        return SeenStrategy.COPY
    if totals.pass_ended and not totals.queued:
        return SeenStrategy.RECORDS
    way_out = f", or choose a multiple of {len(old)}" if is_a_file else ""
    raise CrawlError(
        f"the seen filter of this pass ({type(checked.seen).__name__}) cannot be divided anew, so URLs would be "
        f"fetched twice; let the pass run until nothing is queued{way_out}"
    )


class SeenMover:
    """Moves the seen filter. Each target gets an id of its own, by which a server tells the shards' filters apart."""

    def __init__(self, strategy: SeenStrategy, seen: SeenFilter, totals: Statistics, targets: TargetShards) -> None:
        self._strategy, self._totals, self._targets = strategy, totals, targets
        self._folder_name = f"seen-{totals.pass_number}"
        self._ids = {target: secrets.token_hex(16) for target in targets}
        self._journals: dict[TargetShard, JournalledFilter] = {}
        for target in targets:
            context = SeenContext(target.folder.state / self._folder_name, "", "", 0)
            self._journals[target] = JournalledFilter(seen, target.store, context)

    def move(self, store: Store, old: SourceShard) -> None:
        if self._strategy is SeenStrategy.JOURNAL:
            for _, value in store.scan(_ENTRIES):
                batch = _decode(value)
                self._divide(batch.keys, batch.events)
        elif self._strategy is SeenStrategy.RECORDS:
            number = self._totals.pass_number
            keys = (key for key, value in Table.URLS.rows(store) if decode_record(value).pass_number == number)
            while some := list(islice(keys, _KEYS_PER_ENTRY)):
                self._divide(some, [])
        elif self._strategy is SeenStrategy.COPY:
            for target in self._targets:
                if target.number % old.folder.shard.count == old.number:
                    self._copy(store, old, target)

    def finish(self, target: TargetShard) -> None:
        if self._strategy is not SeenStrategy.NO_FILTER:
            target.put(Table.META.key("id"), self._ids[target].encode())
            progress = target.get(_PROGRESS)
            written = msgspec.msgpack.decode(progress)[0] if progress else 0
            skipped = 0 if target.number else self._totals.probably_skipped
            target.put(_PROGRESS, msgspec.msgpack.encode((written, float(skipped))))

    def _divide(self, keys: Iterable[str], events: Iterable[UrlEvent]) -> None:
        parts: dict[TargetShard | None, tuple[list[str], list[UrlEvent]]] = {}
        for key in keys:
            parts.setdefault(self._target_of(key), ([], []))[0].append(key)
        for event in events:
            parts.setdefault(self._target_of(event.key), ([], []))[1].append(event)
        for target, part in parts.items():
            if target:
                changes: Changes = {}
                self._journals[target].write(*part, 0.0, changes)
                target.put_all(changes)

    def _target_of(self, key: str) -> TargetShard | None:
        return self._targets.of(partition_of(host_of(key)))

    def _copy(self, store: Store, old: SourceShard, target: TargetShard) -> None:
        for key, value in store.scan(Table.SEEN_JOURNAL.key()):
            target.put(key, value)
        old_folder = old.folder.state / self._folder_name
        new_folder = target.folder.state / self._folder_name
        for name, copy in ((in_memory.FILE_NAME, _copy_frames), (sqlite.FILE_NAME, _copy_database)):
            if (old_folder / name).exists():
                Disk().make_folder(new_folder)
                copy(old_folder / name, new_folder / name, self._ids[target])
        if not (old.has_whole_seen_journal or new_folder.exists()):
            raise unusable(old_folder, "it is missing or empty")


def _copy_frames(source: Path, target: Path, crawl_id: str) -> None:
    with source.open("rb") as file:
        header, chunks = unframed(file, source)
        Disk().replace(target, framed(header | {"crawl_id": crawl_id}, chunks))


def _copy_database(source: Path, target: Path, crawl_id: str) -> None:
    try:
        with contextlib.closing(sqlite3.connect(source)) as old, contextlib.closing(sqlite3.connect(target)) as new:
            old.backup(new)
            new.execute("UPDATE header SET value = ? WHERE name = 'crawl_id'", [crawl_id])
            new.commit()
    except sqlite3.Error as error:
        raise CrawlError(f"cannot copy the seen filter {source}: {error}") from error
    Disk().sync_folder(target.parent)
