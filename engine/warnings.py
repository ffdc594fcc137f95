"""Standing warnings: what a processor wants the operator to know, for as long as it is true.

One is staged as a row, so that it is dropped, ordered and committed exactly as the processor's state is.
"""

import msgspec

from toecrawl.engine.storage.state import staged_now
from toecrawl.engine.storage.store import Changes, Table
from toecrawl.engine.util.text import printable

MAX_WARNINGS = 100
_MAX_CHARACTERS = 500
_PREFIX = Table.META.key("warning ")


class StandingWarning(msgspec.Struct):
    processor: str
    message: str
    url: str = ""
    """A page that shows it."""

    def __str__(self) -> str:
        return f"{self.processor}: {self.message}" + (f"; see {self.url}" if self.url else "")


def stage_warning(processor: str, subject: str, message: str | None, url: str = "") -> None:
    warning = message and StandingWarning(processor, printable(message[:_MAX_CHARACTERS]), printable(url))
    staged_now().rows[_PREFIX + f"{processor} {subject}".encode()] = msgspec.json.encode(warning) if warning else None


def take_warnings(rows: Changes, standing: dict[str, StandingWarning]) -> None:
    """Move those among `rows` to `standing`, which has room for only so many of each processor."""
    for key in [key for key in rows if key.startswith(_PREFIX)]:
        name, stored = key.removeprefix(_PREFIX).decode(), rows.pop(key)
        if stored is None:
            standing.pop(name, None)
            continue
        warning = msgspec.json.decode(stored, type=StandingWarning)
        if name in standing or sum(each.processor == warning.processor for each in standing.values()) < MAX_WARNINGS:
            standing[name] = warning
