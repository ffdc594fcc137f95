"""A seeds file that is still being queued while the crawl runs."""

import asyncio

import pytest

from support.crawling import Output, loopback_resolver, until, write_job
from support.site import links
from toecrawl import CrawlState, open_crawl
from toecrawl.engine.run import seeding


@pytest.fixture
def site(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(seeding, "_AT_ONCE", 2)
    monkeypatch.setattr(seeding, "FIRST_SEEDS", 4)
    monkeypatch.setattr("toecrawl.jobs.runtime.open_shard.FIRST_SEEDS", 4)
    site = serve({"*": links("/99")})
    (tmp_path / "seeds.txt").write_text("".join(site.url(f"/{n}\n") for n in range(100)))
    write_job(tmp_path / "job.yaml", [], seeds_file="seeds.txt", processors=[{"use": "traps", "enabled": False}])
    return site


def opened(tmp_path):
    return open_crawl(tmp_path / "job.yaml", tmp_path / "out", resolver=loopback_resolver)


async def test_a_seed_that_a_link_reaches_first_is_still_a_seed(site, tmp_path):
    await opened(tmp_path).run()
    output = Output(tmp_path / "out")
    assert sorted(site.pages) == sorted(f"/{n}" for n in range(100))
    assert site.pages.index("/99") < site.pages.index("/98") and output.line(site.url("/99"))[4] == "-"


async def test_a_pause_holds_the_seeds_still_to_come_and_a_stop_loses_none(site, tmp_path):
    controller = opened(tmp_path)
    task = asyncio.create_task(controller.run())
    await until(lambda: site.pages)
    controller.pause()
    await controller.wait_for(CrawlState.PAUSED)
    queued = controller.statistics.queued
    await asyncio.sleep(0.2)
    assert controller.statistics.queued == queued
    controller.stop()
    totals = await task
    assert totals.queued + totals.documents < 100
    await opened(tmp_path).run()
    assert sorted(site.pages) == sorted(f"/{n}" for n in range(100))
