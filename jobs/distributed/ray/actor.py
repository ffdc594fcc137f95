"""One shard as a Ray actor."""

import asyncio
import contextlib
import os
from typing import Any

from ray.exceptions import RayError

from toecrawl.engine.web.dns import Resolver
from toecrawl.jobs.distributed.ray.node_disk import mark_in
from toecrawl.jobs.distributed.shard_server import ShardHost
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.process import allow_many_files
from toecrawl.jobs.rpc import NotListening, answer, serving


class Actors:
    """The switchboard of a cluster: the shards that are alive, as far as this process knows."""

    def __init__(self) -> None:
        self.handles: dict[int, Any] = {}

    async def exchange(self, number: int, request: bytes) -> bytes:
        if number not in self.handles:
            raise NotListening
        try:
            reply: bytes = await self.handles[number].answer.remote(request)
        except RayError:
            raise NotListening from None
        return reply


class ShardActor:
    def __init__(self) -> None:
        self._others, self._held = Actors(), contextlib.AsyncExitStack()

    async def open(self, folder: CrawlFolder, mark: str, resolver: Resolver) -> bool:
        """False if the disk has gone since the driver looked."""
        if mark_in(folder.path) != mark:
            return False
        allow_many_files()
        self._host = ShardHost(folder, self._others, resolver)
        # For `toecrawl collect`, which is no part of this run.
        await self._held.enter_async_context(serving(folder, self._host.handlers))
        return True

    async def learn(self, secrets: dict[str, str]) -> None:
        os.environ.update(secrets)

    async def meet(self, others: dict[int, Any]) -> None:
        self._others.handles |= others

    async def answer(self, request: bytes) -> bytes:
        return await answer(self._host.handlers, request)

    async def live(self) -> None:
        """It never returns, so its caller learns of a death at once."""
        await asyncio.Event().wait()
