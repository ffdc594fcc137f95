"""Answers a query offline: from a folder in which no crawl is running."""

import asyncio
import contextlib
import tempfile
from functools import cache
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.service import Handlers
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.distributed.fanout import QueryFanout
from toecrawl.jobs.distributed.ray.connect import join_cluster_of
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.rpc import answer
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.state.committed import require_database
from toecrawl.jobs.state.placement import collected_lengths, is_on_a_cluster


async def answer_offline(folder: CrawlFolder, request: bytes) -> bytes:
    """Answer a request line. It loads the job's plugins and changes nothing; a crawl that starts meanwhile waits."""
    with contextlib.ExitStack() as resources:
        if folder.has_crawl:
            folder.check_format()
            resources.enter_context(folder.database_locked())
        if is_on_a_cluster(folder):
            return await answer(_on_the_nodes(folder), request)
        if len(shards := folder.shards()) == 1:
            return await answer(_open(folder, resources), request)
        handlers_of = cache(lambda number: _open(shards[number], resources))  # a shard opens when it is first asked
        fanout = QueryFanout(lambda number, line: answer(handlers_of(number), line), len(shards))
        return await answer(fanout.handlers, request)


def _on_the_nodes(folder: CrawlFolder) -> Handlers:
    try:
        join_cluster_of(folder)
    except CrawlError as error:
        raise CrawlError(f"the state of this crawl is on the nodes of its cluster; {error}") from None
    from toecrawl.jobs.distributed.ray.nodes import ShardLocator

    locator = ShardLocator(folder)

    async def exchange(number: int, request: bytes) -> bytes:
        node, shard = await locator.find(number)
        return await node.run(_answer_on_a_node, shard, request)

    fanout = QueryFanout(exchange, len(folder.shards()))
    return {**fanout.handlers, "committed_lengths": lambda: collected_lengths(folder)}


def _answer_on_a_node(shard: CrawlFolder, request: bytes) -> bytes:
    async def answering() -> bytes:
        with shard.database_locked(), contextlib.ExitStack() as resources:
            return await answer(_open(shard, resources), request)

    return asyncio.run(answering())


def _open(folder: CrawlFolder, resources: contextlib.ExitStack) -> Handlers:
    checked = check_job(load_job(folder.job_file), needs_secrets=False)
    checked.load_seeds(folder)
    require_database(folder)
    has_run = folder.has_crawl and folder.has_database
    path = folder.database if has_run else Path(resources.enter_context(tempfile.TemporaryDirectory()))
    store = resources.enter_context(contextlib.closing(LevelStore(path)))
    controller = open_shard(Mode.OFFLINE, checked, folder, store, Environment(), contextlib.ExitStack())
    resources.callback(controller.close)
    return controller.handlers
