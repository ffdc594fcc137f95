"""Shows toecrawl's log messages on stderr."""

import contextlib
import logging
import sys
import time

from toecrawl.engine.util.text import printable

_root = logging.getLogger("toecrawl")


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = ""
        if record.levelno >= logging.WARNING:
            label = f"{record.levelname.lower()}: "
        elif record.levelno < logging.INFO:
            module = record.name.removeprefix("toecrawl.")
            label = f"debug: {time.strftime('%H:%M:%S', time.localtime(record.created))} {module}: "
        # sys.stderr is looked up each time, since the live display replaces it to keep its own line last.
        with contextlib.suppress(OSError):
            print(label + printable(record.getMessage()), file=sys.stderr)


_handler = _ToStderr()


def show_messages(level: int = logging.INFO) -> None:
    """Show messages from this level up. A second call can only show more."""
    _root.addHandler(_handler)
    _root.setLevel(min(level, _root.level or level))
    _root.propagate = False
