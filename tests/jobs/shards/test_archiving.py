"""Checkpoints, action files and the archive's tools, in a crawl of several shards."""

import asyncio

from support.crawling import Output, toecrawl, until, write_job
from support.sharded import Web, pages_in
from support.site import in_turn, reply, text
from toecrawl.engine.shard import Shard
from toecrawl.jobs.checkpoints.making import make_checkpoint
from toecrawl.jobs.checkpoints.returning import go_back
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.running.control import ask


async def test_a_checkpoint_made_while_links_cross_can_be_gone_back_to(serve, opened, crawl):
    web = Web(serve, pages=40, delay=0.03)
    controller = opened(web.seed, processes=2, **web.settings)
    folder, running = CrawlFolder(controller.crawl.folder), asyncio.create_task(controller.run())
    await until(lambda: len(web.site.pages) > 40, 60)
    checkpoint = await make_checkpoint(folder, "early")
    await ask(folder, "write_reports", type(None))
    await running
    output = Output(folder.path)
    assert sum(int(line.split()[0]) for line in output.report("hosts")[1:]) == len(web.urls) + len(web.hosts)
    await asyncio.to_thread(go_back, folder, "early")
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
