"""Gives each shard its share of the crawl's limits."""

import time
from collections.abc import Sequence

from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.dispatcher import Share
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.document_shares import Allowance
from toecrawl.jobs.distributed.shard_handle import Member
from toecrawl.jobs.distributed.termination import reached_limit


class Sharing:
    """For one pass. The documents that cannot be split evenly move on every `turn` seconds."""

    def __init__(self, members: Sequence[Member], pass_number: int, turn: float) -> None:
        self._members, self._pass_number, self._turn = members, pass_number, turn
        self._allowance = Allowance(len(members))
        for member in members:
            self.heard(member)

    def with_work(self) -> list[int]:
        return [member.number for member in self._members if member.standing and member.standing.totals.queued]

    def heard(self, member: Member) -> None:
        if member.totals and member.totals.pass_number == self._pass_number:
            used = max(member.standing.documents if member.standing else 0, member.totals.documents)
            self._allowance.confirmed(member.number, member.obeyed.share.max_documents or 0, used)

    def share_of(self, member: Member, totals: Statistics, limits: LimitsOrder) -> Share:
        """No documents can be shared out before every shard has said how many it has had."""
        share, own = Share(reached=reached_limit(totals, limits)), member.totals
        if limits.max_documents is None:
            share.max_documents = None
        elif all(each.totals for each in self._members):
            turn = int(time.monotonic() / self._turn)
            share.max_documents = self._allowance.grant(member.number, limits.max_documents, self.with_work(), turn)
        if limits.max_bytes is not None:
            own_bytes = own.bytes if own and own.pass_number == self._pass_number else 0
            share.max_bytes = limits.max_bytes - max(0, totals.bytes - own_bytes)
        return share
