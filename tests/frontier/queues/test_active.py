"""A frontier with far more queues than can be active in memory."""

import contextlib
import gc
from collections import Counter
from types import SimpleNamespace

import pytest

from support.crawling import order
from support.site import links
from toecrawl import CrawlState, Link
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.frontier.policies import HostnamePolicy
from toecrawl.frontier.queues import active
from toecrawl.frontier.queues.work_queue import WorkQueue
from toecrawl.jobs.runtime import idleness, queries


@pytest.fixture(autouse=True)
def few_active_queues(monkeypatch):
    monkeypatch.setattr(active, "TARGET_ACTIVE", 10)
    monkeypatch.setattr(active, "SESSION_BUDGET", 3)


class Driver:
    def __init__(self, store, **politeness):
        self.store, self.now = store, 1000.0
        self.job = job = order("http://a.test/", toe_threads=1, politeness=politeness)
        self.frontier = QueueFrontier(store, job, HostnamePolicy(), lambda host: None)

    def commit(self, *outcomes):
        at_once(self.frontier.plan(outcomes, changes := {}, self.now))
        self.store.write(changes)
        at_once(self.frontier.committed(self.now))

    def seed(self, hosts, pages):
        self.commit(Outcome(Staged(seeds=[f"http://h{h}.test/{p}" for h in range(hosts) for p in range(pages)])))

    def fetch(self, found=lambda curi: []):
        if curi := self.frontier.lease(self.now):
            curi.fetch_started, curi.links = self.now, found(curi)
            self.frontier.release(curi, self.now)
        self.commit(*[Outcome(Staged(), curi)] if curi else [])
        return curi


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(LevelStore(tmp_path)) as store:
        yield store


def test_memory_holds_a_bounded_number_of_queues_and_every_host_gets_its_turn(store):
    driver = Driver(store)
    driver.seed(hosts=100, pages=6)
    hosts = []
    while curi := driver.fetch():
        hosts.append(curi.host)
        assert len(driver.frontier.queues.active) <= 20
        if len(hosts) == 300:
            gc.collect()
            assert sum(isinstance(each, WorkQueue) and each._store is store for each in gc.get_objects()) <= 45
    assert set(Counter(hosts).values()) == {6} and len(hosts) == 600
    assert len(set(hosts[:350])) == 100


def test_the_best_head_goes_first_even_if_its_queue_is_inactive(store):
    driver = Driver(store)
    driver.seed(hosts=60, pages=1)
    urgent = [Link("http://h59.test/urgent", priority=50)]
    assert driver.fetch(lambda curi: [*urgent, Link(curi.url + "/deeper")]).url == "http://h0.test/0"
    assert driver.fetch().url == urgent[0].url
    depths = [
        len(curi.hops)
        for curi in iter(lambda: driver.fetch(lambda c: [] if c.hops else [Link(c.url + "/deeper")]), None)
    ]
    assert depths == [0] * 59 + [1] * 60


def test_snoozed_queues_make_room_and_keep_their_delay_across_a_restart(store):
    driver = Driver(store, min_delay=100)
    driver.seed(hosts=80, pages=2)
    for _ in range(100):
        driver.fetch()
    assert (driver.frontier.queued, driver.frontier.next_wake()) == (80, 1100)
    driver = Driver(store, min_delay=100)
    assert not driver.frontier.queues.active
    assert not any(driver.fetch() for _ in range(20))
    driver.now = 1100
    assert sum(bool(driver.fetch()) for _ in range(100)) == 80


async def test_a_crawl_of_too_many_queues_for_memory_that_all_wait_for_one_host(serve, crawl):
    site = serve({"/": links(*(f"/{n}" for n in range(150))), "*": "x"})
    settings = {
        "frontier": {"queue_policy": "elfhash"},
        "politeness": {"max_connections_per_host": 2},
        "toe_threads": 5,
    }
    await crawl(site.url(), limits={"max_documents": 70}, **settings)
    await crawl(site.url(), **settings)
    assert len(site.pages) == len(set(site.pages)) == 151


def test_heads_that_were_overtaken_do_not_pile_up(store):
    driver = Driver(store)
    driver.seed(hosts=1, pages=2)
    for _ in range(100):
        assert driver.fetch(lambda curi: [Link(curi.url + "x", priority=50)])
    assert sum(map(len, driver.frontier.queues.scheduler._ready)) < 10


async def test_a_search_for_a_host_that_runs_out_of_time_goes_on_where_it_was(store, monkeypatch):
    monkeypatch.setattr(queries, "SEARCH_SECONDS", -1)
    monkeypatch.setattr("toecrawl.frontier.frontier._CHUNK", 5)
    driver = Driver(store)
    driver.seed(hosts=40, pages=3)
    views, found, after = queries.QueueViews(driver.frontier, lambda: driver.now), [], ""
    for _ in range(20):
        answer = await views.queued("", "h9.test", after, 100)
        found += [each.url for each in answer.urls]
        if not (after := answer.cursor):
            break
    assert (found, after) == ([f"http://h9.test/{page}" for page in range(3)], "")


def test_queues_that_are_all_on_disk_are_not_called_nothing(store):
    Driver(store).seed(hosts=3, pages=1)
    driver = Driver(store)
    crawl = SimpleNamespace(order=driver.job, clock=lambda: driver.now)
    controller = SimpleNamespace(crawl=crawl, state=CrawlState.RUNNING, busy_toes=0, limit=None)
    controller.waiting_for_hosts, controller.toes_aside = 0, {}
    assert idleness.why_toes_are_idle(controller, driver.frontier) == "all queues are waiting their turn"


def test_a_queue_that_is_activated_in_mid_plan_and_makes_room_at_once_can_come_back(store):
    driver = Driver(store, min_delay=100)
    queues = driver.frontier.queues
    driver.seed(hosts=30, pages=2)
    while not queues.needs_room:
        curi = driver.frontier.lease(driver.now)
        curi.fetch_started = driver.now
        driver.frontier.release(curi, driver.now)
    steps = driver.frontier.plan([], changes := {}, driver.now)
    next(steps)
    late = queues.get_active("h29.test", 0)  # as for a prerequisite, which then ends before the plan does
    late.delayed_until = driver.now + 1
    at_once(steps)
    store.write(changes)
    at_once(driver.frontier.committed(driver.now))
    assert late.name not in queues.active
    driver.commit()
    driver.now += 2
    urls = [curi.url for curi in iter(driver.fetch, None)]
    assert urls.count("http://h29.test/0") == 1
