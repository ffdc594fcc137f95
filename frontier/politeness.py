"""How long a queue rests, and the gate that all of a host's queues share."""

from dataclasses import dataclass, field

import msgspec

from toecrawl.engine.order.order import CrawlOrder, PolitenessOrder
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import partition_of
from toecrawl.frontier.back_off import BackOff

_SPARE_HOSTS = 10_000


def politeness_delay(order: PolitenessOrder, fetch_seconds: float) -> float:
    return max(order.min_delay, min(order.max_delay, order.delay_factor * fetch_seconds))


class _StoredThrottle(msgspec.Struct, array_like=True):
    not_before: float
    crawl_delays: dict[str, float]
    back_off: float


@dataclass(slots=True, eq=False)
class HostThrottle:
    name: str
    order: CrawlOrder
    """With this host's overrides."""
    not_before: float = 0.0
    crawl_delays: dict[str, float] = field(default_factory=dict)
    """By origin. The longest binds the host."""
    back_off: BackOff = field(default_factory=BackOff)
    connections: int = 0

    @property
    def crawl_delay(self) -> float:
        if not self.crawl_delays or self.order.politeness.robots == "ignore":
            return 0
        return min(max(self.crawl_delays.values()), self.order.politeness.max_crawl_delay)

    @property
    def delay(self) -> float:
        """The rest after each fetch from the host. While there is one, it has one connection."""
        return max(self.crawl_delay, self.back_off.seconds)

    @property
    def is_full(self) -> bool:
        return self.connections > 0 and (
            self.connections >= self.order.politeness.max_connections_per_host or self.delay > 0
        )


class HostThrottles:
    """Gates are read from disk when they are needed, and dropped from memory when they are not."""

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
            throttle.crawl_delays[origin] = seconds
            self._unsaved.add(throttle)
            self._start_delay(throttle, now)

    def fetched(self, throttle: HostThrottle, curi: CrawlURI, now: float) -> None:
        if throttle.back_off.update(curi, throttle.order.fetch.retry_delay, now):
            self._unsaved.add(throttle)
        self._start_delay(throttle, now)

    def _start_delay(self, throttle: HostThrottle, now: float) -> None:
        if delay := throttle.delay:
            self.hold(throttle, now + delay)

    def save(self, changes: Changes) -> None:
        for throttle in self._unsaved:
            saved = msgspec.msgpack.encode(
                _StoredThrottle(throttle.not_before, throttle.crawl_delays, throttle.back_off.seconds)
            )
            changes[Table.HOSTS.key(throttle.name, partition_of(throttle.name))] = saved
        self._unsaved.clear()

    def prune(self) -> None:
        """Call it only when what `save` gave is on disk."""
        if len(self._throttles) > self._prune_at:
            self._throttles = {
                name: each for name, each in self._throttles.items() if each.connections or each in self._unsaved
            }
            self._prune_at = len(self._throttles) + _SPARE_HOSTS
