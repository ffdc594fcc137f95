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
from toecrawl.jobs.distributed.reshard.stores import Heirs, NewShard


class QueueMover:
    """A queue that holds several sites, as one of the `ip` policy does, is split, and joined with its namesakes."""

    def __init__(self, checked: CheckedJob, heirs: Heirs) -> None:
        self.queued = Counter[int]()
        """By new shard."""
        order = checked.job.order
        self._has_places = order.topic is not None or order.frontier.order == "page_rank"
        self._within_site, self._heirs = checked.policy.within_site, heirs
        self._lines = {heir: InactiveQueues(heir.store) for heir in heirs}

    def move(self, store: Store) -> None:
        """After the URLs' records have been moved."""
        for key, value in store.scan(Table.QUEUES.key()):
            self._move_queue(WorkQueue.load(key[3:].decode(), value, store))

    def _move_queue(self, old: WorkQueue) -> None:
        parts: dict[NewShard, WorkQueue] = {}
        for entry in old.waiting():
            partition = partition_of(host_of(entry.row.url))
            if heir := self._heirs.of(partition):
                if heir not in parts:
                    parts[heir] = self._successor(old, heir, partition if self._within_site else SHARD)
                self._add(entry, parts[heir], heir)
            elif self._within_site:
                return
        for heir, queue in parts.items():
            changes: Changes = {}
            # Two places in the line cannot be compared, so a joined queue is called up at once, and then finds its own.
            key = activation_key(ACTIVE_LANE, 0, queue.name) if queue.activation_key else old.activation_key
            self._lines[heir].move(queue.activation_key, key, changes)
            queue.activation_key, queue.delayed_until = key, max(queue.delayed_until, old.delayed_until)
            queue.save(changes)
            heir.put_all(changes)

    def _successor(self, old: WorkQueue, heir: NewShard, partition: int) -> WorkQueue:
        stored = heir.get(Table.QUEUES.key(old.name))
        return WorkQueue.load(old.name, stored, heir.store) if stored else WorkQueue(old.name, partition, heir.store)

    def _add(self, entry: QueueEntry, queue: WorkQueue, heir: NewShard) -> None:
        changes: Changes = {}
        index = queue.add(entry.rank, entry.row, changes)
        if self._has_places and index != entry.index and (stored := heir.get(key := record_key(entry.row.url))):
            record = decode_record(stored)
            if record.place == (queue.name, entry.rank, entry.index):
                record.place = (queue.name, entry.rank, index)
                changes[key] = msgspec.msgpack.encode(record)
        heir.put_all(changes)
        self.queued[heir.number] += 1
