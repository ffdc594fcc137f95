"""Adds up the shards' statistics."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from toecrawl.engine.statistics import Statistics

Key = TypeVar("Key")
_NUMBERS = (
    *("fetched", "failed", "disregarded", "queued", "bytes", "documents", "good_documents", "bad_documents"),
    *("missing_robots", "retries", "given_up", "revisits", "probably_skipped", "skipped", "commits"),
    "brought_back",
)
_COUNTS = ("statuses", "types", "type_bytes", "rejected", "items", "processor_errors")


def add_counts(counts: Iterable[Mapping[Key, int]]) -> dict[Key, int]:
    total = Counter[Key]()
    for each in counts:
        total.update(each)
    return dict(total)


def merge_totals(parts: Sequence[Statistics]) -> Statistics:
    """Add up the shards' totals. A shard that has not yet reached the latest pass counts for nothing."""
    number = max(part.pass_number for part in parts)
    parts = [part if part.pass_number == number else Statistics(pass_number=number) for part in parts]
    sums: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in _NUMBERS}
    sums |= {name: add_counts(getattr(part, name) for part in parts) for name in _COUNTS}
    sums["statuses"] = {status: count for status, count in sums["statuses"].items() if count}
    return Statistics(
        **sums,
        seconds=max(part.seconds for part in parts),
        warnings={name: warning for part in parts for name, warning in part.warnings.items()},
        seen_warning=max(part.seen_warning for part in parts),
        pass_number=number,
        is_full=any(part.is_full for part in parts),
        pass_ended=all(part.pass_ended for part in parts),
        follows_abandoned_pass=any(part.follows_abandoned_pass for part in parts),
        started=min((part.started for part in parts if part.started), default=0.0),
        updated=max(part.updated for part in parts),
        log_offsets={name: offset for part in parts for name, offset in part.log_offsets.items()},
    )
