"""Whatever ends a run, and whenever, the next one leaves every page in every output exactly once."""

import asyncio
import errno
import itertools
import multiprocessing
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.crawling import COMMAND, Output, until, write_job
from support.faults import assert_exactly_once, kill_at, open_watched, run_watched
from support.site import Site, links, redirect, reply
from toecrawl import CrawlError
from toecrawl.engine.run import committer as commit

TALLY = "support.faults:Tally"
OPERATIONS = {"open", "append", "sync", "rename", "sync_folder", "write"}


@pytest.fixture
def tmp_path():
    """In memory where that is possible: these tests open hundreds of databases, and none needs a real sync."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield Path(folder)


def noise(size):
    return random.Random(size).randbytes(size)


@dataclass
class Scenario:
    settings: dict
    pages: list
    robots: list
    steps: list = None

    async def resume(self, folder):
        output = await run_watched(folder, self.settings)
        assert_exactly_once(output, self.pages, self.robots)
        return output

    def last(self, operation, name):
        return max(n for n, step in enumerate(self.steps) if step[0] == operation and step[1].match(name))


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """One commit a URL, so that every run takes the same steps. The first WARC file is full after `/`."""
    site = Site({"/": redirect("/end", headers={"X-Noise": noise(3000).hex()}), "/end": "the end"})
    settings = {"seeds": site.url(), "toe_threads": 2, "processors": [TALLY, {"use": "warc", "max_file_size": 4000}]}
    scenario = Scenario(settings, [site.url(), site.url("/end")], [site.url("/robots.txt")], [])
    folder = tmp_path_factory.mktemp("whole") / "out"
    output = asyncio.run(run_watched(folder, settings, lambda *step: scenario.steps.append(step)))
    assert_exactly_once(output, scenario.pages, scenario.robots)
    assert len(output.warcs) == 2
    assert {operation for operation, _ in scenario.steps} == OPERATIONS
    yield scenario
    site.close()


@pytest.fixture(scope="module")
def killed():
    """Whether the crawl was killed, rather than over before that step."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as forker:

        def crawl_until(step, folder, settings):
            code = forker.submit(kill_at, step, folder, settings).result()
            assert code in (0, -signal.SIGKILL)
            return bool(code)

        yield crawl_until


@pytest.fixture
def torn(scenario, killed, tmp_path):
    """A folder whose open WARC file, log and items all run on past their committed lengths."""
    folder = tmp_path / "torn"
    assert killed(scenario.last("sync", "crawl.log"), folder, scenario.settings)
    assert len(list(folder.glob("warcs/*.open"))) == 2
    return folder


async def test_a_kill_at_each_step(scenario, killed, tmp_path):
    for step in itertools.count():
        if not killed(step, tmp_path / str(step), scenario.settings):
            break
        await scenario.resume(tmp_path / str(step))
    assert step >= len(scenario.steps) - 1


async def test_a_kill_at_each_step_of_recovery(scenario, killed, torn, tmp_path):
    steps = []
    await run_watched(shutil.copytree(torn, tmp_path / "whole"), scenario.settings, lambda *step: steps.append(step))
    first_record = next(n for n, (name, path) in enumerate(steps) if name == "append" and path.parent.name == "warcs")
    recovery = [name for name, _ in steps[:first_record]]
    assert {"sync", "rename", "write"} <= set(recovery)
    for step in range(len(recovery)):
        folder = shutil.copytree(torn, tmp_path / str(step))
        assert killed(step, folder, scenario.settings)
        await scenario.resume(folder)


async def test_kills_in_a_busy_crawl(serve, killed, tmp_path):
    targets = [f"/{number}" for number in range(150)]
    site = serve({"/": links(*targets), "*": links("/", *targets[:9], headers={"Set-Cookie": "a=b"})})
    settings = {
        "seeds": site.url(),
        "toe_threads": 10,
        "frontier": {"queue_policy": "elfhash"},
        "processors": [TALLY, {"use": "warc", "max_file_size": "30KB"}],
    }
    assert killed(45, tmp_path / "out", settings)
    for step in (40, 35, 50):
        killed(step, tmp_path / "out", settings)
    await Scenario(settings, [site.url(t) for t in ["/", *targets]], [site.url("/robots.txt")]).resume(tmp_path / "out")


async def power_cuts(folder, settings, keep_metadata):
    """Crawls once, and returns a copy of each different folder that a power cut could have left."""
    copies, seen, writes = [], [], 0

    def cut(operation=None, path=None):
        nonlocal writes
        survivors = controller.crawl.disk.survivors(keep_metadata)
        if (writes, survivors) not in seen:
            seen.append((writes, survivors))
            copies.append(folder.with_name(f"cut{len(copies)}"))
            controller.crawl.disk.cut_power(survivors, copies[-1])
        writes += operation == "write"

    controller = open_watched(folder, settings, cut)
    await controller.run()
    cut()
    return copies


@pytest.mark.parametrize("keep_metadata", [False, True], ids=["names lost", "tails zeroed"])
async def test_a_power_cut_at_each_step(scenario, tmp_path, keep_metadata):
    copies = await power_cuts(tmp_path / "out", scenario.settings, keep_metadata)
    assert len(copies) > 20
    for copy in copies:
        await scenario.resume(copy)


async def test_a_power_cut_at_each_step_of_recovery(scenario, torn):
    copies = await power_cuts(torn, scenario.settings, keep_metadata=False)
    assert len(copies) > 10
    for copy in copies:
        await scenario.resume(copy)


async def test_a_full_disk_at_each_step_fails_the_run_and_is_not_retried(scenario, tmp_path):
    for step in range(len(scenario.steps) - 1):
        steps = []

        def fail_once(*operation, steps=steps, step=step):
            steps.append(operation)
            if len(steps) == step + 1:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        controller = open_watched(tmp_path / str(step), scenario.settings, fail_once)
        with pytest.raises(CrawlError, match=r"cannot write .*: No space left on device"):
            await controller.run()
        assert (controller.state, len(steps)) == ("failed", step + 1)
        if steps[-1][0] in ("append", "sync"):
            assert str(steps[-1][1]) in controller.reason
        await scenario.resume(tmp_path / str(step))


@pytest.mark.parametrize("body, room", [(noise(100_000), "400k"), (noise(1_500_000), "1m")], ids=["warc", "spool"])
async def test_a_really_full_disk(serve, crawl, tmp_path, body, room):
    (small := tmp_path / "small").mkdir()
    mount = f"mount -t tmpfs -o size={room} tmpfs small"
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted in a private namespace here")
    targets = [f"/{number}" for number in range(5)]
    site = serve({"/": links(*targets), "*": reply(body, "image/png")})
    write_job(tmp_path / "job.yaml", site.url(), processors=[TALLY], limits={"min_free_disk": 0})
    script = f"{mount}; {shlex.join(COMMAND)} crawl job.yaml --dir small/out; code=$?; cp -r small/out out; exit $code"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    result = subprocess.run([*private, script], cwd=small.parent, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "No space left on device" in result.stderr
    assert "Traceback" not in result.stderr
    output = await crawl(site.url(), processors=[TALLY])
    assert_exactly_once(output, [site.url(target) for target in ["/", *targets]], [site.url("/robots.txt")])


@pytest.mark.parametrize("name", ["warcs/*00000.warc.gz.open", "items/pages.jsonl"])
@pytest.mark.parametrize("damage, words", [(lambda p: os.truncate(p, 9), "has 9 bytes"), (os.remove, "is missing")])
async def test_a_short_file_is_an_error_that_changes_nothing(scenario, torn, name, damage, words):
    def contents():
        return {path: path.read_bytes() for path in torn.glob("[wli]*/*")}

    (path,) = torn.glob(name)
    whole = path.read_bytes()
    damage(path)
    before = contents()
    with pytest.raises(CrawlError, match=f"{path.name} {words}.*toecrawl repair"):
        await scenario.resume(torn)
    assert contents() == before
    path.write_bytes(whole)
    await scenario.resume(torn)


async def test_what_recovery_cuts_is_kept_in_one_file(scenario, torn):
    before = {path.name: path.read_bytes() for path in torn.glob("[wli]*/*")}
    await scenario.resume(torn)
    (tails,) = torn.glob("set-aside/*")
    pieces = re.findall(rb"== \S+ \w+/(\S+): \d+ bytes from offset (\d+)\n", tails.read_bytes())
    assert {b"crawl.log", b"pages.jsonl"} < {name for name, _ in pieces}
    for name, offset in pieces:
        assert before[name.decode()][int(offset) :] in tails.read_bytes()


@pytest.mark.parametrize("steps_after_rename", [1, 2, 3])
async def test_closed_warcs_may_be_moved_away(scenario, killed, tmp_path, steps_after_rename):
    folder = tmp_path / "out"
    assert killed(scenario.last("rename", "*00000.warc.gz.open") + steps_after_rename, folder, scenario.settings)
    (closed,) = Output(folder).warcs
    moved = closed.rename(tmp_path / closed.name)
    output = await run_watched(folder, scenario.settings)
    assert not closed.exists()
    moved.rename(closed)
    assert_exactly_once(output, scenario.pages, scenario.robots)


@pytest.mark.parametrize("max_bytes, most", [(commit.MAX_UNCOMMITTED_BYTES, 3 * 4), (1, 4)])
async def test_toes_wait_for_a_slow_disk(serve, tmp_path, monkeypatch, max_bytes, most):
    monkeypatch.setattr(commit, "MAX_UNCOMMITTED_BYTES", max_bytes)
    site, disk_moves = serve({"*": "page"}), threading.Event()
    pages = [site.url(f"/{number}") for number in range(40)]
    settings = {"seeds": pages, "toe_threads": 4, "processors": [TALLY], "politeness": {"robots": "ignore"}}
    controller = open_watched(tmp_path, settings, lambda operation, path: operation == "sync" and disk_moves.wait(30))
    running = asyncio.create_task(controller.run())
    try:
        await until(lambda: site.pages and not controller.busy_toes)
        await asyncio.sleep(0.05)
        assert len(site.pages) <= most
    finally:
        disk_moves.set()
    await running
    assert_exactly_once(Output(tmp_path, controller), pages, [])
