"""Long loops that must run on the event loop, as those that write a processor's state do."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

import msgspec

T = TypeVar("T")
SLICE_SECONDS = 0.01
PIECE_CHARACTERS = 1 << 20


async def paced(values: Iterable[T]) -> AsyncIterator[T]:
    """The values, with a turn for other tasks whenever the loop over them has run for a slice of time."""
    due = time.monotonic() + SLICE_SECONDS
    for value in values:
        yield value
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + SLICE_SECONDS


async def ready_to_emit(text: str) -> str | msgspec.Raw:
    """A text for an item. A long one is made JSON here, piece by piece, since `emit` would do it all at once."""
    if len(text) <= PIECE_CHARACTERS:
        return text
    starts = range(0, len(text), PIECE_CHARACTERS)
    pieces = [msgspec.json.encode(text[start : start + PIECE_CHARACTERS])[1:-1] async for start in paced(starts)]
    return msgspec.Raw(await asyncio.to_thread(b"".join, [b'"', *pieces, b'"']))
