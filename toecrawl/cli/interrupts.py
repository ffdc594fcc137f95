"""Handles Ctrl-C and SIGTERM."""

import os
import signal
from collections.abc import Callable
from typing import NoReturn

INTERRUPTED = 130


def on_interrupt(action: Callable[[], object]) -> None:
    """Run `action` on Ctrl-C or SIGTERM. Unlike the event loop's handlers, it runs even if the loop is blocked."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: action())


def quit_at_once() -> NoReturn:
    """Exit without clean-up. A crawl folder survives that, whereas a KeyboardInterrupt can be lost in an import."""
    os._exit(INTERRUPTED)
