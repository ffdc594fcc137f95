"""The Service: a part that runs beside a crawl, such as the control socket or the watch on disk space."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any

Handlers = Mapping[str, Callable[..., Any]]
"""Commands and queries, by the names under which they are asked for."""


class Service:
    """A controller builds its services, and calls each of these hooks on all of them in their order."""

    @property
    def handlers(self) -> Handlers:
        """What the service answers on the control socket."""
        return {}

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        """A context that is entered for the length of the run."""
        return contextlib.nullcontext()

    async def before_seeds(self) -> None:
        """Called once the processors are open. It may commit."""

    def before_fetch(self) -> None:
        """Called for each try of each URI. It may pause the crawl."""

    def ended(self) -> None:
        """Called when the crawl's state is final and the store is still open."""


@contextlib.asynccontextmanager
async def in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run the work as a task for the length of the context."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
