import asyncio
import importlib.util
import io
import json
import os
import signal
import subprocess
import time

import pyarrow.parquet as pq
import pytest

from support.crawling import COMMAND, toecrawl, until, write_job
from support.items import emitter, page_of, write_items
from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.exporting import choose_format
from toecrawl.jobs.output.items.files import item_file

TAIL = b'{"n":"never committed","pass":1}\n{"n":"to'


def numbers(folder):
    done = toecrawl("export", folder, "things", "--format", "jsonl")
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line)["n"] for line in done.stdout.splitlines()]


async def test_only_committed_items_are_exported_from_a_crawl_running_or_offline(serve, opened, tmp_path):
    site = serve({"/": page_of({"n": 1}, {"n": 2}, links=["/slow"]), "/slow": page_of(delay=60)})
    controller, path = opened(site.url(), processors=[emitter(tmp_path)]), tmp_path / "out/items/things.jsonl"
    running = asyncio.create_task(controller.run())
    await until(lambda: any(request.target == "/slow" for request in site.requests))
    with path.open("ab") as file:
        file.write(TAIL)
    assert await asyncio.to_thread(numbers, tmp_path / "out") == [1, 2]
    controller.stop()
    controller.stop()
    await running
    assert numbers(tmp_path / "out") == [1, 2]
    assert path.read_bytes().endswith(TAIL)

    os.truncate(path, 5)
    done = toecrawl("export", tmp_path / "out", "things")
    assert (done.returncode, done.stdout) == (1, "") and "things.jsonl has 5 bytes" in done.stderr


async def test_a_killed_crawl_gives_what_it_committed(serve, tmp_path, monkeypatch):
    site = serve({"/": page_of({"n": 1}, links=["/slow"]), "/slow": page_of(delay=60)})
    job, folder = write_job(tmp_path / "job.yaml", site.url(), processors=[emitter(tmp_path)]), tmp_path / "out"
    with subprocess.Popen([*COMMAND, "crawl", job, "--dir", folder], stderr=subprocess.DEVNULL) as process:
        try:
            await until(lambda: any(request.target == "/slow" for request in site.requests), 60)
        finally:
            process.kill()
    with (folder / "items/things.jsonl").open("ab") as file:
        file.write(TAIL)
    assert numbers(folder) == [1]
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(CrawlError, match="must be writable"):
        await item_file(CrawlFolder(folder), "things")


async def test_it_waits_for_a_crawl_that_holds_the_database_and_does_not_listen_yet(serve, opened, tmp_path):
    controller = opened(serve({"/": page_of({"n": 1})}).url(), processors=[emitter(tmp_path)])
    await controller.run()
    with (folder := CrawlFolder(tmp_path / "out")).database_locked():
        asking = asyncio.create_task(item_file(folder, "things"))
        assert not (await asyncio.wait([asking], timeout=0.4))[0]
    assert [item["n"] for _, item in (await asking).read()] == [1]


def test_the_format_follows_the_suffix_and_stdout_takes_any(tmp_path):
    write_items(tmp_path, [{"名": "值", "pass": 1}])
    assert toecrawl("export", tmp_path, "things", "-o", tmp_path / "a.PARQUET").returncode == 0
    assert pq.read_table(tmp_path / "a.PARQUET").to_pylist() == [{"名": "值", "pass": 1}]

    def printed(*options):
        environment = os.environ | {"PYTHONIOENCODING": "ascii", "TMPDIR": str(tmp_path)}
        return subprocess.check_output([*COMMAND, "export", tmp_path, "things", *options], env=environment)

    assert printed() == "\ufeff名,pass\r\n值,1\r\n".encode()
    assert printed("--format=sqlite").startswith(b"SQLite format 3")
    assert pq.read_table(io.BytesIO(printed("--format=parquet"))).num_rows == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.PARQUET", "items"]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([".", "thing"], 2, "no items called 'thing'; there are: broken, things"),
        (["nowhere", "things"], 2, "nowhere is not a crawl folder"),
        ([".", "things", "-o", "a.xlsx"], 2, "add --format csv, jsonl, parquet or sqlite"),
        ([".", "things", "-o", "items/things.jsonl"], 2, "among the crawl's own files"),
        ([".", "things", "-o", "missing/a.csv"], 1, "cannot write missing/a.csv: No such file"),
        ([".", "broken", "-o", "old.jsonl"], 1, "broken.jsonl, line 2"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(tmp_path, arguments, status, words):
    write_items(tmp_path, [{"n": 1}])
    write_items(tmp_path, [{"n": 1}, b"{\n"], "broken")
    (tmp_path / "old.jsonl").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    done = toecrawl("export", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1) and words in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_parquet_without_pyarrow_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(JobError, match=r"pip install 'toecrawl\[parquet\]'"):
        choose_format("parquet", None)


@pytest.mark.parametrize("format_name", ["csv", "parquet"])
def test_a_closed_pipe_ends_it_quietly(tmp_path, format_name):
    write_items(tmp_path, ({"text": os.urandom(500).hex()} for _ in range(1000)))
    command = [*COMMAND, "export", tmp_path, "things", "--format", format_name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_interrupt_leaves_no_draft(tmp_path):
    write_items(tmp_path, [b'{"n":1}\n' * 2_000_000])
    with subprocess.Popen([*COMMAND, "export", tmp_path, "things", "-o", tmp_path / "a.csv"]) as process:
        while process.poll() is None and not list(tmp_path.glob(".*.tmp")):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, [path.name for path in tmp_path.iterdir()]) == (130, ["items"])
