"""Politeness: a queue's delay after each fetch, and the host throttle that all of a host's queues share."""

import logging
import math
from dataclasses import dataclass, field

import msgspec

from toecrawl.engine.order.order import CrawlOrder, PolitenessOrder
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import host_of, partition_of, split_url
from toecrawl.frontier.back_off import BackOff
from toecrawl.frontier.liveness import (
    GIVEN_UP_SECONDS,
    MIN_FAILURES,
    Liveness,
    Outage,
    is_sign_of_outage,
)

_SPARE_HOSTS = 10_000
_POLL_SECONDS = 0.01
_USUAL_MIN_DELAY = PolitenessOrder.model_fields["min_delay"].default
log = logging.getLogger(__name__)


def politeness_delay(order: PolitenessOrder, fetch_seconds: float) -> float:
    return max(order.min_delay, min(order.max_delay, order.delay_factor * fetch_seconds))


def _longest_delay(order: CrawlOrder) -> float:
    sections = [order.politeness, *(order.for_host(override.site).politeness for override in order.overrides)]
    return max(max(each.min_delay, each.max_delay if each.delay_factor else 0) for each in sections)


class _StoredThrottle(msgspec.Struct, array_like=True):
    not_before: float
    crawl_delays: dict[str, float]
    back_off: float
    held_until: float | None = None
    pass_number: int = 0
    has_answered: bool = False
    outages: dict[str, Outage] = {}
    prerequisite_tries: dict[str, tuple[int, float]] = {}


_decode_throttle = msgspec.msgpack.Decoder(_StoredThrottle).decode


@dataclass(slots=True, eq=False)
class HostThrottle:
    """What limits fetches from one host: its connection cap, Crawl-delay, Retry-After and back-off."""

    name: str
    order: CrawlOrder
    """The job's settings, with this host's overrides applied."""
    not_before: float = 0.0
    held_until: float = 0.0
    """What `not_before` would be without the back-off, which ends with its pass."""
    crawl_delays: dict[str, float] = field(default_factory=dict)
    """The Crawl-delay of each origin. The longest holds for the whole host."""
    back_off: BackOff = field(default_factory=BackOff)
    connections: int = 0
    reservations: int = 0
    """Further exchanges for the host, and its pages that wait for a tab. While there is any, its queues get no turn."""
    last_fetch_ended: float = 0.0
    last_fetch_seconds: float = 0.0
    has_answered: bool = False
    outages: dict[str, Outage] = field(default_factory=dict)
    """By origin, since one port of a host may answer and another not."""
    prerequisite_tries: dict[str, tuple[int, float]] = field(default_factory=dict)
    """For each prerequisite that has left memory between two tries: how many it has had, and when the next is due."""

    def outage(self, url: str) -> Outage | None:
        return self.outages.get(split_url(url)[0]) if self.outages else None

    def liveness(self, url: str) -> Liveness:
        if self.outages and self.outage(url):
            return Liveness.FAILING
        return Liveness.LIVE if self.has_answered else Liveness.UNTRIED

    @property
    def crawl_delay(self) -> float:
        if not self.crawl_delays or self.order.politeness.robots == "ignore":
            return 0
        return min(max(self.crawl_delays.values()), self.order.politeness.max_crawl_delay)

    @property
    def delay(self) -> float:
        """The delay after each fetch from the host. A host that has a delay gets only one connection."""
        return max(self.crawl_delay, self.back_off.seconds)

    @property
    def is_full(self) -> bool:
        return self.reservations > 0 or (self.connections > 0 and self._has_no_connection_left())

    def _has_no_connection_left(self) -> bool:
        return self.connections >= self.order.politeness.max_connections_per_host or self.delay > 0

    def paces(self, exchange: CrawlURI) -> bool:
        """Whether the delay between pages holds for an exchange. For a browser's, only if the job has lengthened it."""
        return exchange.resource is None or self.order.politeness.min_delay > _USUAL_MIN_DELAY

    def take_slot(self, now: float, min_delay: float) -> float:
        """Give an exchange a connection and return 0, or return how long it should wait."""
        if (wait := max(self.not_before, self.last_fetch_ended + min_delay) - now) > 0:
            return wait
        if self.connections and (min_delay or self._has_no_connection_left()):
            return _POLL_SECONDS
        self.connections += 1
        return 0


class HostThrottles:
    """The throttles by host name. Each is read from disk when it is needed, and dropped from memory when not."""

    def __init__(self, store: Store, order: CrawlOrder, pass_number: int) -> None:
        self._store, self._order, self._pass_number = store, order, pass_number
        self._last_response = 0.0
        self._first_failure = math.inf
        """When a try first failed in this run. An outage from before is no reason to give a host up."""
        self._throttles: dict[str, HostThrottle] = {}
        self._unsaved: set[HostThrottle] = set()
        self._prune_at = _SPARE_HOSTS
        self.longest_delay = _longest_delay(order)
        """The longest delay that the job gave any queue when this run began."""

    def __getitem__(self, host: str) -> HostThrottle:
        throttle = self._throttles.get(host)
        if throttle is None:
            throttle = self._throttles[host] = HostThrottle(host, self._order.for_host(host))
            if value := self._store.get(Table.HOSTS.key(host, partition_of(host))):
                self._restore(throttle, _decode_throttle(value))
        return throttle

    def _restore(self, throttle: HostThrottle, saved: _StoredThrottle) -> None:
        throttle.not_before = throttle.held_until = saved.not_before if saved.held_until is None else saved.held_until
        throttle.crawl_delays, throttle.has_answered = saved.crawl_delays, saved.has_answered
        throttle.outages = saved.outages
        if saved.pass_number == self._pass_number:
            throttle.not_before, throttle.back_off.seconds = saved.not_before, saved.back_off
            throttle.prerequisite_tries = saved.prerequisite_tries

    def liveness(self, url: str) -> Liveness:
        return self[host_of(url)].liveness(url)

    def order_changed(self) -> None:
        for host, throttle in self._throttles.items():
            throttle.order = self._order.for_host(host)

    def hold(self, throttle: HostThrottle, until: float) -> None:
        if until > throttle.held_until:
            throttle.held_until, throttle.not_before = until, max(until, throttle.not_before)
            self._unsaved.add(throttle)

    def changed(self, throttle: HostThrottle) -> None:
        self._unsaved.add(throttle)

    def set_crawl_delay(self, throttle: HostThrottle, origin: str, seconds: float, now: float) -> None:
        if throttle.crawl_delays.get(origin, 0) != seconds:
            log.debug("%s has a Crawl-delay of %g s", origin, seconds)
            throttle.crawl_delays[origin] = seconds
            self._unsaved.add(throttle)
            self._start_delay(throttle, now)

    def fetched(self, throttle: HostThrottle, curi: CrawlURI, now: float) -> None:
        throttle.last_fetch_ended, throttle.last_fetch_seconds = now, curi.fetch_seconds
        if throttle.back_off.update(curi, throttle.order.fetch.retry_delay, now):
            log.debug("%s: back-off is %.2f s after status %d", throttle.name, throttle.back_off.seconds, curi.status)
            self._unsaved.add(throttle)
        self._start_delay(throttle, now)

    def _start_delay(self, throttle: HostThrottle, now: float) -> None:
        if delay := throttle.crawl_delay:
            self.hold(throttle, now + delay)
        if delay := throttle.back_off.seconds:
            throttle.not_before = max(throttle.not_before, now + delay)
            self._unsaved.add(throttle)

    def tried(self, throttle: HostThrottle, curi: CrawlURI, now: float) -> None:
        """Note whether the host has answered a try, which may have ended before its fetch, at DNS."""
        if curi.capture:
            self._last_response = now
            if not throttle.has_answered or throttle.outage(curi.url):
                throttle.has_answered = True
                throttle.outages.pop(split_url(curi.url)[0], None)
                self._unsaved.add(throttle)
        elif is_sign_of_outage(curi, throttle.has_answered):
            self._failed(throttle, curi, now)

    def _failed(self, throttle: HostThrottle, curi: CrawlURI, now: float) -> None:
        self._first_failure = min(self._first_failure, now)
        self._unsaved.add(throttle)
        origin, fetch = split_url(curi.url)[0], throttle.order.fetch
        outage = throttle.outages.get(origin)
        if self.given_up(throttle, curi.url, now):  # the try was under way by then
            return
        if outage is None or outage.since < self._first_failure or outage.given_up_at:
            outage = throttle.outages[origin] = Outage(now)
        outage.add(curi)
        if curi.attempt <= fetch.max_retries or outage.failures < MIN_FAILURES:
            return
        if not throttle.has_answered or outage.is_lasting(fetch.retry_delay, self._last_response, now):
            log.debug("%s is given up after %d tries in a row", origin, outage.failures)
            outage.give_up(curi, now)
            throttle.back_off, throttle.not_before = BackOff(), throttle.held_until

    def forget_outage(self, url: str) -> None:
        throttle = self[host_of(url)]
        if throttle.outages.pop(split_url(url)[0], None):
            self._unsaved.add(throttle)

    def given_up(self, throttle: HostThrottle, url: str, now: float) -> Outage | None:
        """The outage for which the URL's origin is given up, if it is."""
        outage = throttle.outage(url)
        return outage if outage and self._first_failure <= outage.given_up_at > now - GIVEN_UP_SECONDS else None

    def save(self, changes: Changes) -> None:
        for throttle in self._unsaved:
            saved = _StoredThrottle(
                not_before=throttle.not_before,
                crawl_delays=throttle.crawl_delays,
                back_off=throttle.back_off.seconds,
                held_until=throttle.held_until,
                pass_number=self._pass_number,
                has_answered=throttle.has_answered,
                outages=throttle.outages,
                prerequisite_tries=throttle.prerequisite_tries,
            )
            changes[Table.HOSTS.key(throttle.name, partition_of(throttle.name))] = msgspec.msgpack.encode(saved)
        self._unsaved.clear()

    def prune(self) -> None:
        """Drop idle throttles from memory if there are many. Call it only once the changes of `save` are on disk."""
        if len(self._throttles) > self._prune_at:
            self._throttles = {
                host: throttle
                for host, throttle in self._throttles.items()
                if throttle.connections or throttle.reservations or throttle in self._unsaved
            }
            self._prune_at = len(self._throttles) + _SPARE_HOSTS
