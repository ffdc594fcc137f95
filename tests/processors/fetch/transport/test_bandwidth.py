import asyncio

import pytest

from support.crawling import order, until
from support.fetching import client_of, fetch
from support.retention import retaining_under
from support.site import raw, text
from toecrawl.processors.fetch.transport import exchange
from toecrawl.processors.fetch.transport.bandwidth import BURST_SECONDS, Bandwidth, Meter, TokenBucket


class Time:
    now = 0.0

    def __call__(self):
        return self.now


def test_readers_are_served_in_turn_at_the_rate():
    bucket = TokenBucket(0)
    first, second = bucket.spend(500, 1000, 0), bucket.spend(1500, 1000, 0)
    assert [bucket.seconds_until(mark, 1000, 0) for mark in (first, second)] == [0.5, 2]
    assert [bucket.seconds_until(mark, 1000, 1) for mark in (first, second)] == [0, 1]


def test_a_long_idle_time_earns_only_a_short_burst():
    bucket = TokenBucket(0)
    assert bucket.seconds_until(bucket.spend(1000, 1000, 3600), 1000, 3600) == 1 - BURST_SECONDS


def test_each_host_has_its_own_cap_and_all_share_the_crawls():
    overrides = [{"site": "slow.test", "politeness": {"max_bandwidth_per_host": 10}}]
    job = order("a.test", politeness={"max_bandwidth": 1000, "max_bandwidth_per_host": 500}, overrides=overrides)
    bandwidth, waits = Bandwidth(job, Time()), []
    for host in ("a.test", "b.test", "c.test", "slow.test"):
        meter = Meter(bandwidth, host)
        meter.count(1000)
        waits.append(meter.wait())
    assert waits == [2, 2, 3, 100]
    assert [Meter(bandwidth, host).wait() for host in ("d.test", "slow.test")] == [4, 100]


def test_a_cap_can_be_set_raised_and_lifted_during_a_fetch():
    job = order("a.test")
    meter, waits = Meter(Bandwidth(job, Time()), "a.test"), []
    job.politeness.max_bandwidth = 10
    meter.count(1000)
    for job.politeness.max_bandwidth in (10, 1000, None):
        waits.append(meter.wait())
    assert waits == [100, 1, 0]


def test_the_shards_that_have_work_share_the_crawls_cap_but_not_a_hosts():
    job, shards = order("a.test", politeness={"max_bandwidth": 1000, "max_bandwidth_per_host": 500}), [4, 1, 2000]
    bandwidth = Bandwidth(job, Time(), lambda: shards.pop(0))
    assert [[rate for _, rate in bandwidth.caps("a.test")] for _ in range(3)] == [[250, 500], [1000, 500], [1, 500]]


def test_memory_does_not_grow_with_the_hosts(monkeypatch):
    monkeypatch.setattr("toecrawl.processors.fetch.transport.bandwidth.CACHE_BYTES", 200_000)
    bandwidth = Bandwidth(order("a.test", politeness={"max_bandwidth_per_host": 500}), Time())
    with retaining_under(200_000):
        for number in range(5000):
            Meter(bandwidth, f"h{number}.test").count(1000)
    assert Meter(bandwidth, "h4999.test").wait() == 2


@pytest.fixture
def capped(opened, monkeypatch):
    """A crawl whose cap earns nothing until the test moves its clock."""
    monkeypatch.setattr(exchange, "RECHECK_SECONDS", 0.01)

    def open_it(url, key="max_bandwidth", **fetch_settings):
        controller = opened(url, politeness={key: 1000}, fetch=fetch_settings)
        controller.crawl.clock = Time()
        return controller

    return open_it


@pytest.mark.parametrize("key", ["max_bandwidth", "max_bandwidth_per_host"])
async def test_reading_pauses_and_that_is_not_the_servers_idleness(serve, capped, key):
    site = serve({"/": text(bytes(900_000))})
    controller = capped(site.url(), key, idle_timeout=0.3)
    async with client_of(controller) as client:
        fetching = asyncio.create_task(fetch(client, site.url()))
        await until(lambda: site.requests)
        assert not (await asyncio.wait([fetching], timeout=0.7))[0]
        while not (await asyncio.wait([fetching], timeout=0.01))[0]:
            controller.crawl.clock.now += 300
    assert (fetching.result().truncated, fetching.result().payload.size) == ("", 900_000)


async def test_small_responses_are_paid_for_before_the_next_request(serve, capped):
    site = serve({"*": text(bytes(5000))})
    controller = capped(site.url())
    async with client_of(controller) as client:
        await fetch(client, site.url("/1"))
        fetching = asyncio.create_task(fetch(client, site.url("/2")))
        await asyncio.wait([fetching], timeout=0.1)
        assert site.pages == ["/1"]
        controller.crawl.clock.now = 6
        assert (await fetching).status == 200


async def test_the_deadline_still_ends_a_paused_fetch(serve, capped):
    site = serve({"/": raw(b"HTTP/1.1 200 OK\r\n\r\n" + bytes(900_000), then="keep")})
    async with client_of(capped(site.url(), timeout=0.5)) as client:
        capture = await fetch(client, site.url())
    assert capture.truncated == "time" and capture.payload.size < 900_000
