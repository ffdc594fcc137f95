"""Crawl folders that released versions stored still open, whole. A file in stored/ is never made again."""

import asyncio
import tarfile
from pathlib import Path

import pytest

from support.crawling import Output, loopback_resolver, toecrawl
from support.stored import CRAWLS, LIMIT, PAGES, TEAPOTS, job, routes, shop_job, shop_routes
from toecrawl import open_crawl
from toecrawl.jobs.folder import FORMAT, CrawlFolder
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint

STORED = Path(__file__).with_name("stored")


def test_todays_format_is_among_them():
    assert (STORED / f"format-{FORMAT}.tar.xz").is_file()


@pytest.mark.parametrize("name", CRAWLS)
@pytest.mark.parametrize("stored", sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name)
async def test_it_goes_on_where_it_was_and_can_go_back(stored, name, serve, tmp_path):
    with tarfile.open(stored) as archive:
        archive.extractall(tmp_path, filter="data")
    output, proxy = Output(tmp_path / name), serve(routes())
    assert "It was fetched" in toecrawl("why", output.folder, PAGES[0]).stdout

    totals = await open_crawl(job(name, proxy), output.folder, resolver=loopback_resolver).run()
    asked = [request for request in proxy.requests if request.target in PAGES]
    assert len(asked) == len({request.target for request in asked}) == len(PAGES) - LIMIT
    assert all(request.headers["cookie"] == "visit=1" for request in asked)
    assert all("if-none-match" in request.headers for request in asked if not request.target.endswith("/"))
    assert (totals.pass_number, totals.documents, totals.revisits, totals.queued) == (2, len(PAGES), len(PAGES), 0)
    assert sorted(line[3] for line in output.log if line[3] in PAGES) == sorted(PAGES * 2)
    assert sorted(match["url"] for match in output.items("matches")) == [url for url in PAGES if url[-1] != "/"]
    verified = toecrawl("verify", output.folder)
    assert verified.returncode == 0, verified.stdout

    await asyncio.to_thread(restore_checkpoint, CrawlFolder(output.folder), "first-pass")
    assert sorted(line[3] for line in output.log if line[3] in PAGES) == PAGES


async def test_a_queued_post_and_a_search_index_go_on(serve, tmp_path):
    with tarfile.open(STORED / "format-1-with-search.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    output, proxy = Output(tmp_path / "shop"), serve(shop_routes())
    assert 0 < len(toecrawl("search", output.folder, "teapot kind:products", "--json").stdout.splitlines()) < TEAPOTS

    await open_crawl(shop_job(proxy), output.folder, resolver=loopback_resolver).run()
    assert 0 < [request.method for request in proxy.requests].count("POST") < TEAPOTS
    assert sorted(item["price"]["amount"] for item in output.items("products")) == [1, 2, 3, 4]
    assert len(toecrawl("search", output.folder, "teapot kind:products", "--json").stdout.splitlines()) == TEAPOTS
