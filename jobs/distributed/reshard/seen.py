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
from toecrawl.jobs.distributed.reshard.drain import OldShard
from toecrawl.jobs.distributed.reshard.stores import Heirs, NewShard

_ENTRIES, _PROGRESS = Table.SEEN_JOURNAL.key("#"), Table.SEEN_JOURNAL.key("progress")
_KEYS_AN_ENTRY = 5000
_decode = msgspec.msgpack.Decoder(SeenBatch).decode


class Way(Enum):
    NO_FILTER = auto()
    JOURNAL = auto()
    """It still has every key, so the new filters are filled from it."""
    COPY = auto()
    """Each new shard has a part of one old shard's sites, and gets that one's whole filter."""
    RECORDS = auto()
    """Nothing is left to fetch, so it is enough that the seeds are known, and their records are always kept."""


def choose_way(old: Sequence[OldShard], totals: Statistics, checked: CheckedJob, count: int) -> Way:
    is_a_file = isinstance(checked.seen, in_memory.InMemoryFilter | sqlite.SqliteSeen)
    if not any(shard.is_filtered for shard in old):
        return Way.NO_FILTER
    if all(shard.has_whole_journal for shard in old):
        return Way.JOURNAL
    if is_a_file and count % len(old) == 0:
        return Way.COPY
    if totals.pass_ended and not totals.queued:
        return Way.RECORDS
    way_out = f", or choose a multiple of {len(old)}" if is_a_file else ""
    raise CrawlError(
        f"the seen filter of this pass ({type(checked.seen).__name__}) cannot be divided anew, so URLs would be "
        f"fetched twice; let the pass run until nothing is queued{way_out}"
    )


class SeenMover:
    """Each new shard gets an id of its own, since a server tells the shards' filters apart by it."""

    def __init__(self, way: Way, seen: SeenFilter, totals: Statistics, heirs: Heirs) -> None:
        self._way, self._totals, self._heirs = way, totals, heirs
        self._home = f"seen-{totals.pass_number}"
        self._ids = {heir: secrets.token_hex(16) for heir in heirs}
        self._journals = {
            heir: JournalledFilter(seen, heir.store, SeenContext(heir.folder.state / self._home, "", "", 0))
            for heir in heirs
        }

    def move(self, store: Store, old: OldShard) -> None:
        if self._way is Way.JOURNAL:
            for _, value in store.scan(_ENTRIES):
                batch = _decode(value)
                self._divide(batch.keys, batch.events)
        elif self._way is Way.RECORDS:
            number = self._totals.pass_number
            keys = (key for key, value in Table.URLS.rows(store) if decode_record(value).pass_number == number)
            while some := list(islice(keys, _KEYS_AN_ENTRY)):
                self._divide(some, [])
        elif self._way is Way.COPY:
            for heir in self._heirs:
                if heir.number % old.folder.shard.count == old.number:
                    self._copy(store, old, heir)

    def finish(self, heir: NewShard) -> None:
        if self._way is not Way.NO_FILTER:
            heir.put(Table.META.key("id"), self._ids[heir].encode())
            written = msgspec.msgpack.decode(stored)[0] if (stored := heir.get(_PROGRESS)) else 0
            skipped = 0 if heir.number else self._totals.probably_skipped
            heir.put(_PROGRESS, msgspec.msgpack.encode((written, float(skipped))))

    def _divide(self, keys: Iterable[str], events: Iterable[UrlEvent]) -> None:
        parts: dict[NewShard | None, tuple[list[str], list[UrlEvent]]] = {}
        for key in keys:
            parts.setdefault(self._heir_of(key), ([], []))[0].append(key)
        for event in events:
            parts.setdefault(self._heir_of(event.key), ([], []))[1].append(event)
        for heir, part in parts.items():
            if heir:
                changes: Changes = {}
                self._journals[heir].write(*part, 0.0, changes)
                heir.put_all(changes)

    def _heir_of(self, key: str) -> NewShard | None:
        return self._heirs.of(partition_of(host_of(key)))

    def _copy(self, store: Store, old: OldShard, heir: NewShard) -> None:
        for key, value in store.scan(Table.SEEN_JOURNAL.key()):
            heir.put(key, value)
        source, target = old.folder.state / self._home, heir.folder.state / self._home
        for name, copy in ((in_memory.FILE_NAME, _copy_frames), (sqlite.FILE_NAME, _copy_database)):
            if (source / name).exists():
                Disk().make_folder(target)
                copy(source / name, target / name, self._ids[heir])
        if not (old.has_whole_journal or target.exists()):
            raise unusable(source, "it is missing or empty")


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
