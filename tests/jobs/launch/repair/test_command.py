"""`toecrawl repair` as a command: what it says, what it leaves alone, and being killed."""

import asyncio
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support.crawling import Output, toecrawl, write_job
from support.damage import Patient, cut
from support.killing import killed_copies
from support.site import links
from toecrawl import CrawlError, JobError
from toecrawl.cli.summary import summary
from toecrawl.engine.storage.store import Table
from toecrawl.jobs.distributed.reshard.stores import opened
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.launch.repair.repair import repair
from toecrawl.jobs.state.placement import Placement
from toecrawl.jobs.state.snapshots import read_snapshot

STORED = Path(__file__).parents[3] / "promises/stored/format-1.tar.xz"


def test_a_folder_without_its_state_can_be_read_and_is_refused_until_it_is_repaired(serve, tmp_path):
    site = serve({"/": links("a", "b"), "*": "text"})
    write_job(tmp_path / "job.yaml", site.url())
    assert toecrawl("crawl", "job.yaml", "--dir", "my crawl", cwd=tmp_path).returncode == 0
    shutil.rmtree(tmp_path / "my crawl/state")
    for words, status in [
        (["crawl", "my crawl"], 1),
        (["crawl", "job.yaml", "--dir", "my crawl", "--again"], 1),
        (["reshard", "my crawl", "2"], 1),
        (["verify", "my crawl"], 0),
        (["cat", "my crawl", site.url("/a")], 0),
        (["pack", "my crawl"], 0),
    ]:
        done = toecrawl(*words, cwd=tmp_path)
        assert (done.returncode, "toecrawl repair 'my crawl'" in done.stderr) == (status, True), words
    done = toecrawl("repair", "my crawl", cwd=tmp_path)
    assert done.stdout.startswith("Repaired my crawl: pass 1, 4 fetched, 0 queued\n")
    assert "cookies and logins are lost" in done.stderr
    assert toecrawl("crawl", "my crawl", cwd=tmp_path).returncode == 0
    assert len(site.pages) == 3


async def test_the_consoles_worker_fails_and_names_the_command(patient):
    await patient.crawl(3)
    shutil.rmtree(patient.folder / "state")
    worker = [sys.executable, "-m", "toecrawl.jobs.launch.worker", "crawl", patient.folder, "1"]
    with subprocess.Popen(
        worker, stdin=subprocess.PIPE, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ) as run:
        assert run.wait(60) == 1
    snapshot = read_snapshot(CrawlFolder(patient.folder))
    assert (snapshot.state, snapshot.reason.endswith(f"toecrawl repair {patient.folder}")) == ("failed", True)
    await patient.repair()
    await patient.ends_whole()


async def test_the_summary_of_a_crawl_that_meets_damage_ends_with_the_command(patient):
    await patient.crawl(3)
    controller = patient.open()
    cut(patient.folder / "items/pages.jsonl")
    with pytest.raises(CrawlError):
        await controller.run()
    assert next(summary(controller)).endswith(f"toecrawl repair {patient.folder}")


async def test_a_sound_a_running_and_a_foreign_folder_are_left_alone(patient):
    with pytest.raises(JobError, match="not a crawl folder"):
        repair(patient.folder)
    assert not patient.folder.exists()
    await patient.crawl(12)
    with (patient.folder / "logs/crawl.log").open("a") as log:
        log.write("an uncommitted tail")
    before = patient.files("[!s]*/*", "set-aside/*")
    assert not repair(patient.folder).faults
    controller = patient.open()
    with pytest.raises(FolderInUse, match="stop it before repairing"):
        repair(patient.folder)
    controller.close()
    assert patient.files("[!s]*/*", "set-aside/*") == before
    await patient.ends_whole()


async def test_a_crawl_on_a_cluster_is_told_how_to_go_on_here(patient):
    await patient.crawl(12)
    shutil.rmtree(patient.folder / "state/leveldb")
    (patient.folder / "state/cluster.json").write_text('{"crawl": "test"}')
    job = (patient.folder / "job.yaml").read_text()
    (patient.folder / "job.yaml").write_text(job + "cluster: {ray: auto, shards: 2}\n")
    with pytest.raises(CrawlError, match="take `cluster` out"):
        repair(patient.folder)
    (patient.folder / "job.yaml").write_text(job)
    await patient.repair()
    await patient.ends_whole()


@pytest.mark.parametrize("name", ["one", "two", "bloom"])
def test_a_crawl_of_format_1_is_sound_and_can_be_rebuilt(name, tmp_path):
    with tarfile.open(STORED) as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / name
    before, output = read_snapshot(CrawlFolder(folder)).totals, Output(folder)
    log, matches = output.log, output.items("matches")
    assert not repair(folder).faults
    shutil.rmtree(folder / "state")
    after = repair(folder).totals
    for count in ("pass_number", "fetched", "documents", "revisits", "bytes", "statuses"):
        assert getattr(after, count) == getattr(before, count), count
    assert (output.log, output.items("matches")) == (log, matches)


@pytest.mark.timeout(400)
async def test_a_kill_at_any_step(serve, patient):
    patient = Patient(serve, patient.folder, pages=3)
    await patient.crawl(2)
    await patient.crawl(5)
    last = Output(patient.folder).warcs[1]
    cut(last.rename(f"{last}.open"), 0.8)
    cut(patient.folder / "items/pages.jsonl", 0.3)
    next(patient.folder.glob("state/leveldb/*.log")).unlink()
    killed, whole = killed_copies(patient.folder, repair)
    planned = [copy for copy in killed if CrawlFolder(copy).restore_plan.exists()]
    assert 10 < len(planned) < len(killed) - 10
    before = patient.files()
    patient.folder = whole
    after, set_aside = patient.files(), sorted(patient.files("set-aside/*/[wli]*/*").values())
    for patient.folder in set(killed) - set(planned[::10]):
        if patient.folder < planned[0]:
            assert patient.files() == before
        await asyncio.to_thread(repair, patient.folder)
        assert patient.files() == after, patient.folder
        assert sorted(patient.files("set-aside/*/[wli]*/*").values()) == set_aside
        assert not (patient.folder / "state/returning").exists()
    for patient.folder in [*planned[::10], killed[1], killed[-1]]:
        await patient.ends_whole()


async def test_a_queue_that_has_lost_rows(patient):
    await patient.crawl(3)
    with opened(CrawlFolder(patient.folder)) as store:
        store.write({key: None for key, _ in Table.ROWS.scan(store)})
    with pytest.raises(CrawlError, match=r"lost rows.*toecrawl repair"):
        await patient.crawl()
    await patient.repair()
    await patient.ends_whole()


def test_a_damaged_record_of_a_cluster_names_the_command(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/cluster.json").write_text("{")
    with pytest.raises(CrawlError, match=r"cluster\.json is damaged.*toecrawl repair"):
        Placement.load(CrawlFolder(tmp_path))


async def test_a_job_without_a_name_keeps_that_of_its_archive_in_another_folder(patient):
    patient.settings = {"name": None}
    await patient.crawl(3)
    copy = shutil.copytree(patient.folder, patient.folder.with_name("copy"), ignore=shutil.ignore_patterns("state"))
    job = copy / "job.yaml"
    job.write_text("".join(line for line in job.read_text().splitlines(True) if not line.startswith("name:")))
    patient.folder = copy
    await patient.repair()
    first, second = (await patient.crawl()).warcs
    assert first.name.partition("-")[0] == second.name.partition("-")[0] != "copy"
