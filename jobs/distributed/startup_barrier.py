"""The start-up barrier: decides when a run of several shards starts, in which pass, and when its seeds are queued."""

import logging
import time
from collections.abc import Sequence

from msgspec.structs import replace

from toecrawl.engine.shard.outbox import SequenceNumbers, mismatch
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.protocol import ShardStart
from toecrawl.jobs.distributed.shard_handle import ShardHandle
from toecrawl.jobs.state.totals import merge_totals

BARRIER_SECONDS = 30.0
"""How long a run waits for every shard before it begins with those that have answered."""
log = logging.getLogger(__name__)


def next_pass(totals: Statistics) -> int:
    return totals.pass_number + 1 if totals.started else totals.pass_number


class StartupBarrier:
    """Waits for the shards' first statuses. A `pass_number` of None asks for a new pass."""

    def __init__(self, shards: Sequence[ShardHandle], pass_number: int | None, is_full: bool = False) -> None:
        self._shards, self._pass_number, self._is_full = shards, pass_number, is_full
        self._ends: float | None = None
        self._has_warned = False

    def totals(self) -> Statistics | None:
        """The totals of the pass to be run, or None while the run must wait. A new pass waits for every shard."""
        self._ends = self._ends or time.monotonic() + BARRIER_SECONDS
        is_late = time.monotonic() > self._ends
        missing = [str(shard.number) for shard in self._shards if shard.totals is None]
        totals = merge_totals([shard.totals for shard in self._shards if shard.totals] or [Statistics()])
        number = max(totals.pass_number, self._pass_number or next_pass(totals))
        if missing and is_late and not self._has_warned:
            self._has_warned = True
            log.warning("no answer yet from these shards: %s", ", ".join(missing))
        if missing and not (is_late and totals.started and number == totals.pass_number):
            return None
        log.debug("the start-up barrier opens for pass %d, with %d shards missing", number, len(missing))
        return totals if number == totals.pass_number else Statistics(pass_number=number, is_full=self._is_full)

    def starts(self, name: str, totals: Statistics) -> list[ShardStart]:
        """What each shard needs to start. Raises CrawlError if their states are not those of one crawl."""
        none = [0] * len(self._shards)
        processed: dict[int, int] = {}
        sequences: dict[int, SequenceNumbers] = {}
        for shard in self._shards:
            if shard.totals and shard.sequences:
                is_behind = shard.totals.pass_number < totals.pass_number
                processed[shard.number] = 0 if is_behind else shard.totals.processed
                sequences[shard.number] = SequenceNumbers(none, none, none) if is_behind else shard.sequences
        check_sequences(sequences)
        is_verbose = log.isEnabledFor(logging.DEBUG)
        start = ShardStart(name, totals.pass_number, totals.good_documents, totals.queued, is_verbose=is_verbose)
        start.is_full = totals.is_full
        return [replace(start, processed=processed.get(shard.number)) for shard in self._shards]


def check_sequences(sequences: dict[int, SequenceNumbers]) -> None:
    """Refuse sequence numbers that do not fit, or the crawl would wait for ever for links that seem in transit."""
    for source, sender in sequences.items():
        for to, receiver in sequences.items():
            if not sender.acknowledged[to] <= receiver.received[source] <= sender.sent[to]:
                raise mismatch(source, to)


def may_queue_seeds(shards: Sequence[ShardHandle], is_cluster: bool) -> bool:
    """Whether every running shard has received all that shard 0, which reads the action files, has sent it."""
    first = shards[0].status
    present = {shard.number: shard.status for shard in shards if shard.status}
    if not all(status.accepts_links for status in present.values()):
        return False
    if first is None:
        return bool(present and is_cluster)
    if len(present) < len(shards) and not is_cluster:
        return False
    return all(first.sent[number] <= status.received[0] for number, status in present.items())
