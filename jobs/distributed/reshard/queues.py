"""Moves the queued URLs, each with its rank, its order and its tries."""

from collections import Counter

import msgspec

from toecrawl.engine.storage.store import SHARD, Changes, Store, Table
from toecrawl.engine.web.urls import host_of, partition_of
from toecrawl.frontier.queues.inactive import ACTIVE_LANE, InactiveQueues, activation_key
from toecrawl.frontier.queues.rows import QueueEntry
from toecrawl.frontier.queues.work_queue import WorkQueue
from toecrawl.frontier.records import decode_record, record_key
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.reshard.stores import TargetShard, TargetShards


class QueueMover:
    """Moves the queues. One with several sites, as under the `ip` policy, is split and joined with its namesakes."""

    def __init__(self, checked: CheckedJob, targets: TargetShards) -> None:
        self.queued_by_target = Counter[int]()
        order = checked.job.order
        self._has_places = order.topic is not None or order.frontier.order == "page_rank"
        self._within_site, self._targets = checked.policy.within_site, targets
        self._inactive = {target: InactiveQueues(target.store) for target in targets}

    def move(self, store: Store) -> None:
        """Move one source's queues. The records of its URLs must have been moved first."""
        for key, value in store.scan(Table.QUEUES.key()):
            self._move_queue(WorkQueue.load(key[3:].decode(), value, store))

    def _move_queue(self, old: WorkQueue) -> None:
        parts: dict[TargetShard, WorkQueue] = {}
        for entry in old.waiting():
            partition = partition_of(host_of(entry.row.url))
            if target := self._targets.of(partition):
                if target not in parts:
                    parts[target] = self._target_queue(old, target, partition if self._within_site else SHARD)
                self._add(entry, parts[target], target)
            elif self._within_site:
                return
        for target, queue in parts.items():
            changes: Changes = {}
            # Two activation keys cannot be compared, so a joined queue is activated at once and gets a new one.
            key = activation_key(ACTIVE_LANE, 0, queue.name) if queue.activation_key else old.activation_key
            self._inactive[target].move(queue.activation_key, key, changes)
            queue.activation_key = key
            queue.delayed_until = max(queue.delayed_until, old.delayed_until)
            queue.save(changes)
            target.put_all(changes)

    def _target_queue(self, old: WorkQueue, target: TargetShard, partition: int) -> WorkQueue:
        stored = target.get(Table.QUEUES.key(old.name))
        return (
            WorkQueue.load(old.name, stored, target.store) if stored else WorkQueue(old.name, partition, target.store)
        )

    def _add(self, entry: QueueEntry, queue: WorkQueue, target: TargetShard) -> None:
        changes: Changes = {}
        index = queue.add(entry.rank, entry.row, changes)
        if self._has_places and index != entry.index and (stored := target.get(key := record_key(entry.row.url))):
            record = decode_record(stored)
            if record.place == (queue.name, entry.rank, entry.index):
                record.place = (queue.name, entry.rank, index)
                changes[key] = msgspec.msgpack.encode(record)
        target.put_all(changes)
        self.queued_by_target[target.number] += 1
