"""Prerequisites, such as robots.txt, and what waits for them. None is stored: after a crash, each is required again."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.outcome import Fate
from toecrawl.engine.uri import CrawlURI
from toecrawl.frontier.queues.rows import PREREQUISITE_RANK, QueueEntry, Row
from toecrawl.frontier.queues.scheduler import Scheduler
from toecrawl.frontier.queues.work_queue import WorkQueue

MAX_DEFERRALS = 10
log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Waiters:
    """What waits for one prerequisite: whole queues, and other prerequisites."""

    queues: list[WorkQueue] = field(default_factory=list)
    entries: list[QueueEntry] = field(default_factory=list)


class Prerequisites:
    def __init__(self, scheduler: Scheduler, queue_for: Callable[[str], WorkQueue]) -> None:
        self._scheduler, self._queue_for = scheduler, queue_for
        self._waiters: dict[str, _Waiters] = {}

    def defer(self, curi: CrawlURI, link: Link, queue: WorkQueue, now: float) -> None:
        """Make the URI wait for `link`, its prerequisite. An ordinary URI blocks its whole queue meanwhile."""
        entry: QueueEntry = curi.lease
        entry.deferrals += 1
        if self._would_wait_for_itself(entry, link.url):
            entry.deferrals = MAX_DEFERRALS + 1
            queue.put_back(entry)
        elif entry.rank == PREREQUISITE_RANK:
            self._waiters_for(curi, link, now).entries.append(entry)
        else:
            queue.put_back(entry)
            queue.blocked = True
            log.debug("queue %s waits for a prerequisite that %s requires", queue.name, curi.prerequisite_for)
            self._waiters_for(curi, link, now).queues.append(queue)

    def committed(self, curi: CrawlURI, fate: Fate, now: float) -> None:
        """After a prerequisite's commit: queue it again, or queue the next that it requires, or unblock its waiters."""
        entry: QueueEntry = curi.lease
        if fate is not Fate.DONE:
            self._enqueue(entry, now)
        elif curi.prerequisite and entry.deferrals <= MAX_DEFERRALS:
            self._require(curi, curi.prerequisite, entry.awaited_as, now, entry.deferrals + 1)
        else:
            waiters = self._waiters.pop(entry.awaited_as)
            for queue in waiters.queues:
                queue.blocked = False
                log.debug("queue %s no longer waits: its prerequisite ended with status %d", queue.name, curi.status)
                self._scheduler.schedule(queue, now)
            for waiting in waiters.entries:
                self._enqueue(waiting, now)

    def _would_wait_for_itself(self, entry: QueueEntry, url: str) -> bool:
        """Whether waiting for `url` would deadlock, as when a login page needs robots.txt, which needs the login."""
        if not entry.awaited_as:
            return False
        return entry.awaited_as == url or any(
            self._would_wait_for_itself(waiting, url) for waiting in self._waiters[entry.awaited_as].entries
        )

    def _waiters_for(self, curi: CrawlURI, link: Link, now: float) -> _Waiters:
        if link.url not in self._waiters:
            self._waiters[link.url] = _Waiters()
            self._require(curi, link, link.url, now)
        return self._waiters[link.url]

    def _require(self, curi: CrawlURI, link: Link, awaited_as: str, now: float, deferrals: int = 0) -> None:
        row = Row(link.url, curi.hops + Hop.PREREQUISITE, curi.url, curi.seed, link.data)
        entry = QueueEntry(row, "", PREREQUISITE_RANK, deferrals=deferrals, awaited_as=awaited_as)
        entry.asked_by = curi.prerequisite_for
        self._enqueue(entry, now)

    def _enqueue(self, entry: QueueEntry, now: float) -> None:
        queue = self._queue_for(entry.row.url)
        entry.queue = queue.name
        queue.put_back(entry)
        self._scheduler.schedule(queue, now)
