import asyncio
import contextlib
import os
import pty
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from support.crawling import COMMAND, Output, until, write_job
from support.site import links, reply
from toecrawl import open_crawl
from toecrawl.cli import progress
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import read_snapshot

PAGES = [f"/{number}" for number in range(6)]


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts `toecrawl crawl` on a job of these settings."""
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as running:

        def start_it(seed, stderr=subprocess.PIPE, **settings):
            command = [*COMMAND, "crawl", write_job(Path("j.yaml"), seed, **settings), "--dir", "out"]
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True))
            running.callback(process.kill)
            return process

        yield start_it


@pytest.fixture
def site(serve):
    """Its page /2 is not sent until `site.go` is set."""

    async def held(request):
        await until(site.go.is_set)
        return reply()

    site = serve({"/": links(*PAGES), "/2": held, "*": ""})
    site.go = threading.Event()
    return site


async def interrupt_during_a_fetch(process, site, number=signal.SIGINT):
    await until(lambda: site.asked("/2"))
    process.send_signal(number)
    assert any(line.startswith("stopping: ") for line in process.stderr)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_cleanly_and_a_resume_fetches_each_page_once(start, site, number):
    process = start(site.url())
    await interrupt_during_a_fetch(process, site, number)
    site.go.set()
    out, errors = process.communicate()
    assert (process.returncode, errors) == (130, "")
    assert out.startswith("Stopped: test.")
    assert re.search("Still queued +3\n", out)
    assert Output(Path("out")).record(site.url("/2"))
    await open_crawl("out").run()
    assert site.pages == ["/", *PAGES]
    assert len(Output(Path("out")).records()) == 8


async def test_a_second_signal_drops_the_fetch_and_closed_pipes_do_not_matter(start, site):
    process = start(site.url())
    await interrupt_during_a_fetch(process, site)
    process.stdout.close()
    process.stderr.close()
    process.send_signal(signal.SIGINT)
    assert process.wait(8) == 130
    assert len(Output(Path("out")).records()) == 4


def test_a_finished_crawl_exits_0_though_nobody_reads_it(start, serve):
    process = start(serve({"/": ""}).url())
    process.stdout.close()
    process.stderr.close()
    assert process.wait() == 0


def test_a_crawl_that_pauses_itself_says_why_and_how_to_get_out(start, site):
    process = start(site.url(), limits={"min_free_disk": "1000TB"})
    why = next(line for line in process.stderr if "paused" in line)
    assert why.startswith("warning: paused: low disk space in out")
    assert f"Ctrl-C or `kill {process.pid}`; the same command then resumes" in next(process.stderr)
    process.terminate()
    assert process.wait(20) == 130
    stopped = read_snapshot(CrawlFolder(Path("out")))
    assert (stopped.state, stopped.reason) == ("stopped", "")


async def test_a_long_pause_stays_at_the_end_of_a_log(site, opened, monkeypatch, caplog):
    monkeypatch.setattr(progress, "REMINDER_EVERY", 0)
    controller = opened(site.url(), limits={"min_free_disk": "1000TB"})
    running, showing = asyncio.create_task(controller.run()), asyncio.create_task(progress.show_progress(controller))
    await until(lambda: re.search("still paused after .*: low disk space", caplog.text))
    showing.cancel()
    controller.stop()
    await running


async def test_the_progress_line_says_what_a_stalled_crawl_waits_for(serve, opened, monkeypatch, caplog):
    monkeypatch.setattr(progress, "PLAIN_EVERY", 0.1)
    monkeypatch.setattr(progress, "_STALLED_SECONDS", 0)
    caplog.set_level("INFO")
    site = serve({"/": links("/a"), "/a": reply(status=500)})
    controller = opened(site.url(), fetch={"retry_delay": 50})
    running, showing = asyncio.create_task(controller.run()), asyncio.create_task(progress.show_progress(controller))
    await until(lambda: re.search(r"1 queued, .* 0/50 toes, .*s to retry; next is 127.0.0.1 at [\d:]{8}", caplog.text))
    showing.cancel()
    controller.stop()
    await running


HANG = "Path('hanging').touch(); time.sleep(60)"
HEAD = "import time\nfrom pathlib import Path\nfrom toecrawl import Processor\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_during_start_up(start, site, number):
    Path("slow.py").write_text(HEAD + HANG)
    process = start(site.url(), processors=["slow.py:Slow"])
    await until(Path("hanging").exists)
    process.send_signal(number)
    assert (process.communicate(timeout=20), process.returncode) == (("", ""), 130)


async def test_repeated_signals_end_a_processor_that_hangs(start, site):
    Path("stuck.py").write_text(f"{HEAD}class Stuck(Processor):\n    async def process(self, curi): {HANG}")
    process = start(site.url(), processors=["stuck.py:Stuck"])
    await until(Path("hanging").exists)
    for _ in range(100):
        process.send_signal(signal.SIGINT)
        await asyncio.sleep(0.05)
        if process.poll() is not None:
            break
    assert process.returncode == 130


async def test_a_terminal_shows_a_live_line_and_gets_its_cursor_back(start, site, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    screen, terminal = pty.openpty()
    process = start(site.url(), stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            shown += chunk
            if re.search(rb"4 fetched, 4 queued, [\d.]+/s, 1/50 toes, 0 errors", shown):
                site.go.set()
    assert site.go.is_set()
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")
    assert process.communicate()[0].startswith("Finished: test.\n")
