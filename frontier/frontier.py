"""The Frontier: queues in the store, leases in memory."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.frontier import Fate, Outcome
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.order import CrawlOrder, PolitenessOrder
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.store import SHARD, Changes, Store, Table
from toecrawl.engine.text import printable
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.urls import canonical_key, host_of, partition_of, site_of, split_origin
from toecrawl.frontier.policies import QueueAssignmentPolicy
from toecrawl.frontier.politeness import HostGates, queue_rest
from toecrawl.frontier.queue import WorkQueue
from toecrawl.frontier.records import AlreadyIncluded, read_record, record_key
from toecrawl.frontier.rows import PREREQUISITE_RANK, Row, Ticket, rank_of
from toecrawl.frontier.scheduler import Scheduler

MAX_DEFERRALS = 10
_CHUNK = 1000


@dataclass(slots=True)
class _Waiters:
    """Who waits for one prerequisite: whole queues, and other prerequisites."""

    queues: list[WorkQueue] = field(default_factory=list)
    tickets: list[Ticket] = field(default_factory=list)


class QueueFrontier:
    def __init__(
        self,
        store: Store,
        order: CrawlOrder,
        policy: QueueAssignmentPolicy,
        known_address: Callable[[str], str | None],
        now: float,
    ) -> None:
        self._store, self._policy, self._known_address = store, policy, known_address
        self._depth_first = order.frontier.order == "depth_first"
        statistics = Statistics.load(store)
        self._pass_number = statistics.pass_number
        self._nothing_fetched = not statistics.good_documents
        self._included = AlreadyIncluded(store, self._pass_number)
        self.gates = HostGates(store, order.politeness)
        self.queues = {name: WorkQueue.load(name, value, store) for name, value in Table.QUEUES.rows(store)}
        self._scheduler = Scheduler(self.queues, self.gates)
        self._waiters: dict[str, _Waiters] = {}
        self._planned_queues: dict[WorkQueue, None] = {}
        self._planned_prerequisites: list[Outcome] = []
        self._planned_hosts: Counter[str] = Counter()
        self.queued = sum(queue.size for queue in self.queues.values())
        self._had_ended = not self.queued
        for queue in list(self.queues.values()):
            self._scheduler.place(queue, now)

    @property
    def included(self) -> Container[str]:
        return self._included.recent

    def lease(self, now: float) -> CrawlURI | None:
        ticket = self._scheduler.next_ticket(now)
        self._nothing_fetched = False  # seeds that are added from now on are not those of a failed run
        return self._crawl_uri(ticket) if ticket else None

    def waiting(
        self, start: tuple[str, int, int] = ("", 0, 0), only: str = "", host: str = ""
    ) -> Iterator[list[Ticket]]:
        """The tickets that no toe has, by queue, rank and index, from `start` on. `only` and `host` skip queues.

        The frontier may change between chunks, but not while one is in use.
        """
        for name in [only] if only else sorted(name for name in self.queues if name >= start[0]):
            place = start[1:] if name == start[0] else (0, 0)
            while (queue := self.queues.get(name)) and (chunk := list(islice(queue.waiting(*place), _CHUNK))):
                if host and self._policy.within_site and site_of(host_of(chunk[0].row.url)) != site_of(host):
                    break
                yield chunk
                place = chunk[-1].rank, chunk[-1].index + 1

    def withdraw(self, ticket: Ticket) -> CrawlURI:
        """Take a waiting ticket out of turn, to be finished without a fetch: it needs no `release`."""
        self.queues[ticket.queue].withdraw(ticket)
        return self._crawl_uri(ticket)

    def set_politeness(self, order: PolitenessOrder, now: float) -> None:
        """Rests that have begun are cut to the new `min_delay`."""
        if order != self.gates.order:
            self.gates.order = order
            for queue in list(self.queues.values()):
                queue.rest_until = min(queue.rest_until, now + queue_rest(order, 0))
                self._scheduler.place(queue, now)
            self._scheduler.open_gates(now)

    def _crawl_uri(self, ticket: Ticket) -> CrawlURI:
        row = ticket.row
        curi = CrawlURI(row.url, row.hops, row.via, row.seed, row.data and dict(row.data))
        curi.ticket, curi.attempt, curi.asked_by = ticket, row.tries + 1, ticket.asked_by
        curi.staged.pass_number = self._pass_number
        if ticket.deferrals > MAX_DEFERRALS:
            curi.finish(Status.PREREQUISITE_FAILED, "its prerequisite was required again and again")
        return curi

    def next_wake(self) -> float | None:
        return self._scheduler.next_wake()

    def belongs(self, curi: CrawlURI) -> bool:
        return not self._policy.needs_address or self.queue_name(curi.url) == curi.ticket.queue

    def release(self, curi: CrawlURI, now: float) -> None:
        queue, gate = self.queues[curi.ticket.queue], self.gates[curi.host]
        queue.busy = False
        gate.connections -= 1
        if curi.fetch_started is not None:
            queue.rest_until = now + queue_rest(self.gates.order, curi.fetch_seconds)
            self.gates.rest(gate, now)
        self._scheduler.open_gate(gate.name, now)
        self._scheduler.place(queue, now)

    def give_back(self, curi: CrawlURI, now: float) -> None:
        ticket: Ticket = curi.ticket
        queue = self.queues[ticket.queue]
        if (link := curi.prerequisite) is None:
            queue.put_back(ticket)
        else:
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
        self.release(curi, now)

    def _would_wait_for_itself(self, ticket: Ticket, url: str) -> bool:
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
        self._add_prerequisite(
            Ticket(row, "", PREREQUISITE_RANK, -1, deferrals, curi.prerequisite_for, awaited_as), now
        )

    def _add_prerequisite(self, ticket: Ticket, now: float) -> None:
        queue = self._queue_for(ticket.row.url)
        ticket.queue = queue.name
        queue.put_back(ticket)
        self._scheduler.place(queue, now)

    def hold_host(self, host: str, until: float) -> None:
        self.gates.hold(self.gates[host], until)

    def set_crawl_delay(self, origin: str, seconds: float, now: float) -> None:
        host = split_origin(origin)[1]
        self.gates.set_crawl_delay(self.gates[host], origin, seconds, now)
        self._scheduler.open_gate(host, now)

    def queue_name(self, url: str) -> str:
        policy = self._policy
        try:
            return printable(
                str(policy.queue_for(url, self._known_address(host_of(url)) if policy.needs_address else None))
            )
        except Exception as error:
            raise CrawlError(printable(f"the queue policy failed on {url}: {error!r}")) from error

    def _queue_for(self, url: str) -> WorkQueue:
        name = self.queue_name(url)
        queue = self.queues.get(name)
        if queue is None:
            partition = partition_of(host_of(url)) if self._policy.within_site else SHARD
            queue = self.queues[name] = WorkQueue(name, partition, self._store)
        return queue

    def plan(self, outcomes: Sequence[Outcome], changes: Changes) -> Counter[str]:
        self._planned_hosts = Counter()
        for outcome in outcomes:
            for seed in outcome.staged.seeds:
                self._plan_seed(seed, changes)
            for known in outcome.staged.known:
                if self._included.add(*known, changes):
                    self._enqueue(Row(*known), rank_of(known.hops, 0, self._depth_first), changes)
            if outcome.curi:
                if outcome.fate is Fate.DONE:
                    self._plan_links(outcome.curi, changes)
                self._plan_fate(outcome, outcome.curi, changes)
        for queue in self._planned_queues:
            queue.save(changes)
        self.gates.save(changes)
        return self._planned_hosts

    def _plan_seed(self, url: str, changes: Changes) -> None:
        changes[record_key(url, Table.SEEDS)] = url.encode()
        if self._included.add(url, "", "", "", changes) or self._reopen(url, changes):
            self._enqueue(Row(url), rank_of("", 0, self._depth_first), changes)

    def _reopen(self, url: str, changes: Changes) -> bool:
        """While a crawl has fetched nothing, each run tries its failed seeds anew, or where they redirect."""
        if not self._nothing_fetched or record_key(url) in changes:
            return False
        record = read_record(self._store, url)
        if record is None or record.status is None:
            return False
        if record.status > 0 and not is_transient(record.status) and not self._had_ended:
            return False  # the last run was only interrupted, and this answer is in the archive
        self._included.set_status(Row(url), None, "", "", changes)
        if record.redirect and self._reopen(record.redirect, changes):
            self._enqueue(Row(record.redirect, Hop.REDIRECT, url, url), rank_of(Hop.REDIRECT, 0, False), changes)
        return True

    def _plan_links(self, curi: CrawlURI, changes: Changes) -> None:
        recent, via, seed = self._included.recent, curi.url, curi.seed
        for link in curi.links:
            if link.hop == "R":
                self._plan_redirect(curi, link, changes)
            elif link.url not in recent and self._included.add(
                link.url, hops := curi.hops + link.hop, via, seed, changes
            ):
                row = Row(link.url, hops, via, seed, link.data)
                self._enqueue(row, rank_of(hops, link.priority, self._depth_first), changes)

    def _plan_redirect(self, curi: CrawlURI, link: Link, changes: Changes) -> None:
        """A redirect back to where it began is fetched once more: it has usually set a cookie or a session id."""
        old: Row = curi.ticket.row
        own_key = canonical_key(curi.url)
        start = old.redirected_from or own_key
        returns = bool(curi.redirect) and not old.revisit and canonical_key(link.url) in (start, own_key)
        hops = curi.hops + Hop.REDIRECT
        if self._included.add(link.url, hops, curi.url, curi.seed, changes) or returns:
            data = old.data if link.data is None else link.data
            row = Row(link.url, hops, curi.url, curi.seed, data, redirected_from=start, revisit=old.revisit or returns)
            self._enqueue(row, rank_of(hops, link.priority, self._depth_first), changes)

    def _plan_fate(self, outcome: Outcome, curi: CrawlURI, changes: Changes) -> None:
        ticket: Ticket = curi.ticket
        row, is_prerequisite = ticket.row, ticket.rank == PREREQUISITE_RANK
        if outcome.fate is Fate.RETRY:
            ticket.row = replace(row, tries=row.tries + 1, not_before=outcome.retry_at)
        # Where a prerequisite redirects may well be a page, which is still to be crawled as one.
        if outcome.fate is Fate.DONE and (
            not is_prerequisite
            or (ticket.awaited_as == row.url and self._included.add(row.url, row.hops, row.via, row.seed, changes))
        ):
            self._included.set_status(row, curi.status, curi.reason, curi.redirect, changes)
        if is_prerequisite:
            self._planned_prerequisites.append(outcome)
            return
        if outcome.fate is not Fate.DONE:
            self._enqueue(ticket.row, ticket.row.tries if outcome.fate is Fate.RETRY else ticket.rank, changes)
        queue = self.queues[ticket.queue]
        queue.remove(ticket, changes)
        self._planned_queues[queue] = None
        self._planned_hosts[curi.host] -= 1

    def _enqueue(self, row: Row, rank: int, changes: Changes) -> None:
        queue = self._queue_for(row.url)
        queue.add(rank, row, changes)
        self._planned_queues[queue] = None
        self._planned_hosts[host_of(row.url)] += 1

    def committed(self, now: float) -> None:
        self.queued += self._planned_hosts.total()
        queues, self._planned_queues = self._planned_queues, {}
        for queue in queues:
            queue.settle()
            if self.queues.get(queue.name) is queue:  # an emptied one may have been dropped meanwhile
                self._scheduler.place(queue, now)
        outcomes, self._planned_prerequisites = self._planned_prerequisites, []
        for outcome in outcomes:
            assert outcome.curi
            self._prerequisite_committed(outcome.curi, outcome.fate, now)
        self.gates.prune()

    def _prerequisite_committed(self, curi: CrawlURI, fate: Fate, now: float) -> None:
        ticket: Ticket = curi.ticket
        if fate is not Fate.DONE:
            self._add_prerequisite(ticket, now)
        elif curi.prerequisite and ticket.deferrals <= MAX_DEFERRALS:
            self._require(curi, curi.prerequisite, ticket.awaited_as, now, ticket.deferrals + 1)
        else:
            waiters = self._waiters.pop(ticket.awaited_as)
            for queue in waiters.queues:
                queue.blocked = False
                self._scheduler.place(queue, now)
            for waiting in waiters.tickets:
                self._add_prerequisite(waiting, now)
