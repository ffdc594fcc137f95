"""Toes that step aside to wait for a host."""

import asyncio
import contextlib
import socket

import pytest

from support.crawling import loopback_resolver, until
from support.site import links, reply
from toecrawl import CrawlState
from toecrawl.engine import waiting
from toecrawl.engine.run import toe, toe_pool

LONG = {"connect_timeout": 600, "idle_timeout": 600}


async def resolver(host):
    await asyncio.sleep({"lame": 600, "slow": 0.25}.get(host.partition("-")[0], 0))
    return await loopback_resolver(host)


@pytest.fixture
def dead_seeds():
    """Makes seeds on hosts whose name gets no answer, whose port drops every packet, or which never respond."""
    with contextlib.ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        mute = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=100))
        for _ in range(3):
            filler = stack.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(silent.getsockname())
        ports = {"lame": 80, "silent": silent.getsockname()[1], "mute": mute.getsockname()[1]}
        yield lambda fate, count: [f"http://{fate}-{n}.test:{ports[fate]}/" for n in range(count)]


@contextlib.asynccontextmanager
async def running(controller):
    task = asyncio.create_task(controller.run())
    yield task
    for _ in range(0 if task.done() else 2):
        controller.stop()
    await task


@pytest.mark.parametrize(("fate", "words"), [("lame", "DNS"), ("silent", "a connection"), ("mute", "first response")])
async def test_dead_hosts_take_no_toe_from_a_live_one(serve, opened, dead_seeds, fate, words):
    site = serve({"/": links("/a", "/b"), "*": "x"})
    controller = opened([*dead_seeds(fate, 4), site.url()], resolver, toe_threads=2, fetch=LONG)
    async with running(controller):
        await until(lambda: len(site.pages) == 3 and controller.waiting_for_hosts == controller.busy_toes == 4)
        details = controller.handlers["snapshot"](details=True).details
    assert [each.number for each in details.toes] == [1, 2]
    assert details.idle.startswith(f"4 URLs wait for their hosts, such as {fate}-")
    assert f"{words}, until" in details.idle
    assert (controller.statistics.queued, controller.statistics.failed) == (4, 0)


async def test_no_more_hosts_are_tried_than_may_wait(serve, opened, dead_seeds, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITS", 3)
    site = serve({"/": links(*(f"/{n}" for n in range(10))), "*": reply("x", delay=0.05)})
    controller = opened([site.url(), *dead_seeds("lame", 20)], resolver, toe_threads=2, fetch=LONG)
    async with running(controller):
        await until(lambda: len(site.pages) == 11 and controller.waiting_for_hosts == controller.busy_toes == 3)


async def test_slow_hosts_come_back_to_no_more_toes_than_the_job_has(serve, crawl):
    site = serve({"*": reply("x", delay=0.15)})
    seeds = [site.url(host=f"slow-{n}.test") for n in range(8)]
    output = await crawl(seeds, resolver=resolver, toe_threads=2, politeness={"robots": "ignore"})
    at_once = [sum(other.started <= each.started < other.answered for other in site.requests) for each in site.requests]
    assert (len(site.pages), max(at_once)) == (8, 2)
    assert {line[7] for line in output.log} <= {"#001", "#002"}


async def test_a_toe_that_the_others_wait_for_goes_on_without_a_place(serve, crawl, monkeypatch):
    monkeypatch.setattr(toe_pool, "REJOIN_SECONDS", 0.1)
    site = serve({"*": "x"}, host="slow-1.test")
    settings = {"frontier": {"queue_policy": "elfhash"}, "limits": {"max_documents_per_host": 1}}
    seeds = [site.url(f"/{n}") for n in range(3)]
    await crawl(seeds, resolver=resolver, toe_threads=1, politeness={"robots": "ignore"}, **settings)
    assert len(site.pages) == 1


async def test_neither_a_pause_nor_a_limit_waits_for_dead_hosts(serve, opened, dead_seeds, monkeypatch):
    monkeypatch.setattr("toecrawl.engine.run.controller.GRACE_SECONDS", 600)
    site = serve({"/": links("/a"), "/a": reply("x", delay=1)})
    controller = opened([*dead_seeds("silent", 3), site.url()], resolver, fetch=LONG, limits={"max_documents": 2})
    async with running(controller) as task:
        await until(lambda: controller.waiting_for_hosts == 3)
        controller.pause()
        await controller.wait_for(CrawlState.PAUSED, CrawlState.FINISHED)
        controller.resume()
        await task
    assert (controller.reason, controller.statistics.queued) == ("reached limits.max_documents", 3)


async def test_a_page_that_waits_for_a_place_is_no_fetch_to_be_interrupted(serve, opened, monkeypatch):
    monkeypatch.setattr(toe_pool, "REJOIN_SECONDS", 600)
    monkeypatch.setitem(toe.PATIENCE_SECONDS, waiting.Wait.FIRST_RESPONSE, 0.3)
    late = serve({"/": reply("x", delay=1.5)}, host="late.test")
    live = serve({"/": links("/stuck"), "/stuck": reply("x", delay=30)})
    controller = opened([late.url(), live.url()], toe_threads=1, fetch=LONG, politeness={"robots": "ignore"})
    async with running(controller) as task:
        await until(lambda: controller._pool._rejoining and len(live.requests) == 2)
        controller.interrupt_fetches()
        await until(lambda: controller.statistics.documents == 2 or task.done())
    assert len(late.requests) == 1 and controller.state is CrawlState.STOPPED
