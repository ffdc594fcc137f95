import asyncio

from support.site import links
from toecrawl import Processor, Stage
from toecrawl.processors.extract.article.late_writes import MAX_PENDING, LateWrites


def test_pages_see_each_others_writes_before_they_are_staged():
    state, pending = {"old": 1}, {}
    first, second = LateWrites(state, pending), LateWrites(state, pending)
    first.update(shared="first", own=2)
    del first["old"]
    assert (dict(second), state) == ({"shared": "first", "own": 2}, {"old": 1})
    second["shared"] = "second"
    second.stage()
    first.stage()
    assert (state, pending) == ({"shared": "second", "own": 2}, {})


def test_the_writes_of_pages_that_never_finish_take_bounded_memory():
    state, pending = {}, {}
    for number in range(MAX_PENDING + 2):
        LateWrites(state, pending)[str(number)] = number
    assert (len(state), len(pending)) == (MAX_PENDING + 1, 1)


async def test_an_article_that_is_still_being_processed_holds_up_no_commit(serve, crawl):
    slow_is_held, quick_is_committed = asyncio.Event(), asyncio.Event()

    class Holder(Processor):
        stage = Stage.EXTRACT

        async def process(self, curi):
            if curi.url.endswith("/slow"):
                slow_is_held.set()
                await asyncio.wait_for(quick_is_committed.wait(), 10)
            elif curi.url.endswith("/quick"):
                await slow_is_held.wait()
                self.state["quick"] = True

        async def committed(self, batch):
            if any(url.endswith("/quick") for url in batch.statuses):
                quick_is_committed.set()

    story = "<title>Tides</title><p>" + "The sea fills the creeks twice a day. " * 20
    site = serve({"/": links("/slow", "/quick"), "*": story})
    output = await crawl(site.url(), processors=["article", Holder()], frontier={"queue_policy": "elfhash"})
    assert not output.controller.statistics.processor_errors
    assert sorted(bool(item["duplicate_of"]) for item in output.items("articles") if item["title"] == "Tides") == [0, 1]
