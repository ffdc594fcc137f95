"""Long loops that must run on the event loop, as those that write a processor's state do."""

import asyncio
import time
from collections.abc import AsyncIterator, Generator, Iterable, Iterator
from itertools import islice
from typing import TypeVar, cast

import msgspec

T = TypeVar("T")
Steps = Generator[None, None, T]
"""Work that yields wherever other tasks may have a turn, and returns its result."""
SLICE_SECONDS = 0.01
_A_STEP = 200
PIECE_CHARACTERS = 1 << 20


async def paced(values: Iterable[T]) -> AsyncIterator[T]:
    """The values, with a turn for other tasks whenever the loop over them has run for a slice of time."""
    due = time.monotonic() + SLICE_SECONDS
    for value in values:
        yield value
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + SLICE_SECONDS


def step_by_step(values: Iterable[T]) -> Iterator[list[T]]:
    """The values in lists that are short enough for one step each."""
    values = iter(values)
    while some := list(islice(values, _A_STEP)):
        yield some


def at_once(steps: Steps[T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return cast(T, end.value)


async def in_slices(steps: Steps[T]) -> T:
    """Do the steps, with a turn for other tasks after each slice of time."""
    due = time.monotonic() + SLICE_SECONDS
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return cast(T, end.value)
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
