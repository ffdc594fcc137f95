"""The `mongodb` writer, on a real server."""

import asyncio
import os
import signal
import uuid

import pytest

from support.crawling import Output, toecrawl, until, write_job
from support.items import emitter, page_of
from support.servers import MongoServer
from toecrawl import open_crawl

PATIENT = "serverSelectionTimeoutMS=90000&connectTimeoutMS=90000"
KILLER = """
import os, pathlib
from toecrawl.processors.write.mongodb import MongoDb

class Killer(MongoDb):
    async def committed(self, batch):
        await super().committed(batch)
        if batch.items and not (mark := pathlib.Path(f"killed-{batch.number}")).exists():
            if len(list(pathlib.Path().glob("killed-*"))) < 2:
                mark.touch()
                os.kill(os.getpid(), 9)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not MongoServer.executable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mongod is not installed")
    with MongoServer(tmp_path_factory.mktemp("mongodb") / "data") as server:
        yield server


@pytest.fixture
def database(server):
    with server.client() as client:
        yield client[f"test_{uuid.uuid4().hex}"]


@pytest.fixture
def chain(server, database, tmp_path):
    return lambda **more: [emitter(tmp_path), {"use": "mongodb", "url": server.url, "database": database.name, **more}]


def stored(collection):
    return list(collection.find({}, {"_id": False}).sort("_id"))


def numbered_pages(count, **options):
    return {f"/{n}": page_of({"n": n}, {"n": n}, links=[f"/{min(n + 1, count - 1)}"], **options) for n in range(count)}


async def test_a_later_pass_replaces_items_with_a_key_and_adds_the_others(serve, crawl, chain, database, tmp_path):
    def shop(**more):
        phones = [{"shop": "A", "specs": {"model": model}, **more} for model in (1, 2)]
        return page_of(*phones, {"shop": "no model"}, links=["/b", "/c"])

    site = serve({"/": shop(old=True), "/b": page_of({}, name="notes"), "/c": page_of({}, name="unwanted")})
    await crawl(site.url(), processors=chain(items=["things", "notes"], keys={"things": ["shop", "specs.model"]}))
    site.routes["/"] = shop(price=5)
    await open_crawl(tmp_path / "out", again=True).run()
    assert sorted(database.list_collection_names()) == ["notes", "things"]
    assert stored(database.notes) == [{"pass": 1}, {"pass": 2}]
    assert database.things.count_documents({"shop": "no model"}) == 2
    phones = list(database.things.find({"shop": "A"}, {"_id": False}).sort("specs.model"))
    assert phones == [{"shop": "A", "specs": {"model": model}, "price": 5, "pass": 2} for model in (1, 2)]


async def test_crawled_keys_stay_data_and_no_item_holds_up_the_rest(serve, crawl, chain, database, caplog):
    deep = {}
    for _ in range(200):
        deep = {"a": deep}
    odd = {"$where": "1", "a.b": 1, "a．b": 2, "_id": 3, "x\0": [{"$ref": "$y"}], "huge": 10**30, "id": {"$ne": 0}}
    page = page_of({"n": [1] * 1_500_000}, odd, {"id": {"$ne": 1}, "deep": deep})
    await crawl(serve({"/": page}).url(), processors=chain(keys={"things": ["id"]}))
    assert database.things.count_documents({}) == 2
    assert database.things.find_one({"a．b": 2}, {"_id": False}) == {
        "＄where": "1",
        "a．b_": 1,
        "a．b": 2,
        "_id_": 3,
        "x\ufffd": [{"＄ref": "$y"}],
        "huge": str(10**30),
        "id": {"＄ne": 0},
        "pass": 1,
    }
    assert "an item of over 16 MB is left out" in caplog.text


def test_a_kill_after_the_server_took_a_batch_doubles_nothing_and_crawls_share_a_collection(
    serve, chain, database, tmp_path
):
    site = serve(numbered_pages(6))
    (tmp_path / "killer.py").write_text(KILLER)
    job = write_job(tmp_path / "job.yaml", site.url("/0"), processors=chain(use="killer.py:Killer"))
    statuses = [toecrawl("crawl", job, "--dir", "out", cwd=tmp_path).returncode for _ in range(3)]
    assert statuses == [-signal.SIGKILL, -signal.SIGKILL, 0]
    assert stored(database.things) == Output(tmp_path / "out").items("things")
    assert database.things.count_documents({}) == 12
    assert toecrawl("crawl", job, "--dir", "other", cwd=tmp_path).returncode == 0
    assert database.things.count_documents({}) == 24


async def test_the_crawl_goes_on_through_an_outage_and_nothing_is_lost(serve, opened, server, chain, database, caplog):
    site, go_on = serve(numbered_pages(6)), False
    held = site.routes["/2"]

    async def hold(request):
        await until(lambda: go_on, 100)
        return held

    site.routes["/2"] = hold
    processors = chain(url=server.url + "/?serverSelectionTimeoutMS=300")
    running = asyncio.create_task(opened(site.url("/0"), processors=processors).run())
    await until(lambda: database.things.count_documents({}) == 4)
    server.kill()
    try:
        go_on = True
        await running
        assert site.requests[-1].target == "/5"
        assert "is tried again in the next run" in caplog.text and "cannot be reached" in caplog.text
    finally:
        server.start()
    fetched = len(site.requests)
    await opened(site.url("/0"), processors=chain()).run()
    assert [item["n"] for item in stored(database.things)] == sorted([*range(6)] * 2)
    assert len(site.requests) == fetched


async def test_a_server_that_hangs_does_not_stall_the_crawl(serve, opened, server, chain, database):
    site = serve(numbered_pages(6))
    server.process.send_signal(signal.SIGSTOP)
    try:
        running = asyncio.create_task(opened(site.url("/0"), processors=chain(url=server.url + "/?" + PATIENT)).run())
        await until(lambda: any(request.target == "/5" for request in site.requests))
    finally:
        server.process.send_signal(signal.SIGCONT)
    await running
    assert database.things.count_documents({}) == 12


def test_a_password_comes_only_from_the_environment_and_is_never_shown(serve, server, chain, database, tmp_path):
    site, secret = serve({"/": page_of({"n": 1})}), "p@ss/word-123"
    database.command("createUser", "crawler", pwd=secret, roles=["readWrite"])

    def run(password, **variables):
        url = f"mongodb://crawler:{password}@127.0.0.1:{server.port}/{database.name}"
        job = write_job(tmp_path / "job.yaml", site.url(), processors=chain(url=url))
        done = toecrawl("crawl", job, "--dir", tmp_path / "out", env=os.environ | variables)
        assert "word-123" not in done.stdout + done.stderr
        return done.returncode, done.stderr

    status, errors = run("word-123")
    assert status == 2 and "write ${NAME} for the password" in errors
    status, errors = run("${ITEMS_PASSWORD}")
    assert status == 2 and "ITEMS_PASSWORD is not set" in errors
    assert "refused the user name or password" in run("${ITEMS_PASSWORD}", ITEMS_PASSWORD="wrong-word-123")[1]
    assert run("${ITEMS_PASSWORD}", ITEMS_PASSWORD=secret)[0] == 0
    assert stored(database.things) == [{"n": 1, "pass": 1}]
    assert not any(b"word-123" in path.read_bytes() for path in tmp_path.glob("out/**/*") if path.is_file())
