"""Checkpoints, action files and the archive's tools, in a crawl of several shards."""

import asyncio
import os
import shutil
import time

import pytest

from support.crawling import Output, loopback_resolver, toecrawl, until, write_job
from support.plugins import add_service
from support.sharded import Web, hosts_of, pages_in
from support.site import in_turn, links, reply, text
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.reshard.reshard import reshard
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import check_job_file, open_alone
from toecrawl.jobs.rpc import ask
from toecrawl.jobs.runtime.actions.action_folder import ActionFolder
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.later_output import LaterOutput
from toecrawl.jobs.state.checkpoints.parts import CheckpointPart
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint
from toecrawl.jobs.state.committed import lengths_committed_in


async def test_a_checkpoint_made_while_links_cross_can_be_restored(serve, opened, crawl):
    web = Web(serve, pages=40, delay=0.03)
    controller = opened(web.seed, processes=2, **web.settings)
    folder, running = CrawlFolder(controller.crawl.folder), asyncio.create_task(controller.run())
    await until(lambda: len(web.site.pages) > 40, 60)
    checkpoint = await make_checkpoint(folder, "early")
    await ask(folder, "write_reports", type(None))
    await running
    output = Output(folder.path)
    assert sum(int(line.split()[0]) for line in output.report("hosts")[1:]) == len(web.urls) + len(web.hosts)
    await asyncio.to_thread(restore_checkpoint, folder, "early")
    assert 0 < len(output.log) == len(output.records()) == checkpoint.fetched
    assert pages_in(await crawl(web.seed, processes=2, **web.settings)) == (web.urls, web.urls)


async def test_what_heritrix_finished_is_not_fetched_by_any_shard(serve, crawl, tmp_path):
    web = Web(serve, pages=1)
    seeds = [web.url(host, 0) for host in range(6)]
    lines = [f"F+ {url}" for url in seeds] + [f"Fs {url}" for url in seeds[:4]]
    (tmp_path / "out/action").mkdir(parents=True)
    (tmp_path / "out/action/frontier.recover").write_text("\n".join(lines) + "\n")
    assert pages_in(await crawl(seeds, processes=2, **web.settings)) == (sorted(seeds[4:]),) * 2


def test_patch_and_verify(serve, tmp_path):
    addresses = {Shard(0, 2).owner_of(f"http://127.0.0.{n}/"): f"127.0.0.{n}" for n in range(1, 20)}
    pages, images = (serve(address=addresses[number]) for number in range(2))
    pages.routes["/"] = f'<link rel=stylesheet href=a.css><img src="{images.url("/a.png")}">'
    style = reply(f"p {{ background: url({images.url('/b.png')}) }}", "text/css")
    pages.routes["/a.css"] = in_turn(text("busy", status=503), style)
    images.routes |= {"/a.png": in_turn(text("busy", status=503), reply("a", "image/png")), "/b.png": text("b")}
    job, folder = write_job(tmp_path / "job.yaml", pages.url(), processes=2, fetch={"max_retries": 0}), tmp_path / "out"
    for command in (["crawl", job, "--dir", folder], ["patch", folder], ["crawl", folder], ["verify", folder]):
        ended = toecrawl(*command)
        assert ended.returncode == 0, ended.stderr
    assert (pages.pages, sorted(images.pages)) == (["/", "/a.css", "/a.css"], ["/a.png", "/a.png", "/b.png"])
    assert toecrawl("cat", folder, images.url("/b.png")).stdout == "b"


async def test_the_latest_try_counts_whichever_log_has_it(serve, crawl):
    site = serve({"/": "<img src=a.png><a href=b>", "/a.png": in_turn(text("busy", status=503), text("a"))})
    site.routes["/b"] = in_turn(text("busy", status=503), links("c"))
    folder = (await crawl(site.url(), processes=2, fetch={"max_retries": 0})).folder
    await asyncio.to_thread(reshard, folder, 1)
    first, second = [(await asyncio.to_thread(toecrawl, "patch", folder)).stdout for _ in range(2)]
    assert "got 2 of the 2" in first and "1 URL still queued; in the rest, no gaps known" in first
    assert second.startswith("Nothing to fetch")


async def test_an_action_file_that_is_half_taken_outlasts_reshards(serve, opened, crawl, monkeypatch):
    site, commit = serve({"*": "page"}), ActionFolder._commit
    urls = [site.url(f"/{number}", hosts_of(1)[number]) for number in range(9)]

    async def commit_and_stop(self, *arguments):
        await commit(self, *arguments)
        self._controller.stop()

    controller = opened(site.url(host=hosts_of(1)[0]))
    folder = CrawlFolder(controller.crawl.folder)
    (path := folder.actions / "list.force").write_text("\n".join(urls))
    os.utime(path, (0, 0))
    with monkeypatch.context() as patches:
        patches.setattr("toecrawl.jobs.runtime.actions.action_folder.AT_ONCE", 3)
        patches.setattr(ActionFolder, "_commit", commit_and_stop)
        await controller.run()
        await asyncio.to_thread(reshard, folder.path, 2)
        await open_alone(check_job_file(folder.job_file), folder.shards()[0], Environment(loopback_resolver)).run()
    await asyncio.to_thread(reshard, folder.path, 1)  # in which the second shard is the larger
    assert [path.suffix for path in folder.actions.glob("working/*")] == [".force"]
    seed = site.url(host=hosts_of(1)[0])
    assert pages_in(await crawl(seed)) == (sorted([seed, *urls]),) * 2


def test_each_shard_is_believed_only_about_its_own_files(tmp_path):
    """Each part is frozen at its own moment, and lists what the other shard has done since its own."""
    warcs = [f"warcs/a-20260301000000-0000{serial}-1.warc.gz" for serial in range(2)]
    of_first, of_second = ["action/done/1.a.force", "state/added-seeds/1.b.seeds.txt"], ["items/a-1.jsonl", warcs[1]]
    for name in (*of_first, *of_second, warcs[0]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("later")
    first = CheckpointPart(time.time(), Statistics(), {}, 5, dict.fromkeys([*of_second, "action/working/1.a.force"], 5))
    later = LaterOutput(
        CrawlFolder(tmp_path), [first, CheckpointPart(0, Statistics(), {}, 1, dict.fromkeys(of_first, 5))]
    )
    assert (later.appended([]), later.warcs()) == ({"items/a-1.jsonl": 0}, warcs[1:])
    assert list(later.action_files()) == [("action/done/1.a.force", "action/working/1.a.force")]
    assert later.added_seeds() == of_first[1:]


async def test_a_restore_undoes_a_reshard(serve, crawl):
    web = Web(serve, pages=5)
    folder = CrawlFolder((await crawl(web.seed, limits={"max_documents": 8}, **web.settings)).folder)
    await make_checkpoint(folder, "one")
    await asyncio.to_thread(reshard, folder.path, 2)
    await crawl(web.seed, processes=2, **web.settings)
    (note,) = (await asyncio.to_thread(restore_checkpoint, folder, "one")).notes
    assert "1 shard again" in note
    assert pages_in(await crawl(web.seed, **web.settings)) == (web.urls, web.urls)
    assert (await asyncio.to_thread(toecrawl, "verify", folder.path)).returncode == 0


async def test_every_shard_widens_its_scope_before_an_added_seed_is_fetched(serve, opened):
    site, (slow, added), other = serve({"*": "page"}), hosts_of(0)[:2], hosts_of(1)[0]

    async def wait(request):
        await until(lambda: "/new" in site.pages)
        return "page"

    site.routes |= {"/slow": wait, "/new": links(site.url("/linked", other))}
    controller = opened(site.url("/slow", slow), processes=2)
    folder, running = CrawlFolder(controller.crawl.folder), asyncio.create_task(controller.run())
    await until(lambda: site.pages, 60)
    (path := folder.actions / "more.seeds").write_text(f"{site.url('/new', added)}\n+{site.url('/', other)}\n")
    os.utime(path, (0, 0))
    await running
    assert Output(folder.path).status(site.url("/linked", other)) == 200


async def test_a_shard_that_is_patched_answers_and_one_that_is_lost_is_missed(serve, crawl):
    web = Web(serve, pages=1)
    folder = CrawlFolder((await crawl(web.seed, processes=2, **web.settings)).folder)
    before = await lengths_committed_in(folder)
    controller = open_alone(check_job_file(folder.job_file), folder.shards()[1], Environment(loopback_resolver))
    during = []

    async def read():
        during.append(await lengths_committed_in(folder))

    add_service(controller, before_seeds=read)
    await controller.run()
    assert during == [before] and {"logs/crawl-0.log", "logs/crawl-1.log"} <= before.keys()
    shutil.rmtree(folder.shards()[1].database)
    with pytest.raises(CrawlError, match="leveldb is missing"):
        await make_checkpoint(folder)
