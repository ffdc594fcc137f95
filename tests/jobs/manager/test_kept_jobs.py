"""What a job keeps when it is copied, saved again, or found by the next manager."""

import asyncio

import pytest

from support.site import links
from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.editor_check import JobRefused, check_without_plugins
from toecrawl.jobs.config.kept_secrets import KeptSecrets
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.manager import JobManager


def store(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


async def reaches(manager, name, state):
    async with asyncio.timeout(40):
        while (await manager.status(name)).state != state:
            await asyncio.sleep(0.02)


async def test_a_copy_has_the_inputs_in_subfolders_and_no_output(tmp_path):
    text = "seeds_file: ./lists/my seeds.txt\nprocessors: ['code/p.py:P', mirror, {use: 'q.py:Q', data: tables}]\n"
    inputs = {"job.yaml": text, "lists/my seeds.txt": "a.test", "code/p.py": "import helper", "code/helper.py": ""}
    inputs |= {"q.py": "", "tables/deep/a.csv": "", "files/more/b.txt": ""}
    store(tmp_path / "a", inputs | {"mirror/a.test/index.html": "", "logs/crawl.log": "", "lists/unused.txt": ""})
    async with JobManager(tmp_path) as manager:
        await manager.copy("a", "b")
    copy = tmp_path / "b"
    assert {str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file()} == set(inputs)


async def test_an_interval_needs_a_unit_unless_the_job_already_has_it(tmp_path):
    text = "seeds: ['http://127.0.0.1:9/']\nschedule: every 90\n"
    store(tmp_path / "old", {"job.yaml": text})
    async with JobManager(tmp_path) as manager:
        assert (await manager.status("old")).next_run
        warnings = await manager.save("old", text + "politeness: {min_delay: '.5', max_delay: .5m}\n")
        assert any("has no unit" in warning for warning in warnings)
        assert manager.order("old").politeness.min_delay == 0.5
        for name, changed in [("new", text), ("old", text.replace("90", "6"))]:
            with pytest.raises(JobRefused, match="has no unit"):
                await manager.save(name, changed)


async def test_a_paused_job_keeps_its_place_across_a_restart(serve, tmp_path):
    text = f"seeds: [{serve({'*': links('/a', '/b')}).url()}]\npoliteness: {{min_delay: 600}}\n"
    async with JobManager(tmp_path, max_running=1) as manager:
        for name in ("first", "second"):
            await manager.save(name, text)
            await manager.start(name)
        await manager.pause("first")
        await reaches(manager, "first", "paused")
    async with JobManager(tmp_path, max_running=1) as manager:
        assert [job.state for job in await manager.statuses()] == ["paused", "waiting"]
        await manager.resume("first")
        assert [job.state for job in await manager.statuses()] == ["running", "waiting"]


@pytest.mark.parametrize(("number", "is_refused"), [(6, True), (3600, False)])
def test_an_interval_without_a_unit_is_refused_unless_it_looks_like_seconds(tmp_path, number, is_refused):
    (tmp_path / "job.yaml").write_text(f"seeds: [a.test]\nschedule: every {number}")
    verdict, _ = check_without_plugins(CrawlFolder(tmp_path))
    assert "has no unit" in str(verdict.problems if is_refused else verdict.warnings)
    assert bool(verdict.problems) is is_refused


def test_another_users_secrets_are_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / ".secrets.json").write_text('{"THEIRS": "x"}')
    monkeypatch.setattr("os.getuid", lambda: path.stat().st_uid + 1)
    with pytest.raises(JobError, match="another user"):
        KeptSecrets(tmp_path).keep({"MINE": "y"})
    assert "THEIRS" in path.read_text()
