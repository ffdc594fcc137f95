import asyncio
import random

import pytest

from support.crawling import Output, until
from support.plugins import plugin
from support.site import links, reply
from toecrawl import Stage

WIDE = {"frontier": {"queue_policy": "elfhash"}, "politeness": {"max_connections_per_host": 50}}


def counter(name, stage):
    def count(self, curi):
        self.state["count"] = self.state.get("count", 0) + 1
        curi.emit(name, {"count": self.state["count"]})

    return plugin(name, stage, count, close=lambda self: self.emit(f"{name}_at_close", dict(self.state)))


def counts(output, name):
    return sorted(item["count"] for item in output.items(name))


async def test_counters_are_exact_though_uris_overtake_each_other(serve, crawl):
    delays = random.Random(1)
    dawdle = plugin("dawdle", Stage.WRITE, lambda self, curi: asyncio.sleep(delays.random() / 50))
    processors = [counter("early", Stage.EXTRACT), dawdle, counter("late", Stage.POSTPROCESS)]
    site = serve({"*": reply("x", headers={"Set-Cookie": "a=b"})})
    output = await crawl([site.url(f"/{number}") for number in range(200)], processors=processors, **WIDE)
    for name in ("early", "late"):
        assert counts(output, name) == list(range(1, 201))
        assert counts(output, f"{name}_at_close") == [200]


async def test_a_stop_drops_counts_that_rest_on_an_unfinished_uri(serve, opened, crawl):
    async def after_the_slow_one(self, curi):
        await until(lambda: stuck)

    async def hang(self, curi):
        stuck.append(curi.url)
        await asyncio.sleep(1000)

    site, stuck = serve({"/": links("/slow", "/a", "/b"), "*": "x"}), []
    processors = [
        counter("pages", Stage.EXTRACT),
        plugin("wait", Stage.PREFETCH, after_the_slow_one) | {"when": "/[ab]$"},
        plugin("hang", Stage.WRITE, hang) | {"when": "/slow"},
    ]
    controller = opened(site.url(), processors=processors, **WIDE)
    running = asyncio.create_task(controller.run())
    await until(lambda: len(site.pages) == 4 and controller.busy_toes == 1)
    controller.stop()
    controller.stop()
    await running
    output = Output(controller.crawl.folder)
    assert counts(output, "pages") == counts(output, "pages_at_close") == [1]
    await crawl(site.url(), processors=processors[:1], **WIDE)
    assert counts(output, "pages") == [1, 2, 3, 4]


async def test_state_is_a_map_that_outlives_the_run(serve, crawl):
    def use(self, curi):
        curi.emit("found", {"state": {key: repr(value) for key, value in self.state.items()}})
        if "gone" in self.state:
            del self.state["gone"]
        else:
            self.state.update({"gone": None, "键": [1, {"a": b"\xff"}]})
            self.state["键"].append("to a copy")
        for wrong, error in (({1: 1}, TypeError), ({"a": object()}, TypeError)):
            with pytest.raises(error):
                self.state.update(wrong)
        curi.emit("sizes", {"size": len(self.state)})

    site = serve({"*": "x"})
    other = plugin("user_2", Stage.EXTRACT, lambda self, curi: self.state.update(its_own=1))
    for run in range(3):
        output = await crawl(site.url(f"/{run}"), processors=[plugin("user", Stage.EXTRACT, use), other])
    kept = {"键": "[1, {'a': b'\\xff'}]"}
    assert [item["state"] for item in output.items("found")] == [{}, {"gone": "None", **kept}, kept]
    assert [item["size"] for item in output.items("sizes")] == [2, 1, 2]


async def test_a_uri_is_not_committed_by_halves_when_its_writes_interleave(serve, opened, crawl):
    async def meet(self, curi):
        arrived.append(curi.url)
        await until(lambda: len(arrived) == 2 and curi.url == arrived[0])

    site, arrived = serve({"*": "x"}), []
    seeds, counters = [site.url("/a"), site.url("/b")], [counter("early", Stage.EXTRACT), counter("late", Stage.WRITE)]
    controller = opened(seeds, processors=[*counters, plugin("meet", Stage.EXTRACT, meet)], **WIDE)
    running = asyncio.create_task(controller.run())
    await until(lambda: len(arrived) == 2 and controller.busy_toes == 1)
    controller.stop()
    controller.stop()
    await running
    output = await crawl(seeds, processors=counters, **WIDE)
    assert counts(output, "early") == counts(output, "late") == [1, 2]
