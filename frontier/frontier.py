"""The Frontier: queues in the store, leases in memory."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.frontier import Work
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import GIVEN_UP, Status
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import SHARD, Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.pacing import Steps
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.urls import host_of, partition_of, site_of, split_origin
from toecrawl.frontier.best_first import BestFirstPlanner
from toecrawl.frontier.planner import Planner, mentioned_urls
from toecrawl.frontier.policies import QueueAssignmentPolicy
from toecrawl.frontier.politeness import HostThrottles, politeness_delay
from toecrawl.frontier.prerequisites import MAX_DEFERRALS, Prerequisites
from toecrawl.frontier.queues.active import ActiveQueues
from toecrawl.frontier.queues.rows import PREREQUISITE_RANK, QueueEntry
from toecrawl.frontier.records import read_record
from toecrawl.frontier.seen.included import AlreadyIncluded

QUEUED = Table.META.key("queued")
_CHUNK = 1000


class QueueFrontier:
    """The built-in Frontier. Opening it reads next to nothing, however much is queued."""

    def __init__(
        self,
        store: Store,
        order: CrawlOrder,
        policy: QueueAssignmentPolicy,
        known_address: Callable[[str], str | None],
        included: AlreadyIncluded | None = None,
        shard: Shard = ONLY_SHARD,
    ) -> None:
        statistics = Statistics.load(store)
        self.store = store
        self.queued = int(store.get(QUEUED) or 0)
        self.throttles = HostThrottles(store, order, statistics.pass_number)
        self.queues = ActiveQueues(store, self.throttles, order.toe_threads)
        self.seen = included or AlreadyIncluded(store, statistics.pass_number)
        self._order, self._policy, self._known_address = order, policy, known_address
        self._pass_number = statistics.pass_number
        self._scheduler = self.queues.scheduler
        self._prerequisites = Prerequisites(
            self._scheduler, self.throttles, lambda url: self.queues.get_active(*self._queue_of(url))
        )
        planner = BestFirstPlanner if order.topic or order.frontier.order == "page_rank" else Planner
        self._waits_for_links = order.topic is not None
        self._holding_queues: set[CrawlURI] = set()
        """Fetched URIs whose queues stay busy until their links are queued, since one of those may be the best."""
        self._planned_holding: list[CrawlURI] = []
        depth_first = order.frontier.order == "depth_first"
        self._planner = planner(store, self.queues, self.seen, self._queue_of, depth_first, order.is_adaptive, shard)
        self.set_prior_counts(statistics.good_documents, self.queued)
        self._planned_prerequisites: list[Outcome] = []
        self._planned_growth = 0

    def set_prior_counts(self, good_documents: int, queued: int) -> None:
        """Note the whole crawl's counts before this run, which decide whether failed seeds are tried again."""
        self._planner.nothing_fetched = not good_documents
        self._planner.had_ended = not queued

    def expect_seeds(self, is_unqueued_seed: Callable[[str], bool]) -> None:
        """Say which URLs are seeds that have yet to be queued, so that a link to one is taken for that seed."""
        self._planner.is_unqueued_seed = is_unqueued_seed

    def pacer_in(self, store: Store) -> "QueueFrontier":
        """Another frontier with this one's policy and politeness, whose queues never wait for a page's links."""
        changes: Changes = {}
        Statistics.load(self.store).save(changes)  # a host's back-off holds only in the pass that stored it
        store.write(changes)
        return QueueFrontier(store, self._order.model_copy(update={"topic": None}), self._policy, self._known_address)

    @property
    def included(self) -> Container[str]:
        return self.seen.recent

    @property
    def wants_commit(self) -> bool:
        return self.queues.is_at_limit

    def lease(self, now: float) -> CrawlURI | None:
        self._planner.nothing_fetched = False
        entry = self.queues.next_entry(now)
        if entry is None:
            return None
        entry.leased_at = now
        curi = self._crawl_uri(entry)
        if entry.is_probe and (outage := self.throttles.given_up(self.throttles[curi.host], curi.url, now)):
            curi.finish(outage.status, outage.reason, retry=False)
            curi.annotate(GIVEN_UP)
        return curi

    def is_probe(self, curi: CrawlURI) -> bool:
        return bool(curi.lease.is_probe)

    def is_first_visit(self, curi: CrawlURI) -> bool:
        record = read_record(self.store, curi.url)
        return record is not None and record.status is None

    def _crawl_uri(self, entry: QueueEntry) -> CrawlURI:
        row = entry.row
        curi = CrawlURI(row.url, row.hops, row.via, row.seed, row.data and dict(row.data))
        curi.lease, curi.attempt, curi.asked_by = entry, row.tries + 1, entry.asked_by
        curi.staged.pass_number, curi.staged.partition = self._pass_number, partition_of(curi.host)
        if entry.deferrals > MAX_DEFERRALS:
            curi.finish(Status.PREREQUISITE_FAILED, "its prerequisite was required again and again")
        return curi

    def next_wake(self) -> float | None:
        return self.queues.next_wake()

    def belongs(self, curi: CrawlURI) -> bool:
        if curi.lease.is_early:
            self._scheduler.is_refused = None  # it was wrong, as when `robots` has a `when`, and would be so again
            return False
        if (throttle := self.throttles[curi.host]).crawl_delays and throttle.not_before > curi.lease.leased_at:
            return False  # it was leased just before robots.txt was read
        return not self._policy.needs_address or self.queue_name(curi.url) == curi.lease.queue

    def release(self, curi: CrawlURI, now: float) -> None:
        queue, throttle = self.queues.active[curi.lease.queue], self.throttles[curi.host]
        queue.busy = (
            self._waits_for_links and curi.status in (200, 304) and not curi.is_prerequisite and not curi.finished
        )
        if queue.busy:
            self._holding_queues.add(curi)
        throttle.connections -= 1
        self.queues.probes -= curi.lease.is_probe
        if curi.fetch_started is not None:
            queue.served += 1
            queue.delayed_until = now + politeness_delay(throttle.order.politeness, curi.fetch_seconds)
            self.throttles.fetched(throttle, curi, now)
        self.throttles.tried(throttle, curi, now)
        if curi.capture and curi.lease.is_probe:
            self._scheduler.host_answered(curi.host)
        elif throttle.outages and self.throttles.given_up(throttle, curi.url, now):
            queue.delayed_until = now  # a slow failure earns a long delay, and nothing more will be sent
        self._scheduler.admit_next(throttle.name, now)
        self._scheduler.schedule(queue, now)

    def give_back(self, curi: CrawlURI, now: float) -> None:
        queue = self.queues.active[curi.lease.queue]
        if curi.prerequisite:
            self._prerequisites.defer(curi, curi.prerequisite, queue, now)
        else:
            queue.put_back(curi.lease)
        curi.status = Status.UNTRIED
        self.release(curi, now)

    def hold_host(self, host: str, until: float) -> None:
        self.throttles.hold(self.throttles[host], until)

    def set_crawl_delay(self, origin: str, seconds: float, now: float) -> None:
        host = split_origin(origin)[1]
        self.throttles.set_crawl_delay(self.throttles[host], origin, seconds, now)
        self._scheduler.admit_next(host, now)

    def set_refusals(self, is_refused: Callable[[str], bool]) -> None:
        self._scheduler.is_refused = is_refused

    def reserve_host(self, host: str) -> None:
        self.throttles[host].reservations += 1

    def release_host(self, host: str, now: float) -> None:
        self.throttles[host].reservations -= 1
        self._scheduler.admit_next(host, now)

    def take_slot(self, curi: CrawlURI, now: float) -> float:
        throttle = self.throttles[curi.host]
        return throttle.take_slot(now, throttle.order.politeness.min_delay if throttle.paces(curi) else 0)

    def release_slot(self, curi: CrawlURI, now: float) -> None:
        throttle = self.throttles[curi.host]
        throttle.connections -= 1
        self.throttles.fetched(throttle, curi, now)
        if throttle.paces(curi) and (delay := politeness_delay(throttle.order.politeness, curi.fetch_seconds)):
            self.throttles.hold(throttle, now + delay)  # it has no queue that could wait instead
        self._scheduler.admit_next(throttle.name, now)

    def politeness_changed(self, now: float) -> None:
        """Apply changed politeness settings. Delays under way are cut to the longest `min_delay` of any site."""
        order = self._order
        self.throttles.order_changed()
        site_orders = [order.for_host(override.site) for override in order.overrides]
        longest = max(each.politeness.min_delay for each in [order, *site_orders])
        for queue in self.queues.staying_active():
            queue.delayed_until = min(queue.delayed_until, now + longest)
            self._scheduler.schedule(queue, now)
        self._scheduler.admit_for_all_hosts(now)

    def queue_name(self, url: str) -> str:
        policy = self._policy
        try:
            address = self._known_address(host_of(url)) if policy.needs_address else None
            return printable(str(policy.queue_for(url, address)))
        except Exception as error:
            raise CrawlError(printable(f"the queue policy failed on {url}: {error!r}")) from error

    def _queue_of(self, url: str) -> tuple[str, int]:
        """The name of the URL's queue, and the partition in which that queue is stored."""
        return self.queue_name(url), partition_of(host_of(url)) if self._policy.within_site else SHARD

    def waiting(
        self, start: tuple[str, int, int] = ("", 0, 0), only: str = "", host: str = ""
    ) -> Iterator[list[QueueEntry]]:
        """Chunks of the unleased entries, by queue, rank and index, from `start` on. `only` and `host` skip queues.

        A queue of another site than `host` still gives one entry, to show how far the search has come.
        The frontier may change between chunks, but not while one is in use.
        """
        chunk: list[QueueEntry] = []
        for count, name in enumerate([only] if only else self.queues.names(start[0]), 1):
            position = start[1:] if name == start[0] else (0, 0)
            while (queue := self.queues.peek(name)) and (more := self._next_chunk(queue.waiting(*position), host)):
                chunk += more
                if len(more) < _CHUNK:
                    break
                yield chunk
                chunk = []
                position = more[-1].rank, more[-1].index + 1
            if len(chunk) >= _CHUNK or count % _CHUNK == 0:
                yield chunk
                chunk = []
        yield chunk

    def _next_chunk(self, entries: Iterator[QueueEntry], host: str) -> list[QueueEntry]:
        first = list(islice(entries, 1))
        if first and host and self._policy.within_site and site_of(host_of(first[0].row.url)) != site_of(host):
            return first
        return [*first, *islice(entries, _CHUNK - 1)]

    def withdraw(self, entry: QueueEntry, now: float) -> CrawlURI:
        """Take a waiting entry out of turn, to be finished without a fetch: it needs no `release`."""
        queue = self.queues.get_active(entry.queue, SHARD)
        queue.withdraw(entry)
        self._scheduler.schedule(queue, now)
        return self._crawl_uri(entry)

    def drop_known_links(self, curi: CrawlURI) -> None:
        if self._planner.ignores_known_links:
            recent = self.seen.recent
            curi.links = [link for link in curi.links if link.url not in recent or link.hop == "R"]

    def before_plan(self, outcomes: Sequence[Outcome]) -> Steps[Work | None]:
        return self.seen.look_up(mentioned_urls(outcomes))

    def plan(self, outcomes: Sequence[Outcome], changes: Changes, now: float) -> Steps[Counter[str]]:
        self.queues.is_being_planned = True
        growth = yield from self._planner.plan(outcomes, changes, now)
        if self._holding_queues:
            self._planned_holding = [o.curi for o in outcomes if o.curi and o.curi in self._holding_queues]
        self._planned_growth = growth.total()
        self._planned_prerequisites = [
            o for o in outcomes if o.curi and o.curi.lease and o.curi.lease.rank == PREREQUISITE_RANK
        ]
        changes[QUEUED] = b"%d" % (self.queued + self._planned_growth)
        if self.queues.needs_room:
            self._prerequisites.make_room(self.queues.active, now)
        yield from self.queues.save(changes, now)
        self.queues.is_being_planned = False
        self.throttles.save(changes)
        self.seen.plan(changes, now)
        return growth

    def for_other_shards(self) -> Sequence[KnownUrl]:
        return self._planner.for_other_shards

    def committed(self, now: float) -> Steps[Work | None]:
        self.queued += self._planned_growth
        while self._planned_holding:
            self._holding_queues.remove(curi := self._planned_holding.pop())
            self.queues.active[curi.lease.queue].busy = False
        yield from self.queues.committed(now)
        for outcome in self._planned_prerequisites:
            assert outcome.curi
            self._prerequisites.committed(outcome.curi, outcome.fate, now)
        self._planned_prerequisites = []
        self.throttles.prune()
        return self.seen.update_filter()

    def at_end(self) -> Work | None:
        return self.seen.finish()

    def report(self, statistics: Statistics) -> None:
        if self._planner.brought_back:
            statistics.count_brought_back(self._planner.brought_back)
            self._planner.brought_back = 0
        statistics.probably_skipped, statistics.seen_warning = round(self.seen.probably_skipped), self.seen.warning
