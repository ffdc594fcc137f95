"""What the engine asks of a frontier: one small protocol for each kind of caller.

A frontier never waits. The time is passed in, and it says when to ask again.
"""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import Protocol

from toecrawl.engine.outcome import Outcome
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import Changes
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.pacing import Steps

Work = Callable[[], None]
"""A call that may block, to be made in the committer's thread."""


class Leases(Protocol):
    """What the dispatcher and the toes ask: which URI is fetched next.

    A leased URI is either handed to `give_back`, or to `release` and later, in an Outcome, to `QueueUpdates.plan`.
    """

    def lease(self, now: float) -> CrawlURI | None:
        """The best URI that politeness allows now."""

    def next_wake(self) -> float | None:
        """When `lease` may have more to give, if nothing else happens."""

    def is_probe(self, curi: CrawlURI) -> bool:
        """Whether the leased URI's host is not known to answer."""

    def is_first_visit(self, curi: CrawlURI) -> bool:
        """False if the leased URI has been finished in this pass, and was queued again to be fetched anew."""

    def belongs(self, curi: CrawlURI) -> bool:
        """False if the URI must be queued anew: its address puts it in another queue, or a Crawl-delay has come."""

    def release(self, curi: CrawlURI, now: float) -> None:
        """The URI's fetch is over, so its queue and host may go on after their delay."""

    def give_back(self, curi: CrawlURI, now: float) -> None:
        """Lease the URI again later: after `curi.prerequisite`, if it has one."""


class HostControl(Protocol):
    """The ways to slow down for a host, for whatever learns that it should be spared."""

    def hold_host(self, host: str, until: float) -> None:
        """Fetch nothing from the host before this time."""

    def set_crawl_delay(self, origin: str, seconds: float, now: float) -> None:
        """Fetch from this origin's host one URI at a time, with this delay between. Zero lifts it."""

    def set_refusals(self, is_refused: Callable[[str], bool]) -> None:
        """Say which URLs will not be fetched anyway, so that they wait for no delay of their host."""

    def reserve_host(self, host: str) -> None:
        """Lease nothing of this host until `release_host`, as when its queues would starve an exchange."""

    def release_host(self, host: str, now: float) -> None:
        """End a reservation."""


class HostSlots(HostControl, Protocol):
    """What the fetcher asks for: a connection to a host, for an exchange that waits in no queue."""

    def take_slot(self, curi: CrawlURI, now: float) -> float:
        """Take a connection to the reserved host and return 0, or return the seconds after which to ask again."""

    def release_slot(self, curi: CrawlURI, now: float) -> None:
        """Free the connection that the URI was fetched on."""


class QueueUpdates(Protocol):
    """The frontier's part in a commit. The committer calls these methods in this order.

    A page may have 200,000 links, so the long ones work in steps, between which URIs are leased and released.
    """

    def drop_known_links(self, curi: CrawlURI) -> None:
        """Take out the links that a plan would ignore. That is much quicker while they are in the CPU's cache."""

    def before_plan(self, outcomes: Sequence[Outcome]) -> Steps[Work | None]:
        """What has to be looked up before these can be planned. If that raises Unavailable, it is asked for again."""

    def plan(self, outcomes: Sequence[Outcome], changes: Changes, now: float) -> Steps[Counter[str]]:
        """Add to `changes` what the outcomes mean for the queues. Returns the change in queued URIs for each host."""

    def for_other_shards(self) -> Sequence[KnownUrl]:
        """The URLs that the last plan did not queue, since another shard owns them."""

    def report(self, statistics: Statistics) -> None:
        """Add to the statistics what only the frontier knows."""

    def committed(self, now: float) -> Steps[Work | None]:
        """The last plan is on disk."""

    def at_end(self) -> Work | None:
        """The run is over, however it went."""


class Backlog(Protocol):
    """What the controller asks: how much is left."""

    @property
    def queued(self) -> int:
        """How many URIs are not yet committed as done, leased ones included."""

    @property
    def included(self) -> Container[str]:
        """Some of the URLs that are already included, quick to ask. The container stays the same for the whole run."""

    @property
    def wants_commit(self) -> bool:
        """Whether the frontier needs a commit to go on, even an empty one."""


class Frontier(Leases, HostSlots, QueueUpdates, Backlog, Protocol):
    """A whole frontier, as a controller is given it."""
