"""Gives each shard its share of the crawl's limits."""

import time
from collections.abc import Sequence

from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.dispatcher import LimitShare
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.shard_handle import ShardHandle
from toecrawl.jobs.distributed.termination import reached_limit


class DocumentBudget:
    """Shares out `max_documents`. What one shard gives back goes to another only once the first has confirmed it."""

    def __init__(self, count: int) -> None:
        self._used = [0] * count
        self._held = [0] * count
        """The most that each shard may have used, as far as the coordinator knows. The sum stays within the limit."""

    def grant(self, number: int, limit: int, with_work: Sequence[int], turn: int) -> int:
        """How many documents a shard may have in all. What cannot be split evenly moves on with each `turn`."""
        wanted = self._used[number]
        if number in with_work:
            share, odd = divmod(max(0, limit - sum(self._used)), len(with_work))
            place = (with_work.index(number) + turn) % len(with_work)
            wanted += share + 1 if place < odd else share
        granted = max(0, min(wanted, limit - sum(self._held) + self._held[number]))
        self._held[number] = max(self._held[number], granted)
        return granted

    def confirmed(self, number: int, granted: int, used: int) -> None:
        self._used[number], self._held[number] = used, max(granted, used)


class SharedLimits:
    """The shards' shares in one pass. The documents that cannot be split evenly move on every `turn` seconds."""

    def __init__(self, shards: Sequence[ShardHandle], pass_number: int, turn: float) -> None:
        self._shards, self._pass_number, self._turn = shards, pass_number, turn
        self._budget = DocumentBudget(len(shards))
        for shard in shards:
            self.update(shard)

    def with_work(self) -> list[int]:
        return [shard.number for shard in self._shards if shard.status and shard.status.totals.queued]

    def update(self, shard: ShardHandle) -> None:
        if shard.totals and shard.totals.pass_number == self._pass_number:
            used = max(shard.status.documents if shard.status else 0, shard.totals.documents)
            self._budget.confirmed(shard.number, shard.applied.share.max_documents or 0, used)

    def share_of(self, shard: ShardHandle, totals: Statistics, limits: LimitsOrder) -> LimitShare:
        """A shard's share now. It has no documents until every shard has said how many it has had."""
        share = LimitShare(reached=reached_limit(totals, limits))
        if limits.max_documents is None:
            share.max_documents = None
        elif all(each.totals for each in self._shards):
            turn = int(time.monotonic() / self._turn)
            share.max_documents = self._budget.grant(shard.number, limits.max_documents, self.with_work(), turn)
        if limits.max_bytes is not None:
            own_bytes = shard.totals.bytes if shard.totals and shard.totals.pass_number == self._pass_number else 0
            share.max_bytes = limits.max_bytes - max(0, totals.bytes - own_bytes)
        return share
