"""The nodes of the cluster, as the driver sees them. A node that has been away comes back as a new one."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.version import VERSION
from toecrawl.jobs.distributed.ray.node_disk import shards_here
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.placement import Placement

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_FRESH_SECONDS, _LOOK_SECONDS = 2.0, 90.0


class NodeLost(CrawlError):
    """The process that was asked has died, or its node has."""


@contextmanager
def plain_errors(where: str) -> Iterator[None]:
    """Turn Ray's errors, whose text holds a traceback, into a CrawlError of one line."""
    try:
        yield
    except RayTaskError as error:
        cause = error.cause
        if isinstance(cause, OSError) and cause.filename:
            raise CrawlError(f"on {where}: cannot use {cause.filename}: {cause.strerror}") from None
        raise CrawlError(f"on {where}: {cause if isinstance(cause, CrawlError | JobError) else repr(cause)}") from None
    except RayError as error:
        raise NodeLost(f"lost touch with {where}") from error


def _nested_functions() -> tuple[Any, Callable[[], str]]:
    """Make two functions that Ray sends as code, not by name, so they run whichever toecrawl a node has, or none."""

    def call(function: Callable[..., object], *arguments: object) -> object:
        return function(*arguments)

    def version() -> str:
        try:
            from toecrawl.engine.version import VERSION
        except ImportError:
            return ""
        return VERSION

    return ray.remote(call), version


remote_call, _version = _nested_functions()


class Node:
    def __init__(self, facts: dict[str, Any]) -> None:
        self.name = f"{facts['NodeManagerHostname']} ({facts['NodeManagerAddress']})"
        self.cores: float = facts["Resources"].get("CPU", 0)
        self.shards: dict[str, Path] = {}
        self.fault = ""
        """Why the node cannot be used, if it cannot."""
        self.answered = 0.0
        # No core is reserved: a shard can run nowhere else, so it must not wait for one.
        self._here = {
            "scheduling_strategy": NodeAffinitySchedulingStrategy(facts["NodeID"], soft=False),
            "num_cpus": 0,
            "enable_task_events": False,
        }
        self._one_at_a_time = asyncio.Lock()  # Ray would start a process for each

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        async with self._one_at_a_time:
            with plain_errors(self.name):
                result: T = await remote_call.options(max_retries=0, **self._here).remote(function, *arguments)
        return result

    def start(self, actor: type, **options: Any) -> Any:
        """Start an actor on this node. It dies with this process."""
        return ray.remote(actor).options(**self._here, **options).remote()

    async def survey(self, crawl: str | None) -> None:
        shards, fault = {}, ""
        try:
            if (found := await self.run(_version)) != VERSION:
                has = f"toecrawl {found}" if found else "no toecrawl"
                fault = f"{self.name} has {has}; install toecrawl {VERSION} there, and start its Ray again"
            elif crawl:
                shards = await self.run(shards_here, crawl)
        except CrawlError as error:
            fault = str(error)
        self.shards, self.fault, self.answered = shards, fault, time.monotonic()

    def forget(self) -> None:
        """Drop the last survey, so that the node is asked again."""
        self.shards, self.answered = {}, 0


class Nodes:
    def __init__(self, crawl: str | None = None) -> None:
        self._crawl = crawl
        self._surveys: dict[str, tuple[Node, asyncio.Task[None]]] = {}

    async def look(self, seconds: float = _LOOK_SECONDS) -> list[Node]:
        """Survey the live nodes and return them. One that is slow keeps its last survey, and is not asked twice."""
        alive = {facts["NodeID"]: facts for facts in await asyncio.to_thread(ray.nodes) if facts["Alive"]}
        surveys = self._surveys = {key: each for key, each in self._surveys.items() if key in alive}
        for key, facts in alive.items():
            node, survey = surveys.get(key) or (Node(facts), None)
            if not survey or (survey.done() and time.monotonic() - node.answered > _FRESH_SECONDS):
                surveys[key] = node, asyncio.create_task(node.survey(self._crawl))
        if surveys:
            await asyncio.wait([survey for _, survey in surveys.values()], timeout=seconds)
        return [node for node, _ in surveys.values()]

    async def with_cores(self) -> list[Node]:
        """The nodes that have cores to work with. Raises CrawlError if any of them cannot be used."""
        nodes = [node for node in await self.look() if node.cores]
        faults = [node.fault or f"{node.name} does not answer" for node in nodes if node.fault or not node.answered]
        if faults:
            raise CrawlError("\n".join(faults))
        if not nodes:
            raise CrawlError("no node of the Ray cluster has a core to work with")
        return nodes


def find_shard(nodes: list[Node], placement: Placement, number: int) -> tuple[Node, Path] | None:
    mark = placement.homes[number].mark
    return next(((node, node.shards[mark]) for node in nodes if mark in node.shards), None)


def why_missing(nodes: list[Node], placement: Placement, number: int) -> str:
    """Why `find_shard` found nothing."""
    faults = dict.fromkeys(node.fault for node in nodes if node.fault)
    last_seen = placement.homes[number].last_seen
    return "; ".join([f"shard {number} is on no node of the cluster; it was in {last_seen}", *faults])


class ShardLocator:
    """Finds the shards of a crawl from outside its run, as for `toecrawl collect`."""

    def __init__(self, folder: CrawlFolder) -> None:
        self._placement, self._shards = Placement.load(folder), folder.shards()
        self._looking = asyncio.create_task(Nodes(self._placement.crawl).look())

    async def find(self, number: int) -> tuple[Node, CrawlFolder]:
        """The shard's node, and its folder there. Raises CrawlError if no live node has it."""
        if number not in self._placement.homes:
            raise CrawlError(f"shard {number} has not run yet")
        nodes = await self._looking
        if not (found := find_shard(nodes, self._placement, number)):
            raise CrawlError(why_missing(nodes, self._placement, number))
        return found[0], CrawlFolder(found[1], self._shards[number].shard)
