"""The launcher that runs shards as Ray actors, each on the node that holds its disk."""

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
from toecrawl.jobs.distributed.ray.actor import ActorTransport, ShardActor
from toecrawl.jobs.distributed.ray.job_bundle import JobBundle
from toecrawl.jobs.distributed.ray.node_disk import make_shard
from toecrawl.jobs.distributed.ray.nodes import Node, NodeLost, Nodes, find_shard, plain_errors, why_missing
from toecrawl.jobs.folder import CrawlFolder, file_errors
from toecrawl.jobs.state.placement import Placement, ShardLocation, is_on_a_cluster

_LOOK_SECONDS, _SILENT_SECONDS, _REMINDER_SECONDS = 0.5, 15.0, 60.0
log = logging.getLogger(__name__)


@dataclass
class _RunningActor:
    node: Node
    path: Path
    actor: Any
    known_peers: dict[int, Any] = field(default_factory=dict)

    async def send_job(self, bundle: JobBundle) -> None:
        await bundle.send(self.node, self.path)
        with plain_errors(self.node.name):
            await self.actor.set_secrets.remote(bundle.secrets)


class RayLauncher(ActorTransport):
    def __init__(self, folder: CrawlFolder, name: str, count: int, resolver: Resolver) -> None:
        super().__init__()
        self._folder, self._count, self._resolver = folder, count, resolver
        self._bundle = self._pack()
        if not is_on_a_cluster(folder):
            Placement.new(name).save(folder)
        self._placement = Placement.load(folder)
        self._nodes = Nodes(self._placement.crawl)
        self._placing, self._sending = asyncio.Lock(), asyncio.Lock()
        self._running: dict[int, _RunningActor] = {}
        self._awaited: dict[int, str] = {}

    def waiting_for(self) -> str:
        if not self._awaited:
            return ""
        return f"waiting for {counted(len(self._awaited), 'shard')}: {self._awaited[min(self._awaited)]}"

    def _pack(self) -> JobBundle:
        folder = self._folder
        checked = check_job(load_job(folder.job_file), needs_secrets=False)
        with file_errors(folder):
            return JobBundle(checked, folder.state / "scratch", folder.seeds_survey)

    async def resend_job(self) -> None:
        """Send the job again after an edit. A shard that is not running gets it when it starts."""
        async with self._sending:
            self._bundle = await asyncio.to_thread(self._pack)
            for running in list(self._running.values()):
                with contextlib.suppress(NodeLost):
                    await running.send_job(self._bundle)

    async def exchange(self, number: int, request: bytes) -> bytes:
        if running := self._running.get(number):
            new = {
                other: handle for other, handle in self.handles.items() if running.known_peers.get(other) is not handle
            }
            if new:
                running.known_peers |= new
                running.actor.add_peers.remote(new)
        return await super().exchange(number, request)

    async def run_shard(self, number: int) -> str:
        await self._place_new_shards()
        node, path = await self._wait_for(number)
        log.debug("starting the actor of shard %d in %s on %s", number, path, node.name)
        folder = CrawlFolder(path, Shard(number, self._count))
        actor = node.start(ShardActor, max_concurrency=4 * MAX_SHARDS)
        running = _RunningActor(node, path, actor)
        try:
            with contextlib.suppress(NodeLost), plain_errors(node.name):
                if await actor.open.remote(folder, self._placement.homes[number].mark, self._resolver):
                    sent = None
                    while sent is not self._bundle:  # the job may be edited meanwhile
                        sent = self._bundle
                        await running.send_job(sent)
                    self.handles[number], self._running[number] = actor, running
                    await actor.wait_for_death.remote()
        finally:
            self.handles.pop(number, None)
            self._running.pop(number, None)
            ray.kill(actor)
        node.forget()
        return f"was lost on {node.name}"

    async def _place_new_shards(self) -> None:
        """Share the unplaced shards among the nodes, by their cores. An interruption leaves only empty folders."""
        async with self._placing:
            placement = self._placement
            unplaced = [number for number in range(self._count) if number not in placement.homes]
            if not unplaced:
                return
            nodes = await self._nodes.with_cores()
            given, homes = Counter[Node](), {}
            for number in unplaced:
                node = min(nodes, key=lambda each: (given[each] + 1) / each.cores)
                mark = secrets.token_hex(8)
                given[node] += 1
                path = node.shards[mark] = await node.run(make_shard, placement.crawl, Shard(number, self._count), mark)
                homes[number] = ShardLocation(mark, f"{path} on {node.name}")
            placement.homes |= homes
            self._save()
            log.info("placed %s on %s", counted(len(unplaced), "shard"), counted(len(given), "node"))

    async def _wait_for(self, number: int) -> tuple[Node, Path]:
        began, told = time.monotonic(), None
        while not (found := find_shard(nodes := await self._nodes.look(_LOOK_SECONDS), self._placement, number)):
            now = time.monotonic()
            if all(node.answered for node in nodes) or now > began + _SILENT_SECONDS:
                reason = self._awaited[number] = why_missing(nodes, self._placement, number)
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
        with file_errors(self._folder):
            self._placement.save(self._folder)
