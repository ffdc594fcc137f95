"""Who waits for which prerequisite. None of it is stored: after a crash, it is simply required again."""

from collections.abc import Callable
from dataclasses import dataclass, field

from toecrawl.engine.frontier import Fate
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.uri import CrawlURI
from toecrawl.frontier.queues.rows import PREREQUISITE_RANK, Lease, Row
from toecrawl.frontier.queues.scheduler import Scheduler
from toecrawl.frontier.queues.work_queue import WorkQueue

MAX_DEFERRALS = 10


@dataclass(slots=True)
class _Waiters:
    """Whole queues, and other prerequisites."""

    queues: list[WorkQueue] = field(default_factory=list)
    tickets: list[Lease] = field(default_factory=list)


class Prerequisites:
    def __init__(self, scheduler: Scheduler, queue_for: Callable[[str], WorkQueue]) -> None:
        self._scheduler, self._queue_for = scheduler, queue_for
        self._waiters: dict[str, _Waiters] = {}

    def defer(self, curi: CrawlURI, link: Link, queue: WorkQueue, now: float) -> None:
        ticket: Lease = curi.lease
        ticket.deferrals += 1
        if self._would_wait_for_itself(ticket, link.url):
            ticket.deferrals = MAX_DEFERRALS + 1
            queue.put_back(ticket)
        elif ticket.rank == PREREQUISITE_RANK:
            self._waiters_for(curi, link, now).tickets.append(ticket)
        else:
            queue.put_back(ticket)
            queue.blocked = True
            self._waiters_for(curi, link, now).queues.append(queue)

    def committed(self, curi: CrawlURI, fate: Fate, now: float) -> None:
        ticket: Lease = curi.lease
        if fate is not Fate.DONE:
            self._enqueue(ticket, now)
        elif curi.prerequisite and ticket.deferrals <= MAX_DEFERRALS:
            self._require(curi, curi.prerequisite, ticket.awaited_as, now, ticket.deferrals + 1)
        else:
            waiters = self._waiters.pop(ticket.awaited_as)
            for queue in waiters.queues:
                queue.blocked = False
                self._scheduler.place(queue, now)
            for waiting in waiters.tickets:
                self._enqueue(waiting, now)

    def _would_wait_for_itself(self, ticket: Lease, url: str) -> bool:
        """As when a login page needs robots.txt, and robots.txt needs the login."""
        if not ticket.awaited_as:
            return False
        return ticket.awaited_as == url or any(
            self._would_wait_for_itself(waiting, url) for waiting in self._waiters[ticket.awaited_as].tickets
        )

    def _waiters_for(self, curi: CrawlURI, link: Link, now: float) -> _Waiters:
        if link.url not in self._waiters:
            self._waiters[link.url] = _Waiters()
            self._require(curi, link, link.url, now)
        return self._waiters[link.url]

    def _require(self, curi: CrawlURI, link: Link, awaited_as: str, now: float, deferrals: int = 0) -> None:
        row = Row(link.url, curi.hops + Hop.PREREQUISITE, curi.url, curi.seed, link.data)
        self._enqueue(Lease(row, "", PREREQUISITE_RANK, -1, deferrals, curi.prerequisite_for, awaited_as), now)

    def _enqueue(self, ticket: Lease, now: float) -> None:
        queue = self._queue_for(ticket.row.url)
        ticket.queue = queue.name
        queue.put_back(ticket)
        self._scheduler.place(queue, now)
