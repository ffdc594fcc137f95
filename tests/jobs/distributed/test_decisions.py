"""What the coordinator and its shards decide, without processes."""

import asyncio
import os
from types import SimpleNamespace

import pytest

from support.crawling import order, until
from toecrawl import CrawlError
from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.run.dispatcher import LimitShare
from toecrawl.engine.shard.controller import DesiredShardState, ShardStatus
from toecrawl.engine.shard.outbox import SequenceNumbers
from toecrawl.engine.statistics import Statistics
from toecrawl.jobs.distributed.limits import SharedLimits
from toecrawl.jobs.distributed.shard_handle import ShardHandle
from toecrawl.jobs.distributed.startup_barrier import StartupBarrier
from toecrawl.jobs.distributed.termination import idle_statuses
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import count_shards


def shard(number, sent=(0, 0), acknowledged=(0, 0), received=(0, 0), **totals):
    one = ShardHandle(number, None, 1, None, None)
    one.totals, one.asked_at = Statistics(started=1, **totals), 1
    one.sequences = SequenceNumbers(list(sent), list(acknowledged), list(received))
    one.status = ShardStatus("running", one.totals, is_idle=True, sent=list(sent), received=list(received))
    return one


def begin(shards, pass_number=1):
    barrier = StartupBarrier(shards, pass_number)
    return barrier.starts("name", barrier.totals())


def test_auto_is_the_cores_at_the_first_start_and_then_stays(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 4, 5}, raising=False)
    job, folder = order("a.test", processes="auto"), CrawlFolder(tmp_path)
    assert count_shards(job, folder) == 3
    folder.state.mkdir()
    folder.shards_file.write_text("2\n")
    assert (count_shards(job, folder), caplog.text) == (2, "")


def test_idle_shards_are_not_done_while_a_link_is_in_transit():
    assert idle_statuses([shard(0, sent=(0, 3)), shard(1, received=(2, 0))], 0) is None
    arrived = [shard(0, sent=(0, 3)), shard(1, received=(3, 0))]
    assert (len(idle_statuses(arrived, 0)), idle_statuses(arrived, asked_after=2)) == (2, None)


def test_a_pass_that_only_one_shard_has_begun_is_taken_up_by_all():
    shards = [shard(0, pass_number=2, fetched=1, sent=(0, 1)), shard(1, fetched=50, sent=(9, 0), received=(9, 0))]
    assert [(each.pass_number, each.processed) for each in begin(shards)] == [(2, 1), (2, 0)]


@pytest.mark.parametrize("received", [2, 6])
def test_a_shard_from_another_time_is_refused_until_a_new_pass(received):
    shards = [shard(0, sent=(0, 5), acknowledged=(0, 3)), shard(1, received=(received, 0))]
    with pytest.raises(CrawlError, match="shards 0 and 1 do not belong together"):
        begin(shards)
    assert begin(shards, None)[0].pass_number == 2


@pytest.mark.parametrize(
    ("limits", "share"),
    [
        ({}, LimitShare(None, None)),
        ({"max_documents": 20, "max_bytes": 1000}, LimitShare(4 + 5, 1000 - 300)),
        ({"max_documents": 8}, LimitShare(2, None, "max_documents")),
        ({"max_time": 60}, LimitShare(None, None, "max_time")),
    ],
)
def test_a_shards_share_of_the_limits(limits, share):
    shards = [shard(0, documents=4, bytes=100, queued=1), shard(1, documents=6, bytes=300, queued=1)]
    totals = Statistics(documents=10, bytes=400, seconds=60)
    assert SharedLimits(shards, 1, 1).share_of(shards[0], totals, LimitsOrder(**limits)) == share


async def test_a_shard_goes_by_its_share_and_not_by_the_job_that_it_read_and_can_be_held_back(serve, opened):
    site = serve({"/": "<a href=a>a</a><a href=b>b</a>", "/a": "a", "/b": "b"})
    controller = opened(site.url(), limits={"max_documents": 1})
    dispatcher = controller._dispatcher
    dispatcher.share, dispatcher.is_held_back = LimitShare(2), True
    running = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.queued and dispatcher._waiting)
    assert not (controller.busy_toes or site.requests)
    dispatcher.is_held_back = False
    await running
    assert site.pages == ["/", "/a"]


async def test_a_shard_that_hangs_is_warned_of(monkeypatch, caplog):
    monkeypatch.setattr("toecrawl.jobs.distributed.shard_handle.SILENT_SECONDS", 0.01)
    launcher = SimpleNamespace(
        run_shard=lambda number: asyncio.sleep(60), exchange=lambda number, line: asyncio.sleep(60)
    )
    running = asyncio.create_task(ShardHandle(1, launcher, 1, lambda shard: (DesiredShardState(), None), None).run())
    await until(lambda: caplog.text)
    running.cancel()
    await asyncio.wait([running])
    assert "shard 1 has not answered" in caplog.text
