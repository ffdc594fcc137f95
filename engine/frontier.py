"""What the engine asks of a Frontier."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Protocol

from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.storage.store import Changes
from toecrawl.engine.uri import CrawlURI

if TYPE_CHECKING:
    from toecrawl.engine.statistics import Statistics


Work = Callable[[], None]
"""Something that may block. It is done in the committer's thread."""


class Fate(Enum):
    DONE = "done"
    RETRY = "retry"
    MOVE = "move"


@dataclass(slots=True, eq=False)
class Outcome:
    """One unit of a commit: what a URI staged and what becomes of it, or just what a hook staged."""

    staged: Staged
    curi: CrawlURI | None = None
    fate: Fate = Fate.DONE
    retry_at: float = 0.0


class Frontier(Protocol):
    """Decides what is fetched next. It never waits: the time is passed in, and `next_wake` says when to ask again.

    A leased URI is either handed to `give_back`, or to `release` and later, in an Outcome, to `plan`.
    """

    @property
    def queued(self) -> int:
        """How many URIs are not yet committed as done, leased ones included."""

    @property
    def included(self) -> Container[str]:
        """Some of the URLs that are already included, quick to ask. The others are found out by `plan`."""

    @property
    def wants_commit(self) -> bool:
        """Whether it needs a commit to go on, even an empty one."""

    def lease(self, now: float) -> CrawlURI | None:
        """The best URI that politeness allows now."""

    def next_wake(self) -> float | None:
        """When `lease` may have more to give, if nothing else happens."""

    def belongs(self, curi: CrawlURI) -> bool:
        """False if the URI must be queued anew: its address puts it in another queue, or a Crawl-delay has come."""

    def release(self, curi: CrawlURI, now: float) -> None:
        """Its fetch is over, so its queue and host may go on after their rest."""

    def give_back(self, curi: CrawlURI, now: float) -> None:
        """Lease it again later: after `curi.prerequisite`, if it has one."""

    def hold_host(self, host: str, until: float) -> None:
        """Fetch nothing from the host before this time."""

    def set_crawl_delay(self, origin: str, seconds: float, now: float) -> None:
        """Fetch from this origin's host one at a time, with this rest between. Zero lifts it."""

    def before_plan(self, outcomes: Sequence[Outcome]) -> Work | None:
        """What has to be looked up before these can be planned. If that raises Unavailable, it is asked for again."""

    def plan(self, outcomes: Sequence[Outcome], changes: Changes, now: float) -> Counter[str]:
        """Add to `changes` what the outcomes mean for the queues. Returns the change in queued URIs for each host."""

    def for_other_shards(self) -> Sequence[KnownUrl]:
        """The URLs that the last plan did not queue, since another shard owns them."""

    def report(self, statistics: "Statistics") -> None:
        """Add what only the frontier knows."""

    def committed(self, now: float) -> Work | None:
        """The last plan is on disk."""

    def at_end(self) -> Work | None:
        """The run is over, however it went."""
