"""What the engine asks of a Frontier."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from toecrawl.engine.staging import Staged
from toecrawl.engine.store import Changes
from toecrawl.engine.uri import CrawlURI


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

    def lease(self, now: float) -> CrawlURI | None:
        """The best URI that politeness allows now."""

    def next_wake(self) -> float | None:
        """When `lease` may have more to give, if nothing else happens."""

    def belongs(self, curi: CrawlURI) -> bool:
        """False if, now that its address is known, the URI has to move to another queue."""

    def release(self, curi: CrawlURI, now: float) -> None:
        """Its fetch is over, so its queue and host may go on after their rest."""

    def give_back(self, curi: CrawlURI, now: float) -> None:
        """Lease it again later: after `curi.prerequisite`, if it has one."""

    def hold_host(self, host: str, until: float) -> None:
        """Fetch nothing from the host before this time."""

    def set_crawl_delay(self, origin: str, seconds: float, now: float) -> None:
        """Fetch from this origin's host one at a time, with this rest between. Zero lifts it."""

    def plan(self, outcomes: Sequence[Outcome], changes: Changes) -> Counter[str]:
        """Add to `changes` what the outcomes mean for the queues. Returns the change in queued URIs for each host."""

    def committed(self, now: float) -> None:
        """The last plan is on disk."""
