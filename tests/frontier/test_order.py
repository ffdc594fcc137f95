"""The order in which a site is crawled, and what counts as already included."""

import contextlib
import itertools

import pytest

from support.plugins import plugin
from support.site import in_turn, links, redirect, reply, text
from toecrawl import Stage
from toecrawl.engine.order.order import PolitenessOrder
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.util.pacing import at_once
from toecrawl.frontier.politeness import politeness_delay

TREE = {"/": links("/a", "/b"), "/a": links("/a1", "/a2"), "/b": links("/b1"), "/a1": links("/a11"), "*": "x"}


async def crawl_step_by_step(crawl, site, **settings):
    """One page a run, so that each page's links are queued before the next is chosen."""
    for limit in range(1, 20):
        output = await crawl(site.url(), limits={"max_documents": limit}, **settings)
        if not output.controller.reason:
            break
    return site.pages


@pytest.mark.parametrize(
    "direction, expected", [("breadth_first", "/ /a /b /a1 /a2 /b1 /a11"), ("depth_first", "/ /a /a1 /a11 /a2 /b /b1")]
)
async def test_breadth_and_depth_first(serve, crawl, direction, expected):
    assert await crawl_step_by_step(crawl, serve(TREE), frontier={"order": direction}) == expected.split()


async def test_embeds_and_redirects_go_before_links(serve, crawl):
    site = serve({"/": "<a href=a>a</a><a href=b>b</a><img src=i>", "/a": redirect("/moved"), "*": "x"})
    assert await crawl_step_by_step(crawl, site) == ["/", "/i", "/a", "/moved", "/b"]


async def test_a_link_carries_its_priority_and_data_even_through_a_redirect(serve, crawl):
    def rank(self, curi):
        curi.emit("data", {"target": curi.url.rpartition("/")[2], **curi.data})
        if curi.is_seed:
            for target, priority in (("low", -1), ("plain", 0), ("high", 7), ("huge", 10**30)):
                curi.add_link(target, priority=priority, data={"名": [target]})

    site = serve({"/low": redirect("/moved"), "*": "x"})
    output = await crawl(site.url(), processors=[plugin("rank", Stage.EXTRACT, rank)])
    assert site.pages == ["/", "/huge", "/high", "/plain", "/low", "/moved"]
    data = {item["target"]: item.get("名") for item in output.items("data")}
    assert (data[""], data["high"], data["moved"]) == (None, ["high"], ["low"])


async def test_urls_with_one_key_are_fetched_once_as_first_written(serve, crawl):
    site = serve({"/": links("/a;jsessionid=1", "/a;jsessionid=2", "/a#part", "/A", "/", "/robots.txt"), "*": "x"})
    await crawl(site.url())
    assert [request.target for request in site.requests] == ["/robots.txt", "/", "/a;jsessionid=1", "/A"]


@pytest.mark.parametrize(
    "routes, expected",
    [
        ({"/a": [redirect("/a", headers={"Set-Cookie": "a=b"}), links("/end")]}, "/a /a /end"),
        ({"/a": [redirect("/a;jsessionid=1")], "/a;jsessionid=1": [links("/end")]}, "/a /a;jsessionid=1 /end"),
        ({"/a": [redirect("/b"), links("/end")], "/b": [redirect("/a")]}, "/a /b /a /end"),
        ({"/a": [redirect("/a")]}, "/a /a"),
        ({"/a": [redirect("/b")], "/b": [redirect("/a")]}, "/a /b /a"),
        ({"/a": [reply(headers={"Refresh": "0; url=/a"})]}, "/a"),
        ({"/a": [redirect("/")]}, "/a"),
    ],
    ids=["cookie", "session id", "round trip", "to itself", "loop", "refresh", "to a known page"],
)
async def test_a_redirect_to_its_own_key_is_fetched_once_more(serve, crawl, routes, expected):
    site = serve({"/": links("/a"), **{target: in_turn(*replies) for target, replies in routes.items()}})
    await crawl(site.url())
    assert site.pages[1:] == expected.split()


async def test_crawl_delay_binds_all_of_a_hosts_queues(serve, crawl):
    site = serve({"/robots.txt": text("User-agent: *\nCrawl-delay: 0.05"), "*": "x"})
    await crawl([site.url(f"/{number}") for number in range(4)], frontier={"queue_policy": "elfhash"})
    gaps = [later.started - earlier.answered for earlier, later in itertools.pairwise(site.requests)]
    assert len(gaps) == 4
    assert min(gaps) >= 0.05


@pytest.mark.parametrize("fetch_seconds, delay", [(0.1, 0.5), (3, 6), (100, 30)])
def test_a_queues_delay_is_in_proportion_to_its_fetch(fetch_seconds, delay):
    assert politeness_delay(PolitenessOrder(), fetch_seconds) == delay


def test_lifting_a_crawl_delay_admits_throttled_queues_at_once(opened):
    seeds = ["http://a.test/1", "http://a.test/2"]
    with contextlib.closing(opened(seeds, frontier={"queue_policy": "elfhash"})) as controller:
        frontier, changes = controller.frontier, {}
        at_once(frontier.plan([Outcome(Staged(seeds=seeds))], changes, 0))
        controller.store.write(changes)
        at_once(frontier.committed(0))
        frontier.set_crawl_delay("http://a.test", 5, 0)
        assert (frontier.lease(5).url, frontier.lease(5)) == (seeds[0], None)
        frontier.set_crawl_delay("http://a.test", 0, 5)
        assert frontier.lease(5).url == seeds[1]
