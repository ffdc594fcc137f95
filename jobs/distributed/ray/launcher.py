"""Shards as Ray actors, each on the node that holds its disk."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray

from toecrawl.engine.shard.partition import MAX_SHARDS, Shard
from toecrawl.engine.web.dns import Resolver
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.distributed.ray.actor import Actors, ShardActor
from toecrawl.jobs.distributed.ray.job_bundle import Shipment
from toecrawl.jobs.distributed.ray.node_disk import make_shard
from toecrawl.jobs.distributed.ray.nodes import Lost, Node, Nodes, absence, find_shard, plain_errors
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.state.placement import Placement, ShardLocation, is_on_a_cluster

_LOOK_SECONDS, _SILENT_SECONDS, _REMINDER_SECONDS = 0.5, 15.0, 60.0
log = logging.getLogger(__name__)


@dataclass
class _Life:
    node: Node
    path: Path
    actor: Any
    has_met: dict[int, Any] = field(default_factory=dict)

    async def give(self, shipment: Shipment) -> None:
        await shipment.send(self.node, self.path)
        with plain_errors(self.node.name):
            await self.actor.learn.remote(shipment.secrets)


class ClusterCrew(Actors):
    def __init__(self, folder: CrawlFolder, name: str, count: int, resolver: Resolver) -> None:
        super().__init__()
        self._folder, self._count, self._resolver = folder, count, resolver
        self._shipment = self._pack()
        if not is_on_a_cluster(folder):
            Placement.new(name).save(folder)
        self._placement = Placement.load(folder)
        self._nodes = Nodes(self._placement.crawl)
        self._placing, self._sending = asyncio.Lock(), asyncio.Lock()
        self._lives: dict[int, _Life] = {}
        self._awaited: dict[int, str] = {}

    def trouble(self) -> str:
        if not self._awaited:
            return ""
        return f"waiting for {counted(len(self._awaited), 'shard')}: {self._awaited[min(self._awaited)]}"

    def _pack(self) -> Shipment:
        folder = self._folder
        checked = check_job(load_job(folder.job_file), needs_secrets=False)
        with naming_the_file(folder):
            return Shipment(checked, folder.state / "scratch", folder.seeds_survey)

    async def send_the_job(self) -> None:
        """Again, after an edit. A shard that is not running gets it when it starts."""
        async with self._sending:
            self._shipment = await asyncio.to_thread(self._pack)
            for life in list(self._lives.values()):
                with contextlib.suppress(Lost):
                    await life.give(self._shipment)

    async def exchange(self, number: int, request: bytes) -> bytes:
        if life := self._lives.get(number):
            new = {other: handle for other, handle in self.handles.items() if life.has_met.get(other) is not handle}
            if new:
                life.has_met |= new
                life.actor.meet.remote(new)
        return await super().exchange(number, request)

    async def keep(self, number: int) -> str:
        await self._place_the_rest()
        node, path = await self._wait_for(number)
        folder, mark = CrawlFolder(path, Shard(number, self._count)), self._placement.homes[number].mark
        life = _Life(node, path, actor := node.start(ShardActor, max_concurrency=4 * MAX_SHARDS))
        try:
            with contextlib.suppress(Lost), plain_errors(node.name):
                if await actor.open.remote(folder, mark, self._resolver):
                    sent = None
                    while sent is not self._shipment:
                        await life.give(sent := self._shipment)
                    self.handles[number], self._lives[number] = actor, life
                    await actor.live.remote()
        finally:
            self.handles.pop(number, None)
            self._lives.pop(number, None)
            ray.kill(actor)
        node.forget()
        return f"was lost on {node.name}"

    async def _place_the_rest(self) -> None:
        """By the nodes' cores. If this is cut short, it leaves folders whose marks nobody knows, and that are empty."""
        async with self._placing:
            placement = self._placement
            if not (rest := [number for number in range(self._count) if number not in placement.homes]):
                return
            nodes, given, homes = await self._nodes.with_cores(), Counter[Node](), {}
            for number in rest:
                node, mark = min(nodes, key=lambda each: (given[each] + 1) / each.cores), secrets.token_hex(8)
                given[node] += 1
                path = node.shards[mark] = await node.run(make_shard, placement.crawl, Shard(number, self._count), mark)
                homes[number] = ShardLocation(mark, f"{path} on {node.name}")
            placement.homes |= homes
            self._save()
            log.info("placed %s on %s", counted(len(rest), "shard"), counted(len(given), "node"))

    async def _wait_for(self, number: int) -> tuple[Node, Path]:
        began, told = time.monotonic(), None
        while not (found := find_shard(nodes := await self._nodes.look(_LOOK_SECONDS), self._placement, number)):
            now = time.monotonic()
            if all(node.answered for node in nodes) or now > began + _SILENT_SECONDS:
                reason = self._awaited[number] = absence(nodes, self._placement, number)
                if told is None or now > told + _REMINDER_SECONDS:
                    told = now
                    log.warning("%s. The crawl waits for it, and keeps its links", reason)
            await asyncio.sleep(_LOOK_SECONDS)
        home, place = self._placement.homes[number], f"{found[1]} on {found[0].name}"
        if self._awaited.pop(number, None):
            log.info("shard %d is back, in %s", number, place)
        if home.last_seen != place:
            home.last_seen = place
            self._save()
        return found

    def _save(self) -> None:
        with naming_the_file(self._folder):
            self._placement.save(self._folder)
