"""Queues and seen filters. The shards in between never run, so these crawls need no processes."""

import contextlib

import pytest

from support.servers import RedisServer
from support.sharded import Web, pages_in
from toecrawl import CrawlError
from toecrawl.engine.storage.store import Table
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.queues.work_queue import WorkQueue
from toecrawl.frontier.records import read_record
from toecrawl.jobs.distributed.reshard.reshard import reshard
from toecrawl.jobs.folder import CrawlFolder

ONE_QUEUE = """
from toecrawl import QueueAssignmentPolicy

class OneQueue(QueueAssignmentPolicy):
    def queue_for(self, url, address):
        return "all"
"""
PLAIN_FILTER = """
from toecrawl import SeenFilter

class Plain(SeenFilter):
    def open(self, context):
        self.keys = set()
        return 0

    def contains(self, keys):
        return [key in self.keys for key in keys]

    def add(self, batch):
        self.keys.update(batch.keys)
"""


def queued(folder):
    """Each URL and its rank. It checks that the URL is on its own shard, and that its record tells where."""
    found = []
    for shard in CrawlFolder(folder).shards():
        with contextlib.closing(LevelStore(shard.database)) as store:
            for name, value in Table.QUEUES.rows(store):
                for entry in WorkQueue.load(name, value, store).waiting():
                    assert shard.shard.owns(entry.row.url)
                    assert read_record(store, entry.row.url).place == (name, entry.rank, entry.index)
                    found.append((entry.row.url, entry.rank))
    return sorted(found)


def test_every_table_is_moved():
    """A new table must be moved by `Migration._fill`, and then be added here."""
    handled = {
        *(Table.HISTORY, Table.HOSTS, Table.PAYLOADS, Table.QUOTAS, Table.SEEDS, Table.TALLIES, Table.URLS),
        *(Table.ACTIVATION, Table.QUEUES, Table.ROWS, Table.OUTBOX, Table.LINK_DETAILS),
        *(Table.FILES, Table.HOOK_JOURNAL, Table.META, Table.PROCESSOR_STATE, Table.SEEN_JOURNAL),
    }
    assert set(Table) == handled


async def test_a_best_first_queue_of_many_sites_is_split_and_joined(serve, crawl, tmp_path):
    (tmp_path / "policy.py").write_text(ONE_QUEUE)
    web = Web(serve, pages=12)
    settings = web.settings | {
        "topic": {"terms": ["x"]},
        "frontier": {"queue_policy": f"{tmp_path}/policy.py:OneQueue"},
    }
    seeds = [web.url(host, 0) for host in range(len(web.hosts))]
    output = await crawl(seeds, limits={"max_documents": 14}, **settings)
    before = queued(output.folder)
    assert len({url.split("/")[2] for url, _ in before}) > 2
    for count in (11, 3, 1):
        reshard(output.folder, count)
        assert queued(output.folder) == before
    await crawl(seeds, **settings)
    assert pages_in(output) == (web.urls, web.urls)


async def test_inactive_queues_are_activated(serve, crawl, monkeypatch):
    monkeypatch.setattr("toecrawl.frontier.queues.active.TARGET_ACTIVE", 2)
    web = Web(serve, pages=12)
    settings = web.settings | {"toe_threads": 1, "frontier": {"queue_policy": "elfhash"}}
    output = await crawl(web.seed, limits={"max_documents": 20}, **settings)
    reshard(output.folder, 3)
    reshard(output.folder, 1)
    await crawl(web.seed, **settings)
    assert pages_in(output) == (web.urls, web.urls)


async def test_a_filter_that_is_never_saved_is_filled_from_its_journal(serve, crawl, tmp_path):
    (tmp_path / "plain.py").write_text(PLAIN_FILTER)
    web = Web(serve, pages=6)
    settings = web.settings | {"frontier": {"seen": f"{tmp_path}/plain.py:Plain"}}
    output = await crawl(web.seed, limits={"max_documents": 20}, **settings)
    reshard(output.folder, 3)
    reshard(output.folder, 1)
    await crawl(web.seed, **settings)
    assert pages_in(output) == (web.urls, web.urls)


@pytest.mark.skipif(not RedisServer.executable(), reason="needs redis-server")
async def test_each_new_shard_has_its_own_place_in_redis(serve, crawl, tmp_path):
    web = Web(serve, pages=6)
    with RedisServer(tmp_path / "redis") as server:
        settings = web.settings | {"frontier": {"seen": {"use": "redis", "url": server.url}}}
        output = await crawl(web.seed, limits={"max_documents": 20}, **settings)
        assert "is not deleted" in reshard(output.folder, 2).notes[0]
        await crawl(web.seed, processes=2, **settings)
    assert pages_in(output) == (web.urls, web.urls)


@pytest.mark.parametrize("seen", ["md5", "sqlite"])
async def test_a_saved_filter_is_split_but_joined_only_after_its_pass(serve, crawl, seen):
    web = Web(serve, pages=6)
    settings = web.settings | {"frontier": {"seen": seen}}
    output = await crawl(web.seed, limits={"max_documents": 20}, **settings)
    assert reshard(output.folder, 2).notes == []
    with pytest.raises(CrawlError, match="until nothing is queued, or choose a multiple of 2"):
        reshard(output.folder, 1)
    await crawl(web.seed, processes=2, **settings)
    assert "knows only the seeds" in reshard(output.folder, 1).notes[0]
    assert (await crawl(web.seed, **settings)).controller.nothing_to_do
    assert pages_in(output) == (web.urls, web.urls)
    assert len(web.site.pages) == len(web.urls)
