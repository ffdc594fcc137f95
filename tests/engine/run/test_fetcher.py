"""Further exchanges: `Processor.fetch`."""

import asyncio
import errno
import itertools
import json
import os

import pytest

from support.crawling import Output, toecrawl, until
from support.faults import open_watched, run_watched
from support.passes import next_pass, tagged
from support.plugins import plugin
from support.sample_processors import FILE
from support.sharded import hosts_of
from support.site import in_turn, links, redirect, reply, text
from toecrawl import CrawlError, Secret, Stage, Status
from toecrawl.engine.run import fetcher
from toecrawl.testing import run_processor


def asking(*urls, when="/$", stage=Stage.EXTRACT, **options):
    """A processor that fetches these URLs, all at once, and emits what came back."""

    async def process(self, curi):
        for answer in await asyncio.gather(*(self.fetch(curi, url, **options) for url in urls)):
            curi.emit("answers", {"status": answer.status, "text": answer.text, "reason": answer.reason})

    return plugin("asker", stage, process) | {"when": when}


def statuses(output):
    return [item["status"] for item in output.items("answers")]


def assert_sound(folder):
    verified = toecrawl("verify", folder)
    assert verified.returncode == 0, verified.stdout


@pytest.mark.parametrize("seen", ["leveldb", "memory"])
async def test_an_exchange_has_its_own_records_log_line_and_seen_key(serve, crawl, seen):
    site = serve({"/": links("/part", "/other"), "/part": links("/deep"), "/other": links("/part"), "/deep": "x"})
    output = await crawl(site.url(), processors=[asking("/part")], frontier={"seen": seen})
    assert sorted(site.pages) == ["/", "/deep", "/other", "/part"]
    assert output.items("answers")[0]["text"] == '<a href="/deep">x</a>'
    line = output.line(site.url("/part"))
    assert (line[1], line[4], line[5], line[11]) == ("200", "E", site.url(), "for:asker")
    assert output.record(site.url("/part"), "request").block == site.asked("/part")[0].raw
    assert (output.controller.statistics.fetched, output.controller.statistics.documents) == (5, 3)
    assert_sound(output.folder)


async def test_a_post_is_archived_with_its_body_and_does_not_stand_in_for_the_page(serve, tmp_path):
    def api(request):
        return links("/never") if request.method == "POST" else "the page"

    site = serve({"/": links("/api", headers={"Set-Cookie": "visit=1"}), "/api": api})
    asker = asking("/api", method="POST", headers={"Content-Type": "application/json"}, body='{"q": "手机"}'.encode())
    for _ in range(2):
        output = await next_pass(tmp_path, site.url(), processors=[asker])
    assert [request.method for request in site.asked("/api")] == ["POST", "GET"] * 2
    assert len(site.pages) == 6 and output.items("changes") == []
    post = site.asked("/api")[0]
    assert (json.loads(post.body), post.headers["cookie"]) == ({"q": "手机"}, "visit=1")
    assert post.raw in [record.block for record in output.records("request")]
    notes = [line[11] for line in output.log if line[3] == site.url("/api")]
    assert notes[::2] == ["for:asker,request:POST", "for:asker,request:POST,warcRevisit:digest"]
    assert_sound(output.folder)


async def test_a_failed_post_is_not_patched_with_a_get(serve, crawl):
    site = serve({"/": "x", "/api": reply(status=500)})
    output = await crawl(site.url(), processors=[asking("/api", method="POST")])
    assert toecrawl("patch", output.folder).returncode == 0
    assert [(each.method, each.headers["content-length"]) for each in site.asked("/api")] == [("POST", "0")]


async def test_after_a_304_the_asker_gets_the_archived_body(serve, tmp_path):
    site = serve({"/": "x", "/data": tagged("42")})
    for _ in range(2):
        output = await next_pass(tmp_path, site.url(), processors=[asking("/data")])
    assert [(item["status"], item["text"]) for item in output.items("answers")] == [(200, "42")] * 2
    assert [line[1] for line in output.log if line[3] == site.url("/data")] == ["200", "304"]
    assert_sound(output.folder)


async def test_scope_robots_the_address_guard_and_quotas_hold(serve, crawl):
    routes = {"/robots.txt": redirect("/rules"), "/rules": text("User-agent: *\nDisallow: /closed"), "*": "x"}
    site, other, private = serve({"/": "x"}), serve(routes, host="other.test"), serve({"*": "x"}, address="127.0.0.5")
    urls = [other.url("/closed"), other.url("/excluded"), private.url("/a"), "http://nowhere.invalid/"]
    output = await crawl(
        site.url(),
        processors=[asking(*urls, *(other.url(f"/{number}") for number in range(3)))],
        scope={"exclude": ["excluded"]},
        fetch={"allow_private": ["127.0.0.1/32"]},
        limits={"max_documents_per_host": 2},
    )
    refusals = [Status.ROBOTS_DISALLOWED, Status.OUT_OF_SCOPE, Status.PRIVATE_ADDRESS, Status.DNS_FAILED]
    assert statuses(output) == [*refusals, 200, 200, Status.OVER_QUOTA]
    assert [output.status(url) for url in urls] == refusals
    assert [request.target for request in other.requests] == ["/robots.txt", "/rules", "/0", "/1"]
    assert private.requests == []
    assert_sound(output.folder)


async def test_a_robots_txt_that_fails_once_costs_the_exchange_and_not_the_sites_pages(serve, crawl):
    other = serve({"/robots.txt": in_turn(reply(status=503), text("")), "*": "x"}, host="other.test")
    site = serve({"/": links(other.url("/data"))})
    output = await crawl(site.url(), processors=[asking(other.url("/data"))], scope={"prefixes": ["*"]})
    assert statuses(output) == [Status.PREREQUISITE_FAILED] and "503" in output.items("answers")[0]["reason"]
    assert [line[1] for line in output.log if line[3] == other.url("/data")] == ["-62", "200"]


@pytest.mark.parametrize("rules, politeness", [("User-agent: *\nCrawl-delay: 0.05", {}), ("", {"min_delay": 0.05})])
async def test_exchanges_and_pages_keep_one_delay_between_them(serve, crawl, rules, politeness):
    site = serve({"/robots.txt": text(rules), "/": links("/a/", "/b/"), "*": reply("x", delay=0.01)})
    output = await crawl(site.url(), processors=[asking("1", "2")], politeness=politeness)
    assert statuses(output) == [200] * 6
    assert min(later.started - earlier.answered for earlier, later in itertools.pairwise(site.requests[1:])) > 0.045


async def test_an_exchange_that_waits_for_its_host_does_not_hold_the_quota_that_a_page_waits_for(serve, crawl):
    async def dawdle(self, curi):
        await asyncio.sleep(0.1 if "for:asker" in curi.annotations else 0)

    site = serve({"*": "x"})
    processors = [asking("part", when="/a/$"), plugin("slow", Stage.PREFETCH, dawdle)]
    settings = {"limits": {"max_documents_per_host": 2}, "politeness": {"min_delay": 0.05}}
    await asyncio.wait_for(crawl([site.url("/a/"), site.url("/b/")], processors=processors, **settings), 30)
    assert len(site.pages) == 2


async def test_an_answer_can_be_followed_and_linked_from(serve, tmp_path):
    async def follow(self, curi):
        answer = await self.fetch(curi, "/old")
        answer = await self.fetch(answer, answer.redirect)
        answer.add_link(answer.text)
        answer.emit("answers", {"is_same": answer.payload_digest == answer.previous_digest})

    site = serve({"/": "x", "/old": redirect("/api/new"), "/api/new": "found", "/api/found": "x"})
    for _ in range(2):
        output = await next_pass(tmp_path, site.url(), processors=[plugin("f", Stage.EXTRACT, follow) | {"when": "/$"}])
    assert [item["is_same"] for item in output.items("answers")] == [False, True]
    assert output.log[-1][1:6:2] == ["200", site.url("/api/found"), site.url()]
    assert_sound(output.folder)


async def test_a_try_that_waited_for_robots_txt_leaves_nothing(serve, crawl):
    site, other = serve({"/": "x"}), serve({"*": "x"}, host="other.test")
    noting = plugin("noting", Stage.PREFETCH, lambda self, curi: curi.emit("tries", {})) | {"before": "robots"}
    output = await crawl(site.url(), processors=[asking(other.url("/data")), noting | {"when": "data"}])
    assert statuses(output) == [200] and len(output.items("tries")) == 1


async def test_the_connection_cap_holds(serve, crawl):
    site = serve({"*": reply("x", delay=0.05)})
    asker = asking(*(f"/{number}" for number in range(9)))
    await crawl(site.url(), processors=[asker], politeness={"max_connections_per_host": 3})
    at_once = [sum(each.started <= one.started < each.answered for each in site.requests) for one in site.requests]
    assert max(at_once) == 3


async def test_an_exchange_is_tried_once_and_does_not_wait_out_a_long_retry_after(serve, crawl):
    site = serve({"/": "x", "*": reply(status=429, headers={"Retry-After": "200"})})
    output = await crawl(site.url(), processors=[asking("/a", "/b")], politeness={"max_connections_per_host": 1})
    assert (statuses(output), site.pages) == ([429, Status.TIMEOUT], ["/", "/a"])


async def test_secrets_are_sent_and_never_stored(serve, crawl, monkeypatch):
    monkeypatch.setenv("API_KEY", "key-7f3a9c21d")
    site = serve({"/": "x", "/api": lambda request: f"your key is {request.headers['x-key']}"})
    headers = {"X-Key": Secret("${API_KEY}"), "Authorization": "Bearer token-55aa1", "X-Found": "${API_KEY}"}
    output = await crawl(site.url(), processors=[asking("/api", headers=headers)])
    sent = site.asked("/api")[0].headers
    assert (sent["x-key"], sent["authorization"], sent["x-found"]) == ("key-7f3a9c21d", *list(headers.values())[1:])
    stored = b"".join(record.block for record in output.records(None))
    assert b"your key is" in stored and b"7f3a9c21d" not in stored and b"55aa1" not in stored


async def test_a_request_that_was_sent_is_archived_even_if_its_asker_gives_up_and_raises(serve, crawl):
    async def give_up(self, curi):
        await asyncio.wait_for(self.fetch(curi, "/slow"), 0.01)

    site = serve({"/": "x", "/slow": reply("late", delay=0.2)})
    output = await crawl(site.url(), processors=[plugin("impatient", Stage.EXTRACT, give_up)])
    assert "err=TimeoutError" in output.line(site.url())[11]
    assert output.record(site.url("/slow")).block.endswith(b"late")
    assert_sound(output.folder)


async def test_other_processors_see_the_exchange_and_count_it_exactly(serve, crawl):
    def count(self, curi):
        self.state["count"] = self.state.get("count", 0) + 1

    counter = plugin("counter", Stage.POSTPROCESS, count, close=lambda self: self.emit("count", dict(self.state)))
    site = serve({"*": "x"})
    seeds = [site.url(f"/{number}/") for number in range(20)]
    asker = asking("a", "b", when=".")
    output = await crawl(seeds, processors=[asker, counter], frontier={"queue_policy": "elfhash"})
    assert output.items("count") == [{"count": 60, "pass": 1}]


@pytest.mark.parametrize(
    "options",
    [
        {"url": "file:///etc/hostname"},
        {"method": "CONNECT"},
        {"method": "GET / HTTP/1.1\r\n"},
        {"headers": {"X-A": "1\r\nX-B: 2"}},
        {"headers": {"X A": "1"}},
        {"headers": {"host": "other.test"}},
        {"headers": {"Content-Length": "1"}},
        {"body": "text"},
    ],
)
def test_what_cannot_be_sent_is_refused(options):
    asker = plugin("asker", Stage.EXTRACT, lambda self, curi: self.fetch(curi, **{"url": "/a", **options}))
    with pytest.raises((ValueError, TypeError)):
        run_processor(asker["use"]())


def test_outside_a_crawl_nothing_is_fetched():
    assert run_processor(asking("/a")["use"]()).items["answers"][0]["status"] == Status.BLOCKED


async def test_it_is_an_error_before_the_fetch_and_past_the_limit(serve, crawl, monkeypatch):
    monkeypatch.setattr(fetcher, "MAX_EXCHANGES", 2)
    site = serve({"/": links("/early"), "*": "x"})
    early = asking("/never", when="early", stage=Stage.PREFETCH) | {"name": "early"}
    output = await crawl(site.url(), processors=[early, asking("/1", "/2", "/3")])
    assert output.controller.statistics.processor_errors == {"asker": 1, "early": 1}
    assert site.pages == ["/", "/1", "/2"]


async def test_a_stop_drops_a_page_together_with_its_exchanges(serve, opened, crawl):
    site = serve({"/": "x", "/quick": "x", "/slow": in_turn(reply(delay=60), "x")})
    settings = {"processors": [asking("/quick", "/slow")]}
    controller = opened(site.url(), **settings)
    running = asyncio.create_task(controller.run())
    await until(lambda: site.asked("/slow"))
    controller.stop()
    controller.stop()
    await running
    assert [line[3] for line in Output(controller.crawl.folder).log] == [site.url("/robots.txt")]
    assert statuses(await crawl(site.url(), **settings)) == [200, 200]


async def test_a_page_commits_with_its_exchanges_or_not_at_all(serve, tmp_path):
    site = serve({"/": links("/a/", "/b/"), "*": lambda request: request.target})
    settings = {"seeds": [site.url()], "processors": [asking("1", "2")]}
    urls = [site.url(page + part) for page in ("/", "/a/", "/b/") for part in ("", "1", "2")]
    for step in itertools.count():
        steps = itertools.count()

        def fail_once(*operation, steps=steps, step=step):
            if next(steps) == step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        try:
            await open_watched(tmp_path / str(step), settings, fail_once).run()
            break
        except CrawlError:
            output = await run_watched(tmp_path / str(step), settings)
        assert sorted(record.url for record in output.records()) == sorted([*urls, site.url("/robots.txt")])
        assert statuses(output) == [200] * 6
    assert step > 10


async def test_an_exchange_with_another_shards_site_is_made_by_the_pages_shard(serve, crawl):
    other = serve({"*": "x"}, host=hosts_of(1)[0])
    site = serve({"/": other.url("/data")}, host=hosts_of(0)[0])
    output = await crawl(site.url(), processes=2, processors=[f"{FILE}:FetchesWhatThePageSays"])
    assert other.url("/data") in (output.folder / "logs/crawl-0.log").read_text()
    assert_sound(output.folder)
    assert toecrawl("reshard", output.folder, 1).returncode == 0


async def test_why_explains_an_exchange(serve, crawl):
    site = serve({"/": "/data", "/data": "x"})
    output = await crawl(site.url(), processors=[f"{FILE}:FetchesWhatThePageSays"])
    assert "It was fetched" in toecrawl("why", output.folder, site.url("/data")).stdout


async def test_why_knows_of_a_post(serve, crawl):
    site = serve({"/": "/api", "/api": "x"})
    output = await crawl(site.url(), processors=[{"use": f"{FILE}:FetchesWhatThePageSays", "method": "POST"}])
    assert "a processor sent it a request" in toecrawl("why", output.folder, site.url("/api")).stdout
