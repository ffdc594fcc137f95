"""Decides when a run of several shards begins, in which pass, and when its seeds may be queued."""

import logging
import time
from collections.abc import Sequence

from toecrawl.engine.shard.outbox import Ledger, mismatch
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.protocol import Beginning
from toecrawl.jobs.distributed.shard_handle import Member
from toecrawl.jobs.state.totals import merge_totals

ROLL_CALL_SECONDS = 30.0
"""How long a run waits for every shard before it begins with those that have answered."""
log = logging.getLogger(__name__)


class RollCall:
    """With no `pass_number`, a new pass is wanted."""

    def __init__(self, members: Sequence[Member], pass_number: int | None) -> None:
        self._members, self._pass_number = members, pass_number
        self._ends: float | None = None
        self._has_warned = False

    def totals(self) -> Statistics | None:
        """Those of the pass to be run, or None while it must wait. A new pass takes every shard."""
        self._ends = self._ends or time.monotonic() + ROLL_CALL_SECONDS
        is_late = time.monotonic() > self._ends
        away = [str(member.number) for member in self._members if member.totals is None]
        totals = merge_totals([member.totals for member in self._members if member.totals] or [Statistics()])
        number = max(totals.pass_number, self._pass_number or totals.pass_number + bool(totals.started))
        if away and is_late and not self._has_warned:
            self._has_warned = True
            log.warning("no answer yet from these shards: %s", ", ".join(away))
        if away and not (is_late and totals.started and number == totals.pass_number):
            return None
        return totals if number == totals.pass_number else Statistics(pass_number=number)

    def beginnings(self, name: str, totals: Statistics) -> list[Beginning]:
        """One for each shard. Raises CrawlError if their states are not those of one crawl."""
        none = [0] * len(self._members)
        processed: dict[int, int] = {}
        ledgers: dict[int, Ledger] = {}
        for member in self._members:
            if member.totals and member.ledger:
                is_behind = member.totals.pass_number < totals.pass_number
                processed[member.number] = 0 if is_behind else member.totals.processed
                ledgers[member.number] = Ledger(none, none, none) if is_behind else member.ledger
        _refuse_strangers(ledgers)
        return [
            Beginning(name, totals.pass_number, totals.good_documents, totals.queued, processed.get(member.number))
            for member in self._members
        ]


def _refuse_strangers(ledgers: dict[int, Ledger]) -> None:
    """Otherwise the crawl would wait for ever for links that seem to be in transit."""
    for source, sender in ledgers.items():
        for to, receiver in ledgers.items():
            if not sender.acknowledged[to] <= receiver.received[source] <= sender.sent[to]:
                raise mismatch(source, to)


def all_have_heard(members: Sequence[Member], is_cluster: bool) -> bool:
    """Whether the shards that are there have all that the first one, which reads the action files, has sent."""
    first, present = members[0].standing, {member.number: member.standing for member in members if member.standing}
    if not all(standing.takes_parcels for standing in present.values()):
        return False
    if first is None:
        return bool(present and is_cluster)
    if len(present) < len(members) and not is_cluster:
        return False
    return all(first.sent[number] <= standing.received[0] for number, standing in present.items())
