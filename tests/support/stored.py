"""The crawls in tests/promises/stored/, and the sites that they are of.

`python -m support.stored FILE`, in tests/, stores them as this version does. Keep the files of older releases.
"""

import asyncio
import json
import runpy
import sys
import tarfile
import tempfile
from pathlib import Path

from support.crawling import job_settings, loopback_resolver, toecrawl
from support.passes import tagged
from support.sharded import hosts_of
from support.site import Site, reply, text
from toecrawl import CrawlOrder, open_crawl
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.checkpoints.create import make_checkpoint

ORIGINS = [f"http://{hosts_of(number)[0]}" for number in range(2)]
PAGES = sorted(f"{origin}/{name}" for origin in ORIGINS for name in ("", "a", "b", "c"))
CRAWLS = {"one": {}, "two": {"processes": 2}, "bloom": {"frontier": {"seen": {"use": "bloom", "capacity": 1000}}}}
LIMIT = 3
Catalogue = runpy.run_path(Path(__file__).parents[2] / "examples/catalogue.py")["Catalogue"]


def routes():
    """For a proxy, so that the stored URLs hold no port."""
    pages = {url: tagged(f"<title>潮汐</title><p>Acme at {url}</p>") for url in PAGES}
    for origin, other in zip(ORIGINS, reversed(ORIGINS), strict=True):
        links = f'<a href=a>a</a> <a href=b>b</a> <a href="{other}/c">c</a>'
        pages[f"{origin}/"] = reply(links, headers={"Set-Cookie": "visit=1; Max-Age=999999999"})
        pages[f"{origin}/robots.txt"] = text("User-agent: *\nDisallow: /private")
    return pages


def job(name, proxy, **settings):
    settings |= {"fetch": {"proxy": proxy.url("")}, "processors": [{"use": "keywords", "terms": ["Acme"]}]}
    return CrawlOrder(**job_settings([f"{origin}/" for origin in ORIGINS], recrawl={}, **CRAWLS[name], **settings))


SHOP, TEAPOTS = "http://shop.test", 4


def shop_routes():
    """A shop whose API is paged by POST, a teapot to a page."""

    def api(request):
        page = int(json.loads(request.body)["variables"]["after"] or 1)
        nodes = [{"name": f"Teapot {page}", "url": f"/teapot{page}"}]
        products = {"nodes": nodes, "next": str(page + 1) if page < TEAPOTS else None}
        return reply(json.dumps({"data": {"products": products}}), "application/json")

    def teapot(number):
        facts = {"@type": "Product", "name": f"Teapot {number}", "offers": {"price": number, "priceCurrency": "USD"}}
        return f'<script type="application/ld+json">{json.dumps(facts)}</script><h1>Teapot {number}</h1>${number}.00'

    pages = {f"{SHOP}/teapot{number}": teapot(number) for number in range(1, TEAPOTS + 1)}
    return {f"{SHOP}/": "<p>Shop", f"{SHOP}/graphql": api, **pages}


def shop_job(proxy, **settings):
    processors = [{"use": "support.stored:Catalogue"}, "product"]
    settings |= {"fetch": {"proxy": proxy.url("")}, "scope": {"skip_utility_pages": True}, "processors": processors}
    return CrawlOrder(**job_settings(f"{SHOP}/", **settings))


async def _crawl_shop(folder, proxy):
    """A limit leaves a POST in its queue, and a search leaves an index."""
    await open_crawl(shop_job(proxy, limits={"max_documents": 5}), folder, resolver=loopback_resolver).run()
    assert "Teapot" in toecrawl("search", folder, "teapot").stdout


async def _crawl(home, proxy):
    """Each has a whole first pass, a checkpoint of that, and a second pass that a limit has cut short."""
    for name in CRAWLS:
        await open_crawl(job(name, proxy), home / name, resolver=loopback_resolver).run()
        await make_checkpoint(CrawlFolder(home / name), "first-pass")
        limited = job(name, proxy, limits={"max_documents": LIMIT})
        await open_crawl(limited, home / name, again=True, resolver=loopback_resolver).run()


def _anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if Path(entry.name).name.startswith("LOG") else entry  # LevelDB's diary holds paths


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "x:xz") as archive:
        asyncio.run(_crawl(Path(scratch), Site(routes())))
        asyncio.run(_crawl_shop(Path(scratch, "shop"), Site(shop_routes())))
        for name in (*CRAWLS, "shop"):
            archive.add(Path(scratch, name), name, filter=_anonymous)
