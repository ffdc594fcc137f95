"""The SeenFilter: answers "have I seen this URL?"."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import msgspec

from toecrawl.engine.order.plugin import Configurable


@dataclass(frozen=True)
class SeenContext:
    folder: Path
    """The folder for the filter's own files. It exists, and is emptied when a new pass begins."""
    crawl_id: str
    """A random id, which stays the same for as long as the crawl folder lives."""
    job_name: str
    pass_number: int
    """The number of this pass. Each pass begins with nothing seen."""


class UrlEvent(msgspec.Struct, array_like=True):
    """A URL was queued (`status` is None) or finished."""

    key: str
    url: str
    hops: str
    via: str
    status: int | None
    time: float


class SeenBatch(msgspec.Struct, array_like=True):
    """What one commit included. Positions count from 1 in each pass."""

    position: int
    keys: list[str]
    events: list[UrlEvent] = []
    """Empty unless the filter has `wants_events`."""


class SeenFilter(Configurable):
    """The set of URL keys that a crawl has seen. Subclass it and write `contains` and `add`.

    The crawl makes it crash-proof: a batch is committed to a journal before `add` gets it, and a filter that is opened
    is given the batches after the position that it says it has. All methods are called from one thread, and may block.
    A method may raise Unavailable: the crawl then pauses, closes the filter, and opens it again until that works.
    """

    saves: ClassVar[bool] = False
    """Whether what `save` has written can be relied on, so that the journal up to there may be deleted."""
    wants_events: ClassVar[bool] = False

    def open(self, context: SeenContext) -> int:
        """Open the filter, and return the position of its last batch. With 0, the whole journal is replayed to it."""
        return 0

    def contains(self, keys: Sequence[str]) -> Sequence[bool]:
        """For each key, whether it was added. Only a lossy filter may wrongly say yes, and none may wrongly say no."""
        raise NotImplementedError

    def add(self, batch: SeenBatch) -> None:
        """Add the batch's keys. Adding a key that the filter already has must do no harm."""
        raise NotImplementedError

    def save(self) -> None:
        """Make all that was added, and its position, survive a crash. Called now and then if `saves` is set."""

    def close(self) -> None:
        """Let go of files and connections, without saving."""

    def error_rate(self) -> float:
        """The chance, at present, that a new key is taken for a seen one."""
        return 0.0

    def warning(self) -> str:
        """A warning for the operator, shown once, such as that the filter is nearly full; empty while all is well."""
        return ""
