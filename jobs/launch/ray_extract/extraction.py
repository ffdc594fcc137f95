"""Extraction across a cluster. The pages are read here, so the nodes need no share in this machine's disk."""

import asyncio
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import ray

from toecrawl.engine.shard.partition import Shard
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.ray.job_bundle import Shipment
from toecrawl.jobs.distributed.ray.nodes import Node, Nodes, plain_errors, remote_call
from toecrawl.jobs.launch.offline_extract import Receiver
from toecrawl.jobs.launch.ray_extract.extractor import Extractor, Result
from toecrawl.jobs.launch.ray_extract.pages import Page, in_batches
from toecrawl.jobs.output.saved_pages import SavedPage

T = TypeVar("T")
_PAGES, _BYTES = 32, 1 << 20
"""In a batch for one core."""
_BATCHES_AHEAD = 2


def _each(function: Callable[[SavedPage], T], batch: list[Page]) -> list[T]:
    return [function(page.unpacked()) for page in batch]


def map_pages(function: Callable[[SavedPage], T], pages: Iterable[SavedPage]) -> Iterator[T]:
    """As `map` does. What a lost node was given is done again by another."""
    cores = sum(node.cores for node in asyncio.run(Nodes().with_cores()))
    under_way = deque[Any]()
    with plain_errors("the cluster"):
        for batch in in_batches(pages, _PAGES, _BYTES):
            under_way.append(remote_call.remote(_each, function, batch))
            if len(under_way) > _BATCHES_AHEAD * cores:
                yield from ray.get(under_way.popleft())
        while under_way:
            yield from ray.get(under_way.popleft())


async def rerun_across(checked: CheckedJob, pages: Iterable[SavedPage], scratch: Path, receive: Receiver) -> None:
    """As `rerun` does. Processors remember what they have seen, so as in a crawl, one process has all of a site."""
    nodes = [node for node in await Nodes().with_cores() for _ in range(max(1, int(node.cores)))]
    shipment, owner_of = Shipment(checked, scratch), Shard(0, len(nodes)).owner_of
    workers: dict[int, _Worker] = {}
    under_way = deque[tuple[list[int], dict[int, asyncio.Task[deque[Result]]]]]()

    def worker(number: int) -> _Worker:
        if number not in workers:
            workers[number] = _Worker(nodes[number], shipment, str(checked.job.order.name))
        return workers[number]

    async def hand_on() -> None:
        owners, tasks = under_way.popleft()
        results = dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
        for owner in owners:
            while (result := results[owner].popleft())[0] is None:  # of the hook `open`
                receive(*result)
            receive(*result)

    try:
        for batch in in_batches(pages, _PAGES * len(nodes), _BYTES * len(nodes)):
            owners, shares = [owner_of(page.url) for page in batch], dict[int, list[Page]]()
            for owner, page in zip(owners, batch, strict=True):
                shares.setdefault(owner, []).append(page)
            under_way.append((owners, {n: asyncio.create_task(worker(n).take(share)) for n, share in shares.items()}))
            await (hand_on() if len(under_way) > _BATCHES_AHEAD else asyncio.sleep(0))
        while under_way:
            await hand_on()
        for number in sorted(workers) or [0]:
            for result in await worker(number).take(None):
                receive(*result)
    finally:
        left = [task for _, tasks in under_way for task in tasks.values()]
        for task in left:
            task.cancel()
        await asyncio.gather(*left, *(each.end() for each in workers.values()), return_exceptions=True)


def _make_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="toecrawl-"))


class _Worker:
    def __init__(self, node: Node, shipment: Shipment, name: str) -> None:
        self._node, self._actor, self._in_order = node, node.start(Extractor), asyncio.Lock()
        self._folder: Path | None = None
        self._opening = asyncio.create_task(self._open(shipment, name))

    async def _open(self, shipment: Shipment, name: str) -> None:
        self._folder = await self._node.run(_make_folder)
        await shipment.send(self._node, self._folder)
        with plain_errors(self._node.name):
            await self._actor.open.remote(self._folder, name)

    async def take(self, batch: list[Page] | None) -> deque[Result]:
        async with self._in_order:
            await self._opening
            results = self._actor.take.remote(batch)
        with plain_errors(self._node.name):
            return deque(await results)

    async def end(self) -> None:
        self._opening.cancel()
        ray.kill(self._actor)
        if self._folder:
            await self._node.run(shutil.rmtree, self._folder, True)
