"""Moves rows to the target shards: those of the sites, the metadata, the processors' state and the hook journal."""

import contextlib
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec.structs import replace

from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.chain import Chain, hook_errors
from toecrawl.engine.run.quotas import seed_usage_key
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.history import History
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.storage.state import CommittedState, Overlay, ProcessorState, site_of_state
from toecrawl.engine.storage.store import SHARD, Changes, Store, Table
from toecrawl.engine.web.urls import host_of, partition_of
from toecrawl.frontier.frontier import QUEUED
from toecrawl.jobs.distributed.fanout import merge_passes
from toecrawl.jobs.distributed.listings import add_tallies
from toecrawl.jobs.distributed.reshard.drain import SourceShard
from toecrawl.jobs.distributed.reshard.stores import TargetShard, TargetShards, opened, site_partitions
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.totals import merge_totals
from toecrawl.jobs.views import PassView

_decode_spent = msgspec.msgpack.Decoder(tuple[int, int, int]).decode
_PASSES = Table.META.key("pass ")
_COUNTERS = (Table.META.key("serial"), Table.META.key("turn"))
_MADE_ANEW = (Table.META.key("statistics"), QUEUED, Table.META.key("id"))
_decode_pass = msgspec.msgpack.Decoder(PassView).decode
_NUMBERS_PER_SHARD = 10**10
"""Enough for years of commits."""
_decode_batch = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def move_sites(store: Store, old: Shard, targets: TargetShards) -> None:
    """Move the sites' rows. The owner's rows win over those that another shard has from a robots.txt redirect."""
    for partition in site_partitions(store):
        if not (target := targets.of(partition)):
            continue
        is_own = partition % old.count == old.number
        for key, value in store.scan(partition.to_bytes(2)):
            if (table := key[2:3]) == Table.TALLIES:
                target.put(key, add_tallies(target.get(key), value))
            elif table != Table.ROWS and (is_own or target.get(key) is None):  # rows go with their queues
                target.put(key, value)


def move_seed_quotas(store: Store, targets: TargetShards, limits: LimitsOrder) -> None:
    """Add up each seed's usage as if the seed's own shard had fetched it all, and had told the others."""
    has_quota = (limits.max_documents_per_seed, limits.max_bytes_per_seed) != (None, None)
    for own_key, value in store.scan(Table.QUOTAS.key()):
        seed = own_key[3:].decode()
        documents, size, largest = _decode_spent(value)
        owner = partition_of(host_of(seed)) % targets.count
        for target in targets:
            if target.number == owner or has_quota:
                key = own_key if target.number == owner else seed_usage_key(owner, seed)
                old = _decode_spent(stored) if (stored := target.get(key)) else (0, 0, 0)
                target.put(key, msgspec.msgpack.encode((old[0] + documents, old[1] + size, max(old[2], largest))))


def move_payloads(store: Store, targets: TargetShards) -> None:
    """Give every target each payload, as any site may repeat it, with the archive place that only its source knows."""
    history = History(store.get)
    for key, _ in store.scan(Table.PAYLOADS.key()):
        placed = msgspec.msgpack.encode(history.with_payload(key[3:].decode()))
        for target in targets:
            if target.get(key) is None:
                target.put(key, placed)


def move_meta(store: Store, source: int, targets: TargetShards) -> None:
    """Copy the metadata. Passes are merged on target 0, the highest counter wins, and otherwise the main source."""
    for key, value in store.scan(Table.META.key()):
        if key in _MADE_ANEW:
            continue
        for target in targets:
            existing = target.get(key)
            if key.startswith(_PASSES):
                if target.number == 0:
                    passes = [_decode_pass(existing), _decode_pass(value)] if existing else None
                    target.put(key, msgspec.msgpack.encode(merge_passes(passes)) if passes else value)
            elif existing is None or (int(value) > int(existing) if key in _COUNTERS else source == target.main_source):
                target.put(key, value)


def appender_of(name: str, count: int) -> int:
    """The shard that holds a file's committed length: the one that would append to it, or else shard 0."""
    _, dash, ending = PurePosixPath(name).name.partition(".")[0].rpartition("-")
    return int(ending) if dash and ending.isdecimal() and int(ending) < count else 0


def move_file_lengths(store: Store, targets: TargetShards) -> None:
    for key, value in store.scan(Table.FILES.key()):
        if target := targets.of(appender_of(key[3:].decode(), targets.count)):
            target.put(key, value)


def whole_totals(old: Sequence[SourceShard]) -> Statistics:
    parts = [shard.totals for shard in old]
    totals = merge_totals(parts)
    totals.pass_ended &= len(parts) == 1 or all(part.ended_after == totals.processed for part in parts)
    totals.ended_after = totals.processed if totals.pass_ended else 0
    totals.seeds_file = parts[0].seeds_file if len({part.seeds_file for part in parts}) == 1 else ""
    return totals


def write_totals(target: TargetShard, totals: Statistics, queued: int, commits: int) -> None:
    """Write a target's totals. Only the sum is ever shown or limited, so target 0 gets all that has been counted."""
    shard = target.folder.shard
    own = Statistics(
        seconds=totals.seconds,
        pass_number=totals.pass_number,
        is_full=totals.is_full,
        pass_ended=totals.pass_ended,
        follows_abandoned_pass=totals.follows_abandoned_pass,
        started=totals.started,
        updated=totals.updated,
        seeds_file=totals.seeds_file,
        ended_after=totals.ended_after,
    )
    # A warning goes to the shard where its processor may withdraw it.
    warnings = {
        name: each for name, each in totals.warnings.items() if (shard.owns(each.url) if each.url else not shard.number)
    }
    changes: Changes = {QUEUED: b"%d" % queued}
    replace(own if shard.number else totals, queued=queued, commits=commits, warnings=warnings).save(changes)
    target.put_all(changes)


def move_state(store: Store, source: int, chain: Chain, targets: TargetShards) -> Counter[str]:
    """Move the processors' state, and return how many values each processor lost.

    A value goes with the site whose URI last wrote it. What only hooks wrote, and what is shared, goes to all. Where
    values meet, a URI's beats a hook's, and then the main source's wins.
    """
    shared = {step.name for step in chain.steps if step.processor._shares_state}
    lost = Counter[str]()
    for key, value in store.scan(Table.PROCESSOR_STATE.key()):
        name, site = key[3:].partition(b"\0")[0].decode(), site_of_state(value)
        for target in targets if site == SHARD or name in shared else filter(None, [targets.of(site)]):
            if existing := target.get(key):
                if existing[:-2] != value[:-2]:
                    lost[name] += 1
                is_alike = (site == SHARD) == (site_of_state(existing) == SHARD)
                wins = source == target.main_source if is_alike else site != SHARD
                if not wins:
                    continue
            target.put(key, value)
    return lost


def merge_state(chain: Chain, old: Sequence[CrawlFolder], target: TargetShard) -> None:
    """Let the processors that have the hook correct the state that has been moved to a target."""
    for step in chain.with_hook("merge_state"):
        target.flush()
        step.processor.state = ProcessorState(Overlay(target.store), step.name)
        staged = Staged()
        token = current_staged.set(staged)
        try:
            with hook_errors(step, "merge_state"), contextlib.closing(_old_states(old, step.name)) as states:
                step.processor.merge_state(states)
        finally:
            current_staged.reset(token)
        prefix = Table.PROCESSOR_STATE.key()
        target.put_all({key: value for key, value in staged.rows.items() if key.startswith(prefix)})


def _old_states(old: Sequence[CrawlFolder], processor: str) -> Generator[Mapping[str, Any], None, None]:
    """Yield each source's state. It is closed when the next is asked for, since not all may fit open at once."""
    for folder in old:
        with opened(folder) as store:
            yield CommittedState(Overlay(store), processor)


class HookJournalMover:
    """Moves the batches that `committed` hooks have yet to get, and keeps the numbers of later ones apart.

    A hook may name what it writes by a batch's number and an id in its state, and targets may share that id. So each
    target has its own range of numbers, above all the old ones. An old batch keeps its number on a target that has its
    source's state. Elsewhere that number may have been used, so it gets a new one.
    """

    def __init__(self, old: Sequence[SourceShard], main_sources: Sequence[int], targets: TargetShards) -> None:
        highest = max(shard.totals.commits for shard in old)
        self.last_numbers = {target.number: highest + target.number * _NUMBERS_PER_SHARD for target in targets}
        self.renumbered = 0
        self._main_sources, self._targets = main_sources, targets

    def move(self, store: Store, source: int) -> None:
        is_main_source = source in self._main_sources
        if target := self._targets.of(self._main_sources.index(source) if is_main_source else source):
            for key, entry in store.scan(Table.HOOK_JOURNAL.key()):
                if is_main_source:
                    target.put(key, entry)
                else:
                    self._put_renumbered(key, entry, target)

    def _put_renumbered(self, key: bytes, entry: bytes, target: TargetShard) -> None:
        self.renumbered += 1
        self.last_numbers[target.number] = number = self.last_numbers[target.number] + 1
        target.put(key[:-8] + number.to_bytes(8), msgspec.json.encode({**_decode_batch(entry), "number": number}))
