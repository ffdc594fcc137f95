"""Decides when a crawl of several shards has ended."""

from collections.abc import Sequence

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.local_controller import NO_SEED
from toecrawl.engine.shard.controller import Ending, Standing
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.shard_handle import Member


def is_in_transit(standings: Sequence[Standing]) -> bool:
    """The standings may be of different moments. If all are at rest and this is False, none can have been woken since:
    that would take a parcel from one that had itself been woken earlier."""
    return any(
        sender.sent[to] != receiver.received[source]
        for source, sender in enumerate(standings)
        for to, receiver in enumerate(standings)
    )


def at_rest(members: Sequence[Member], asked_after: float) -> list[Standing] | None:
    """The shards' standings, if no toe has work and no link is in transit."""
    fresh = [member.standing for member in members if member.asked_at > asked_after]
    resting = [standing for standing in fresh if standing and standing.at_rest]
    return resting if len(resting) == len(members) and not is_in_transit(resting) else None


def reached_limit(totals: Statistics, limits: LimitsOrder) -> str:
    spent = {"max_documents": totals.documents, "max_bytes": totals.bytes, "max_time": totals.seconds}
    return next((name for name in spent if (most := getattr(limits, name)) is not None and spent[name] >= most), "")


def has_leftovers(standings: Sequence[Standing], totals: Statistics) -> bool:
    """Whether it is time to queue the URLs of earlier passes that no link has led to."""
    return not totals.queued and totals.pass_number > 1 and any(standing.has_leftovers for standing in standings)


def ending_of(standings: Sequence[Standing], totals: Statistics, is_at_limit: bool) -> Ending | None:
    """For shards at rest. None if they only wait for a delay; raises CrawlError if no seed can be fetched."""
    if totals.queued and not is_at_limit:
        silences = [standing.silence for standing in standings if standing.totals.queued]
        if all(silences):
            raise CrawlError(silences[0])
        return None
    if not (totals.queued or totals.good_documents or standings[0].carries_on):
        raise CrawlError(NO_SEED)
    return Ending(not totals.queued, totals)
