import asyncio
import errno

import pytest

from support.crawling import until
from support.faults import run_watched
from support.plugins import plugin
from support.site import links
from toecrawl import CrawlError, Stage
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged


@pytest.fixture
def site(serve):
    return serve({"/": links("/a"), "/a": links("/b"), "/b": "x"})


def recorder(name):
    def hook(called):
        return lambda self, *given: self.emit("calls", {"call": " ".join(map(str, [name, called, *given]))})

    return plugin(name, Stage.EXTRACT, **{called: hook(called) for called in ("open", "pass_ended", "close")})


def calls(output):
    return [item["call"] for item in output.items("calls")]


async def test_hooks_run_in_order_and_a_pass_ends_once(site, crawl):
    output = await crawl(site.url(), processors=[recorder("a"), recorder("b")], limits={"max_documents": 1})
    assert calls(output) == ["a open", "b open", "a pass_ended False", "b pass_ended False", "b close", "a close"]
    for _ in range(2):
        await crawl(site.url(), processors=[recorder("a")])
    assert calls(output)[6:] == ["a open", "a pass_ended True", "a close", "a open", "a close"]


def fail(error):
    def hook(self, *given):
        self.emit("calls", {"call": "dropped"})
        raise error

    return hook


@pytest.mark.parametrize("error", [OSError("no database"), asyncio.CancelledError()], ids=repr)
async def test_a_failing_open_fails_the_crawl_and_closes_the_others(site, crawl, error):
    with pytest.raises(CrawlError, match=f"bad.open failed: {type(error).__name__}"):
        await crawl(site.url(), processors=[recorder("a"), plugin("bad", Stage.WRITE, open=fail(error))])
    assert site.requests == []
    assert calls(await crawl(site.url())) == ["a open", "a close"]


@pytest.mark.parametrize("error", [OSError("no database"), asyncio.CancelledError()], ids=repr)
async def test_other_failing_hooks_are_only_logged(site, crawl, error, caplog):
    bad = plugin("bad", Stage.EXTRACT, pass_ended=fail(error), close=fail(error))
    output = await crawl(site.url(), processors=[bad, recorder("a")])
    assert calls(output) == ["a open", "a pass_ended True", "a close"]
    assert output.controller.statistics.processor_errors == {"bad": 2}
    assert "bad.close failed" in caplog.text


def listener(committed):
    return plugin(
        "listener", Stage.EXTRACT, lambda self, curi: curi.emit("urls", {"url": curi.url}), committed=committed
    )


def urls(batches):
    return [item["url"] for batch in batches for item in batch.items.get("urls", ())]


async def test_committed_sees_each_batch_once_it_is_durable(site, crawl, tmp_path):
    def committed(self, batch):
        log = (tmp_path / "out/logs/crawl.log").read_text()
        batches.append(batch if all(url in log for url in batch.statuses) else None)

    batches = []
    for _ in range(2):
        await crawl(site.url(), processors=[listener(committed)])
    assert urls(batches) == [site.url(target) for target in ("/", "/a", "/b")]
    assert batches[0].statuses == {site.url("/robots.txt"): 404}


@pytest.mark.parametrize("error", [OSError("no database"), asyncio.CancelledError()], ids=repr)
async def test_committed_is_called_again_after_it_fails(site, crawl, error, caplog):
    def flaky(self, batch):
        batches.append(batch)
        if len(batches) == 2:
            raise error

    batches = []
    await crawl(site.url(), processors=[listener(flaky)])
    assert batches[1] == batches[2]
    assert urls(batches) == [site.url(target) for target in ("/", "/", "/a", "/b")]
    assert "listener.committed failed" in caplog.text


async def test_batches_wait_for_the_next_run_if_committed_always_fails(site, crawl):
    output = await crawl(site.url(), processors=[listener(lambda self, batch: 1 / 0)])
    assert output.controller.state == "finished"
    batches = []
    await crawl(site.url(), processors=[listener(lambda self, batch: batches.append(batch))])
    assert urls(batches) == [site.url(target) for target in ("/", "/a", "/b")]


async def test_a_batch_in_delivery_when_the_run_dies_is_delivered_again(site, tmp_path):
    async def hang(self, batch):
        first.append(batch)
        await asyncio.sleep(1000)

    def die(operation, path):
        if site.asked("/b"):
            raise OSError(errno.EIO, "Input/output error")

    first, second = [], []
    with pytest.raises(CrawlError):
        await run_watched(tmp_path, {"seeds": site.url(), "processors": [listener(hang)]}, die)
    await run_watched(tmp_path, {"seeds": site.url(), "processors": [listener(lambda self, b: second.append(b))]})
    assert second[:1] == first
    assert urls(second) == [site.url(target) for target in ("/", "/a", "/b")]


async def test_a_hanging_committed_holds_up_neither_the_crawl_nor_a_stop(site, opened):
    controller = opened(site.url(), processors=[listener(lambda self, batch: asyncio.sleep(1000))])
    running = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.pass_ended)
    controller.stop()
    controller.stop()
    assert (await running).documents == 3


async def test_the_end_of_a_pass_is_not_saved_by_a_commit_that_was_already_being_planned(site, opened, monkeypatch):
    monkeypatch.setattr("toecrawl.engine.util.pacing.SLICE_SECONDS", -1)
    saved = set()

    async def pass_ended(self, complete):
        self.emit("calls", {"call": "pass_ended"})
        controller._committer.submit(Outcome(Staged(seeds=[site.url()] * 100)))
        while not controller.frontier.queues.is_being_planned:
            await asyncio.sleep(0)

    def after_commit(after=LocalController.after_commit):
        totals = Statistics.load(controller.store)
        saved.add((totals.pass_ended, "calls" in totals.items))
        after(controller)

    controller = opened(site.url(), processors=[plugin("a", Stage.EXTRACT, pass_ended=pass_ended)])
    controller.after_commit = after_commit
    await controller.run()
    assert saved == {(False, False), (True, True)}
