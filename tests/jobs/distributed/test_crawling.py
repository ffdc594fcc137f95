"""Several processes, with real children and sockets, behave as one crawl."""

import asyncio
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.alerting import alerts_of
from support.crawling import COMMAND, Output, loopback_resolver, order, toecrawl, until, write_job
from support.sharded import Web, hosts_of, pages_in, shard_process
from support.site import in_turn, links, redirect, reply
from toecrawl import CrawlError, CrawlState, JobError, open_crawl
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.offline_query import answer_offline
from toecrawl.jobs.rpc import ask, request_line, result_of
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.jobs.views import Explanation, QueuedUrls, QueueList, Snapshot

PASSES = """
from toecrawl import Processor

class Passes(Processor):
    async def process(self, curi):
        curi.emit("pages", {"url": curi.url, "data": curi.data})
        for link in curi.links:
            link.data = {"from": "手机"}

    async def pass_ended(self, complete):
        self.emit("ends", {"complete": complete})
"""
FATAL = """
import os
from toecrawl import Processor

class Fatal(Processor):
    async def open(self):
        os._exit(9)

    async def process(self, curi):
        pass
"""


def plugin(tmp_path, text, name):
    (tmp_path / "plugin.py").write_text(text)
    return [f"{tmp_path}/plugin.py:{name}"]


async def why(folder, url):
    return result_of(await answer_offline(CrawlFolder(folder), request_line("why", {"url": url})), Explanation)


async def test_links_cross_and_the_results_are_those_of_one_crawl(serve, crawl, tmp_path):
    web = Web(serve)
    settings = {"processes": 2, "processors": plugin(tmp_path, PASSES, "Passes")}
    settings["scope"] = web.settings["scope"] | {"exclude": [f"{web.hosts[1]}.*/19$"]}
    output = await crawl(web.seed, **settings)
    left_out = web.url(1, 19)
    wanted = [url for url in web.urls if url != left_out]
    assert pages_in(output) == (wanted, wanted)
    assert len(web.site.pages) == len(wanted)
    assert sorted(path.name for path in output.folder.glob("logs/crawl*")) == ["crawl-0.log", "crawl-1.log"]
    assert all(item["data"] == {"from": "手机"} for item in output.items("pages") if item["url"] != web.seed)
    totals = output.controller.statistics
    assert (totals.documents, totals.fetched, totals.queued, totals.pass_ended) == (119, 125, 0, True)
    assert sorted(line.split()[2] for line in output.report("hosts")[1:]) == sorted(web.hosts)
    assert "URIs processed: 125" in output.report("crawl")

    path = (await why(output.folder, web.url(3, 0))).path
    assert [(step.url, step.status) for step in path] == [(web.url(host, 0), 200) for host in range(4)]
    assert (await why(output.folder, left_out)).state == "rejected"

    again = await crawl(web.seed, **settings)
    assert again.controller.nothing_to_do
    assert len(web.site.pages) == len(wanted)
    assert [item["complete"] for item in output.items("ends")] == [True, True]


async def test_a_limit_is_exact_and_can_be_raised(serve, crawl, tmp_path):
    web = Web(serve)
    settings = web.settings | {"processes": 3, "processors": plugin(tmp_path, PASSES, "Passes")}
    output = await crawl(web.seed, limits={"max_documents": 41}, **settings)
    assert (len(web.site.pages), output.controller.reason) == (41, "reached limits.max_documents")
    await crawl(web.seed, **settings)
    assert pages_in(output) == (web.urls, web.urls)
    assert sorted(item["complete"] for item in output.items("ends")) == [False] * 3 + [True] * 3


async def test_a_new_pass_reaches_what_no_link_leads_to_any_more(serve, crawl, tmp_path):
    site = serve({"/a": "a"})
    first, second = hosts_of(0)[0], hosts_of(1)[0]
    site.routes["/"] = in_turn(links(site.url("/a", second)), reply("nothing"))
    settings = {"processes": 2, "scope": {"prefixes": ["*"]}}
    output = await crawl(site.url("/", first), **settings)
    job = order(site.url("/", first), **settings)
    totals = await open_crawl(job, output.folder, again=True, resolver=loopback_resolver).run()
    assert (totals.pass_number, totals.documents, site.pages) == (2, 2, ["/", "/a", "/", "/a"])


async def test_a_seeds_redirect_to_another_shard_is_in_scope_and_a_dead_seed_fails_nothing(serve, crawl):
    site = serve({"/new/": links("a", "/outside"), "/new/a": "a"})
    site.routes["/old/"] = redirect(site.url("/new/", hosts_of(1, 3)[0]))
    dead = site.url("/gone/", hosts_of(2, 3)[0])
    seeds = [site.url("/old/", hosts_of(0, 3)[0]), dead]
    output = await crawl(seeds, processes=3)
    assert sorted(site.pages) == ["/gone/", "/new/", "/new/a", "/old/"]
    details = read_snapshot(CrawlFolder(output.folder)).details.seeds
    assert [seed.url for seed in details if seed.failure] == [dead]
    await crawl(seeds, processes=3)
    assert len(site.pages) == 4


async def test_it_fails_if_no_shard_can_fetch_a_seed(serve, crawl):
    site, hook = serve(), serve({"*": reply("ok")})
    seeds, alerts = [site.url("/", hosts_of(n)[0]) for n in range(2)], [{"use": "webhook", "url": hook.url("/hook")}]
    with pytest.raises(CrawlError, match="no seed could be fetched"):
        await crawl(seeds, processes=2, alerts=alerts)
    assert [alert["title"] for alert in alerts_of(hook.requests)] == ["Crawl failed"]


async def test_it_is_paused_asked_and_stopped_as_one_and_a_killed_shard_comes_back(serve, opened, crawl):
    web = Web(serve, pages=40, delay=0.05)
    controller = opened(web.seed, processes=2, **web.settings)
    folder, running = CrawlFolder(controller.crawl.folder), asyncio.create_task(controller.run())
    await until(lambda: len(web.site.pages) > 30, 60)
    controller.pause()
    assert await controller.wait_for(CrawlState.PAUSED) is CrawlState.PAUSED
    asked = len(web.site.pages)
    await until(lambda: controller.idle_statuses() and controller.statistics.documents == asked)
    snapshot = await ask(folder, "snapshot", Snapshot, details=True)
    assert (snapshot.state, len(snapshot.details.toes)) == ("paused", 100)
    queued, after = [], ""
    while (some := await ask(folder, "queued", QueuedUrls, queue="", host="", after=after, limit=3)).cursor:
        queued, after = queued + some.urls, some.cursor
    queues = await ask(folder, "queues", QueueList, search="", offset=0, limit=10)
    assert len(queued + some.urls) == sum(queue.size for queue in queues.queues) == controller.statistics.queued > 0
    assert len(web.site.pages) == asked

    controller.resume()
    await until(lambda: len(web.site.pages) > asked + 20)
    os.kill(victim := shard_process(folder.path, 0), signal.SIGKILL)  # it has the seed, which must not come again
    await until(lambda: controller.shards[0].status is None)
    await until(lambda: (back := controller.shards[0].status) and back.busy_toes, 60)
    assert shard_process(folder.path, 0) != victim
    os.kill(shard_process(folder.path, 1), signal.SIGKILL)
    controller.stop()
    await running
    assert controller.state is CrawlState.STOPPED
    assert not list(folder.path.glob("warcs/*.open"))
    assert pages_in(await crawl(web.seed, processes=2, **web.settings)) == (web.urls, web.urls)


async def test_a_shard_that_keeps_dying_fails_the_crawl(serve, crawl, tmp_path, monkeypatch):
    monkeypatch.setattr("toecrawl.jobs.distributed.shard_handle.MAX_FAILED_STARTS", 2)
    with pytest.raises(CrawlError, match="exited with status 9, 2 times in a row"):
        await crawl(serve({"/": "x"}).url(), processes=2, processors=plugin(tmp_path, FATAL, "Fatal"))


def test_what_a_shard_could_not_import_is_refused(tmp_path):
    async def resolver(host):
        return []

    with pytest.raises(JobError, match="resolver must be at the top level"):
        open_crawl(order("http://a.test/", processes=2), tmp_path, resolver=resolver)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


async def test_no_shard_outlives_its_parent_and_the_number_stays(serve, tmp_path):
    sites = [serve({"/": links(*range(30)), "*": reply("x", delay=0.05)}, address=f"127.0.0.{n}") for n in range(1, 7)]
    seeds, folder = [site.url() for site in sites], tmp_path / "out"
    job = write_job(tmp_path / "job.yaml", seeds, processes=2)
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", folder]) as parent:
        await until(lambda: all(len(site.pages) > 3 for site in sites), 60)
        children = [shard_process(folder, number) for number in range(2)]
        parent.kill()
    await until(lambda: not any(map(is_alive, children)))
    ended = toecrawl("crawl", write_job(job, seeds, processes=3), "--dir", folder)
    assert ended.returncode == 0
    assert (
        f"processes stays 2, not 3; to change it, stop the crawl and run: toecrawl reshard {folder} 3" in ended.stderr
    )
    assert f"{folder}/logs/crawl-*.log" in ended.stdout
    wanted = sorted(site.url(f"/{name}") for site in sites for name in ["", *range(30)])
    assert pages_in(Output(folder)) == (wanted, wanted)
