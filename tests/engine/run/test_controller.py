import asyncio
import contextlib
import itertools
import socket
import threading
import time
from email.utils import formatdate

import pytest

from support.crawling import Output, loopback_resolver, order, until
from support.faults import assert_exactly_once
from support.site import in_turn, links, raw, redirect, reply, text
from toecrawl import CrawlError, CrawlState, Processor, WrongState, open_crawl
from toecrawl.engine.run import controller as controller_module
from toecrawl.engine.run import local_controller

TALLY = ["support.faults:Tally"]
TARGETS = [f"/{number}" for number in range(12)]
MANY_QUEUES = {"queue_policy": "elfhash"}
NO_ROBOTS = {"robots": "ignore"}


class Stall:
    """A route that answers only once it is let go."""

    def __init__(self):
        self.let_go = threading.Event()

    async def __call__(self, request):
        await until(self.let_go.is_set)
        return "late"


@pytest.fixture
def stalled(serve, opened):
    """Starts a crawl, and returns when it is in the middle of fetching /slow."""

    async def start():
        stall = Stall()
        site = serve({"/": links("/slow", "/last"), "/slow": stall, "/last": "x"})
        controller = opened(site.url(), processors=TALLY)
        running = asyncio.create_task(controller.run())
        await until(lambda: site.asked("/slow"))
        return site, stall.let_go, controller, running

    return start


def assert_whole(site, controller):
    pages = [site.url(target) for target in ("/", "/slow", "/last")]
    assert_exactly_once(Output(controller.crawl.folder, controller), pages, [site.url("/robots.txt")])


async def test_states_and_the_actions_they_refuse(stalled):
    def refuses(*actions):
        for action in actions:
            with pytest.raises(WrongState, match=f"cannot {action} a crawl that is {controller.state}"):
                getattr(controller, action)()

    site, let_go, controller, running = await stalled()
    assert (controller.state, controller.busy_toes) == ("running", 1)
    refuses("resume")
    controller.pause()
    assert controller.state == "pausing"
    refuses("pause")
    let_go.set()
    assert await controller.wait_for(CrawlState.PAUSED) == "paused"
    assert Output(controller.crawl.folder).status(site.url("/slow")) == 200
    seconds = controller.statistics.seconds
    await asyncio.sleep(0.15)
    assert (site.pages, controller.statistics.seconds) == (["/", "/slow"], seconds)
    controller.resume()
    await running
    assert (controller.state, controller.reason) == ("finished", "")
    refuses("pause", "resume", "stop")
    with pytest.raises(WrongState, match="only once"):
        await controller.run()
    assert_whole(site, controller)


async def test_a_stop_lets_a_fetch_finish(stalled, crawl):
    site, let_go, controller, running = await stalled()
    controller.stop()
    assert controller.state == "stopping"
    let_go.set()
    await running
    assert controller.state == "stopped"
    assert Output(controller.crawl.folder).record(site.url("/slow"))
    assert_whole(site, (await crawl(site.url(), processors=TALLY)).controller)
    assert site.pages == ["/", "/slow", "/last"]


async def test_a_pause_gives_up_a_fetch_after_the_grace(stalled, monkeypatch):
    monkeypatch.setattr(controller_module, "GRACE_SECONDS", 0.01)
    site, let_go, controller, running = await stalled()
    controller.pause()
    assert await controller.wait_for(CrawlState.PAUSED) == "paused"
    let_go.set()
    controller.resume()
    await running
    assert site.pages == ["/", "/slow", "/slow", "/last"]
    assert controller.statistics.retries == 0
    assert_whole(site, controller)


@pytest.mark.parametrize("how", ["grace", "second stop", "cancel", "cancel every task"])
async def test_a_fetch_that_is_cut_off_is_made_in_the_next_run(stalled, crawl, monkeypatch, how):
    monkeypatch.setattr(controller_module, "GRACE_SECONDS", 0.01 if how == "grace" else 1000)
    others = asyncio.all_tasks()
    site, let_go, controller, running = await stalled()
    if how.startswith("cancel"):
        for task in [running] if how == "cancel" else asyncio.all_tasks() - others:
            task.cancel()
    else:
        for _ in range(1 if how == "grace" else 2):
            controller.stop()
    await asyncio.wait([running])
    assert (controller.state, running.cancelled()) == ("stopped", how.startswith("cancel"))
    if how != "cancel every task":
        assert Output(controller.crawl.folder).record(site.url())
    let_go.set()
    assert_whole(site, (await crawl(site.url(), processors=TALLY)).controller)


async def test_a_crawl_stopped_before_it_runs_fetches_nothing(serve, opened):
    site = serve({"/": "x"})
    controller = opened(site.url())
    assert controller.state == "new"
    controller.stop()
    await controller.run()
    assert (controller.state, site.requests) == ("stopped", [])


async def test_a_finished_crawl_fetches_only_new_seeds(serve, crawl):
    site = serve({"*": "x"})
    first, again = await crawl(site.url()), await crawl(site.url())
    assert (first.controller.nothing_to_do, again.controller.nothing_to_do) == (False, True)
    assert (again.controller.state, len(again.warcs), site.pages) == ("finished", 1, ["/"])
    await crawl([site.url(), site.url("/new")])
    assert site.pages == ["/", "/new"]


async def test_max_documents_is_exact_and_can_be_raised(serve, crawl):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /no"), "/": links("/no", *TARGETS), "*": "x"})
    for limit in (1, 5, 5, 9):
        output = await crawl(site.url(), limits={"max_documents": limit}, frontier=MANY_QUEUES)
        assert (output.controller.state, output.controller.reason) == ("finished", "reached limits.max_documents")
        assert len(site.pages) == output.controller.statistics.documents == limit
    output = await crawl(site.url(), frontier=MANY_QUEUES)
    assert (sorted(site.pages), output.controller.reason) == (sorted(["/", *TARGETS]), "")


async def test_max_bytes(serve, crawl):
    site = serve({"*": "x" * 1000})
    seeds = [site.url(target) for target in TARGETS]
    for limit, pages in (("2.5KB", 3), ("3KB", 3), ("5KB", 5)):
        output = await crawl(seeds, limits={"max_bytes": limit}, politeness=NO_ROBOTS)
        assert (len(site.pages), output.controller.reason) == (pages, "reached limits.max_bytes")


async def test_max_time_counts_over_all_runs_and_ends_a_long_delay(serve, crawl):
    site = serve({"/": links("/a"), "/a": "x"})
    for has_run in (False, True):
        output = await crawl(site.url(), limits={"max_time": 0.2}, politeness={"min_delay": "1h", **NO_ROBOTS})
        assert (output.controller.reason, output.controller.nothing_to_do) == ("reached limits.max_time", has_run)
        assert output.controller.statistics.seconds >= 0.2
        assert "/a" not in site.pages


@pytest.mark.parametrize("answer", [raw(then="reset"), reply(status=503)], ids=["reset", "503"])
async def test_a_dead_site_fails_and_the_next_run_tries_again(serve, opened, crawl, answer):
    site = serve({"/robots.txt": answer})
    controller = opened(site.url())
    with pytest.raises(CrawlError, match="no seed could be fetched"):
        await controller.run()
    assert (controller.state, Output(controller.crawl.folder).status(site.url())) == ("failed", -61)
    site.routes = {"/": links("/a"), "/a": "x"}
    assert (await crawl(site.url())).controller.state == "finished"
    assert site.pages == ["/", "/a"]


async def test_the_next_run_tries_again_where_a_failed_seed_redirects(serve, crawl):
    site = serve({"/": redirect("/home"), "/home": in_turn(reply(status=404), reply("back"))})
    with pytest.raises(CrawlError, match="no seed"):
        await crawl(site.url())
    assert (await crawl(site.url())).controller.statistics.good_documents == 1


async def test_a_crawl_does_not_wait_long_for_its_first_response(serve, crawl):
    site = serve({"/": reply(status=503, headers={"Retry-After": "3000"})})
    with pytest.raises(CrawlError, match=f"no seed could be fetched. {site.url()}: HTTP 503"):
        await crawl(site.url())


async def test_a_silent_site_is_given_up_before_its_retries_are(serve, crawl, monkeypatch):
    monkeypatch.setattr(local_controller, "FIRST_RESPONSE_SECONDS", 0.1)
    site = serve({"/robots.txt": reply(delay=30)})
    with pytest.raises(CrawlError, match=r"no seed could be fetched.*timed out"):
        await crawl(site.url(), fetch={"idle_timeout": 0.05, "retry_delay": 30, "max_retries": 100})
    assert len(site.requests) <= 2


async def test_a_pause_does_not_use_up_the_wait_for_the_first_response(serve, opened):
    site = serve({"/": in_turn(reply(status=503), reply("x"))})
    controller = opened(site.url(), fetch={"retry_delay": 0.15})
    running = asyncio.create_task(controller.run())
    await until(lambda: controller.statistics.retries)
    controller.pause()
    clock = controller.crawl.clock
    controller.crawl.clock = lambda: clock() + 1000
    controller.frontier.hold_host(site.host, clock() + 1000.15)
    controller.resume()
    assert (await running).good_documents == 1


async def test_retries_back_off_and_only_the_last_try_is_kept(serve, crawl):
    flaky = in_turn(reply(status=500), reply(status=429), reply("at last"))
    site = serve({"/": links("/flaky", "/down", "/gone"), "/flaky": flaky, "/down": links("/hidden", status=502)})
    output = await crawl(site.url(), fetch={"retry_delay": 0.03, "max_retries": 2}, processors=TALLY)
    first, second, third = site.asked("/down")
    assert second.started - first.answered >= 0.03
    assert third.started - second.answered >= 0.06
    assert [(line[1], line[11]) for line in map(output.line, map(site.url, ["/flaky", "/down", "/gone"]))] == [
        ("200", "3t"),
        ("502", "3t,errorPageLinks:1"),
        ("404", "-"),
    ]
    assert output.record(site.url("/flaky")).block.endswith(b"at last")
    assert output.controller.statistics.retries == 4


async def test_a_retry_holds_neither_a_toe_nor_its_queue_and_outlives_the_run(serve, opened):
    site = serve({"/": links("/down", "/a"), "/down": reply(status=500), "/a": "x", "/new": "x"})
    for seeds, documents in (([site.url()], 2), ([site.url(), site.url("/new")], 3)):
        controller = opened(seeds, toe_threads=1, fetch={"retry_delay": "1h"}, limits={"max_documents": documents})
        await controller.run()
    assert site.pages == ["/", "/down", "/a", "/new"]
    assert controller.statistics.queued == 1


@pytest.mark.parametrize("as_date", [False, True], ids=["seconds", "date"])
async def test_retry_after_binds_the_whole_host_also_in_the_next_run(serve, opened, as_date):
    headers = {"Date": formatdate(0, usegmt=True), "Retry-After": formatdate(900, usegmt=True) if as_date else "900"}
    site = serve({"/": links(*TARGETS), "*": reply(status=429, headers=headers)})
    other = serve({"*": "x"}, address="127.0.0.2")
    for run in (1, 2):
        seeds = [site.url(), other.url(f"/{run}")]
        controller = opened(seeds, frontier=MANY_QUEUES, politeness={"max_connections_per_host": 1})
        running = asyncio.create_task(controller.run())
        await until(lambda c=controller, run=run: c.statistics.retries and c.statistics.documents == run + 1)
        await until(lambda c=controller: not c.busy_toes)
        assert 800 < controller.frontier.next_wake() - time.time() < 901
        controller.stop()
        await running
    assert (len(site.pages), other.pages) == (2, ["/1", "/2"])


async def test_retry_after_is_capped_and_then_the_host_goes_on(serve, crawl):
    site = serve({"/": in_turn(reply(status=503, headers={"Retry-After": "86400"}), reply("x"))})
    await crawl(site.url(), politeness={"max_retry_after": 0.1})
    first, second = site.asked("/")
    assert second.started - first.answered >= 0.1


async def test_a_failure_of_dns_is_retried_but_an_unknown_host_is_not(serve, crawl, monkeypatch):
    monkeypatch.setattr("toecrawl.processors.prefetch.dns._FAILURE_SECONDS_ON_RETRY", 0)
    site, tries = serve({"/": "x"}, host="a.test"), itertools.count()

    async def resolver(host):
        if host == "a.test" and not next(tries):
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
        return await loopback_resolver(host)

    output = await crawl([site.url(), "http://gone.invalid/"], resolver=resolver)
    assert (output.status(site.url()), output.status("http://gone.invalid/")) == (200, -1)
    assert output.controller.statistics.retries == 1


async def test_a_frontier_that_fails_when_a_delay_ends_fails_the_crawl(serve, tmp_path):
    site = serve({"/": links("/a")})

    def break_second_lease(frontier):
        lease = frontier.lease

        def broken(now):
            if (curi := lease(now)) and not curi.is_seed:
                raise CrawlError("the state is damaged")
            return curi

        frontier.lease = broken
        return frontier

    job = order(site.url(), politeness={"min_delay": 0.1, **NO_ROBOTS})
    with pytest.raises(CrawlError, match="damaged"):
        await open_crawl(job, tmp_path, frontier=break_second_lease).run()


class Stubborn(Processor):
    """Swallows the cancellation that should end its toe."""

    async def process(self, curi):
        with contextlib.suppress(asyncio.CancelledError):
            self.waiting = True
            await asyncio.sleep(1000)


async def test_a_processor_that_swallows_cancellation_does_not_keep_a_stop_waiting(serve, opened):
    controller = opened(serve({"/": "x"}).url(), processors=[Stubborn])
    running = asyncio.create_task(controller.run())
    await until(lambda: any(hasattr(step.processor, "waiting") for step in controller.chain.steps))
    controller.stop()
    controller.stop()
    await running
    assert controller.state == "stopped"
