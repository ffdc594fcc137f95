"""Long loops that must run on the event loop, as those that write a processor's state do."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")
SLICE_SECONDS = 0.01


async def paced(values: Iterable[T]) -> AsyncIterator[T]:
    """The values, with a turn for other tasks whenever the loop over them has run for a slice of time."""
    due = time.monotonic() + SLICE_SECONDS
    for value in values:
        yield value
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + SLICE_SECONDS
