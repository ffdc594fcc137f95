"""The queues follow a changed scope, and what limits the pace is named."""

import asyncio
import gzip

import pytest

from support.console import job_text
from support.crawling import Output, toecrawl, write_job
from support.site import links, reply, text
from toecrawl import Processor, Stage
from toecrawl.jobs.config.editing import Amendment
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.validate import check_job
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
    assert output.controller.statistics.disregarded == 0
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


def test_an_upload_that_a_job_file_replaces_is_kept(serve, tmp_path):
    site, folder, seeds = serve({"*": "x"}), tmp_path / "out", tmp_path / "seeds.txt"
    job = write_job(tmp_path / "job.yaml", site.url(), seeds_file="seeds.txt")
    for path in ("/a", "/b"):
        seeds.write_text(site.url(path))
        assert "replaces" not in toecrawl("crawl", job, "--dir", folder).stderr
    (folder / "files/seeds.txt").write_text(site.url("/uploaded"))
    assert "seeds.replaced-1.txt" in toecrawl("crawl", job, "--dir", folder).stderr
    assert (folder / "files/seeds.replaced-1.txt").read_text() == site.url("/uploaded")
    assert (folder / "files/seeds.txt").read_text() == site.url("/b")


class Asks(Processor):
    stage = Stage.EXTRACT

    async def process(self, curi):
        if curi.is_seed:
            curi.add_link("/item", data={"page": 0})
            for page in (1, 2):
                curi.add_link("/api", data={"page": page}, method="POST", body=b"%d" % page)
        else:
            curi.emit("asked", {"method": curi.method, "page": curi.data.get("page")})


@pytest.mark.parametrize("was_queued", [False, True])
async def test_a_link_comes_back_with_its_data_and_its_request(serve, crawl, was_queued):
    site = serve({"*": "x"})
    if was_queued:
        await crawl(site.url(), processors=[Asks], limits={"max_documents": 1})
    await crawl(site.url(), processors=[Asks], scope={"exclude": ["item|api"]})
    assert site.pages == ["/"]
    output = await crawl(site.url(), processors=[Asks])
    assert sorted((item["page"], item["method"]) for item in output.items("asked")) == [
        (0, "GET"),
        (1, "POST"),
        (2, "POST"),
    ]


@pytest.mark.parametrize("is_kept", [True, False])
async def test_a_rotated_scope_log_is_read_or_is_missed_aloud(serve, crawl, caplog, is_kept):
    site = serve({"/": links("/a"), "*": "x"})
    log = (await crawl(site.url(), scope={"exclude": ["/a$"]})).folder / "logs/scope.log"
    if is_kept:
        log.with_name("scope.log.1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    await crawl(site.url())
    assert site.pages == (["/", "/a"] if is_kept else ["/"])
    assert ("come back only in a new pass" in caplog.text) is not is_kept


def test_a_new_pass_of_two_processes_brings_back_no_link_of_the_last(serve, tmp_path):
    others = [serve({"*": "x"}, address=f"127.0.0.{number}") for number in range(2, 8)]
    site, folder = serve({"/": links(*(other.url() for other in others))}), tmp_path / "out"
    toecrawl("crawl", write_job(tmp_path / "job.yaml", site.url(), processes=2), "--dir", folder)
    site.routes["/"] = reply("no links")
    job = write_job(tmp_path / "job.yaml", site.url(), processes=2, scope={"prefixes": ["*"]})
    toecrawl("crawl", job, "--dir", folder, "--again")
    assert (site.pages, [other.pages for other in others]) == (["/", "/"], [[]] * 6)


@pytest.mark.parametrize(
    ("prefixes", "idle"),
    [
        ("a.test/, b.test/, files.test/", []),
        ("a.test/, bb.test/", ["bb.test/"]),
        ("a.test/", []),
    ],
)
def test_a_prefix_without_a_seed_is_doubted_only_if_a_seed_has_no_prefix(tmp_path, prefixes, idle):
    job = parse_job(f"seeds: [a.test/x, b.test]\nscope: {{prefixes: [{prefixes}]}}", "job.yaml", tmp_path)
    assert [each.split("'")[1] for each in check_job(job).warnings if "covers no seed" in each] == idle


async def test_a_failed_seed_that_reopens_a_pass_brings_back_the_rest_at_once(serve, manager):
    site = serve({"/": links("/a", "/gone"), "/a": links("/b")})
    await start(manager, site.url(), 0, scope={"max_hops": 1})
    await wait(manager, lambda status: status.state == "finished")
    effects = await manager.change("a", Amendment({"scope.max_hops": 2}, seeds=[site.url("/gone")]))
    assert (effects.frontier.returned.count, (await manager.status("a")).queued) == (1, 2)
