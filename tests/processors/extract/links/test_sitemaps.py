import gzip

import pytest

from support.crawling import Output, loopback_resolver, order
from support.dropped import annotations, turned_away
from support.site import NOT_FOUND, links, redirect, reply, text
from toecrawl import open_crawl


def urlset(*locs):
    return ("<urlset>" + "".join(f"<url><loc>{loc}</loc></url>" for loc in locs) + "</urlset>").encode()


def index(*locs):
    return xml("<sitemapindex>" + "".join(f"<sitemap><loc>{loc}</loc></sitemap>" for loc in locs) + "</sitemapindex>")


def xml(body):
    return reply(body, "application/xml")


def robots(*sitemaps, rules=""):
    return text(rules + "".join(f"Sitemap: {url}\n" for url in sitemaps))


async def test_a_sitemap_is_known_by_its_content_however_it_is_served(serve, crawl):
    packed = {"Content-Encoding": "gzip"}
    site = serve({"*": "x"})
    served = {
        "/1.xml.gz": reply(gzip.compress(urlset("/1")), "application/gzip"),
        "/2.xml.gz": reply(gzip.compress(urlset("/2")), "application/xml", headers=packed),
        "/3.xml.gz": reply(urlset("/3"), "application/gzip"),
        "/4.xml.gz": reply(gzip.compress(gzip.compress(urlset("/4"))), "application/x-gzip", headers=packed),
        "/5.gz": reply(gzip.compress(site.url("/5").encode()), "application/octet-stream"),
        "/6.xml": reply(b"\n<?xml version='1.0'?>" + urlset("/6")),
        "/7.txt": text(site.url("/7")),
        "/8.php": reply(site.url("/8")),
        "/9.rss": reply("<rss><item><link>/9</link></item></rss>", None),
    }
    site.routes |= {"/robots.txt": robots(*map(site.url, served)), **served}
    await crawl(site.url())
    assert sorted(site.pages) == sorted(["/", *served, *(f"/{n}" for n in range(1, 10))])


async def test_sitemaps_may_lie_anywhere_but_their_pages_obey_scope_and_robots(serve, crawl):
    site, cdn = serve({"*": "x"}, host="h.test"), serve({"*": "x"}, host="cdn.test")
    images = "".join(
        f"<url><loc>{site.url(page)}</loc><image:loc>{cdn.url(page + '.png')}</image:loc></url>"
        for page in ("/d/in", "/out", "/d/private")
    )
    site.routes["/robots.txt"] = robots(cdn.url("/index"), rules="User-agent: *\nDisallow: /d/private\n")
    cdn.routes |= {
        "/robots.txt": robots("/its-own"),
        "/index": index("/moved", "/index"),
        "/moved": redirect("/map"),
        "/map": xml(f"<urlset>{images}</urlset>"),
    }
    output = await crawl(site.url("/d/"))
    assert site.pages == ["/d/", "/d/in"]
    assert cdn.pages == ["/index", "/moved", "/map", "/d/in.png", "/d/private.png"]
    assert output.line(site.url("/d/in"))[4] == "PMMRL"
    assert turned_away(output) == {site.url("/out"): "prefixes", cdn.url("/out.png"): "page_out_of_scope"}


@pytest.mark.parametrize("prefixes", [[], ["*"]])
async def test_the_sitemap_of_a_host_that_only_serves_an_embed_is_left_alone(serve, crawl, prefixes):
    cdn = serve({"/robots.txt": robots("/map"), "*": "x"}, host="cdn.test")
    await crawl(serve({"/": f"<img src={cdn.url('/i')}>"}).url(), scope={"prefixes": prefixes})
    assert cdn.pages == ["/i"]


async def test_a_host_first_met_through_an_embed_has_its_sitemap_read_once_it_is_linked(serve, crawl):
    other = serve({"/robots.txt": robots("/map"), "/map": xml(urlset("/listed")), "*": "x"}, host="other.test")
    site = serve({"/": f"<img src={other.url('/i')}><a href=/next>", "/next": links(other.url("/page"))})
    await crawl(site.url(), scope={"prefixes": ["*"]})
    assert other.pages == ["/i", "/page", "/map", "/listed"]


@pytest.mark.parametrize("robots_moved", [False, True])
async def test_the_sitemap_of_a_site_that_moved(serve, crawl, robots_moved):
    home = serve({"/robots.txt": robots("/map"), "/map": xml(urlset("/listed")), "*": "x"}, host="www.h.test")
    old_robots = redirect(home.url("/robots.txt")) if robots_moved else NOT_FOUND
    await crawl(serve({"/robots.txt": old_robots, "/": redirect(home.url())}, host="h.test").url())
    assert sorted(home.pages) == ["/", "/listed", "/map"]


async def test_endless_indexes_end_with_a_reason(serve, crawl):
    site = serve({"/robots.txt": robots("/m"), "/": "x", "*": lambda request: index(request.target + "m")})
    output = await crawl(site.url())
    assert site.pages == ["/", "/m", "/mm", "/mmm", "/mmmm", "/mmmmm"]
    assert turned_away(output) == {site.url("/mmmmmm"): "sitemaps"}


@pytest.mark.parametrize(("max_hops", "pages"), [(0, ["/"]), (1, ["/", "/map", "/1"])])
async def test_a_listed_page_is_one_hop_from_the_seed(serve, crawl, max_hops, pages):
    site = serve({"/robots.txt": robots("/map"), "/map": xml(urlset("/1")), "/1": links("/2"), "*": "x"})
    await crawl(site.url(), scope={"max_hops": max_hops})
    assert site.pages == pages


async def test_a_feed_that_a_page_links_to_is_read_but_a_text_file_is_not(serve, crawl):
    site = serve({"/": "<link rel=alternate href=/feed><a href=/urls.txt>", "*": "x"})
    site.routes |= {"/feed": xml("<feed><entry><link href='/1'/></entry></feed>"), "/urls.txt": text(site.url("/no"))}
    await crawl(site.url())
    assert site.pages == ["/", "/feed", "/urls.txt", "/1"]


async def test_a_sitemap_may_be_the_seed(serve, crawl):
    site = serve({"/robots.txt": robots("/map.txt"), "/map.xml": xml(urlset("/1")), "*": "x"})
    site.routes["/map.txt"] = text(site.url("/2"))
    await crawl([site.url("/map.xml"), site.url("/map.txt")])
    assert sorted(site.pages) == ["/1", "/2", "/map.txt", "/map.xml"]


async def test_a_named_sitemap_that_is_none_is_marked(serve, crawl):
    site = serve({"/robots.txt": robots("/map", "http://[bad"), "*": "<html>Not found"})
    output = await crawl(site.url())
    assert annotations(output, site.url("/map")) == ["notSitemap"]
    assert turned_away(output) == {"http://[bad": "invalid"}


async def test_it_can_be_turned_off(serve, crawl):
    site = serve({"/robots.txt": robots("/map"), "*": "x"})
    await crawl(site.url(), processors=[{"use": "sitemap_links", "enabled": False}])
    assert site.pages == ["/"]


async def test_a_resumed_crawl_fetches_each_listed_page_once(serve, crawl):
    pages = [f"/{n}" for n in range(8)]
    site = serve({"/robots.txt": robots("/map"), "/map": xml(urlset(*pages)), "*": "x"})
    for limit in (1, 4, None):
        await crawl(site.url(), limits={"max_documents": limit})
    assert site.pages == ["/", "/map", *pages]


async def test_a_new_pass_asks_again_for_a_page_that_only_a_sitemap_listed(serve, crawl):
    site = serve({"/robots.txt": robots("/map"), "/map": xml(urlset("/listed")), "*": "x"})
    first = await crawl(site.url())
    site.routes["/map"] = reply(status=304)
    await open_crawl(order(site.url()), first.folder, resolver=loopback_resolver, again=True).run()
    assert site.pages == ["/", "/map", "/listed"] * 2
    assert [line[3] for line in Output(first.folder).log].count(site.url("/robots.txt")) == 2
