"""The queues follow a changed scope, and what limits the pace is named."""

import asyncio

import pytest

from support.console import job_text
from support.crawling import Output, toecrawl, write_job
from support.site import links, reply, text
from toecrawl import Processor, Stage
from toecrawl.jobs.config.editing import Amendment
from toecrawl.jobs.manager.manager import JobManager

SLOW = {"min_delay": 600, "robots": "ignore"}


@pytest.fixture
async def manager(tmp_path):
    async with JobManager(tmp_path / "jobs") as manager:
        yield manager


async def wait(manager, condition):
    async with asyncio.timeout(60):
        while not condition(status := await manager.status("a", details=True)):
            await asyncio.sleep(0.05)
    return status


async def start(manager, seeds, queued, **settings):
    await manager.save("a", job_text(seeds, **settings))
    await manager.start("a")
    await wait(manager, lambda status: status.totals.documents and status.queued == queued)


class Shy(Processor):
    stage = Stage.POSTPROCESS

    async def process(self, curi):
        curi.drop_links([link for link in curi.links if "shy" in link.url], "too_shy")


@pytest.mark.parametrize("seen", ["leveldb", "bloom"])
async def test_a_start_brings_back_what_the_scope_left_out_and_only_once(serve, crawl, seen):
    site = serve({"/": links("/first", "/dropped", "/named", "/shy"), "*": "x"})
    settings = {"frontier": {"seen": seen}, "processors": [Shy]}
    rule = {"use": "regex", "patterns": ["named"], "decision": "reject", "name": "mine"}
    await crawl(site.url(), scope={"rules": [rule]}, limits={"max_documents": 1}, **settings)
    await crawl(site.url(), scope={"exclude": ["dropped", "named"]}, **settings)
    assert site.pages == ["/", "/first"]
    output = await crawl(site.url(), **settings)
    await crawl(site.url(), scope={"max_hops": 7}, **settings)
    assert sorted(site.pages) == ["/", "/dropped", "/first", "/named"]
    assert output.line(site.url("/named"))[4:6] + output.line(site.url("/named"))[10:11] == ["L", *[site.url()] * 2]


async def test_a_link_that_failed_is_fetched_when_it_becomes_a_seed(serve, crawl):
    site = serve({"/": links("/late", "/fine"), "/fine": "x"})
    await crawl(site.url())
    site.routes["/late"] = reply("x")
    for _ in range(2):
        await crawl([site.url(path) for path in ("/", "/late", "/fine")])
    assert site.pages == ["/", "/late", "/fine", "/late"]


async def test_two_processes_follow_the_scope_running_and_stopped(serve, manager):
    others = [serve({"*": "x"}, address=f"127.0.0.{number}") for number in range(2, 8)]
    site = serve({"/": links("/a", "/b", *(other.url() for other in others)), "*": "x"})
    await start(manager, site.url(), 2, processes=2, politeness=SLOW)
    wider = Amendment({"scope.prefixes": ["*"]}, exclude=["/a$"])
    foreseen = (await manager.preview_change("a", wider)).frontier
    done = (await manager.change("a", wider)).frontier
    assert (foreseen.dropped, foreseen.returned) == (done.dropped, done.returned)
    assert (done.dropped.examples, done.returned.count, done.queued) == ([site.url("/a")], 6, 2)
    await wait(manager, lambda status: status.totals.documents == 7)
    await manager.stop("a")
    await wait(manager, lambda status: status.state == "stopped")

    effects = await manager.change("a", Amendment({"scope.exclude": ["/b$"], "politeness.min_delay": 0}))
    assert (effects.keys("now"), effects.actions) == (["scope.exclude"], ["start"])
    assert [each.url for each in (await manager.queued("a")).urls] == [site.url("/a")]
    await manager.start("a")
    await wait(manager, lambda status: status.state == "finished")
    assert (site.pages, [other.pages for other in others]) == (["/", "/a"], [["/"]] * 6)


async def test_a_seed_whose_host_was_down_is_tried_again_while_the_crawl_runs(serve, manager):
    site = serve({"/": links("/a"), "*": "x"})
    other = serve({"/robots.txt": text("", status=503), "/": "x"}, address="127.0.0.2")
    seed = other.url()
    overrides = [{"site": "127.0.0.1", "politeness": SLOW}]
    await start(manager, [site.url(), seed], 1, overrides=overrides, fetch={"max_retries": 1})
    other.routes["/robots.txt"] = text("")
    effects = await manager.change("a", Amendment(seeds=[seed]))
    assert (effects.settings, effects.frontier.seeds["again"].examples) == ([], [seed])
    await wait(manager, lambda status: status.queued == 1)
    assert other.pages == ["/"]


@pytest.mark.parametrize(
    ("routes", "politeness", "key"),
    [
        ({f"/{name}": "x" * 9000 for name in "ab"}, {"max_bandwidth": "2KB"}, "politeness.max_bandwidth"),
        ({"/robots.txt": text("User-agent: *\nCrawl-delay: 90")}, {}, "politeness.max_crawl_delay"),
    ],
)
async def test_what_limits_the_pace_is_named(serve, manager, routes, politeness, key):
    await manager.save("a", job_text(serve({"/": links("/a", "/b"), **routes}).url(), politeness=politeness))
    await manager.start("a")
    status = await wait(manager, lambda status: status.details.brake and status.details.brake.key == key)
    assert "elfhash" not in status.details.idle
    effects = await manager.change("a", Amendment({"toe_threads": 9}))
    assert [brake.key for brake in effects.frontier.brakes] == [key]
    await manager.stop("a")
    await manager.stop("a") if False else None


def test_a_job_file_says_what_it_replaces_and_the_old_one_is_kept(serve, tmp_path):
    site, folder = serve({"/": links("/a"), "/a": "x"}), tmp_path / "out"
    job = write_job(tmp_path / "job.yaml", site.url(), limits={"max_documents": 1})
    toecrawl("crawl", job, "--dir", folder)
    edited, _ = Amendment(exclude=["/private/"]).applied_to(job.read_text(), folder)
    (folder / "job.yaml").write_text(edited)
    assert "scope.exclude loses ['/private/']" in toecrawl("crawl", job, "--dir", folder).stderr
    assert "replaces" not in toecrawl("crawl", write_job(job, site.url()), "--dir", folder).stderr
    assert [path.read_text() for path in folder.glob("job.replaced-*.yaml")] == [edited]
    assert Output(folder).status(site.url("/a")) == 200
