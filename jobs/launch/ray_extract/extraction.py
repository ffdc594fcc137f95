"""Extraction across a cluster. The pages are read here, so the nodes need no access to this machine's disk."""

import asyncio
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import ray

from toecrawl.engine.shard.partition import Shard
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.ray.job_bundle import JobBundle
from toecrawl.jobs.distributed.ray.nodes import Node, Nodes, plain_errors, remote_call
from toecrawl.jobs.launch.offline_extract import Receiver
from toecrawl.jobs.launch.ray_extract.extractor import Extractor, PackedPage, Result, in_batches
from toecrawl.jobs.output.saved_pages import SavedPage

T = TypeVar("T")
_PAGES_PER_CORE, _BYTES_PER_CORE = 32, 1 << 20
_BATCHES_AHEAD = 2


def _each(function: Callable[[SavedPage], T], batch: list[PackedPage]) -> list[T]:
    return [function(page.unpacked()) for page in batch]


def map_pages(function: Callable[[SavedPage], T], pages: Iterable[SavedPage]) -> Iterator[T]:
    """Like `map`, on the cluster's cores. What a lost node was given is done again by another."""
    cores = sum(node.cores for node in asyncio.run(Nodes().with_cores()))
    under_way = deque[Any]()
    with plain_errors("the cluster"):
        for batch in in_batches(pages, _PAGES_PER_CORE, _BYTES_PER_CORE):
            under_way.append(remote_call.remote(_each, function, batch))
            if len(under_way) > _BATCHES_AHEAD * cores:
                yield from ray.get(under_way.popleft())
        while under_way:
            yield from ray.get(under_way.popleft())


async def rerun_across(checked: CheckedJob, pages: Iterable[SavedPage], scratch: Path, receive: Receiver) -> None:
    """Like `rerun`, on the cluster. Processors remember what they have seen, so one process gets all of a site."""
    nodes = [node for node in await Nodes().with_cores() for _ in range(max(1, int(node.cores)))]
    bundle = JobBundle(checked, scratch)
    owner_of = Shard(0, len(nodes)).owner_of
    workers: dict[int, _Worker] = {}
    under_way = deque[tuple[list[int], dict[int, asyncio.Task[deque[Result]]]]]()

    def worker(number: int) -> _Worker:
        if number not in workers:
            workers[number] = _Worker(nodes[number], bundle, str(checked.job.order.name))
        return workers[number]

    async def hand_on() -> None:
        owners, tasks = under_way.popleft()
        results = dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
        for owner in owners:
            while (result := results[owner].popleft())[0] is None:  # staged by the hook `open`
                receive(*result)
            receive(*result)

    try:
        for batch in in_batches(pages, _PAGES_PER_CORE * len(nodes), _BYTES_PER_CORE * len(nodes)):
            owners = [owner_of(page.url) for page in batch]
            shares: dict[int, list[PackedPage]] = {}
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


class _Worker:
    def __init__(self, node: Node, bundle: JobBundle, name: str) -> None:
        self._node, self._actor = node, node.start(Extractor)
        self._in_order = asyncio.Lock()
        self._folder: Path | None = None
        self._opening = asyncio.create_task(self._open(bundle, name))

    async def _open(self, bundle: JobBundle, name: str) -> None:
        self._folder = Path(await self._node.run(partial(tempfile.mkdtemp, prefix="toecrawl-")))
        await bundle.send(self._node, self._folder)
        with plain_errors(self._node.name):
            await self._actor.open.remote(self._folder, name)

    async def take(self, batch: list[PackedPage] | None) -> deque[Result]:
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
