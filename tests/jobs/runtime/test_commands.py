"""A running crawl, asked and changed through its socket."""

import asyncio
import contextlib
import re

import pytest

from support.crawling import Output, loopback_resolver, order, toecrawl, until, write_job
from support.site import links, redirect, reply, text
from toecrawl import CrawlState, JobError, Processor, Stage, open_crawl
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.offline_query import answer_offline
from toecrawl.jobs.rpc import ask, request_line, result_of
from toecrawl.jobs.views import ExcludePreview, Explanation, QueuedUrls, QueueList, Snapshot

SLOW = {"min_delay": 600}


class Running:
    def __init__(self, path, seeds, settings):
        path.mkdir()
        self.folder, self.output = CrawlFolder(path), Output(path)
        self.controller = open_crawl(write_job(path / "job.yaml", seeds, **settings), path, resolver=loopback_resolver)
        self.task = asyncio.create_task(self.controller.run())

    async def fetched(self, count):
        await until(lambda: self.controller.statistics.fetched >= count and not self.controller.busy_toes)
        await self.controller.commit([])

    async def ask(self, name, kind, **arguments):
        return await ask(self.folder, name, kind, **arguments)

    async def details(self):
        return (await self.ask("snapshot", Snapshot, details=True)).details

    async def become(self, seeds, **settings):
        write_job(self.folder.job_file, seeds, **settings)
        return await self.ask("reload", list[str])


@pytest.fixture
async def running(tmp_path):
    crawls = []

    def start(seeds, **settings):
        crawls.append(Running(tmp_path / "out", seeds, settings))
        return crawls[-1]

    yield start
    for crawl in crawls:
        crawl.task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await crawl.task


async def test_new_delays_and_seeds_apply_at_once_and_the_rest_is_named(serve, running):
    site, other = serve({"/": links("/a"), "/a": "x"}), serve({"/": links("/b"), "/b": "x"})
    crawl = running(site.url(), politeness=SLOW)
    await crawl.fetched(1)
    assert re.match("1 queue, delayed (9|10) min.* for politeness", (await crawl.details()).idle)
    later = await crawl.become([site.url(), other.url()], fetch={"timeout": 5})
    await crawl.task
    assert later == ["the change to fetch takes effect at the next start"]
    assert (site.pages, other.pages) == (["/", "/a"], ["/", "/b"])


async def test_toes_come_and_go_without_losing_a_page(serve, running):
    site = serve({"/": links(*(f"/{n}" for n in range(60))), "*": reply("x", delay=0.05)})
    settings = {"frontier": {"queue_policy": "elfhash"}, "politeness": {"max_connections_per_host": 50}}
    crawl = running(site.url(), toe_threads=1, **settings)
    await until(lambda: len(site.pages) > 1)
    await crawl.become(site.url(), toe_threads=5, **settings)
    await until(lambda: crawl.controller.busy_toes == 5)
    assert {toe.url.rpartition("/")[0] for toe in (await crawl.details()).toes} - {""} == {site.url("")}
    await crawl.become(site.url(), toe_threads=2, **settings)
    assert len((await crawl.details()).toes) == 2
    await crawl.task
    assert len(site.pages) == len(set(site.pages)) == len(crawl.output.records()) - 1 == 61


async def test_an_excluded_pattern_drops_what_its_preview_showed(serve, running):
    targets = [f"/{'drop' if n % 3 else 'keep'}/{n}" for n in range(2400)]
    site = serve({"/": links(*targets), "*": "x"})
    crawl = running(site.url(), politeness={**SLOW, "robots": "ignore"})
    await crawl.fetched(1)
    preview = await crawl.ask("preview_exclude", ExcludePreview, pattern="/drop/|/keep/.{2,}")
    assert (preview.matched, preview.searched, preview.urls[0]) == (2396, 2400, site.url("/drop/1"))
    with pytest.raises(JobError, match="not a valid regular expression"):
        await crawl.ask("preview_exclude", ExcludePreview, pattern="(")
    scope = {"exclude": ["/drop/|/keep/.{2,}"]}
    await crawl.become(site.url(), politeness={**SLOW, "robots": "ignore"}, scope=scope)
    assert crawl.controller.statistics.queued == 4
    await crawl.become(site.url(), politeness={"robots": "ignore"}, scope=scope)
    await crawl.task
    assert site.pages == ["/", "/keep/0", "/keep/3", "/keep/6", "/keep/9"]
    assert [line[1] for line in crawl.output.log].count("-5000") == 2396


async def test_a_slow_pattern_is_named_by_its_preview_and_drops_what_it_can(serve, running):
    slow = [f"/{'a' * 80}!{n}" for n in range(150)]
    site = serve({"/": links(*(target for n in range(150) for target in (slow[n], f"/{n}/a")))})
    crawl = running(site.url(), politeness={**SLOW, "robots": "ignore"})
    await crawl.fetched(1)
    preview = await crawl.ask("preview_exclude", ExcludePreview, pattern="/(a|aa)+$")
    assert (preview.matched, preview.searched) == (150, 300) and "'/(a|aa)+$' ran out of time" in preview.warning
    notes = await crawl.become(site.url(), politeness={**SLOW, "robots": "ignore"}, scope={"exclude": ["/(a|aa)+$"]})
    assert (notes, crawl.controller.statistics.queued) == ([preview.warning], 150)


async def test_queues_and_their_urls_page_by_page(serve, running):
    other = serve({"*": reply("x", delay=60)}, address="127.0.0.2")
    site = serve({"/": links("/1", "/2", "/3", "/4", other.url("/5"), other.url("/6"))})
    crawl = running(site.url(), politeness={**SLOW, "robots": "ignore"}, scope={"prefixes": ["*"]})
    await until(lambda: other.pages)
    first, second = (await crawl.ask("queues", QueueList, search="", offset=0, limit=9)).queues
    assert (first.size, first.next_urls) == (4, [site.url(f"/{n}") for n in "123"])
    assert (first.state[:7], second.state) == ("delayed", "waiting for the host to answer")
    urls, after = [], ""
    for _ in range(3):
        page = await crawl.ask("queued", QueuedUrls, queue="", host="", after=after, limit=2)
        urls, after = urls + [each.url[-1] for each in page.urls], page.cursor
    assert ("".join(urls), after) == ("12346", "")
    assert len((await crawl.ask("queued", QueuedUrls, queue="", host="127.0.0.2", after="", limit=9)).urls) == 1


@pytest.mark.parametrize(
    ("routes", "settings", "words"),
    [
        ({"/a": text("", status=429, headers={"Retry-After": "90"})}, {}, "waiting for Retry-After"),
        ({"/a": text("", status=500), "/b": text("", status=500)}, {"fetch": {"retry_delay": 90}}, "to retry"),
        ({"/a": reply(delay=60)}, {}, "1 queue, fetching one URL at a time: try elfhash"),
        (
            {"*": reply(delay=60)},
            {"frontier": {"queue_policy": "elfhash"}, "politeness": {"max_connections_per_host": 1}},
            "max_connections_per_host is 1",
        ),
        ({"/robots.txt": text("User-agent: *\nCrawl-delay: 90")}, {}, "Crawl-delay"),
    ],
)
async def test_it_says_why_toes_are_idle(serve, running, routes, settings, words):
    crawl = running(serve({"/": links("/a", "/b"), **routes}).url(), **settings)
    await until(lambda: crawl.controller.statistics.fetched)
    async with asyncio.timeout(20):
        while words not in (await crawl.details()).idle:
            await asyncio.sleep(0.02)
    assert crawl.controller.state is CrawlState.RUNNING


async def test_it_names_the_host_that_it_waits_to_retry_with_the_cause_and_the_time(serve, running):
    gone = serve()
    gone.close()
    site = serve({"/": f'<img src="{gone.url(host="fonts.test")}">'})
    crawl = running(site.url(), fetch={"retry_delay": 90})
    await until(lambda: crawl.controller.statistics.retries)
    await crawl.fetched(2)
    expected = r"1 queue, waiting 1 min .* to retry; next is fonts.test at [\d:]{8} \(could not connect: .*refused"
    assert re.match(expected, (await crawl.details()).idle)


async def test_the_delay_that_is_named_is_a_typical_one(serve, running):
    site = serve({"/": links("/a"), "/a": "x"})
    seeds = [site.url().replace("127.0.0.1", f"{name}.test") for name in "abc"]
    crawl = running(seeds, politeness=SLOW, overrides=[{"site": "a.test", "politeness": {"min_delay": 90}}])
    await crawl.fetched(3)
    assert re.match("3 queues, delayed (9|10) min.* for politeness", (await crawl.details()).idle)


class NoLogin(Processor):
    stage = Stage.POSTPROCESS

    async def process(self, curi):
        curi.links = [link for link in curi.links if "login" not in link.url]


async def test_why(serve, tmp_path):
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /d/private"),
            "/d/": links("go", "private", "/elsewhere", "a.zip", "login", "shy"),
            "/d/go": redirect("page"),
            "/d/page": '<img src="/i.png"><a href="far">',
            "/d/shy": '<meta name=robots content=nofollow><a href="hidden">',
            "/i.png": reply(delay=60),
        }
    )
    scope = {"skip_suffixes": [".zip"], "max_hops": 1}
    seeds = [site.url("/d/"), site.url("/d/private")]
    controller = open_crawl(
        order(seeds, scope=scope, processors=[NoLogin], frontier={"queue_policy": "elfhash"}), tmp_path
    )
    task = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.fetched == 5 and controller.statistics.queued == 1)
    await controller.commit([])  # the counters run ahead of the store

    async def why(target):
        return await ask(CrawlFolder(tmp_path), "why", Explanation, url=site.url(target))

    page = await why("/d/page#top")
    assert (page.state, page.status, page.rule, page.robots) == ("finished", 200, "prefixes", "allowed")
    assert page.queue.startswith("127.0.0.1+")
    assert [(step.hop, step.status) for step in page.path] == [("seed", 200), ("link", 302), ("redirect", 200)]
    assert (await why("/d/private")).robots == "refused by Disallow: /d/private"
    assert ((image := await why("/i.png")).state, image.rule) == ("queued", "embeds")
    rules = {"/elsewhere": "prefixes", "/d/a.zip": "skip_suffixes", "/d/far": "max_hops", "/d/login": "no_login"}
    for target, rule in {**rules, "/d/hidden": "nofollow"}.items():
        found = await why(target)
        assert found.state == "rejected" and rule in found.summary and found.path[0].url == site.url("/d/")
    assert ((unknown := await why("/d/never")).state, unknown.accepted, unknown.path) == ("unknown", True, [])
    with pytest.raises(JobError, match="not an http"):
        await ask(CrawlFolder(tmp_path), "why", Explanation, url="mailto:x")
    controller.stop()
    controller.stop()
    await task


def test_why_on_the_command_line_for_an_offline_crawl(serve, tmp_path):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /b\x1b"), "/": links("/a"), "/a": links("/b\x1b[0m")})
    toecrawl("crawl", write_job(tmp_path / "job.yaml", site.url()), "--dir", tmp_path / "out")
    result = toecrawl("why", tmp_path / "out", site.url("/a"))
    assert result.returncode == 0
    assert result.stdout.splitlines()[1] == "It was fetched: HTTP 200 OK."
    assert f"seed           200  {site.url()}" in result.stdout
    refused = toecrawl("why", tmp_path / "out", site.url("/b\x1b[0m")).stdout
    assert "refused by robots.txt" in refused and "\x1b" not in refused
    assert toecrawl("why", tmp_path / "nowhere", site.url()).returncode == 2


async def test_why_gives_the_reason_for_a_link_that_was_left_out(serve, crawl):
    long = "/" + "x" * 9000
    site = serve({"/": links("/shy", "ftp://a.test/f", long), "/shy": "<meta name=robots content=none><a href=/no>"})
    folder = (await crawl(site.url())).folder
    assert (
        "(nofollow): its page asks that its links not be followed. To get such URLs, "
        in toecrawl("why", folder, site.url("/no")).stdout
    )
    assert "(max_length): it is longer than 8,000 characters" in toecrawl("why", folder, site.url(long)).stdout
    assert f"the link to it on {site.url()} was left out" in toecrawl("why", folder, "ftp://a.test/f").stderr


async def test_why_names_the_sitemap_that_led_to_a_page(serve, running):
    site = serve(
        {
            "/robots.txt": text("Sitemap: /map.txt"),
            "/map.txt": lambda request: text(site.url("/listed")),
            "*": "x",
        }
    )
    crawl = running(site.url())
    await crawl.task
    reply = await answer_offline(crawl.folder, request_line("why", {"url": site.url("/listed")}))
    assert [step.hop for step in result_of(reply, Explanation).path] == ["seed", "prerequisite", "sitemap", "link"]
