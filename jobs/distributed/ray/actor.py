"""One shard as a Ray actor."""

import asyncio
import contextlib
import os
from typing import Any

from ray.exceptions import RayError

from toecrawl.engine.web.dns import Resolver
from toecrawl.jobs.distributed.ray.node_disk import mark_in
from toecrawl.jobs.distributed.shard_server import ShardServer
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.process import allow_many_files
from toecrawl.jobs.rpc import NotListening, answer, serving


class ActorTransport:
    """Calls the shards' actors. `handles` has those that are alive, as far as this process knows."""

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
        self._transport = ActorTransport()
        self._held = contextlib.AsyncExitStack()

    async def open(self, folder: CrawlFolder, mark: str, resolver: Resolver) -> bool:
        """Start the shard server. Returns False if the shard's folder has gone since the driver looked."""
        if mark_in(folder.path) != mark:
            return False
        allow_many_files()
        self._server = ShardServer(folder, self._transport.exchange, resolver)
        # For `toecrawl collect`, which is no part of this run.
        await self._held.enter_async_context(serving(folder, self._server.handlers))
        return True

    async def set_secrets(self, secrets: dict[str, str]) -> None:
        os.environ.update(secrets)

    async def add_peers(self, peers: dict[int, Any]) -> None:
        self._transport.handles |= peers

    async def answer(self, request: bytes) -> bytes:
        return await answer(self._server.handlers, request)

    async def wait_for_death(self) -> None:
        """Never returns. The call fails when the actor dies, so the caller learns of that at once."""
        await asyncio.Event().wait()
