"""Ctrl-C and SIGTERM."""

import os
import signal
from collections.abc import Callable
from typing import NoReturn

INTERRUPTED = 130


def on_interrupt(action: Callable[[], object]) -> None:
    """Unlike the event loop's handlers, this one runs even while a processor blocks the loop."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: action())


def quit_at_once() -> NoReturn:
    """A crawl folder survives a kill at any moment, whereas a KeyboardInterrupt can be lost inside an import."""
    os._exit(INTERRUPTED)
