"""How the code that waits for a host or a tab tells its toe, so that a long wait takes no toe from other hosts."""

import asyncio
import contextlib
from collections.abc import Callable
from contextvars import ContextVar
from enum import StrEnum
from typing import Protocol

from toecrawl.engine.util.descriptors import descriptor_limit

MAX_WAITS = 2500


def most_waits() -> int:
    """How many URIs may wait for their hosts at once. Each may hold a socket."""
    return min(MAX_WAITS, descriptor_limit() // 4)


class Wait(StrEnum):
    """What a URI can wait for without a toe."""

    DNS = "an answer from DNS"
    CONNECTION = "a connection"
    FIRST_RESPONSE = "a first response"
    TAB = "a tab"


class Waiter(Protocol):
    task: asyncio.Task[None]

    def waiting_for(
        self, wait: Wait, seconds: float, is_over: Callable[[], bool] | None
    ) -> contextlib.AbstractContextManager[None]: ...

    async def rejoin(self) -> None: ...


current_toe: ContextVar[Waiter | None] = ContextVar("toe", default=None)


def _own_toe() -> Waiter | None:
    """The running toe. A task that a toe has started inherits its context, but is not the toe."""
    toe = current_toe.get()
    return toe if toe and toe.task is asyncio.current_task() else None


def waiting_for(
    wait: Wait, seconds: float, is_over: Callable[[], bool] | None = None
) -> contextlib.AbstractContextManager[None]:
    """A context around a wait of at most `seconds`. If it drags on, the toe steps aside and another takes its place."""
    toe = _own_toe()
    return toe.waiting_for(wait, seconds, is_over) if toe else contextlib.nullcontext()


async def rejoin() -> None:
    """Get a place among the toes again, if the running one has stepped aside. Call it before sending a request."""
    if toe := _own_toe():
        await toe.rejoin()
