import time
from collections.abc import Callable

Clock = Callable[[], float]


def steady_clock() -> Clock:
    """Unix time, so that it can be stored, which does not jump when the system's clock is set."""
    offset = time.time() - time.monotonic()
    return lambda: time.monotonic() + offset
