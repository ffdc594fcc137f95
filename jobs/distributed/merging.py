"""Adds up what the shards say of themselves."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

from msgspec.structs import replace

from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.runtime.details import SHOWN_PASSES
from toecrawl.jobs.runtime.top_lists import SHOWN_SEEDS, TOP_HOSTS, busiest_first, failed_first
from toecrawl.jobs.views import Details, PassView

Key = TypeVar("Key")
_NUMBERS = (
    *("fetched", "failed", "disregarded", "queued", "bytes", "documents", "good_documents", "bad_documents"),
    *("missing_robots", "retries", "revisits", "probably_skipped", "commits"),
)
_COUNTS = ("statuses", "types", "type_bytes", "rejected", "items", "processor_errors")
_OUTCOMES = ("open", "abandoned", "limit", "complete")


def _added(counts: Iterable[Mapping[Key, int]]) -> dict[Key, int]:
    total = Counter[Key]()
    for each in counts:
        total.update(each)
    return dict(total)


def merge_totals(parts: Sequence[Statistics]) -> Statistics:
    """Those that have not yet reached the latest pass count for nothing."""
    number = max(part.pass_number for part in parts)
    parts = [part if part.pass_number == number else Statistics(pass_number=number) for part in parts]
    sums: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in _NUMBERS}
    sums |= {name: _added(getattr(part, name) for part in parts) for name in _COUNTS}
    return Statistics(
        **sums,
        seconds=max(part.seconds for part in parts),
        warnings={name: warning for part in parts for name, warning in part.warnings.items()},
        seen_warning=max(part.seen_warning for part in parts),
        pass_number=number,
        pass_ended=all(part.pass_ended for part in parts),
        follows_abandoned_pass=any(part.follows_abandoned_pass for part in parts),
        started=min((part.started for part in parts if part.started), default=0.0),
        updated=max(part.updated for part in parts),
        log_offsets={name: offset for part in parts for name, offset in part.log_offsets.items()},
    )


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
        items=_added(part.items or {} for part in parts),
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
