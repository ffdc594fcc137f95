"""Shows the faults that are met while an archive is read."""

import sys
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.engine.util.text import printable


def fault_line(path: Path, offset: int, cause: str) -> str:
    return printable(f"{path}, offset {offset}: {cause}")


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


class Warnings:
    """For a command that does what it can with the rest."""

    def __init__(self) -> None:
        self.exit_status = 0

    def __call__(self, path: Path, offset: int, cause: str) -> None:
        self.exit_status = FAILED
        note(f"warning: {fault_line(path, offset, cause)}")
