"""The unit of a commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.uri import CrawlURI


class Fate(Enum):
    """What becomes of a leased URI: it is finished, tried again later, or moved to another queue."""

    DONE = "done"
    RETRY = "retry"
    MOVE = "move"
    LOADED = "loaded"
    """It leaves its queue without a trace: a page in the browser has fetched it, and so it is logged and counted."""


@dataclass(slots=True, eq=False)
class Outcome:
    """What a URI staged and what becomes of it, or just what a hook staged."""

    staged: Staged
    curi: CrawlURI | None = None
    fate: Fate = Fate.DONE
    retry_at: float = 0.0
    exchanges: Sequence["Outcome"] = ()
    """The further exchanges that processors made for the URI. They are committed with it."""
    on_committed: Callable[[], None] | None = None
