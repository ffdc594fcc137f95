"""Carries a shard's outbox to the others, until each has acknowledged its parcels."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.run.service import Service
from toecrawl.engine.shard.controller import ShardController
from toecrawl.engine.shard.outbox import mismatch
from toecrawl.jobs.distributed.protocol import Switchboard, ask_shard
from toecrawl.jobs.rpc import NotListening

MAX_BACKLOG = 400
"""With more parcels than this for a shard that is taking them, no more is fetched. One that is away holds nobody up."""
_LOOK_SECONDS, _SECONDS_A_SHARD = 0.02, 0.005
_RETRY_SECONDS, _ANSWER_SECONDS = 0.2, 30


class Post(Service):
    def __init__(self, controller: ShardController, others: Switchboard) -> None:
        self._controller, self._others = controller, others
        self._mail, self._shard = controller.mail, controller.crawl.shard
        self._under_way: dict[int, asyncio.Task[None]] = {}
        self._away: set[int] = set()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        rounds = asyncio.create_task(self._go_round())
        try:
            yield
        finally:
            for task in (rounds, *self._under_way.values()):
                task.cancel()

    async def _go_round(self) -> None:
        mail = self._mail
        while True:
            # With many shards it goes less often, so that the number of calls grows only with theirs.
            await asyncio.sleep(max(_LOOK_SECONDS, _SECONDS_A_SHARD * self._shard.count))
            backlog = {
                other: waiting for other, sent in enumerate(mail.sent) if (waiting := sent - mail.acknowledged[other])
            }
            for other in () if self._controller.keeps_parcels else backlog.keys() - self._under_way.keys():
                self._controller.is_sending = True
                self._under_way[other] = self._controller.watch(
                    asyncio.create_task(self._deliver(other), name="the post")
                )
            self._controller.hold_back(any(backlog[other] > MAX_BACKLOG for other in backlog.keys() - self._away))

    async def _deliver(self, destination: int) -> None:
        first, parcels = self._mail.next_parcels(destination)
        sender = {"source": self._shard.number, "pass_number": self._controller.statistics.pass_number}
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                last = await ask_shard(
                    self._others, destination, "deliver", int, first=first, parcels=parcels, **sender
                )
        except (NotListening, TimeoutError, WrongState, CrawlError):  # a shard reports its own failure
            self._away.add(destination)
            await asyncio.sleep(_RETRY_SECONDS)
        else:
            if not first - 1 <= last <= self._mail.sent[destination]:
                raise mismatch(self._shard.number, destination)
            self._away.discard(destination)
            self._controller.acknowledge(destination, last)
        del self._under_way[destination]
        self._controller.is_sending = bool(self._under_way)
