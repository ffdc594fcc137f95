import gc
import socket
from itertools import pairwise

import pytest

from support.crawling import loopback_resolver
from support.retention import retaining_under
from support.site import in_turn, links, raw, redirect, text
from toecrawl.frontier.policies import elf_hash
from toecrawl.processors.prefetch import robots
from toecrawl.processors.prefetch.robots_rules import RobotsRules, parse_robots

RULES = text("User-agent: *\nDisallow: /no")
PAGES = {"/": links("/no", "/yes"), "*": "leaf"}


async def test_it_is_fetched_once_for_many_queues_and_remembered_across_runs(serve, crawl):
    site = serve({"/robots.txt": RULES, "*": "leaf"})
    seeds = [site.url(f"/{n}") for n in range(20)]
    await crawl(seeds, frontier={"queue_policy": "elfhash"})
    output = await crawl([*seeds, site.url("/no")], frontier={"queue_policy": "elfhash"})
    assert [request.target for request in site.requests].count("/robots.txt") == 1
    assert site.requests[0].target == "/robots.txt"
    assert output.line(site.url("/no"))[1::10] == ["-9998", "Disallow:_/no"]
    assert output.line(site.url("/robots.txt"))[4] == "P"


async def test_each_origin_has_its_own(serve, crawl):
    strict, lax = serve({"/robots.txt": RULES, **PAGES}), serve(PAGES)
    await crawl([strict.url(), lax.url()])
    assert (strict.pages, lax.pages) == (["/", "/yes"], ["/", "/no", "/yes"])


@pytest.mark.parametrize(
    ("agent", "pages"), [(None, ["/", "/yes"]), ("Mozilla/5.0 (compatible; teabot/1)", ["/", "/no"])]
)
async def test_the_group_is_chosen_by_the_user_agents_token(serve, crawl, agent, pages):
    rules = text("User-agent: toecrawl\nDisallow: /no\nUser-agent: teabot\nDisallow: /yes\nUser-agent: *\nDisallow: /")
    site = serve({"/robots.txt": rules, **PAGES})
    await crawl(site.url(), fetch={"user_agent": agent})
    assert site.pages == pages


@pytest.mark.parametrize("status", [401, 403, 404])
async def test_a_4xx_allows_everything(serve, crawl, status):
    site = serve({"/robots.txt": text("User-agent: *\nDisallow: /", status=status), **PAGES})
    await crawl(site.url())
    assert site.pages == ["/", "/no", "/yes"]


async def test_nothing_is_fetched_until_a_later_try_succeeds(serve, crawl):
    site = serve({"/robots.txt": in_turn(text("", status=503), RULES), **PAGES})
    await crawl(site.url())
    assert [request.target for request in site.requests] == ["/robots.txt", "/robots.txt", "/", "/yes"]


@pytest.mark.parametrize("answer", [text("", status=500), raw(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nUser-a")])
async def test_when_it_stays_unreachable_the_site_is_left_alone(serve, crawl, answer):
    site = serve({"/robots.txt": answer, **PAGES})
    output = await crawl([site.url(), serve({"/": "x"}).url()])
    assert site.pages == []
    assert output.status(site.url()) == -61


async def test_old_rules_hold_when_a_refresh_fails(serve, crawl, monkeypatch):
    site = serve({"/robots.txt": in_turn(RULES, text("", status=500)), **PAGES})
    await crawl(site.url(), limits={"max_documents": 1})
    monkeypatch.setattr(robots, "VALID_SECONDS", 0)
    await crawl(site.url(), fetch={"max_retries": 0})
    assert len(site.asked("/robots.txt")) == 2
    assert site.pages == ["/", "/yes"]


async def test_rules_behind_redirects_bind_the_first_host_and_are_fetched_once(serve, crawl):
    home = serve({"/robots.txt": RULES, **PAGES}, address="127.0.0.2")
    site = serve(
        {"/robots.txt": redirect(home.url("/robots.txt")), "/": links("/no", "/yes", home.url("/no")), "*": "x"}
    )
    await crawl(site.url(), scope={"prefixes": ["*"]})
    assert site.pages == ["/", "/yes"]
    assert [request.target for request in home.requests] == ["/robots.txt"]


async def test_five_redirects_are_followed(serve, crawl):
    steps = ["/robots.txt", *(f"/r{n}" for n in range(5))]
    site = serve({**{here: redirect(there) for here, there in pairwise(steps)}, steps[-1]: RULES, **PAGES})
    await crawl(site.url())
    assert site.pages == [*steps[1:], "/", "/yes"]


@pytest.mark.parametrize("line", ["Disallow: /{}", "Allow: /{}*ab*cd*%2F$", "Allow: /{}" + "茶" * 99, "Sitemap: /{}"])
def test_rules_take_no_more_memory_than_they_say(line):
    body = "\n".join(["User-agent: *", *map(line.format, range(1000))]).encode()
    with retaining_under(parse_robots(body, "toecrawl").size):
        rules = parse_robots(body, "toecrawl")
    assert rules.size < 30 * len(body)


async def test_large_files_push_each_other_out_of_memory_and_still_bind(serve, crawl, monkeypatch):
    def in_memory():
        gc.collect()
        return sum(type(each) is RobotsRules for each in gc.get_objects())

    body = "User-agent: *\nDisallow: /no" + "".join(f"\nDisallow: /{n}" for n in range(100))
    monkeypatch.setattr(robots, "CACHE_BYTES", 3.5 * parse_robots(body.encode(), "toecrawl").size)
    site, before = serve({"/robots.txt": text(body), **PAGES}), in_memory()
    output = await crawl([site.url(host=f"h{n}.test") for n in range(12)])
    assert in_memory() - before <= 3
    assert (len(site.asked("/robots.txt")), sorted(site.pages)) == (12, ["/"] * 12 + ["/yes"] * 12)
    assert output.status(site.url("/no", "h0.test")) == -9998


@pytest.mark.parametrize(("setting", "pages"), [("CACHE_BYTES", "ab"), ("UNREACHABLE_SECONDS", "a")])
async def test_a_failure_outlasts_the_cache_and_a_long_wait_but_not_the_run(serve, crawl, monkeypatch, setting, pages):
    monkeypatch.setattr(robots, setting, 0.05)
    site = serve({"/robots.txt": text("", status=500), "*": "x"})
    seeds = [site.url(f"/{page}", f"h{n}.test") for n in range(4) for page in pages]
    settings = {"fetch": {"max_retries": 0}, "politeness": {"min_delay": 0.15}}
    seeds.append(serve({"/": "x"}).url())
    output = await crawl(seeds, **settings)
    assert ({output.status(seed) for seed in seeds[:-1]}, len(site.requests)) == ({-61}, 4)
    site.routes["/robots.txt"] = RULES
    await crawl([*seeds, site.url("/new", "h0.test")], **settings)
    assert "/new" in site.pages


async def test_endless_redirects_mean_no_rules_and_a_front_page_is_still_crawled(serve, crawl):
    ring = serve({"/robots.txt": redirect("/robots.txt"), **PAGES})
    front = serve({"/robots.txt": redirect("/yes"), **PAGES, "/yes": links("/deep")})
    await crawl([ring.url(), front.url()])
    assert len(ring.asked("/robots.txt")) == 6
    assert ring.pages == ["/", "/no", "/yes"]
    assert "/deep" in front.pages


async def test_crawl_delay_binds_all_queues_from_the_first_page(serve, crawl):
    site = serve({"/robots.txt": text("User-agent: *\nCrawl-delay: 900"), "*": "leaf"})
    urls, queue = [site.url(f"/{n}") for n in range(9999)], elf_hash(site.url("/robots.txt")) % 101
    seeds = [url for url in urls if elf_hash(url) % 101 != queue][:2]
    # This one shares the queue of robots.txt, so it is leased when that has come and is not yet read.
    seeds.append(next(url for url in urls if elf_hash(url) % 101 == queue))
    await crawl(seeds, frontier={"queue_policy": "elfhash"}, politeness={"max_crawl_delay": 0.1})
    assert len(site.pages) == 3
    assert min(after.started - before.answered for before, after in pairwise(site.requests)) >= 0.095


async def test_ignore_does_not_even_ask(serve, crawl):
    site = serve({"/robots.txt": RULES, **PAGES})
    await crawl(site.url(), politeness={"robots": "ignore"})
    assert [request.target for request in site.requests] == ["/", "/no", "/yes"]


async def test_an_unknown_host_is_asked_about_once_and_a_dns_outage_is_retried(serve, crawl):
    asked = []

    async def resolver(host):
        asked.append(host)
        if host == "flaky.test" and asked.count(host) == 1:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return await loopback_resolver(host)

    site = serve({"/": '<img src="http://gone.example/a"><img src="http://gone.example/b">'}, host="flaky.test")
    output = await crawl(site.url(), resolver=resolver, fetch={"retry_delay": 0.6})
    assert asked == ["flaky.test", "flaky.test", "gone.example"]
    assert [output.status(f"http://gone.example/{name}") for name in "ab"] == [-1, -1]


AS_HERITRIX = [{"use": "robots", "as_heritrix": True}]


async def test_one_policy_obeys_the_file_and_not_the_pages(serve, crawl):
    home = '<meta name="robots" content="nofollow"><a href="/no">no</a><a href="/yes">yes</a>'
    site = serve({"/robots.txt": RULES, "/": home, "*": "leaf"})
    await crawl(site.url(), politeness={"robots": "obey_robots_txt"})
    assert site.pages == ["/", "/yes"]


async def test_as_heritrix_an_ignored_file_is_archived_and_its_sitemaps_are_read(serve, crawl):
    rules = text("User-agent: *\nDisallow: /\nCrawl-delay: 200\nSitemap: /map.txt")
    site = serve({"/robots.txt": rules, "/map.txt": lambda request: text(site.url("/listed")), "*": "leaf"})
    output = await crawl(site.url(), politeness={"robots": "ignore"}, processors=AS_HERITRIX)
    assert sorted(site.pages) == ["/", "/listed", "/map.txt"]
    assert output.record(site.url("/robots.txt"))


async def test_as_heritrix_an_ignored_file_that_fails_holds_nothing_back(serve, crawl):
    site = serve({"/robots.txt": text("busy", status=503), **PAGES})
    await crawl(site.url(), politeness={"robots": "ignore"}, processors=AS_HERITRIX)
    assert [request.target for request in site.requests] == ["/robots.txt", "/", "/no", "/yes"]


async def test_as_heritrix_the_first_group_that_any_part_of_the_agent_names_is_obeyed(serve, crawl):
    rules = "User-agent: *\nDisallow: /\nUser-agent: Heritrix\nDisallow: /no\nUser-agent: library\nDisallow: /yes"
    site = serve({"/robots.txt": text(rules), **PAGES})
    await crawl(site.url(), fetch={"user_agent": "library_bot heritrix/3"}, processors=AS_HERITRIX)
    assert site.pages == ["/", "/yes"]
