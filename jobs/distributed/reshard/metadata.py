"""Moves the bookkeeping: totals, earlier passes, the lengths of files, and the settings."""

from collections.abc import Sequence
from pathlib import PurePosixPath

import msgspec
from msgspec.structs import replace

from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.frontier.frontier import QUEUED
from toecrawl.jobs.distributed.merging import merge_passes
from toecrawl.jobs.distributed.reshard.drain import OldShard
from toecrawl.jobs.distributed.reshard.stores import Heirs, NewShard
from toecrawl.jobs.state.totals import merge_totals
from toecrawl.jobs.views import PassView

_PASSES = Table.META.key("pass ")
_COUNTERS = (Table.META.key("serial"), Table.META.key("turn"))
_MADE_ANEW = (Table.META.key("statistics"), QUEUED, Table.META.key("id"))
_decode_pass = msgspec.msgpack.Decoder(PassView).decode


def move_meta(store: Store, source: int, heirs: Heirs) -> None:
    for key, value in store.scan(Table.META.key()):
        for heir in () if key in _MADE_ANEW else heirs:
            rival = heir.get(key)
            if key.startswith(_PASSES):
                if heir.number == 0:
                    passes = [_decode_pass(rival), _decode_pass(value)] if rival else None
                    heir.put(key, msgspec.msgpack.encode(merge_passes(passes)) if passes else value)
            elif rival is None or (int(value) > int(rival) if key in _COUNTERS else source == heir.predecessor):
                heir.put(key, value)


def move_file_lengths(store: Store, heirs: Heirs) -> None:
    """A length must lie with the shard that would append to the file. The first keeps those of files that none will."""
    for key, value in store.scan(Table.FILES.key()):
        _, dash, ending = PurePosixPath(key[3:].decode()).name.partition(".")[0].rpartition("-")
        writer = int(ending) if dash and ending.isdecimal() and int(ending) < heirs.count else 0
        if heir := heirs.of(writer):
            heir.put(key, value)


def whole_totals(old: Sequence[OldShard]) -> Statistics:
    parts = [shard.totals for shard in old]
    totals = merge_totals(parts)
    totals.pass_ended &= len(parts) == 1 or all(part.ended_after == totals.processed for part in parts)
    totals.ended_after = totals.processed if totals.pass_ended else 0
    totals.seeds_file = parts[0].seeds_file if len({part.seeds_file for part in parts}) == 1 else ""
    return totals


def write_totals(heir: NewShard, totals: Statistics, queued: int, commits: int) -> None:
    """Only their sum is ever shown or limited, so the first shard gets all that has been counted."""
    shard = heir.folder.shard
    own = Statistics(
        seconds=totals.seconds,
        pass_number=totals.pass_number,
        pass_ended=totals.pass_ended,
        follows_abandoned_pass=totals.follows_abandoned_pass,
        started=totals.started,
        updated=totals.updated,
        seeds_file=totals.seeds_file,
        ended_after=totals.ended_after,
    )
    # A warning lies where its processor may withdraw it.
    warnings = {
        name: each for name, each in totals.warnings.items() if (shard.owns(each.url) if each.url else not shard.number)
    }
    changes: Changes = {QUEUED: b"%d" % queued}
    replace(own if shard.number else totals, queued=queued, commits=commits, warnings=warnings).save(changes)
    heir.put_all(changes)
