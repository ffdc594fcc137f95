import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

from support import pure_functions as functions
from support.crawling import COMMAND, Output, toecrawl, until, write_job
from support.site import links
from toecrawl import CrawlContext, CrawlOrder, CrawlURI, Processor, Scope
from toecrawl.engine.run import offload, pure_calls
from toecrawl.engine.run.workers import pool
from toecrawl.engine.run.workers.worker import NoWorker
from toecrawl.engine.shard.partition import Shard
from toecrawl.testing import run_processor

HERE = os.getpid()
PLUGIN = """
import os
from typing import NamedTuple
from toecrawl import Processor

class Found(NamedTuple):
    title: str
    parent: int

def read(curi):
    return Found(curi.dom.findtext(".//title"), os.getppid())

class Titles(Processor):
    async def process(self, curi):
        found = await self.offload(curi, read, curi, pure=True, heavy=True)
        in_a_worker = isinstance(found, Found) and found.parent == os.getpid()
        curi.emit("titles", {"title": found.title, "in_a_worker": in_a_worker})
"""


class Hosts:
    def __init__(self):
        self.held = set()

    def hold_host(self, host, until):
        self.held.add(host)


@pytest.fixture
def processor_on(tmp_path, monkeypatch):
    """Makes a processor for a machine of so many cores."""
    with contextlib.ExitStack() as opened:

        def make(cores=2, shards=1):
            monkeypatch.setattr(pure_calls, "usable_cores", lambda: cores)
            order, processor = CrawlOrder(seeds=["http://a.test/"]), Processor()
            processor.name = "test"
            processor.crawl = CrawlContext(order, tmp_path, Scope(order.scope), hosts=Hosts(), shard=Shard(0, shards))
            opened.callback(processor.crawl.pure_calls.close)
            return processor

        yield make


def page(body=b"<title>T</title><a href=x>", url="http://a.test/", **headers):
    curi = CrawlURI(url, "L", "http://via.test/")
    curi.respond(200, {"Content-Type": "text/html", **headers}, body)
    curi.fetch_started = 1e9
    return curi


def in_a_worker(processor, curi, function, *arguments, **options):
    return processor.offload(curi, function, *arguments, pure=True, heavy=True, **options)


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


async def test_light_work_stays_until_a_page_is_large_or_there_has_been_much(processor_on, monkeypatch):
    processor, small, large = processor_on(), page(), page(b"x" * 300_000)
    assert await processor.offload(small, functions.where, small, pure=True) == HERE
    assert await processor.offload(large, functions.where, large, pure=True) != HERE
    assert await processor.offload(small, functions.where, "x" * 300_000, pure=True) != HERE
    assert await processor.offload(small, functions.where, small, pure=True) == HERE
    monkeypatch.setattr(pure_calls, "WORTH_WORKERS_SECONDS", 0)
    assert await processor.offload(small, functions.where, small, pure=True) != HERE
    assert await processor.offload(large, lambda: os.getpid()) == HERE


async def test_dense_markup_cannot_catch_the_loop_out_after_quick_pages(processor_on):
    processor, curi = processor_on(), page(b"x" * 50_000)
    threads = {await processor.offload(curi, threading.get_ident, pure=True) for _ in range(50)}
    assert threading.get_ident() not in threads


@pytest.mark.parametrize("heavy", [False, True])
async def test_a_function_sees_the_same_page_here_and_in_a_worker(processor_on, heavy):
    processor = processor_on()
    curi, twin = (page("<meta charset=gbk><a href=x>海".encode("gbk"), Tag="é") for _ in range(2))
    call = partial(processor.offload, curi, pure=True, heavy=heavy)
    for name in ("url", "via", "hops", "status", "fetched_at", "is_html", "body", "body_start", "charset", "text"):
        assert await call(functions.read, curi, name) == getattr(twin, name)
    assert await call(functions.read, curi, "headers") == twin.headers
    assert await call(functions.xpath, curi, "//a/text()") == ["海"]
    with pytest.raises(AttributeError, match=r"a pure function cannot use curi\.links"):
        await call(functions.read, curi, "links")


async def test_a_limit_that_a_worker_meets_is_noted_on_the_page(processor_on):
    curi = page(b"<b>" * 3000)
    await in_a_worker(processor_on(), curi, functions.xpath, curi, "1")
    assert curi.annotations == ["domTrunc"] and "dom" not in vars(curi)


async def test_text_that_a_processor_has_assigned_is_seen(processor_on):
    processor, curi = processor_on(), page()
    title = partial(in_a_worker, processor, curi, functions.xpath, curi, "string(//title)")
    assert await title() == "T"
    curi.text = "<title>Assigned</title>"
    assert await title() == "Assigned"


async def test_a_page_that_was_parsed_here_stays_unless_it_could_stall_the_loop(processor_on, monkeypatch):
    monkeypatch.setattr(pure_calls, "WORTH_WORKERS_SECONDS", -1)
    processor, small, large = processor_on(), page(), page(b"x" * 300_000)
    assert small.dom is not None and large.dom is not None
    assert await processor.offload(small, functions.where, small, pure=True) == HERE
    assert await processor.offload(large, functions.where, large, pure=True) != HERE


async def test_a_worker_lets_go_of_a_finished_page(processor_on):
    processor, pages = processor_on(1), [page(url=f"http://a.test/{n}") for n in range(3)]
    for curi in pages:
        await in_a_worker(processor, curi, functions.xpath, curi, "1")
    pages[1].forget_content()
    assert await in_a_worker(processor, None, functions.pages_kept) == [pages[0].url, pages[2].url]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (lambda p, curi: (functions.where, curi), {}, "takes the page first"),
        (lambda p, curi: (curi, "text"), {}, "takes a function and then its arguments; it got str"),
        (lambda p, curi: (curi, p.open), {}, "takes a plain function"),
        (lambda p, curi: (curi, len), {"seconds": 1}, "seconds needs pure=True"),
        (lambda p, curi: (curi, len), {"pure": True, "seconds": 0}, "seconds must be a number above 0"),
        (lambda p, curi: (curi, lambda: 1), {"pure": True}, "<lambda> cannot be sent .* top level of a module"),
        (lambda p, curi: (curi, p.should_process, curi), {"pure": True}, "a processor stays in its process"),
        (lambda p, curi: (curi, id, threading.Lock()), {"pure": True}, "an argument of id cannot be sent"),
        (lambda p, curi: (curi, len, [curi]), {"pure": True}, "only as an argument of its own"),
        (lambda p, curi: (curi, functions.xpath, curi, "//a"), {"pure": True}, "result .* an element stays"),
        (lambda p, curi: (curi, functions.xpath, curi, "//a"), {"pure": True, "heavy": True}, "an element stays"),
    ],
)
async def test_a_wrong_call_says_what_is_wrong(processor_on, arguments, options, message):
    processor = processor_on()
    with pytest.raises((TypeError, ValueError), match=message):
        await processor.offload(*arguments(processor, page()), **options)


async def test_an_exception_comes_back_with_its_traceback_and_the_worker_goes_on(processor_on):
    call = partial(in_a_worker, processor_on(), None)
    pid = await call(functions.where)
    with pytest.raises(KeyError, match="gone") as raised:
        await call(functions.fail, KeyError("gone"))
    assert "pure_functions.py" in str(raised.value.__cause__)
    with pytest.raises(RuntimeError, match="Awkward: no pickle"):
        await call(functions.fail_awkwardly)
    with pytest.raises(SystemExit):
        await call(sys.exit, 3)
    assert await call(functions.where) == pid


async def test_a_call_is_ended_at_its_deadline_or_when_cancelled(processor_on, tmp_path):
    processor, curi, marker = processor_on(1), page(), tmp_path / "pid"
    with pytest.raises(TimeoutError, match=r"spin took more than 0\.1 s"):
        await processor.offload(curi, functions.spin, pure=True, seconds=0.1)
    spinning = asyncio.create_task(in_a_worker(processor, curi, functions.spin, marker))
    await until(lambda: marker.exists() and marker.read_text())
    spinning.cancel()
    await until(lambda: not is_running(marker.read_text()))
    assert await in_a_worker(processor, curi, functions.xpath, curi, "string(//title)") == "T"


async def test_a_page_is_sent_again_if_its_worker_has_died_and_an_idle_worker_ends(processor_on, monkeypatch):
    processor, curi = processor_on(), page()
    first = await in_a_worker(processor, curi, functions.where, curi)
    for number in (signal.SIGINT, signal.SIGTERM):
        os.kill(first, number)
    assert await in_a_worker(processor, curi, functions.where, curi) == first
    assert os.getpgid(first) != os.getpgid(0)
    os.kill(first, signal.SIGKILL)
    second = await in_a_worker(processor, curi, functions.where, curi)
    assert second != first
    curi.forget_content()
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    await until(lambda: not Path(f"/proc/{second}").exists())


@pytest.mark.parametrize(("cores", "shards", "workers"), [(1, 1, 1), (4, 2, 2), (2, 4, 1)])
async def test_a_slow_host_gets_its_share_of_workers_and_holds_up_no_other(
    processor_on, tmp_path, monkeypatch, cores, shards, workers
):
    monkeypatch.setattr(pool, "SLOW_SECONDS", 0.05)
    monkeypatch.setattr(offload, "MAX_BACKLOG_SECONDS", 0)
    processor, gate, other, order = processor_on(cores, shards), tmp_path / "gate", page(url="http://b.test/"), []

    async def slowly(number):
        await in_a_worker(processor, page(), functions.wait_for, gate)
        order.append(number)

    home = await in_a_worker(processor, other, functions.where, other)
    slow = asyncio.gather(*map(slowly, range(8)))
    await until(lambda: len(list(tmp_path.glob("gate.*"))) == workers)
    assert await in_a_worker(processor, other, functions.where, other) != home
    assert len(list(tmp_path.glob("gate.*"))) == workers
    assert processor.crawl.hosts.held == {"a.test"}
    gate.touch()
    await slow
    assert order == list(range(8))


@pytest.mark.parametrize("interpreter", ["/bin/false", "/no/such/python"])
async def test_without_workers_the_work_is_done_here_unless_it_has_a_deadline(
    processor_on, monkeypatch, caplog, interpreter
):
    monkeypatch.setattr(sys, "executable", interpreter)
    processor = processor_on()
    assert [await in_a_worker(processor, page(), functions.where) for _ in range(2)] == [HERE, HERE]
    assert caplog.text.count("cannot start a worker process") == 1
    with pytest.raises(NoWorker, match="cannot start a worker process"):
        await in_a_worker(processor, page(), functions.where, seconds=1)


async def test_a_page_that_kills_workers_fails_alone(serve, crawl, tmp_path):
    site = serve({"/": links("/once", "/always", "/fine"), "/once": "die", "/always": "die " * 9, "/fine": "ok"})
    output = await crawl(site.url(), processors=[{"use": functions.Fragile, "tally": str(tmp_path)}])
    tries = {item["url"]: item["tries"] for item in output.items("tries")}
    assert tries == {site.url(): 1, site.url("/once"): 2, site.url("/fine"): 1}
    assert "err=WorkerDied" in output.line(site.url("/always"))[11] and output.record(site.url("/always"))
    note = "3 worker processes died in die_if_told on this page; the last was ended by signal 9"
    assert note in (output.folder / "logs/errors.log").read_text()


@pytest.mark.parametrize(("file", "processes"), [("titles.py", 1), ("my-titles.py", 1), ("json.py", 2)])
def test_a_function_of_a_plugin_file_runs_in_a_worker(serve, tmp_path, file, processes):
    (tmp_path / file).write_text(PLUGIN)
    job = write_job(
        tmp_path / "job.yaml",
        serve({"/": "<title>T</title>"}).url(),
        processors=[f"{file}:Titles"],
        processes=processes,
    )
    assert toecrawl("crawl", job, "--dir", tmp_path / "out").returncode == 0
    assert Output(tmp_path / "out").items("titles") == [{"title": "T", "in_a_worker": True, "pass": 1}]
    assert '"in_a_worker":true' in toecrawl("extract", "--job", job, tmp_path / "out").stdout.replace(" ", "")


def test_a_script_without_a_guard_is_run_once(tmp_path):
    (tmp_path / "script.py").write_text(
        PLUGIN
        + """
from toecrawl.processors.extract.article.processor import ArticleFinder
from toecrawl.testing import run_processor
result = run_processor(ArticleFinder(), "<p>" + "Some words of prose. " * 20_000)
print(len(result.items["articles"]), "dom" in vars(result.curi), run_processor(Titles(), "<title>T").items["titles"])
"""
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=90)
    assert done.stdout == "1 False [{'title': 'T', 'in_a_worker': False, 'pass': 1}]\n"
    assert "read needs the script that was started" in done.stderr


def test_the_test_helper_leaves_no_worker():
    class Where(Processor):
        async def process(self, curi):
            self.state["pid"] = await in_a_worker(self, curi, functions.where)

    pid = run_processor(Where()).state["pid"]
    assert pid != HERE and not is_running(pid)


async def test_a_busy_worker_dies_with_a_killed_crawl(serve, tmp_path):
    marker = tmp_path / "pid"
    (tmp_path / "spin.py").write_text(
        Path(functions.__file__).read_text()
        + f"""
class Spin(Processor):
    async def process(self, curi):
        await self.offload(curi, spin, {str(marker)!r}, pure=True, seconds=60)
"""
    )
    job = write_job(tmp_path / "job.yaml", serve({"/": "x"}).url(), processors=["spin.py:Spin"])
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", tmp_path / "out"], stderr=subprocess.DEVNULL) as process:
        try:
            await until(lambda: marker.exists() and marker.read_text(), 60)
        finally:
            process.kill()
    await until(lambda: not is_running(marker.read_text()))
