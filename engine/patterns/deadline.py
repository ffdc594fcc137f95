"""A deadline on a search by the `regex` package, in the processor time of the thread that searches."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
LOOP_SECONDS = 0.02
"""How long one search may hold the event loop, or the interpreter's lock."""


def within(seconds: float, search: Callable[[float], T]) -> T:
    """Call `search(timeout)`, and raise TimeoutError only once it has itself had most of `seconds`.

    The package counts the processor time of the whole process, so busy threads can use up a harmless search's time.
    """
    timeout, started = seconds, time.thread_time()
    while True:
        try:
            return search(timeout)
        except MemoryError:  # the package's own limit on the places to backtrack to
            raise TimeoutError from None
        except TimeoutError:
            if time.thread_time() - started >= 0.75 * seconds:
                raise
            timeout = 3 * seconds
