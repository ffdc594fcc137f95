import asyncio
from itertools import pairwise

import pytest

from support.crawling import order
from support.site import in_turn, links, reply, text
from toecrawl import CrawlURI, open_crawl
from toecrawl.frontier.back_off import BackOff


def delays(*statuses, attempt=1):
    """The host's delay after each of these responses, one after another, with the default retry_delay."""
    back_off, seconds = BackOff(), []
    for now, status in enumerate(statuses):
        curi = CrawlURI("http://a.test/")
        curi.fetch_started, curi.attempt = now, attempt
        curi.respond(status, {}, b"") if status > 0 else curi.finish(status)
        back_off.update(curi, 30, now + 0.5)
        seconds.append(round(back_off.seconds, 2))
    return seconds


@pytest.mark.parametrize("status", [429, 503])
def test_a_refusal_doubles_the_delay_up_to_four_retry_delays(status):
    assert delays(*[status] * 7) == [3.75, 7.5, 15, 30, 60, 120, 120]


def test_errors_count_from_the_third_url_in_a_row():
    assert delays(500, -2, -4, 502, 500, 500, 500) == [0, 0, 3.75, 7.5, 15, 30, 30]
    assert delays(500, 500, 404, 500, 500) == [0] * 5
    assert delays(500, 500, 500, 500, attempt=2) == [0] * 4


def test_a_back_off_recovers_by_degrees():
    assert delays(429, *[200] * 9) == [3.75, 2.62, 1.84, 1.29, 0.9, 0.63, 0.44, 0.31, 0.22, 0]


def test_fetches_that_were_under_way_together_count_once():
    back_off = BackOff()
    for _ in range(6):
        curi = CrawlURI("http://a.test/")
        curi.fetch_started, curi.status = 1, 429
        back_off.update(curi, 30, 2)
    assert back_off.seconds == 3.75


async def test_a_refusal_slows_all_the_hosts_queues_and_no_other_host(serve, crawl):
    site = serve({"/": in_turn(text("", status=429), links(*(f"/{n}" for n in range(4)))), "*": "x"})
    other = serve({"/": links(*(f"/{n}" for n in range(4))), "*": reply("x", delay=0.2)}, address="127.0.0.2")
    await crawl([site.url(), other.url()], fetch={"retry_delay": 0.2}, frontier={"queue_policy": "elfhash"})
    gaps = [after.started - before.answered for before, after in pairwise(site.requests[1:])]
    assert all(gap >= 0.2 * 0.7**step - 0.002 for step, gap in enumerate(gaps)) and len(gaps) == 5
    assert other.requests[-1].started < other.requests[2].answered


async def test_a_site_can_have_its_own_politeness_and_retries(serve, crawl):
    routes = {"/robots.txt": text("User-agent: *\nDisallow: /b"), "/": links("/a", "/b"), "/a": text("", status=500)}
    own, plain = serve(routes, host="bbs.own.test"), serve(routes, host="town.test")
    override = {"site": "own.test", "politeness": {"min_delay": 0.1, "robots": "ignore"}, "fetch": {"max_retries": 0}}
    await crawl([own.url(), plain.url()], overrides=[override], fetch={"max_retries": 1})
    assert (own.pages, plain.pages) == (["/", "/a", "/b"], ["/", "/a", "/a"])
    assert min(after.started - before.answered for before, after in pairwise(own.requests)) >= 0.098


def test_the_first_answer_after_an_outage_cuts_the_delay():
    assert delays(*[503] * 7, 200, 200)[-3:] == [120, 2.62, 1.84]
    assert delays(*[429] * 7, 200)[-1] == 84


def test_a_host_that_refuses_again_after_the_cut_recovers_by_degrees():
    assert delays(503, 503, 503, 200, 503, 503, 503, 200)[3:] == [2.62, 5.25, 10.5, 21, 14.7]


async def test_a_new_pass_begins_without_the_back_off(serve, tmp_path):
    site = serve({"/": links("/a"), "/a": in_turn(text("", status=503), "x")})
    job = order(site.url(), fetch={"retry_delay": 8000, "max_retries": 0})
    await open_crawl(job, tmp_path).run()
    async with asyncio.timeout(60):
        await open_crawl(job, tmp_path, again=True).run()
    assert site.pages == ["/", "/a"] * 2


async def test_a_url_that_robots_txt_forbids_waits_for_no_back_off(serve, crawl):
    routes = {"/robots.txt": text("User-agent: *\nDisallow: /no"), "/": links("/a", "/no1", "/no2")}
    site = serve({**routes, "/a": text("", status=503)})
    async with asyncio.timeout(60):
        output = await crawl(site.url(), fetch={"retry_delay": 8000, "max_retries": 0})
    assert output.controller.statistics.statuses[-9998] == 2


async def test_a_forbidden_url_that_is_fetched_all_the_same_keeps_the_delay(serve, crawl):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /no\nCrawl-delay: 0.2"), "/": links("/no1", "/no2")})
    await crawl(site.url(), processors=[{"use": "robots", "when": "/$"}])
    assert sorted(site.pages) == ["/", "/no1", "/no2"]
    assert min(after.started - before.answered for before, after in pairwise(site.requests)) >= 0.198
