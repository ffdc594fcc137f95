"""The crawl's clock."""

import time
from collections.abc import Callable

Clock = Callable[[], float]


def steady_clock() -> Clock:
    """A clock that gives Unix time, which can be stored, and does not jump when the system's clock is set."""
    offset = time.time() - time.monotonic()
    return lambda: time.monotonic() + offset
