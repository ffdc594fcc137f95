"""Plans a crawl in which a queued URL moves up when a better link to it is found."""

from typing import Any

import msgspec
from msgspec.structs import replace

from toecrawl.engine.link import Link
from toecrawl.engine.storage.store import Changes
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import canonical_key, host_of
from toecrawl.frontier.planner import Planner
from toecrawl.frontier.queues.rows import LINK_RANK, QueueEntry, Row, best_first_rank
from toecrawl.frontier.records import UrlRecord, decode_record, record_key

_MAX_CACHED_RANKS = 50_000


class BestFirstPlanner(Planner):
    """Finds a queued URL's row through its record. Positions are reused, so a row is checked before it is moved."""

    ignores_known_links = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._best_ranks: dict[int, int] = {}
        """The best rank of each recently linked URL, by its hash, so that most repeated links need no read."""

    def _rank(self, hops: str, priority: float) -> int:
        return best_first_rank(hops, priority)

    def _add_links(self, curi: CrawlURI, links: list[Link], changes: Changes) -> None:
        if len(self._best_ranks) > _MAX_CACHED_RANKS:
            self._best_ranks.clear()
        for link in links:
            rank = self._rank(hops := curi.hops + link.hop, link.priority)
            if link.hop == "R":
                self._add_redirect(curi, link, changes)
            elif rank < self._best_ranks.get(hash(link.url), rank + 1):
                self._best_ranks[hash(link.url)] = rank
                self._include(Row(link.url, hops, curi.url, curi.seed, link.data), link.priority, changes)

    def _linked_again(self, row: Row, priority: int, changes: Changes) -> None:
        self._move_up(row, self._rank(row.hops, priority), changes)

    def _read_record(self, key: bytes, changes: Changes) -> UrlRecord | None:
        value = changes[key] if key in changes else self._store.get(key)
        return decode_record(value) if value else None

    def _enqueue(self, row: Row, rank: int, changes: Changes) -> tuple[str, int]:
        name, index = super()._enqueue(row, rank, changes)
        if record := self._read_record(key := record_key(row.url), changes):
            record.place = (name, rank, index) if rank >= LINK_RANK else None
            changes[key] = msgspec.msgpack.encode(record)
        return name, index

    def _move_up(self, better: Row, rank: int, changes: Changes) -> None:
        record = self._read_record(record_key(better.url), changes)
        if record is None or record.place is None or record.place[1] <= rank:
            return
        name, old_rank, index = record.place
        queue = self._queues.peek(name)
        row = queue.unleased_row(old_rank, index, changes) if queue else None
        if row is None or canonical_key(row.url) != canonical_key(better.url):
            return
        queue = self._queues.get_for_plan(name, 0)
        was_head = queue.remove_unleased(QueueEntry(row, name, old_rank, index), changes)
        self._growth[host_of(row.url)] -= 1
        data = {**(row.data or {}), **(better.data or {})}
        self._enqueue(replace(row, data=data or None), rank, changes)
        if was_head:
            self._queues.scheduler.schedule(queue, self._now)
