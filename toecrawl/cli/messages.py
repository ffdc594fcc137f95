"""What the commands print on stderr: log messages, notes, and the faults that are met in an archive."""

import contextlib
import logging
import sys
import time
from pathlib import Path

from toecrawl.cli import FAILED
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


def fault_line(path: Path, offset: int, cause: str) -> str:
    return printable(f"{path}, offset {offset}: {cause}")


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class FaultWarnings:
    """Prints an archive's faults as warnings, for a command that does what it can with the rest."""

    def __init__(self) -> None:
        self.exit_status = 0

    def __call__(self, path: Path, offset: int, cause: str) -> None:
        self.exit_status = FAILED
        note(f"warning: {fault_line(path, offset, cause)}")
