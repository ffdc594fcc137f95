"""A deadline on a search by the `regex` package, in the processor time of the thread that searches."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import regex

T = TypeVar("T")
LOOP_SECONDS = 0.02
"""How long one search may hold the event loop, or the interpreter's lock."""


class NeedsThread(Exception):
    """A search needs longer than it may take on the event loop."""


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


def find_all(pattern: "regex.Pattern[str]", text: str, seconds: float) -> list[tuple[int, int]]:
    """The spans of the matches that are not empty. Raises TimeoutError after `seconds`, or NeedsThread before that."""
    spans: list[tuple[int, int]] = []
    deadline = time.thread_time() + seconds
    while (left := deadline - time.thread_time()) > 0:
        count, start = len(spans), spans[-1][1] if spans else 0
        # This keeps the interpreter's lock, since waiting for it after each of many matches would take far longer.
        with contextlib.suppress(TimeoutError, MemoryError):
            for match in pattern.finditer(text, start, concurrent=False, timeout=LOOP_SECONDS):
                if match[0]:
                    spans.append(match.span())
            return spans
        if _is_on_a_loop():
            raise NeedsThread
        if len(spans) == count:
            if not (span := within(left, partial(_next_span, pattern, text, start))):
                return spans
            spans.append(span)
    raise TimeoutError


def _next_span(pattern: "regex.Pattern[str]", text: str, start: int, timeout: float) -> tuple[int, int] | None:
    matches = pattern.finditer(text, start, concurrent=True, timeout=timeout)
    return next((match.span() for match in matches if match[0]), None)


def _is_on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
