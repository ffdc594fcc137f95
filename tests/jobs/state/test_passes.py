import pytest

from support.crawling import Output, loopback_resolver, order, toecrawl, write_job
from support.site import links, reply, text
from toecrawl import Processor, open_crawl
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import read_snapshot


class Visits(Processor):
    async def process(self, curi):
        self.state[curi.url] = self.state.get(curi.url, 0) + 1
        curi.emit("visits", {"url": curi.url, "count": self.state[curi.url]})

    async def pass_ended(self, complete):
        self.emit("ends", {"complete": complete})


@pytest.fixture
def run(tmp_path):
    async def run_pass(seeds, again=False, **settings):
        job = order(seeds, processors=[Visits], **settings)
        controller = open_crawl(job, tmp_path / "out", again=again, resolver=loopback_resolver)
        await controller.run()
        return Output(tmp_path / "out", controller)

    return run_pass


def passes(output):
    return read_snapshot(CrawlFolder(output.folder)).details.passes


async def test_a_new_pass_fetches_all_again_and_keeps_state_and_cookies(serve, run):
    site = serve({"/": links("/a", headers={"Set-Cookie": "k=1"}), "/a": "x"})
    first = await run(site.url(), again=True)
    log_length = (first.folder / "logs/crawl.log").stat().st_size
    output = await run(site.url(), again=True)
    assert [request.target for request in site.requests] == ["/robots.txt", "/", "/a"] * 2
    assert site.asked("/")[1].headers["cookie"] == "k=1"
    assert [(item["pass"], item["count"]) for item in output.items("visits")] == [(1, 1), (1, 1), (2, 2), (2, 2)]
    assert (output.controller.statistics.fetched, len(output.records() + output.records("revisit"))) == (3, 6)
    assert [(each.number, each.outcome, each.fetched) for each in passes(output)] == [
        (1, "complete", 3),
        (2, "complete", 3),
    ]
    assert passes(output)[1].log_offsets["logs/crawl.log"] == log_length
    assert output.report("hosts")[1].startswith("3 ")
    assert (await run(site.url())).controller.nothing_to_do


async def test_known_urls_that_nothing_links_to_any_more_are_asked_for_if_in_scope(serve, run):
    site = serve({"/": links("/orphan", "/banned"), "/orphan": "x", "/banned": "x", "/new": "x"})
    await run(site.url())
    site.routes |= {"/": reply("no links"), "/orphan": links("/new")}
    site.requests.clear()
    output = await run(site.url(), again=True, scope={"exclude": ["banned"]})
    assert site.pages == ["/", "/orphan", "/new"]
    assert output.log[-2][3:6] == [site.url("/orphan"), "L", site.url()]


async def test_an_unfinished_pass_is_abandoned_and_limits_and_queues_start_afresh(serve, run, tmp_path):
    site = serve({"/": links("/a", "/b", "/c"), "*": "x"})
    await run(site.url(), limits={"max_documents": 2})
    stopped = open_crawl(order(site.url(), processors=[Visits]), tmp_path / "out", again=True)
    stopped.stop()
    await stopped.run()
    output = await run(site.url(), again=True, frontier={"queue_policy": "elfhash"}, limits={"max_documents": 4})
    assert sorted(site.pages) == ["/", "/", "/a", "/a", "/b", "/c"]
    assert [each.outcome for each in passes(output)] == ["limit", "abandoned", "complete"]
    assert output.items("ends") == [
        {"complete": complete, "pass": n} for n, complete in [(1, False), (2, False), (3, True)]
    ]
    assert output.controller.crawl.order.frontier.queue_policy.use == "elfhash"


async def test_a_crash_while_a_pass_begins_is_made_good_by_a_plain_resume(serve, run, monkeypatch):
    site = serve({"/": links("/a", "/b"), "*": "x"})
    await run(site.url(), limits={"max_documents": 1})
    write, calls = LevelStore.write, []

    def third_write_crashes(self, changes):
        calls.append(changes)
        if len(calls) == 3:
            raise KeyboardInterrupt
        write(self, changes)

    monkeypatch.setattr(LevelStore, "write", third_write_crashes)
    with pytest.raises(KeyboardInterrupt):
        await run(site.url(), again=True)
    output = await run(site.url())
    assert site.pages == ["/", "/", "/a", "/b"]
    assert (output.controller.statistics.pass_number, output.controller.statistics.queued) == (2, 0)


def test_again_on_the_command_line(serve, tmp_path):
    site = serve({"/": text("x")})
    job = write_job(tmp_path / "job.yaml", site.url())
    for flags in ([], ["--again"]):
        assert toecrawl("crawl", job, "--dir", tmp_path / "out", *flags).returncode == 0
    assert site.pages == ["/", "/"]
