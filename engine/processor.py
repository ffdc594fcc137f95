"""The Processor: one step of the chain."""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.order.plugin import Configurable
from toecrawl.engine.storage.state import staged_now
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warnings import stage_warning

RESERVED_KEYS = frozenset({"use", "name", "enabled", "before", "after", "when"})


class Stage(IntEnum):
    """The five stages of the chain. The last three run only for URIs that got a response."""

    PREFETCH = 1
    FETCH = 2
    EXTRACT = 3
    WRITE = 4
    POSTPROCESS = 5


@dataclass(frozen=True)
class Batch:
    """What one commit made durable. `number` is the same if a batch is delivered again."""

    number: int
    statuses: dict[str, int]
    """Each finished URL and its status."""
    items: dict[str, list[dict[str, Any]]]
    """The emitted items by name."""


class Processor(Configurable):
    """Subclass it, set `stage`, and write `process`. One instance serves all the toes.

    If it raises, what it staged for that URI is dropped. In prefetch or fetch the URI then ends with status -5;
    later the chain goes on.
    """

    stage: ClassVar[Stage] = Stage.EXTRACT
    critical: ClassVar[bool] = False
    """Whether the crawl fails if it raises."""
    sees_prerequisites: ClassVar[bool] = False
    """Whether it is shown robots.txt and the like after they are fetched. Prefetch and fetch see every URI."""
    _shares_state: ClassVar[bool] = False
    """Whether every shard is sent what it writes to `state`, ahead of the links that were committed with it."""

    # Set before `open` is called.
    name: str
    crawl: CrawlContext
    state: MutableMapping[str, Any]

    def should_process(self, curi: CrawlURI) -> bool:
        return True

    async def process(self, curi: CrawlURI) -> None:
        """Do the work. Results are staged on `curi`."""

    def emit(self, name: str, item: Mapping[str, Any]) -> None:
        """`curi.emit` for the hooks, which have no URI."""
        staged_now().emit(name, item)

    def warn(self, subject: str, message: str | None, url: str = "") -> None:
        """Show a warning in the summary, the warnings report and the console, for the rest of the pass.

        It replaces an earlier one on the same subject. With None for a message, that one is withdrawn.
        """
        stage_warning(self.name, subject, message, url)

    async def open(self) -> None:
        """Called at the start of each run, before any URI."""

    async def prerequisite_fetched(self, curi: CrawlURI) -> None:
        """Called after the last try of a URL that this processor passed to `require`. It may require another."""

    async def committed(self, batch: Batch) -> None:
        """Called at least once for each commit, in order, even across a crash. The place for side effects."""

    async def pass_ended(self, complete: bool) -> None:
        """Called when nothing is left to fetch (`complete`) or a limit is reached."""

    async def close(self) -> None:
        """Called at the end of each run, however it ends."""
