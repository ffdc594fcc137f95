"""Pacing for a loop over many items whose cost is not known beforehand, such as URLs to ask the scope about."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")
SLICE_SECONDS = 0.01


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """The items, with a turn for other tasks whenever the work on them has held the event loop for a slice."""
    slice_ends = time.monotonic() + SLICE_SECONDS
    for item in items:
        yield item
        if time.monotonic() > slice_ends:
            await asyncio.sleep(0)
            slice_ends = time.monotonic() + SLICE_SECONDS
