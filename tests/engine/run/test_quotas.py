import subprocess
import time
from collections import Counter

import pytest

from support.crawling import COMMAND, Output, toecrawl, write_job
from support.site import in_turn, links, reply, text
from toecrawl import open_crawl

MANY_TOES = {"frontier": {"queue_policy": "elfhash"}, "politeness": {"max_connections_per_host": 20}}
PAGES = [f"/{number}" for number in range(40)]


def statuses(output):
    return Counter(int(line[1]) for line in output.log if not line[3].endswith("robots.txt"))


@pytest.mark.parametrize("key", ["max_documents_per_host", "max_documents_per_seed"])
async def test_a_quota_is_exact_with_many_fetches_at_once(serve, crawl, key):
    sites = [serve({"/": links(*PAGES), "*": reply("x", delay=0.02)}, host=host) for host in ("a.test", "b.test")]
    output = await crawl([site.url() for site in sites], limits={key: 13}, **MANY_TOES)
    assert [len(site.pages) for site in sites] == [13, 13]
    assert statuses(output) == {200: 26, -5003: 56}
    assert all(f"limits.{key}" in line[-1] for line in output.log if line[1] == "-5003")


async def test_what_gives_no_document_uses_none_of_it(serve, crawl):
    routes = {"/robots.txt": text("User-agent: *\nDisallow: /1"), "/0": in_turn(reply(status=500), reply("x"))}
    site = serve({"/": links(*PAGES), "*": "x", **routes})
    assert statuses(await crawl(site.url(), limits={"max_documents_per_host": 20}, **MANY_TOES))[200] == 20


@pytest.mark.parametrize("key", ["max_bytes_per_host", "max_bytes_per_seed"])
async def test_the_document_that_reaches_a_quota_of_bytes_is_the_last(serve, crawl, key):
    body = "".join(f'<a href="{target}">' for target in PAGES).ljust(1000)
    site = serve({"*": reply(body, delay=0.02)})
    await crawl(site.url(), limits={key: 7500}, **MANY_TOES)
    assert len(site.pages) == 8


async def test_a_seeds_quota_covers_other_hosts(serve, crawl):
    images = serve({"*": "x"}, host="b.test")
    site = serve({"/": "".join(f'<img src="{images.url(target)}">' for target in PAGES)}, host="a.test")
    await crawl(site.url(), limits={"max_documents_per_seed": 5}, **MANY_TOES)
    assert len(images.pages) == 4


async def test_a_quota_covers_the_whole_pass_and_no_more(serve, crawl, tmp_path):
    site = serve({"/": links(*PAGES), "*": "x"})
    await crawl(site.url(), limits={"max_documents": 4})
    await crawl(site.url(), limits={"max_documents_per_host": 10})
    assert len(site.pages) == 10
    await crawl(site.url(), limits={"max_documents_per_host": 15})
    assert len(site.pages) == 10
    await open_crawl(tmp_path / "out", again=True).run()
    assert len(site.pages) == 25


def test_a_quota_is_exact_across_kills(serve, tmp_path):
    site = serve({"/": links(*(f"/{number}" for number in range(150))), "*": reply("x", delay=0.05)})
    job = write_job(tmp_path / "job.yaml", site.url(), limits={"max_documents_per_host": 100}, **MANY_TOES)
    arguments = ["crawl", str(job), "--dir", str(tmp_path / "out")]
    for requests in (50, 99):
        with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL) as process:
            while len(site.pages) < requests and process.poll() is None:
                time.sleep(0.002)
            process.kill()
    assert toecrawl(*arguments).returncode == 0
    assert statuses(Output(tmp_path / "out")) == {200: 100, -5003: 51}
