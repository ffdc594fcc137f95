"""Whole crawls with a filter other than the default."""

import contextlib
import importlib.util
import shutil
import sqlite3
from pathlib import Path

import pytest

from support.crawling import Output, toecrawl, write_job
from support.site import links
from toecrawl import CrawlError, JobError, SeenFilter, open_crawl
from toecrawl.frontier.seen.catalogue import BUILT_IN

EXAMPLE = Path(__file__).parents[3] / "examples/skip_known.py"
SOME = {"max_documents": 20}


@pytest.mark.parametrize("name", BUILT_IN)
async def test_each_page_is_fetched_once_a_pass(name, seen_setting, crawl, web, tmp_path):
    frontier = {"seen": seen_setting(name)}
    await crawl(web.seed, frontier=frontier, limits=SOME)
    assert 0 < len(web.pages) < len(web.all)
    await crawl(web.seed, frontier=frontier)
    assert sorted(web.pages) == web.all
    await open_crawl(tmp_path / "out", again=True).run()
    assert sorted(web.pages) == sorted(web.all * 2)


async def test_another_filter_waits_for_the_next_pass(crawl, web, tmp_path, caplog):
    await crawl(web.seed, frontier={"seen": "md5"}, limits=SOME)
    await crawl(web.seed, frontier={"seen": "sqlite"})
    assert "not applied: frontier.seen stays" in caplog.text
    assert sorted(web.pages) == web.all
    assert not list(tmp_path.rglob("seen.sqlite"))

    await open_crawl(tmp_path / "out", again=True).run()
    with contextlib.closing(sqlite3.connect(tmp_path / "out/state/seen-2/seen.sqlite")) as database:
        urls = {url for (url,) in database.execute("SELECT url FROM seen")}
    assert urls == {web.url(page) for page in [*web.all, "/robots.txt"]}


async def test_a_damaged_file_ends_the_run_and_costs_nothing(crawl, web, tmp_path):
    await crawl(web.seed, frontier={"seen": "trie"}, limits=SOME)
    path, fetched = tmp_path / "out/state/seen-1/seen.filter", len(web.pages)
    whole = path.read_bytes()
    path.write_bytes(whole[:-20])
    done = toecrawl(
        "crawl", write_job(tmp_path / "j.yaml", web.seed, frontier={"seen": "trie"}), "--dir", path.parents[2]
    )
    assert done.returncode == 1
    assert f"error: cannot load the seen filter {path}: it is truncated" in done.stderr
    assert "Traceback" not in done.stderr

    path.unlink()
    with pytest.raises(CrawlError, match="is missing or empty"):
        await crawl(web.seed, frontier={"seen": "trie"})
    assert len(web.pages) == fetched

    path.write_bytes(whole)
    await crawl(web.seed, frontier={"seen": "trie"})
    assert sorted(web.pages) == web.all

    path.write_bytes(whole)
    with pytest.raises(CrawlError, match="does not belong with this crawl's state"):
        await crawl(web.seed, frontier={"seen": "trie"})


async def test_a_lossy_filter_says_about_how_many_it_skipped(crawl, serve, caplog, monkeypatch):
    monkeypatch.setattr(
        "toecrawl.engine.run.committer.GATHER_SECONDS", 0
    )  # the URLs of one commit cannot hide each other

    def chapter(request):
        if "-" in request.target:
            return ""
        return links(*(f"{request.target}-{number}" for number in range(10)), delay=0.005)

    site = serve({"*": chapter})
    seeds = [site.url(f"/{number}") for number in range(60)]
    frontier = {"seen": {"use": "bitmap", "bits": 1200}}  # whatever the port, fewer than half get set
    statistics = (await crawl(seeds, frontier=frontier)).controller.statistics
    skipped = 60 * 11 - len(site.pages)
    assert skipped > 100
    assert statistics.probably_skipped == pytest.approx(skipped, rel=0.35)
    assert "skips at least 1 in 10 new URLs" in statistics.seen_warning
    assert caplog.text.count(statistics.seen_warning) == 1

    resumed = (await crawl(seeds, frontier=frontier)).controller.statistics
    assert (resumed.probably_skipped, resumed.seen_warning) == (statistics.probably_skipped, statistics.seen_warning)


async def test_a_users_filter_travels_with_the_crawl_folder(web, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    shutil.copy(EXAMPLE, home)
    (home / "known.txt").write_text(f"{web.url('/7')}\r\n{web.url('/40')}\r\n", encoding="utf-8-sig")
    frontier = {"seen": {"use": "skip_known.py:SkipKnown", "known": "known.txt"}}
    await open_crawl(write_job(home / "j.yaml", web.seed, frontier=frontier, limits=SOME), tmp_path / "out").run()
    shutil.rmtree(home)
    job = tmp_path / "out/job.yaml"
    job.write_text(job.read_text().replace('"max_documents": 20', '"max_documents": 99'))
    await open_crawl(tmp_path / "out").run()
    assert sorted(web.pages) == [page for page in web.all if page not in ("/7", "/40")]


async def test_a_filter_that_fails_is_named_and_can_be_replaced(crawl, web, tmp_path):
    class Mute(SeenFilter):
        def contains(self, keys):
            return []

    with pytest.raises(CrawlError, match="the seen filter Mute failed: ValueError: contains gave 0 answers for 1"):
        await crawl(web.seed, frontier={"seen": {"use": Mute}})
    await crawl(web.seed, frontier={"seen": "memory"})
    assert len(Output(tmp_path / "out").records()) == len(web.all) + 1


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        ("blom", "did you mean .?bloom"),
        ({"use": "bloom", "bits": 1000}, "either capacity and error_rate, or both bits and hashes"),
        ({"use": "bloom", "bits": 1000, "hashes": 2, "capacity": 5}, "either capacity and error_rate"),
        ({"use": "bloom", "capacity": "many"}, "capacity.* must be a whole number"),
        ({"use": "bloom", "error_rate": 0}, "error_rate"),
        ({"use": "bloom", "capacity": "1e14"}, "needs 239.7 TB of memory, and this machine has"),
        ({"use": "leveldb", "capacity": 5}, "capacity"),
        ({"use": "redis", "url": "127.0.0.1:6379"}, "must be a URL such as redis://"),
        ({"use": "mongodb", "collection": "a.$b"}, "collection"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_line(seen, message, tmp_path):
    job = write_job(tmp_path / "j.yaml", "http://127.0.0.1/", frontier={"seen": seen})
    with pytest.raises(JobError, match=rf"j\.yaml:6.*{message}"):
        open_crawl(job, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("name", "module"), [("redis", "redis"), ("mongodb", "pymongo")])
def test_a_missing_extra_is_named(name, module, opened, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda wanted: None if wanted == module else find_spec(wanted))
    with pytest.raises(JobError, match=rf"frontier\.seen.*pip install .*\[{name}\]"):
        opened("http://127.0.0.1/", frontier={"seen": name})
