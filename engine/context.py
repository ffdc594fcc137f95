"""What a processor can know of the crawl that it runs in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from toecrawl.engine.frontier import Frontier
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.history import History
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.clock import Clock
from toecrawl.engine.web.dns import DnsCache

COORDINATORS_HOLD = "the coordinator"
"""A shard has it while the whole crawl is paused."""


@dataclass
class CrawlContext:
    order: CrawlOrder
    folder: Path
    scope: Scope
    frontier: Frontier
    dns: DnsCache
    clock: Clock
    disk: Disk = field(default_factory=Disk)

    shard: Shard = ONLY_SHARD
    active_shards: int = 1
    """How many have URLs queued. They share `max_bandwidth` equally."""

    holds: dict[str, str] = field(default_factory=dict)
    """While there is any, the crawl is paused, with the values as its reason. An operator's resume clears them."""

    history: History = field(default_factory=History)
    priority_again: Callable[[str, int | None], int | None] = lambda url, last_status: 0
    """For a URL of an earlier pass that no link has led to in this one. With None it is not asked for."""
    guards: list[Callable[[CrawlURI], None]] = field(default_factory=list)
    """`preselect` shows them each URI that is in scope. They may finish it."""

    observers: list[Callable[[CrawlURI], None]] = field(default_factory=list)
    """They are shown each URI after the chain, whatever became of it. They may write state, and must not raise."""

    statistics: Statistics = field(default_factory=Statistics)
    """The counters of the pass, to be read only."""

    of_all_shards: Statistics | None = None
    """In `pass_ended`, if there are several shards: their counters added up."""

    failure: str = ""
    """In `close`: why the run has failed, if it has."""

    def __post_init__(self) -> None:
        self.scratch = self.shard.state_in(self.folder) / "scratch"
        """For temporary files. It is emptied at each start."""

    def own_holds(self) -> dict[str, str]:
        return {name: reason for name, reason in self.holds.items() if name != COORDINATORS_HOLD}
