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
    """For the filter's own files. It exists, and is emptied when a new pass begins."""
    crawl_id: str
    """Random, and the same for as long as the crawl folder lives."""
    job_name: str
    pass_number: int
    """Each pass begins with nothing seen."""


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
    """Subclass it and write `contains` and `add`. The crawl makes it crash-proof.

    A batch is first committed to a journal, and only then given to `add`. Whenever the filter is opened, it is given
    the batches after the position that it says it has. All methods are called from one thread, and may block.
    A method may raise Unavailable: the crawl then pauses, closes the filter, and opens it again until that works.
    """

    saves: ClassVar[bool] = False
    """Whether what `save` has written can be relied on, so that the journal up to there may be deleted."""
    wants_events: ClassVar[bool] = False

    def open(self, context: SeenContext) -> int:
        """Returns the position of the last batch that it has. With 0 it is told everything again."""
        return 0

    def contains(self, keys: Sequence[str]) -> Sequence[bool]:
        """For each key, whether it was added. Only a lossy filter may wrongly say yes, and none may wrongly say no."""
        raise NotImplementedError

    def add(self, batch: SeenBatch) -> None:
        """It must do no harm if it already has some of the keys."""
        raise NotImplementedError

    def save(self) -> None:
        """Make all that was added, and its position, survive a crash. Called now and then if `saves` is set."""

    def close(self) -> None:
        """Let go of files and connections, without saving."""

    def error_rate(self) -> float:
        """The chance, at present, that a new key is taken for a seen one."""
        return 0.0

    def warning(self) -> str:
        """What the operator should be told once, such as that it is nearly full; empty while all is well."""
        return ""
