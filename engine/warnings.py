"""Processors' warnings, which the operator is shown until the processor withdraws them.

A warning is staged as a row, so that it is dropped, ordered and committed exactly as the processor's state is.
"""

import msgspec

from toecrawl.engine.storage.state import staged_now
from toecrawl.engine.storage.store import Changes, Table
from toecrawl.engine.util.text import printable

MAX_WARNINGS = 100
_MAX_CHARACTERS = 500
_PREFIX = Table.META.key("warning ")


class StandingWarning(msgspec.Struct):  # the name is public, in the API's schema
    processor: str
    message: str
    url: str = ""
    """A page that shows the problem."""

    def __str__(self) -> str:
        return f"{self.processor}: {self.message}" + (f"; see {self.url}" if self.url else "")


def stage_warning(processor: str, subject: str, message: str | None, url: str = "") -> None:
    warning = message and StandingWarning(processor, printable(message[:_MAX_CHARACTERS]), printable(url))
    staged_now().rows[_PREFIX + f"{processor} {subject}".encode()] = msgspec.json.encode(warning) if warning else None


def take_warnings(rows: Changes, active: dict[str, StandingWarning]) -> None:
    """Move the warnings among `rows` to `active`, which holds at most MAX_WARNINGS of each processor."""
    for key in [key for key in rows if key.startswith(_PREFIX)]:
        name, stored = key.removeprefix(_PREFIX).decode(), rows.pop(key)
        if stored is None:
            active.pop(name, None)
            continue
        warning = msgspec.json.decode(stored, type=StandingWarning)
        if name in active or sum(each.processor == warning.processor for each in active.values()) < MAX_WARNINGS:
            active[name] = warning
