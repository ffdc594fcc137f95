"""What each filter would cost for a number of URLs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from toecrawl.frontier.seen.catalogue import BUILT_IN, IN_SERVERS
from toecrawl.frontier.seen.filters.scalable_bloom import ScalableBloomSeen
from toecrawl.frontier.seen.sizing import bloom_shape, predicted_error, scalable_prediction

URL_LENGTH = 73
_BLOOM_RATES = (0.0001, 0.001, 0.01)
_BITMAP_BITS_A_URL = 100


class Measured(NamedTuple):
    """A filter's measured size in bytes: its caches of a fixed size, and then its memory and disk for each URL."""

    caches: float
    memory: float
    disk: float


# Measured with the URLs of benchmarks/seen_filters.py, at up to a million. The lossy filters follow their formulas.
# Beside its caches, LevelDB needs its tables' indexes and Bloom filters in memory, and MongoDB its index.
MEASURED = {
    "leveldb": Measured(32e6, 4.5, 72),
    "memory": Measured(0, 162, 73),
    "md5": Measured(0, 16.4, 16),
    "trie": Measured(0, 42, 30),
    "sqlite": Measured(35e6, 0, 88),
    "redis": Measured(0, 80, 48),
    "mongodb": Measured(380e6, 67, 206),
}


@dataclass(frozen=True)
class Cost:
    name: str
    memory: float
    disk: float
    error_rate: float = 0.0
    settings: str = ""

    @property
    def in_job(self) -> str:
        """The filter with its settings, as it is written after `frontier.seen`."""
        return f"{{use: {self.name}, {self.settings}}}" if self.settings else self.name


def _lossy_costs(urls: int, memory: int) -> Iterator[Cost]:
    """The lossy filters' costs. `bitmap` and `bloom` shrink to fit `memory`, but `bloom` never errs over 1%."""
    bits = min(urls * _BITMAP_BITS_A_URL, memory * 8)
    yield Cost("bitmap", bits / 8, bits / 8, predicted_error(bits, 1, urls), f"bits: {bits}")

    rate = next((rate for rate in _BLOOM_RATES if bloom_shape(urls, rate)[0] <= memory * 8), _BLOOM_RATES[-1])
    bits = bloom_shape(urls, rate)[0]
    yield Cost("bloom", bits / 8, bits / 8, rate, f"capacity: {urls}, error_rate: {rate}")

    defaults = ScalableBloomSeen.Settings()
    bits, rate = scalable_prediction(defaults.capacity, defaults.error_rate, urls)
    yield Cost("scalable_bloom", bits / 8, bits / 8, rate)


def costs(urls: int, machines: int, memory: int) -> dict[str, Cost]:
    """Each filter's cost for one machine's share of the URLs, or for all of them if it is in a server."""
    share = -(-urls // machines)
    found = {cost.name: cost for cost in _lossy_costs(share, memory)}
    for name, measured in MEASURED.items():
        held = urls if name in IN_SERVERS else share
        found[name] = Cost(name, measured.caches + held * measured.memory, held * measured.disk)
    return {name: found[name] for name in BUILT_IN}
