"""Prerequisites, such as robots.txt, and what waits for them. After a crash, each is simply required again."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.outcome import Fate
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import host_of
from toecrawl.frontier.politeness import HostThrottles
from toecrawl.frontier.queues.rows import PREREQUISITE_RANK, QueueEntry, Row
from toecrawl.frontier.queues.scheduler import Scheduler
from toecrawl.frontier.queues.work_queue import WorkQueue

MAX_DEFERRALS = 10
_ASK_AGAIN_SECONDS = 5
log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Waiters:
    """What waits for one prerequisite: whole queues, and other prerequisites."""

    prerequisite: QueueEntry
    queues: list[tuple[WorkQueue, QueueEntry]] = field(default_factory=list)
    """Each with the entry that required it."""
    entries: list[QueueEntry] = field(default_factory=list)


class Prerequisites:
    def __init__(self, scheduler: Scheduler, throttles: HostThrottles, queue_for: Callable[[str], WorkQueue]) -> None:
        self._scheduler, self._throttles, self._queue_for = scheduler, throttles, queue_for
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
            self._waiters_for(curi, link, now).queues.append((queue, entry))

    def committed(self, curi: CrawlURI, fate: Fate, now: float) -> None:
        """After a prerequisite's commit: queue it again, or queue the next that it requires, or unblock its waiters."""
        entry: QueueEntry = curi.lease
        if fate is not Fate.DONE:
            self._enqueue(entry, now)
        elif curi.prerequisite and entry.deferrals <= MAX_DEFERRALS:
            following = self._require(curi, curi.prerequisite, entry.awaited_as, now, entry.deferrals + 1)
            self._waiters[entry.awaited_as].prerequisite = following
        else:
            waiters = self._waiters.pop(entry.awaited_as)
            for queue, _ in waiters.queues:
                queue.blocked = False
                log.debug("queue %s no longer waits: its prerequisite ended with status %d", queue.name, curi.status)
                self._scheduler.schedule(queue, now)
            for waiting in waiters.entries:
                self._enqueue(waiting, now)

    def make_room(self, active: Mapping[str, WorkQueue], now: float) -> None:
        """Turn waits into delays, so that the queues can be deactivated. After its delay, a queue requires it again.

        A prerequisite that waits for a retry is dropped too, and its host remembers its tries.
        """
        for url, waiters in list(self._waiters.items()):
            entry = waiters.prerequisite
            row, holder = entry.row, active.get(entry.queue)
            if holder and row.tries and entry in holder.prerequisites and not waiters.entries:
                del self._waiters[url]
                holder.prerequisites.remove(entry)
                throttle = self._throttles[host_of(row.url)]
                throttle.prerequisite_tries[row.url] = row.tries, row.not_before
                self._throttles.changed(throttle)
                self._delay(waiters.queues, row.not_before, now)
                self._scheduler.schedule(holder, now)
            else:
                others = [waiter for waiter in waiters.queues if waiter[0] is not holder]
                waiters.queues = [waiter for waiter in waiters.queues if waiter[0] is holder]
                self._delay(others, now + _ASK_AGAIN_SECONDS, now)

    def _delay(self, queues: list[tuple[WorkQueue, QueueEntry]], until: float, now: float) -> None:
        for queue, entry in queues:
            entry.deferrals -= 1
            queue.blocked, queue.delayed_until = False, max(queue.delayed_until, until)
            self._scheduler.schedule(queue, now)

    def _would_wait_for_itself(self, entry: QueueEntry, url: str) -> bool:
        """Whether waiting for `url` would deadlock, as when a login page needs robots.txt, which needs the login."""
        if not entry.awaited_as:
            return False
        return entry.awaited_as == url or any(
            self._would_wait_for_itself(waiting, url) for waiting in self._waiters[entry.awaited_as].entries
        )

    def _waiters_for(self, curi: CrawlURI, link: Link, now: float) -> _Waiters:
        if link.url not in self._waiters:
            self._waiters[link.url] = _Waiters(self._require(curi, link, link.url, now))
        return self._waiters[link.url]

    def _require(self, curi: CrawlURI, link: Link, awaited_as: str, now: float, deferrals: int = 0) -> QueueEntry:
        row = Row(link.url, curi.hops + Hop.PREREQUISITE, curi.url, curi.seed, link.data)
        throttle = self._throttles[host_of(link.url)]
        if link.url in throttle.prerequisite_tries:
            row.tries, row.not_before = throttle.prerequisite_tries.pop(link.url)
            self._throttles.changed(throttle)
        entry = QueueEntry(row, "", PREREQUISITE_RANK, deferrals=deferrals, awaited_as=awaited_as)
        entry.asked_by = curi.prerequisite_for
        self._enqueue(entry, now)
        return entry

    def _enqueue(self, entry: QueueEntry, now: float) -> None:
        queue = self._queue_for(entry.row.url)
        entry.queue = queue.name
        queue.put_back(entry)
        self._scheduler.schedule(queue, now)
