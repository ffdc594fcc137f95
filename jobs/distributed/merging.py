"""Adds up what the shards say of themselves."""

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from toecrawl.jobs.runtime.details import SHOWN_PASSES, SHOWN_SEEDS, TOP_HOSTS, busiest_first, failed_first
from toecrawl.jobs.state.totals import add_counts
from toecrawl.jobs.views import Details, PassView

_OUTCOMES = ("open", "abandoned", "limit", "complete")


def merge_passes(parts: Sequence[PassView]) -> PassView:
    outcome = min((part.outcome for part in parts), key=_OUTCOMES.index)
    return PassView(
        number=parts[0].number,
        started=min((part.started for part in parts if part.started), default=0.0),
        ended=None if outcome == "open" else max(part.ended or 0 for part in parts),
        outcome=outcome,
        fetched=sum(part.fetched for part in parts),
        errors=sum(part.errors for part in parts),
        bytes=sum(part.bytes for part in parts),
        seconds=max(part.seconds for part in parts),
        log_offsets={name: offset for part in parts for name, offset in part.log_offsets.items()},
        revisits=sum(part.revisits or 0 for part in parts),
        items=add_counts(part.items or {} for part in parts),
    )


def merge_details(parts: Sequence[Details]) -> Details:
    passes: dict[int, list[PassView]] = {}
    for each in chain.from_iterable(part.passes for part in parts):
        passes.setdefault(each.number, []).append(each)
    toes = chain.from_iterable(part.toes for part in parts)
    return Details(
        toes=[replace(toe, number=number) for number, toe in enumerate(toes, 1)],
        idle="; ".join(f"process {number}: {part.idle}" for number, part in enumerate(parts[:4]) if part.idle),
        hosts=sorted(chain.from_iterable(part.hosts for part in parts), key=busiest_first)[:TOP_HOSTS],
        host_count=sum(part.host_count for part in parts),
        seeds=sorted(chain.from_iterable(part.seeds for part in parts), key=failed_first)[:SHOWN_SEEDS],
        seed_count=sum(part.seed_count for part in parts),
        passes=[merge_passes(passes[number]) for number in sorted(passes)][-SHOWN_PASSES - 1 :],
    )
