"""The bandwidth caps. Bytes are counted once they are read, and the reader then waits until they are paid for."""

from collections.abc import Callable

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.util.clock import Clock
from toecrawl.engine.util.lru import LruCache

BURST_SECONDS = 0.25
CACHE_BYTES = 8 << 20


class TokenBucket:
    """A token bucket as two running totals, so that readers are served in turn and the rate can change as they wait."""

    __slots__ = ("_earned", "_time", "spent")

    def __init__(self, now: float) -> None:
        self.spent, self._earned, self._time = 0, 0.0, now

    def _earn(self, rate: int, now: float) -> None:
        self._earned = min(self._earned + (now - self._time) * rate, self.spent + rate * BURST_SECONDS)
        self._time = now

    def spend(self, count: int, rate: int, now: float) -> int:
        """Spend `count` bytes, and return the total that must be earned before the reader goes on."""
        self._earn(rate, now)
        self.spent += count
        return self.spent

    def seconds_until(self, mark: int, rate: int, now: float) -> float:
        self._earn(rate, now)
        return max(0, (mark - self._earned) / rate)


class Bandwidth:
    """The buckets of one shard, which has an equal part of the crawl's cap and the whole cap of each of its hosts."""

    def __init__(
        self,
        order: CrawlOrder,
        clock: Clock,
        active_shards: Callable[[], int] = lambda: 1,
        waits: dict[str, float] | None = None,
    ) -> None:
        self._waits = {} if waits is None else waits
        self.clock, self._order, self._active_shards = clock, order, active_shards
        self._crawl_bucket = TokenBucket(clock())
        self._hosts: LruCache[TokenBucket] = LruCache(CACHE_BYTES)

    def caps(self, host: str) -> list[tuple[TokenBucket, int]]:
        """The buckets that bind this host now, each with its rate."""
        politeness = self._order.for_host(host).politeness
        whole = politeness.max_bandwidth
        caps = [(self._crawl_bucket, max(1, whole // self._active_shards()))] if whole else []
        if politeness.max_bandwidth_per_host:
            bucket = self._hosts.get(host) or self._hosts.put(host, TokenBucket(self.clock()), 400 + len(host))
            caps.append((bucket, politeness.max_bandwidth_per_host))
        return caps

    def note_wait(self, bucket: TokenBucket, now: float) -> None:
        self._waits["max_bandwidth" if bucket is self._crawl_bucket else "max_bandwidth_per_host"] = now


class Meter:
    """Counts one fetch's bytes against the caps. The fetch first waits for all that was read before it."""

    __slots__ = ("_bandwidth", "_host", "_marks")

    def __init__(self, bandwidth: Bandwidth, host: str) -> None:
        self._bandwidth, self._host = bandwidth, host
        self._marks: dict[TokenBucket, int] = {}
        self.count(0)

    def count(self, size: int) -> None:
        caps, clock = self._bandwidth.caps(self._host), self._bandwidth.clock
        self._marks = {bucket: bucket.spend(size, rate, clock()) for bucket, rate in caps} if caps else {}

    def wait(self) -> float:
        """The seconds until the fetch may read again, at the present rates."""
        if not self._marks:
            return 0
        caps, now = self._bandwidth.caps(self._host), self._bandwidth.clock()
        longest = 0.0
        for bucket, rate in caps:
            if seconds := bucket.seconds_until(self._marks.get(bucket, 0), rate, now):
                self._bandwidth.note_wait(bucket, now)
                longest = max(longest, seconds)
        return longest
