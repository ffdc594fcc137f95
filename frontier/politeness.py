"""How long a queue rests, and the gate that all of a host's queues share."""

from dataclasses import dataclass, field

import msgspec

from toecrawl.engine.order.order import CrawlOrder, PolitenessOrder
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import partition_of
from toecrawl.frontier.back_off import BackOff

_SPARE_HOSTS = 10_000


def queue_rest(order: PolitenessOrder, fetch_seconds: float) -> float:
    return max(order.min_delay, min(order.max_delay, order.delay_factor * fetch_seconds))


class _Saved(msgspec.Struct, array_like=True):
    not_before: float
    crawl_delays: dict[str, float]
    back_off: float


@dataclass(slots=True, eq=False)
class HostGate:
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
    def pace(self) -> float:
        """The rest after each fetch from the host. While there is one, it has one connection."""
        return max(self.crawl_delay, self.back_off.seconds)

    @property
    def is_full(self) -> bool:
        return self.connections > 0 and (
            self.connections >= self.order.politeness.max_connections_per_host or self.pace > 0
        )


class HostGates:
    """Gates are read from disk when they are needed, and dropped from memory when they are not."""

    def __init__(self, store: Store, order: CrawlOrder) -> None:
        self._store, self._order = store, order
        self._gates: dict[str, HostGate] = {}
        self._unsaved: set[HostGate] = set()
        self._prune_at = _SPARE_HOSTS

    def __getitem__(self, host: str) -> HostGate:
        gate = self._gates.get(host)
        if gate is None:
            gate = self._gates[host] = HostGate(host, self._order.for_host(host))
            if value := self._store.get(Table.HOSTS.key(host, partition_of(host))):
                saved = msgspec.msgpack.decode(value, type=_Saved)
                gate.not_before, gate.crawl_delays = saved.not_before, saved.crawl_delays
                gate.back_off.seconds = saved.back_off
        return gate

    def order_changed(self) -> None:
        for host, gate in self._gates.items():
            gate.order = self._order.for_host(host)

    def hold(self, gate: HostGate, until: float) -> None:
        if until > gate.not_before:
            gate.not_before = until
            self._unsaved.add(gate)

    def set_crawl_delay(self, gate: HostGate, origin: str, seconds: float, now: float) -> None:
        if gate.crawl_delays.get(origin, 0) != seconds:
            gate.crawl_delays[origin] = seconds
            self._unsaved.add(gate)
            self._rest(gate, now)

    def fetched(self, gate: HostGate, curi: CrawlURI, now: float) -> None:
        if gate.back_off.learn(curi, gate.order.fetch.retry_delay, now):
            self._unsaved.add(gate)
        self._rest(gate, now)

    def _rest(self, gate: HostGate, now: float) -> None:
        if pace := gate.pace:
            self.hold(gate, now + pace)

    def save(self, changes: Changes) -> None:
        for gate in self._unsaved:
            saved = msgspec.msgpack.encode(_Saved(gate.not_before, gate.crawl_delays, gate.back_off.seconds))
            changes[Table.HOSTS.key(gate.name, partition_of(gate.name))] = saved
        self._unsaved.clear()

    def prune(self) -> None:
        """Call it only when what `save` gave is on disk."""
        if len(self._gates) > self._prune_at:
            self._gates = {name: g for name, g in self._gates.items() if g.connections or g in self._unsaved}
            self._prune_at = len(self._gates) + _SPARE_HOSTS
