"""Which hosts go first, and when one is given up."""

import asyncio
import contextlib
import socket
from collections import Counter

import pytest

from support.crawling import loopback_resolver, order, until
from support.site import text
from toecrawl import Link, Status
from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.run.retry import next_try
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.policies import HostnamePolicy
from toecrawl.frontier.queues import active


class Driver:
    """One toe with a made-up clock, and the default retries. The hosts in `down` refuse every connection."""

    def __init__(self, store):
        self.store, self.now, self.down, self.tries = store, 1000.0, set(), Counter()
        self.job = order("http://a.test/", toe_threads=1, fetch={"retry_delay": 30})
        self.cause = "connection refused"
        self.reopen()

    def reopen(self):
        self.frontier = QueueFrontier(self.store, self.job, HostnamePolicy(), lambda host: None)

    def commit(self, *outcomes):
        at_once(self.frontier.plan(outcomes, changes := {}, self.now))
        self.store.write(changes)
        at_once(self.frontier.committed(self.now))

    def seed(self, hosts, pages=1):
        self.commit(Outcome(Staged(seeds=[f"http://{host}/{page}" for host in hosts for page in range(pages)])))

    def fetch(self, found=()):
        while (curi := self.frontier.lease(self.now)) is None:
            self.commit()
            self.now = max(self.now, self.frontier.next_wake() or 0)
        if not curi.finished:
            self.tries[curi.host] += 1
            curi.fetch_started, curi.links = self.now, list(found)
            if curi.host in self.down:
                curi.finish(Status.CONNECT_FAILED, self.cause, retry=True)
            else:
                curi.respond(200, {}, b"")
        wait = next_try(curi, self.job, 0, site_answers=True)
        self.frontier.release(curi, self.now)
        self.commit(Outcome(Staged(), curi, Fate.DONE if wait is None else Fate.RETRY, self.now + (wait or 0)))
        return curi

    def drain(self):
        return [self.fetch() for _ in iter(lambda: self.frontier.queued, 0)]


@pytest.fixture(params=[5000, 4], ids=["active", "inactive"])
def driver(tmp_path, request, monkeypatch):
    monkeypatch.setattr(active, "TARGET_ACTIVE", request.param)
    with contextlib.closing(LevelStore(tmp_path)) as store:
        yield Driver(store)


def hosts(kind, count):
    return [f"{kind}-{n}.test" for n in range(count)]


@pytest.mark.parametrize("restart", [False, True])
def test_live_hosts_go_before_untried_ones_and_those_before_failing_ones(driver, restart, monkeypatch):
    monkeypatch.setattr(active, "FAIR_SHARE", 10_000)
    driver.down = set(hosts("dead", 20))
    driver.seed([*hosts("dead", 20), *hosts("live", 3)])
    for _ in range(23):
        driver.fetch()
    driver.seed(hosts("new", 20))
    driver.seed(hosts("live", 3), pages=3)
    driver.now += 100
    if restart:
        driver.reopen()
    kinds = [driver.fetch().host.partition("-")[0] for _ in range(46)]
    # Retries that fall due can fill the memory for queues, until the next commit makes room.
    early = kinds[: kinds.index("live")]
    assert len(early) <= (0 if active.TARGET_ACTIVE > 100 else 4)
    assert kinds[len(early) :] == ["live"] * 6 + ["new"] * 20 + ["dead"] * (20 - len(early))


def test_an_endless_live_host_leaves_the_others_a_share(driver):
    driver.seed(["live.test", *hosts("new", 10)])
    fetched = [driver.fetch([Link(f"http://live.test/page-{n}")]).host for n in range(100)]
    assert Counter(fetched) == {"live.test": 90} | dict.fromkeys(hosts("new", 10), 1)


def test_an_embed_does_not_wait_because_its_host_is_new(driver):
    driver.seed(["live.test"], pages=5)
    driver.fetch([Link("http://other.test/"), Link("http://images.test/", "E")])
    assert [curi.host for curi in driver.drain()] == ["images.test", *["live.test"] * 4, "other.test"]


def test_a_host_that_never_answered_is_given_up_once(driver):
    driver.down = {"dead.test"}
    driver.seed(driver.down, pages=100)
    ended = {curi.url: (curi.status, curi.reason) for curi in driver.drain()}
    assert len(ended) == 100 and set(ended.values()) == {(-2, "connection refused")}
    assert driver.tries["dead.test"] < 20 and driver.now < 1000 + 600


@pytest.mark.parametrize("then", ["an hour", "a restart"])
def test_a_host_that_was_given_up_gets_another_chance(driver, then):
    driver.down = {"dead.test"}
    driver.seed(driver.down)
    driver.drain()
    driver.down = set()
    driver.seed(["dead.test"], pages=2)
    assert driver.fetch().annotations == ["hostGivenUp"]
    driver.reopen() if then == "a restart" else setattr(driver, "now", driver.now + 3601)
    driver.seed(["dead.test"], pages=3)
    assert driver.fetch().status == 200


@pytest.mark.parametrize(("outage", "is_given_up"), [(500, False), (5000, True)])
def test_a_host_that_has_answered_is_given_up_only_after_ten_minutes(driver, outage, is_given_up):
    driver.seed(["a.test"], pages=200)
    driver.fetch()
    driver.down, ended = {"a.test"}, []
    while driver.frontier.queued and driver.now < 1000 + outage:
        ended.append(driver.fetch())
    driver.down = set()
    fetched = sum(curi.status == 200 for curi in driver.drain())
    assert fetched == 0 if is_given_up else fetched > 190


def test_a_silent_host_is_given_up_only_once_another_shows_that_the_network_is_up(driver):
    driver.seed(["a.test"], pages=100)
    driver.fetch()
    driver.down, driver.cause = {"a.test"}, "no answer in 20 s"
    while driver.now < 1000 + 2000:
        assert not driver.fetch().annotations
    driver.seed(["other.test"])
    assert sum(curi.annotations == ["hostGivenUp"] for curi in driver.drain()) > 70


@pytest.mark.parametrize("cause", ["the proxy: connection refused", "network is unreachable"])
def test_a_fault_on_our_side_gives_up_no_host(driver, cause):
    driver.down, driver.cause = {"a.test"}, cause
    driver.seed(["a.test"], pages=5)
    assert not any(curi.annotations for curi in driver.drain())


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


@pytest.mark.parametrize(("robots", "status"), [("obey", -61), ("ignore", -2)])
async def test_one_dead_port_is_given_up_and_the_crawl_says_so(serve, crawl, robots, status):
    site = serve({"*": "x"}, host="other.test")
    dead = [f"http://dead.test:{port}/{n}" for port in [closed_port()] for n in range(300)]
    output = await crawl([site.url(), *dead], politeness={"robots": robots})
    totals = output.controller.statistics
    assert {int(line[1]) for line in output.log if line[3] in dead} == {status}
    assert totals.given_up > 250 and totals.retries < 150


async def test_a_name_that_gets_no_answer_is_given_up_too(serve, crawl):
    asked = Counter()

    async def resolver(host):
        asked[host] += 1
        await asyncio.sleep(60 if host == "fonts.test" else 0)
        return await loopback_resolver(host)

    site = serve({"/": "".join(f'<img src="http://fonts.test/{n}">' for n in range(50))})
    output = await crawl(site.url(), resolver=resolver, fetch={"connect_timeout": 0.2})
    assert output.controller.statistics.statuses[-1] == 50 and asked["fonts.test"] <= 4


@pytest.fixture(params=["hostname", "elfhash"])
def crowded(serve, request, monkeypatch):
    """A site whose robots.txt fails, seeds on far more of its hosts than can be active, and the job's settings."""
    monkeypatch.setattr(active, "TARGET_ACTIVE", 4)
    monkeypatch.setattr("toecrawl.frontier.prerequisites._ASK_AGAIN_SECONDS", 0.2)
    broken = serve({"/robots.txt": text("", status=500)})
    seeds = [broken.url(f"/{page}", host=host) for host in hosts("broken", 30) for page in range(2)]
    return broken, seeds, {"toe_threads": 2, "frontier": {"queue_policy": request.param}}


async def test_queues_that_wait_for_robots_txt_make_way(serve, opened, crowded):
    _, seeds, settings = crowded
    live = serve({"*": "x"})
    controller = opened([live.url(), *seeds, live.url(host="last.test")], fetch={"retry_delay": 600}, **settings)
    task = asyncio.create_task(controller.run())
    await until(lambda: len(live.pages) == 2)
    controller.stop()
    assert (await task).failed == 0


async def test_a_robots_txt_that_has_left_memory_keeps_its_tries(crawl, serve, crowded):
    broken, seeds, settings = crowded
    output = await crawl([serve({"/": "x"}).url(), *seeds], fetch={"retry_delay": 0.5, "max_retries": 2}, **settings)
    assert len(broken.requests) == 3 * 30 and output.controller.statistics.statuses[-61] == 60
