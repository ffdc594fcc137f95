"""Termination detection: decides when a crawl of several shards has ended."""

from collections.abc import Sequence

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.local_controller import NO_SEED
from toecrawl.engine.shard.controller import PassEnd, ShardStatus
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.shard_handle import ShardHandle


def is_in_transit(statuses: Sequence[ShardStatus]) -> bool:
    """Whether any shard has sent a link batch that its destination has not committed.

    The statuses may be of different moments. If all are idle and this is False, none can have got work since: that
    would take a batch from a shard that had itself got work earlier.
    """
    return any(
        sender.sent[to] != receiver.received[source]
        for source, sender in enumerate(statuses)
        for to, receiver in enumerate(statuses)
    )


def idle_statuses(shards: Sequence[ShardHandle], asked_after: float) -> list[ShardStatus] | None:
    """The shards' statuses if all are fresh and idle, and no link is in transit. Otherwise None."""
    fresh = [shard.status for shard in shards if shard.asked_at > asked_after]
    idle = [status for status in fresh if status and status.is_idle]
    return idle if len(idle) == len(shards) and not is_in_transit(idle) else None


def reached_limit(totals: Statistics, limits: LimitsOrder) -> str:
    spent = {"max_documents": totals.documents, "max_bytes": totals.bytes, "max_time": totals.seconds}
    allowed = {name: getattr(limits, name) for name in spent}
    return next((name for name, most in allowed.items() if most is not None and spent[name] >= most), "")


def has_unvisited(statuses: Sequence[ShardStatus], totals: Statistics) -> bool:
    """Whether it is time to queue the URLs of earlier passes that no link has led to."""
    return not totals.queued and totals.pass_number > 1 and any(status.has_unvisited for status in statuses)


def pass_end(statuses: Sequence[ShardStatus], totals: Statistics, is_at_limit: bool) -> PassEnd | None:
    """How the pass of idle shards ends; None if they only wait for a delay. Raises CrawlError if all seeds fail."""
    if totals.queued and not is_at_limit:
        failures = [status.no_response for status in statuses if status.totals.queued]
        if all(failures):
            raise CrawlError(failures[0])
        return None
    if not (totals.queued or totals.good_documents or statuses[0].has_done_urls):
        raise CrawlError(NO_SEED)
    return PassEnd(complete=not totals.queued, totals=totals)
