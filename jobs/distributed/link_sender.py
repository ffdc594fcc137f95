"""The link sender: delivers the link batches in a shard's outbox, again and again until they are acknowledged."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.run.service import Service
from toecrawl.engine.shard.controller import ShardController
from toecrawl.engine.shard.outbox import mismatch
from toecrawl.jobs.distributed.protocol import RpcTransport, ask_shard
from toecrawl.jobs.rpc import NotListening

MAX_BACKLOG = 400
"""Fetching waits while more batches than this wait for a reachable shard. An unreachable one holds nobody up."""
_LOOK_SECONDS, _SECONDS_PER_SHARD = 0.02, 0.005
_RETRY_SECONDS, _ANSWER_SECONDS = 0.2, 30
log = logging.getLogger(__name__)


class LinkSender(Service):
    def __init__(self, controller: ShardController, transport: RpcTransport) -> None:
        self._controller, self._transport = controller, transport
        self._outbox, self._shard = controller.outbox, controller.crawl.shard
        self._under_way: dict[int, asyncio.Task[None]] = {}
        self._unreachable: set[int] = set()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        rounds = asyncio.create_task(self._send_rounds())
        try:
            yield
        finally:
            for task in (rounds, *self._under_way.values()):
                task.cancel()

    async def _send_rounds(self) -> None:
        controller, outbox = self._controller, self._outbox
        while True:
            # With many shards rounds are rarer, so that calls grow with the number of shards and not its square.
            await asyncio.sleep(max(_LOOK_SECONDS, _SECONDS_PER_SHARD * self._shard.count))
            backlog = [sent - acknowledged for sent, acknowledged in zip(outbox.sent, outbox.acknowledged, strict=True)]
            for other, waiting in enumerate(backlog):
                if waiting and other not in self._under_way and not controller.is_outbox_frozen:
                    controller.is_sending = True
                    delivery = asyncio.create_task(self._deliver(other), name="the link sender")
                    self._under_way[other] = controller.watch(delivery)
            reachable = (waiting for other, waiting in enumerate(backlog) if other not in self._unreachable)
            controller.hold_back(any(waiting > MAX_BACKLOG for waiting in reachable))

    async def _deliver(self, destination: int) -> None:
        first, batches = self._outbox.next_batches(destination)
        pass_number = self._controller.statistics.pass_number
        request = {"source": self._shard.number, "pass_number": pass_number, "first": first, "batches": batches}
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                last = await ask_shard(self._transport, destination, "deliver", int, **request)
        except (NotListening, TimeoutError, WrongState, CrawlError):  # a shard reports its own failure
            if destination not in self._unreachable:
                log.debug("shard %d takes no links now, so its batches are kept from number %d on", destination, first)
            self._unreachable.add(destination)
            await asyncio.sleep(_RETRY_SECONDS)
        else:
            if not first - 1 <= last <= self._outbox.sent[destination]:
                raise mismatch(self._shard.number, destination)
            self._unreachable.discard(destination)
            self._controller.acknowledge(destination, last)
        del self._under_way[destination]
        self._controller.is_sending = bool(self._under_way)
