"""Crawls with a real Redis or MongoDB: kills, outages, sharing and passwords."""

import asyncio
import contextlib
import sqlite3
import subprocess
import threading

import pytest

from support.crawling import COMMAND, Output, order, until, write_job
from support.servers import SERVERS
from toecrawl import CrawlError, CrawlState, JobError, Unavailable, open_crawl
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, UrlEvent
from toecrawl.frontier.seen.filters import sqlite
from toecrawl.frontier.seen.filters.mongodb import MongoDbSeen

each_server = pytest.mark.parametrize("name", SERVERS)
PASSWORD = "p@ss/w:rd"


def hold(site, target):
    """Hold back a page until the event that this returns is set."""
    release, page = threading.Event(), site.routes["*"]

    async def held(request):
        await until(release.is_set, 100)
        return page(request)

    site.routes[target] = held
    return release


def archived(folder, site):
    return sorted(record.url.removeprefix(site.url("")) for record in Output(folder).records())


def assert_archived_once(folder, site):
    assert archived(folder, site) == [*site.all, "/robots.txt"]


async def start_and_lose(server, controller, site):
    release = hold(site, "/30")
    running = asyncio.create_task(controller.run())
    await until(lambda: site.asked("/30"))
    server.kill()
    release.set()
    assert await controller.wait_for(CrawlState.PAUSED) is CrawlState.PAUSED
    assert f"at 127.0.0.1:{server.port} cannot be reached" in controller.reason
    return running


@each_server
async def test_kill_9_loses_and_doubles_nothing(name, seen_setting, web, tmp_path):
    job = write_job(tmp_path / "j.yaml", web.seed, frontier={"seen": seen_setting(name)})
    for count in (5, 25, 45):
        release = hold(web, f"/{count + 12}")  # so that it cannot finish first
        with subprocess.Popen([*COMMAND, "crawl", job, "--dir", tmp_path / "out"]) as process:
            try:
                await until(lambda: web.asked(f"/{count}"), 60)  # noqa: B023
            finally:
                process.kill()
        release.set()
    await open_crawl(tmp_path / "out").run()
    assert_archived_once(tmp_path / "out", web)


@each_server
@pytest.mark.parametrize("comes_back", ["as it was saved", "empty"])
async def test_a_crawl_pauses_while_the_server_is_away(name, comes_back, server, seen_setting, opened, web, tmp_path):
    controller, away = opened(web.seed, frontier={"seen": seen_setting(name)}), server(name)
    if name == "redis":
        page = web.routes["*"]
        web.routes["/15"] = lambda request: away.client().save() and page(request)
    running = await start_and_lose(away, controller, web)
    assert len(web.pages) < len(web.all)
    if comes_back == "empty":
        away.erase()
    await asyncio.to_thread(away.start)
    await running
    assert (controller.state, controller.reason) == (CrawlState.FINISHED, "")
    assert sorted(web.pages) == web.all
    assert_archived_once(tmp_path / "out", web)


@each_server
async def test_a_crawl_stops_meanwhile_and_goes_on_with_another_server(name, server, new_server, opened, web, tmp_path):
    with new_server(name) as first:
        controller = opened(web.seed, frontier={"seen": {"use": name, "url": first.url}})
        running = await start_and_lose(first, controller, web)
    controller.stop()
    await running
    assert controller.state is CrawlState.STOPPED
    await opened(web.seed, frontier={"seen": {"use": name, "url": server(name).url}}).run()
    assert_archived_once(tmp_path / "out", web)


@each_server
async def test_a_server_that_is_emptied_in_mid_crawl_is_filled_again(name, server, seen_setting, opened, web, tmp_path):
    release = hold(web, "/30")
    running = asyncio.create_task(opened(web.seed, frontier={"seen": seen_setting(name)}).run())
    await until(lambda: web.asked("/30"))
    with server(name).client() as client:
        client.flushall() if name == "redis" else client.toecrawl.urls.drop()
        release.set()
        await running
        if name == "redis":
            assert sum(client.scard(key) for key in set(client.scan_iter(_type="set"))) == len(web.all) + 1
        else:
            assert client.toecrawl.urls.count_documents({"state": "finished"}) == len(web.all) + 1
    assert_archived_once(tmp_path / "out", web)


def test_a_collection_that_is_dropped_during_a_write_is_missed(server, tmp_path, monkeypatch):
    seen, context = MongoDbSeen(url=server("mongodb").url, collection="lost"), SeenContext(tmp_path, "id", "test", 1)
    seen.open(context)
    seen.add(SeenBatch(1, ["a", "b"]))
    insert = seen._insert
    monkeypatch.setattr(seen, "_insert", lambda documents: seen._urls.drop() or insert(documents))
    with pytest.raises(Unavailable, match="no longer has all"):
        seen.add(SeenBatch(2, ["c"], [UrlEvent("b", "b", "L", "a", 200, 0)]))
    seen.close()
    assert seen.open(context) == 0
    seen.close()


async def test_a_crawl_that_starts_before_its_server_waits(new_server, opened, web):
    late = new_server("redis")
    controller = opened(web.seed, frontier={"seen": {"use": "redis", "url": late.url}})
    running = asyncio.create_task(controller.run())
    assert await controller.wait_for(CrawlState.PAUSED) is CrawlState.PAUSED
    assert "cannot be reached" in controller.reason
    with late:
        await running
    assert sorted(web.pages) == web.all


async def test_jobs_that_name_one_namespace_share_what_they_have_seen(seen_setting, web, tmp_path):
    async def pages_of(job, namespace):
        web.requests.clear()
        frontier = {"seen": seen_setting("redis", namespace=namespace)}
        await open_crawl(order(web.seed, frontier=frontier), tmp_path / job).run()
        return sorted(web.pages)

    assert await pages_of("first", "team") == web.all
    assert await pages_of("second", "team") == ["/0"]
    assert await pages_of("third", "others") == web.all


async def test_mongodb_has_a_document_for_each_url(server, seen_setting, crawl, web):
    await crawl(web.seed, frontier={"seen": seen_setting("mongodb", collection="shown")}, limits={"max_documents": 9})
    with server("mongodb").client() as client:
        documents = {document["url"]: document for document in client.toecrawl.shown.find()}
    done = documents[web.url("/1")]
    assert (done["state"], done["status"], done["via"], done["hops"]) == ("finished", 200, web.seed, "L")
    assert (done["job"], done["pass"]) == ("test", 1)
    assert done["queued_at"] <= done["finished_at"]
    waiting = [document for document in documents.values() if document["state"] == "queued"]
    assert waiting
    assert all(each["status"] is None and each["url"].removeprefix(web.url("")) not in web.pages for each in waiting)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@127.0.0.1",
        "redis://127.0.0.1?password=hunter2",
        "redis://me:hunter2${REST}@127.0.0.1",
        "rediss//me:hunter2@127.0.0.1",
        "mongodb://me:hunter2/x@127.0.0.1",
        "mongodb://127.0.0.1/?tlsCertificateKeyFilePassword=hunter2",
    ],
)
def test_a_password_in_the_job_is_refused_and_not_shown(url, tmp_path):
    seen = {"use": "redis" if "redis" in url else "mongodb", "url": url}
    with pytest.raises(JobError, match=r"write \$\{NAME\} for the password") as refusal:
        open_crawl(write_job(tmp_path / "j.yaml", "http://127.0.0.1/", frontier={"seen": seen}), tmp_path / "out")
    assert "hunter2" not in str(refusal.value)
    assert not (tmp_path / "out").exists()


@each_server
async def test_a_password_comes_from_the_environment(name, server, crawl, web, tmp_path, monkeypatch):
    with server(name).client() as client:
        if name == "redis":
            client.execute_command("ACL", "SETUSER", "me", "on", f">{PASSWORD}", "~*", "+@all")
        else:
            client.admin.command("createUser", "me", pwd=PASSWORD, roles=["root"])
    frontier = {"seen": {"use": name, "url": server(name).url.replace("://", "://me:${SEEN_PASSWORD}@")}}
    with pytest.raises(JobError, match="the environment variable SEEN_PASSWORD is not set"):
        await crawl(web.seed, frontier=frontier)
    monkeypatch.setenv("SEEN_PASSWORD", "hunter2")
    with pytest.raises(CrawlError, match="refused the user name or password") as refusal:
        await crawl(web.seed, frontier=frontier)
    assert "hunter2" not in str(refusal.value)
    monkeypatch.setenv("SEEN_PASSWORD", PASSWORD)
    await crawl(web.seed, frontier=frontier)
    assert sorted(web.pages) == web.all
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert [path for path in files if any(word in path.read_bytes() for word in (b"p@ss", b"p%40ss", b"hunter2"))] == []


async def test_a_crawl_pauses_while_redis_is_full_and_warns_of_eviction(new_server, opened, web):
    with new_server("redis", "--maxmemory", "1") as full, full.client() as client:
        controller = opened(web.seed, frontier={"seen": {"use": "redis", "url": full.url}})
        running = asyncio.create_task(controller.run())
        assert await controller.wait_for(CrawlState.PAUSED) is CrawlState.PAUSED
        assert "maxmemory" in controller.reason
        client.execute_command("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        assert "set it to noeviction" in (await running).seen_warning
    assert sorted(web.pages) == web.all


async def test_a_crawl_pauses_while_sqlite_is_locked(crawl, opened, web, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_SECONDS", 0.05)
    await crawl(web.seed, frontier={"seen": "sqlite"}, limits={"max_documents": 5})
    with contextlib.closing(sqlite3.connect(tmp_path / "out/state/seen-1/seen.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        controller = opened(web.seed, frontier={"seen": "sqlite"})
        running = asyncio.create_task(controller.run())
        assert await controller.wait_for(CrawlState.PAUSED) is CrawlState.PAUSED
        assert "another program has locked" in controller.reason
    await running
    assert sorted(web.pages) == web.all
