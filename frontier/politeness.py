"""Politeness: a queue's delay after each fetch, and the host throttle that all of a host's queues share."""

import logging
from dataclasses import dataclass, field

import msgspec

from toecrawl.engine.order.order import CrawlOrder, PolitenessOrder
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import partition_of
from toecrawl.frontier.back_off import BackOff

_SPARE_HOSTS = 10_000
_POLL_SECONDS = 0.01
log = logging.getLogger(__name__)


def politeness_delay(order: PolitenessOrder, fetch_seconds: float) -> float:
    return max(order.min_delay, min(order.max_delay, order.delay_factor * fetch_seconds))


class _StoredThrottle(msgspec.Struct, array_like=True):
    not_before: float
    crawl_delays: dict[str, float]
    back_off: float


@dataclass(slots=True, eq=False)
class HostThrottle:
    """What limits fetches from one host: its connection cap, Crawl-delay, Retry-After and back-off."""

    name: str
    order: CrawlOrder
    """The job's settings, with this host's overrides applied."""
    not_before: float = 0.0
    crawl_delays: dict[str, float] = field(default_factory=dict)
    """The Crawl-delay of each origin. The longest holds for the whole host."""
    back_off: BackOff = field(default_factory=BackOff)
    connections: int = 0
    reservations: int = 0
    """Further exchanges that wait for the host or are under way. While there is any, its queues get no turn."""
    last_fetch_ended: float = 0.0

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

    def take_slot(self, now: float) -> float:
        """Give an exchange a connection and return 0, or return how long it should wait. `min_delay` holds too."""
        min_delay = self.order.politeness.min_delay
        if (wait := max(self.not_before, self.last_fetch_ended + min_delay) - now) > 0:
            return wait
        if self.connections and (min_delay or self._has_no_connection_left()):
            return _POLL_SECONDS
        self.connections += 1
        return 0


class HostThrottles:
    """The throttles by host name. Each is read from disk when it is needed, and dropped from memory when not."""

    def __init__(self, store: Store, order: CrawlOrder) -> None:
        self._store, self._order = store, order
        self._throttles: dict[str, HostThrottle] = {}
        self._unsaved: set[HostThrottle] = set()
        self._prune_at = _SPARE_HOSTS

    def __getitem__(self, host: str) -> HostThrottle:
        throttle = self._throttles.get(host)
        if throttle is None:
            throttle = self._throttles[host] = HostThrottle(host, self._order.for_host(host))
            if value := self._store.get(Table.HOSTS.key(host, partition_of(host))):
                saved = msgspec.msgpack.decode(value, type=_StoredThrottle)
                throttle.not_before, throttle.crawl_delays = saved.not_before, saved.crawl_delays
                throttle.back_off.seconds = saved.back_off
        return throttle

    def order_changed(self) -> None:
        for host, throttle in self._throttles.items():
            throttle.order = self._order.for_host(host)

    def hold(self, throttle: HostThrottle, until: float) -> None:
        if until > throttle.not_before:
            throttle.not_before = until
            self._unsaved.add(throttle)

    def set_crawl_delay(self, throttle: HostThrottle, origin: str, seconds: float, now: float) -> None:
        if throttle.crawl_delays.get(origin, 0) != seconds:
            log.debug("%s has a Crawl-delay of %g s", origin, seconds)
            throttle.crawl_delays[origin] = seconds
            self._unsaved.add(throttle)
            self._start_delay(throttle, now)

    def fetched(self, throttle: HostThrottle, curi: CrawlURI, now: float) -> None:
        throttle.last_fetch_ended = now
        if throttle.back_off.update(curi, throttle.order.fetch.retry_delay, now):
            log.debug("%s: back-off is %.2f s after status %d", throttle.name, throttle.back_off.seconds, curi.status)
            self._unsaved.add(throttle)
        self._start_delay(throttle, now)

    def _start_delay(self, throttle: HostThrottle, now: float) -> None:
        if delay := throttle.delay:
            self.hold(throttle, now + delay)

    def save(self, changes: Changes) -> None:
        for throttle in self._unsaved:
            saved = _StoredThrottle(throttle.not_before, throttle.crawl_delays, throttle.back_off.seconds)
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
