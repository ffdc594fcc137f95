"""Handles Ctrl-C and SIGTERM."""

import os
import signal
from collections.abc import Callable
from typing import NoReturn

INTERRUPTED = 130


def on_interrupt(*actions: Callable[[], object]) -> None:
    """Run the actions on Ctrl-C or SIGTERM. Unlike the event loop's handlers, they run even if the loop is blocked."""

    def handle(number: int, frame: object) -> None:
        for action in actions:
            action()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)


def quit_at_once() -> NoReturn:
    """Exit without clean-up. A crawl folder survives that, whereas a KeyboardInterrupt can be lost in an import."""
    os._exit(INTERRUPTED)


def quit_on_the_next_interrupt() -> None:
    on_interrupt(quit_at_once)
