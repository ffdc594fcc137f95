"""Resharding a crawl that was killed, and being killed while resharding."""

import contextlib
import json
import subprocess
from functools import partial

import pytest

from support.crawling import COMMAND, Output, loopback_resolver, until, write_job
from support.killing import killed_copies
from support.sharded import Web, hosts_of, pages_in
from support.site import links, reply
from toecrawl import open_crawl
from toecrawl.engine.shard.outbox import LinkOutbox
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import Table
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.distributed.reshard.reshard import reshard
from toecrawl.jobs.folder import CrawlFolder

HOOK = """
import json
from toecrawl import Processor

class Hook(Processor):
    async def process(self, curi):
        self.state["last"] = curi.url

    async def committed(self, batch):
        if not (self.crawl.folder / "is up").exists():
            raise OSError("the server is down")
        with (self.crawl.folder / "delivered").open("a") as file:
            file.write(json.dumps([batch.number, list(batch.statuses)]) + "\\n")
"""


def database(folder, number=0):
    return contextlib.closing(LevelStore(CrawlFolder(folder).shards()[number].database))


def contents(folder):
    """All but the activation keys and the queues' own rows, which hold the ends of delays."""
    shards = []
    for number in range(len(CrawlFolder(folder).shards())):
        with database(folder, number) as store:
            shards.append(
                {key: value for key, value in store.scan(b"") if key[2:3] not in (Table.ACTIVATION, Table.QUEUES)}
            )
    return shards


def post(folder, source, url):
    """Leaves a link in a shard's outbox, as a kill before its delivery does."""
    with database(folder, source) as store:
        changes = {}
        at_once(
            LinkOutbox(store, CrawlFolder(folder).shards()[source].shard).plan([KnownUrl(url, "L", url, url)], changes)
        )
        store.write(changes)


@pytest.mark.parametrize(("before", "after"), [(2, 1), (1, 2)])
async def test_a_killed_crawl_survives_a_kill_at_every_step(serve, tmp_path, before, after):
    sites = [serve({"*": reply("x", delay=0.03)}, address=f"127.0.0.{n}") for n in range(1, 7)]
    for site, following in zip(sites, [*sites[1:], sites[0]], strict=True):
        site.routes["/"] = links(following.url(), *range(20))
    folder, settings = tmp_path / "out", {"scope": {"prefixes": ["*"]}, "processes": before}
    job = write_job(tmp_path / "job.yaml", sites[0].url(), **settings)
    wanted = [site.url(f"/{name}") for site in sites for name in ["", *range(20)]]
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", folder]) as crawler:
        await until(lambda: sum(len(site.pages) for site in sites) > 20, 60)
        crawler.kill()
    for shard in CrawlFolder(folder).shards():
        await until(lambda shard=shard: not shard.is_locked())
    for path in [*folder.glob("warcs/*.open"), *folder.glob("logs/crawl*")]:
        with path.open("ab") as file:
            file.write(b"an uncommitted tail")
    if before > 1:
        wanted.append(unsent := sites[0].url("/unsent"))
        post(folder, 1 - CrawlFolder(folder).shards()[0].shard.owner_of(unsent), unsent)

    killed, whole = killed_copies(folder, partial(reshard, count=after))
    unswitched = [copy for copy in killed if len(CrawlFolder(copy).shards()) == before]
    assert 5 < len(unswitched) < len(killed)
    left_as_they_are = [unswitched[-1], killed[len(unswitched)]]
    for copy in set(killed).difference(left_as_they_are):
        reshard(copy, after)
        assert contents(copy) == contents(whole), copy
        assert sorted(path.name for path in copy.glob("state/[!.]*")) == sorted(
            path.name for path in whole.glob("state/[!.]*")
        )
        assert load_job(copy / "job.yaml").order.processes == after
    for site in sites:
        site.routes["*"] = reply("x")
    for copy in left_as_they_are:
        assert (await open_crawl(copy).run()).documents == len(wanted)
        assert pages_in(Output(copy)) == (sorted(wanted), sorted(wanted))


async def test_undelivered_batches_arrive_and_no_number_is_used_twice(serve, crawl, tmp_path):
    (tmp_path / "hook.py").write_text(HOOK)
    web = Web(serve, pages=6)
    settings = web.settings | {"processors": [f"{tmp_path}/hook.py:Hook"]}
    folder = (await crawl(web.seed, processes=2, limits={"max_documents": 14}, **settings)).folder
    lost_state, new_numbers = reshard(folder, 1).notes
    assert "had different values under one key of its state" in lost_state
    assert "had to be given new numbers" in new_numbers
    assert reshard(folder, 2).notes == []
    (folder / "is up").touch()
    output = await crawl(web.seed, processes=2, **settings)
    numbers, urls = zip(*map(json.loads, (folder / "delivered").read_text().splitlines()), strict=True)
    assert len(set(numbers)) == len(numbers)
    assert sorted(url for batch in urls for url in batch) == sorted(line[3] for line in output.log)


async def test_a_pass_that_one_shard_was_just_beginning_is_begun_by_all(serve, crawl):
    site = serve({"/": "x"})
    folder = (await crawl([site.url("/", hosts_of(number)[0]) for number in range(2)], processes=2)).folder
    with database(folder, 1) as store:
        store.write({Table.META.key("beginning a pass"): b"1"})
    reshard(folder, 1)
    with database(folder) as store:
        assert Statistics.load(store).pass_number == 2
    totals = await open_crawl(folder, resolver=loopback_resolver).run()
    assert (totals.pass_number, totals.documents, len(site.pages)) == (2, 2, 4)
