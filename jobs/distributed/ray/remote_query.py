"""Reaches the shards of a crawl on a cluster from outside its run."""

import asyncio
from collections.abc import Callable

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.distributed.ray.nodes import Node, Nodes, absence, find_shard
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.placement import Placement

Answerer = Callable[[CrawlFolder, bytes], bytes]


class Visit:
    def __init__(self, folder: CrawlFolder) -> None:
        self._placement, self._shards = Placement.load(folder), folder.shards()
        self._looking = asyncio.create_task(Nodes(self._placement.crawl).look())

    async def find(self, number: int) -> tuple[Node, CrawlFolder]:
        """The shard's node, and its folder there. Raises CrawlError if it is away."""
        if number not in self._placement.homes:
            raise CrawlError(f"shard {number} has not run yet")
        nodes = await self._looking
        if not (found := find_shard(nodes, self._placement, number)):
            raise CrawlError(absence(nodes, self._placement, number))
        return found[0], CrawlFolder(found[1], self._shards[number].shard)


class OnTheNodes:
    """A switchboard for shards at rest: `answerer` is run where each one's disk is."""

    def __init__(self, folder: CrawlFolder, answerer: Answerer) -> None:
        self._visit, self._answerer = Visit(folder), answerer

    async def exchange(self, number: int, request: bytes) -> bytes:
        node, folder = await self._visit.find(number)
        return await node.run(self._answerer, folder, request)
