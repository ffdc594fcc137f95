"""Takes from the old stores that can still be read whatever the archive cannot give back."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from toecrawl.engine.run.chain import Chain
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.state import site_of_state
from toecrawl.engine.storage.store import SHARD, Changes, Store, Table
from toecrawl.frontier.queues.work_queue import WorkQueue
from toecrawl.frontier.records import decode_record
from toecrawl.jobs.distributed.reshard.stores import opened
from toecrawl.jobs.file_io import by_size
from toecrawl.jobs.launch.repair.diagnosis import OldShard
from toecrawl.jobs.launch.repair.replay import is_replayed
from toecrawl.jobs.state.passes import copy_passes

_BATCH_BYTES = 4 << 20
_Row = tuple[bytes, bytes]


def _write(rows: Iterable[_Row], store: Store) -> None:
    for batch in by_size(rows, lambda row: len(row[0]) + len(row[1]), _BATCH_BYTES):
        store.write(dict(batch))


def salvage_urls(shards: Sequence[OldShard], rebuilt: Store, pass_number: int) -> Iterator[KnownUrl]:
    """Copy the records of URLs that the output does not show, and yield the URLs that were queued."""
    for old in shards:
        if old.is_readable:
            with opened(old.folder) as store:
                _write(_records(old, store, rebuilt, pass_number), rebuilt)
                if old.totals.pass_number == pass_number:
                    yield from _queued(store)


def _records(old: OldShard, store: Store, rebuilt: Store, pass_number: int) -> Iterator[_Row]:
    for key, value in Table.URLS.scan(store):
        record = decode_record(value)
        if record.pass_number < pass_number:
            if rebuilt.get(key) is None:
                yield key, value
        elif record.status == Status.UNTRIED or (old.is_exact and record.status is not None):
            yield key, value


def _queued(store: Store) -> Iterator[KnownUrl]:
    for key, value in store.scan(Table.QUEUES.key()):
        for entry in WorkQueue.load(key[3:].decode(), value, store).waiting():
            row = entry.row
            yield KnownUrl(row.url, row.hops, row.via, row.seed, data=row.data)


def salvage_state(old: OldShard, new: Store, chain: Chain, is_whole_crawl_exact: bool) -> None:
    """Copy a shard's processor state: all if it is exact, and otherwise what the replay has no way to make."""
    replayed = {step.name.encode() for step in chain.steps if is_replayed(step)}

    def is_wanted(key: bytes, value: bytes) -> bool:
        if old.is_exact or key[3:].partition(b"\0")[0] not in replayed:
            return True
        return site_of_state(value) == SHARD and new.get(key) is None  # a hook wrote it

    with opened(old.folder) as store:
        _write((row for row in store.scan(Table.PROCESSOR_STATE.key()) if is_wanted(*row)), new)
        _write(Table.HOSTS.scan(store), new)
        if old.lengths:  # in an outdated store, these batches may have been delivered since
            _write(store.scan(Table.HOOK_JOURNAL.key()), new)
        if old.is_exact:
            _write(Table.HISTORY.scan(store), new)
        if is_whole_crawl_exact:
            copy_passes(store, new)
            totals, changes = Statistics.load(new), Changes()
            replace(old.totals, queued=totals.queued, commits=totals.commits).save(changes)
            new.write(changes)
