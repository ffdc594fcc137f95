"""What a processor can know of the crawl that it runs in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from toecrawl.engine.clock import Clock
from toecrawl.engine.disk import Disk
from toecrawl.engine.dns import DnsCache
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.order import CrawlOrder
from toecrawl.engine.scope import Scope
from toecrawl.engine.uri import CrawlURI


@dataclass
class CrawlContext:
    order: CrawlOrder
    folder: Path
    scope: Scope
    frontier: Frontier
    dns: DnsCache
    clock: Clock
    disk: Disk = field(default_factory=Disk)

    holds: dict[str, str] = field(default_factory=dict)
    """While there is any, the crawl is paused, with the values as its reason. An operator's resume clears them."""

    guards: list[Callable[[CrawlURI], None]] = field(default_factory=list)
    """`preselect` shows them each URI that is in scope. They may finish it."""

    def __post_init__(self) -> None:
        self.scratch = self.folder / "state" / "scratch"
        """For temporary files. It is emptied at each start."""
