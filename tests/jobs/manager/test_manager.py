import asyncio
import os
import signal
import subprocess
import sys
import time

import pytest

from support.crawling import COMMAND, Output, job_settings, until, write_job
from support.site import links, reply
from toecrawl import CrawlError, JobError, WrongState
from toecrawl.jobs.config.copying import yaml_text
from toecrawl.jobs.config.editing import Amendment
from toecrawl.jobs.config.editor_check import JobRefused
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.desired_state import DesiredState
from toecrawl.jobs.manager.job_store import NoSuchFile, NoSuchJob
from toecrawl.jobs.manager.manager import JobManager

SLOW = {"min_delay": 600}
CRASHER = (
    b"import os\nfrom toecrawl import Processor\nclass P(Processor):\n async def process(self, curi): os.abort()\n"
)


def job(seeds, **settings):
    return yaml_text(job_settings(seeds, **settings))


def long_site(serve, pages=40):
    return serve({"/": links(*(f"/{n}" for n in range(pages))), "*": reply("x", delay=0.03)})


async def reaches(manager, name, state, fetched=0):
    async with asyncio.timeout(40):
        while (status := await manager.status(name)).state != state or status.fetched < fetched:
            await asyncio.sleep(0.02)
    return status


@pytest.fixture
async def manager(tmp_path):
    async with JobManager(tmp_path, max_running=2) as manager:
        yield manager


async def test_a_finished_job_can_be_started_after_a_new_seeds_file_is_uploaded(serve, manager):
    site, text = serve({"*": "x"}), "seeds_file: files/seeds.txt\npoliteness: {min_delay: 0}\n"
    for fetched, target in enumerate(["/first", "/second"], 2):
        await manager.save("a", text, {"seeds.txt": site.url(target).encode()})
        await manager.start("a")
        assert "start" not in (await reaches(manager, "a", "finished", fetched)).actions
    assert site.pages == ["/first", "/second"]


async def test_a_job_through_all_its_states(serve, manager, tmp_path):
    site = long_site(serve)
    await manager.save("论坛", job(site.url()))
    with pytest.raises(WrongState, match="cannot pause 论坛: it is new"):
        await manager.pause("论坛")
    await manager.start("论坛")
    await manager.pause("论坛")
    await reaches(manager, "论坛", "paused")
    await manager.resume("论坛")
    await reaches(manager, "论坛", "running", fetched=3)
    for action in (manager.start, manager.delete, manager.again):
        with pytest.raises(WrongState, match="it is running"):
            await action("论坛")
    await manager.stop("论坛")
    assert (await reaches(manager, "论坛", "stopped")).queued
    assert (await manager.why("论坛", site.url())).status == 200
    assert (await manager.queues("论坛")).total == 1
    await manager.start("论坛")
    assert (await reaches(manager, "论坛", "finished")).actions == ["again", "delete"]
    assert len(site.pages) == len(Output(tmp_path / "论坛").records()) - 1 == 41
    await manager.copy("论坛", "copy")
    assert ((await manager.status("copy")).state, manager.order("copy").name) == ("new", "copy")
    assert manager.download("论坛", "logs/crawl.log").is_file()
    with pytest.raises(NoSuchFile):
        manager.download("论坛", "logs/../job.yaml")
    await manager.delete("论坛")
    assert [path.name for path in sorted(tmp_path.iterdir())] == [".lock", "copy"]


async def test_jobs_wait_their_turn_and_a_crashing_plugin_takes_down_only_its_own(serve, manager):
    site = serve({"/": "x"})
    await manager.save("a", job(site.url(), politeness=SLOW))
    await manager.save("b", job(site.url(), processors=["files/p.py:P"]), {"p.py": CRASHER})
    await manager.save("c", job(site.url()))
    for name in "abc":
        await manager.start(name)
    assert [status.state for status in await manager.statuses()] == ["running", "running", "waiting"]
    assert "SIGABRT" in (await reaches(manager, "b", "failed")).reason
    await reaches(manager, "c", "finished")
    assert (await manager.status("a")).state == "running"


async def test_a_wrong_job_changes_nothing(manager, tmp_path):
    await manager.save("a", "# mine\nseeds_file: files/s.txt\n", {"s.txt": b"http://127.0.0.1:9/"})
    wrong = [
        ("seeds_file: files/s.txt\ntoe_thread: 1\n", {}, "job.yaml:2: toe_thread: unknown key"),
        ("seeds_file: files/s.txt\n", {"s.txt": b"nonsense"}, "no valid seed"),
        ("seeds_file: files/s.txt\nschedule: 0 0 31 2 *\n", {}, "job.yaml:2: schedule"),
        ("seeds: [a.test]\nprocessors: [files/p.py:P]", {"p.py": b"import os; os._exit(3)"}, "exited with status 3"),
        ("seeds: [a.test]\nprocessors: [files/p.py:P]", {"p.py": b"print(1)\n1/0"}, "load files/p.py: files/p.py:2"),
    ]
    for text, uploads, message in wrong:
        with pytest.raises(JobRefused, match=message):
            await manager.save("a", text, uploads)
    assert manager.source("a").startswith("# mine")
    assert {path.name: path.read_bytes() for path in (tmp_path / "a/files").iterdir()} == {
        "s.txt": b"http://127.0.0.1:9/"
    }
    for name in ("../out", ".lock", "", "a/b"):
        with pytest.raises(JobError):
            await manager.save(name, "seeds: [a.test]")
        with pytest.raises(JobError):
            await manager.save("a", "seeds: [a.test]", {name: b""})
        with pytest.raises(NoSuchJob):
            manager.source(name)


async def test_checking_as_one_types_runs_no_plugin(manager, tmp_path):
    plugin = {"p.py": f"open({str(tmp_path / 'ran')!r}, 'w')".encode()}
    assert not (await manager.check("", "seeds: [a.test]\nprocessors: [files/p.py:P]", plugin)).problems
    assert not (tmp_path / "ran").exists()
    (problem,) = (await manager.check("", "seeds: [a.test]\nprocessors: [mirorr]")).problems
    assert problem.line == 2 and "did you mean mirror" in problem.message


async def test_live_changes_keep_comments_and_survive_a_resume(serve, manager):
    site, other = serve({"/": links("/keep", "/drop"), "*": "x"}), serve({"/": "x"})
    await manager.save("a", "# why we crawl\n" + job(site.url(), politeness=SLOW))
    await manager.start("a")
    await reaches(manager, "a", "running", fetched=1)
    await manager.change("a", Amendment({"toe_threads": 3}, seeds=[other.url()], exclude=["drop"]))
    assert len((await manager.status("a", details=True)).details.toes) == 3
    await manager.change("a", Amendment({"politeness.min_delay": 0.01, "limits.max_documents": 1}))
    assert "max_documents" in (await reaches(manager, "a", "finished")).reason
    await manager.change("a", Amendment({"limits.max_documents": None}))
    await manager.start("a")
    await reaches(manager, "a", "finished", fetched=5)
    assert (site.pages, other.pages) == (["/", "/keep"], ["/"])
    assert manager.source("a").startswith("# why we crawl")


async def test_jobs_carry_on_after_their_manager_is_killed(serve, tmp_path):
    site, resting = long_site(serve, 100), serve({"/": "x"})
    script = (
        "import asyncio, sys\nfrom toecrawl.jobs.manager.manager import JobManager\nasync def main():\n"
        " async with JobManager(sys.argv[1]) as m:\n"
        "  await m.start('rest'); await m.pause('rest'); await m.start('run'); await asyncio.sleep(60)\n"
        "asyncio.run(main())"
    )
    for name, seed, settings in [("run", site.url(), {}), ("rest", resting.url(), {"politeness": SLOW})]:
        (tmp_path / name).mkdir()
        write_job(tmp_path / name / "job.yaml", seed, **settings)
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as first:
        try:
            await until(lambda: len(site.pages) > 3)
            with pytest.raises(CrawlError, match="another console"):
                await JobManager(tmp_path).__aenter__()
        finally:
            first.kill()
    async with JobManager(tmp_path) as manager:
        await until(lambda: not CrawlFolder(tmp_path / "rest").is_locked())
        assert (await manager.status("rest")).state == "paused"
        await reaches(manager, "run", "running", fetched=len(site.pages) + 5)
    assert not CrawlFolder(tmp_path / "run").is_locked()
    async with JobManager(tmp_path) as manager:
        await reaches(manager, "run", "finished")
    assert len(site.pages) == len(set(site.pages)) == len(Output(tmp_path / "run").records()) - 1 == 101


async def test_a_crawl_from_the_command_line_is_a_job_too(serve, manager, tmp_path):
    site = long_site(serve, 400)
    source = write_job(tmp_path / "outside.yaml", site.url())
    with subprocess.Popen(
        [*COMMAND, "crawl", source, "--dir", tmp_path / "theirs"], stdout=subprocess.DEVNULL
    ) as crawl:
        try:
            await until(lambda: site.pages)
            await reaches(manager, "theirs", "running", fetched=2)
            await manager.pause("theirs")
            await reaches(manager, "theirs", "paused")
        finally:
            os.kill(crawl.pid, signal.SIGKILL)
    assert (await reaches(manager, "theirs", "stopped")).reason == "its process was killed"


async def test_a_job_file_broken_by_hand_fails_with_its_line(manager, tmp_path):
    await manager.save("a", "seeds: ['http://127.0.0.1:9/']")
    (tmp_path / "a/job.yaml").write_text("seeds: ['http://127.0.0.1:9/']\ntoes: 1")
    await manager.start("a")
    assert (await reaches(manager, "a", "failed")).reason.startswith("job.yaml:2: toes")


async def test_scheduled_runs_are_new_passes_that_never_overlap(serve, manager):
    site = serve({"/": reply("x", delay=1.3)})
    await manager.save("a", job(site.url(), schedule="every 1s"))
    assert 0 < (await manager.status("a")).next_run - time.time() <= 1
    await until(lambda: len(site.pages) == 2)
    first, second = site.asked("/")
    assert second.started > first.answered > 0
    assert (await manager.status("a")).totals.pass_number == 2


async def test_missed_runs_are_made_up_once(serve, tmp_path):
    site = serve({"/": "x"})
    async with JobManager(tmp_path) as manager:
        await manager.save("a", job(site.url(), schedule={"at": "every 6h", "timezone": "Asia/Shanghai"}))
        next_run = (await manager.status("a")).next_run
    async with JobManager(tmp_path) as manager:
        assert (await manager.status("a")).next_run == pytest.approx(next_run, abs=0.01)
    desired = DesiredState.load(folder := CrawlFolder(tmp_path / "a"))
    desired.schedule_since = desired.last_due = desired.last_due - 25 * 3600
    desired.save(folder)
    for _ in range(2):
        async with JobManager(tmp_path) as manager:
            status = await reaches(manager, "a", "finished")
            assert status.next_run == pytest.approx(next_run - 3600, abs=0.01)
    assert site.pages == ["/"]
