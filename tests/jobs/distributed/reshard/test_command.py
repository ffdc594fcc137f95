"""`toecrawl reshard`, and what it refuses."""

import shutil

import pytest

from support.crawling import toecrawl
from toecrawl import CrawlError, JobError
from toecrawl.jobs.distributed.reshard.reshard import reshard
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.placement import Placement


@pytest.fixture
async def folder(serve, crawl):
    return CrawlFolder((await crawl(serve({"/": "x"}).url())).folder)


def test_it_keeps_the_job_files_comments_and_says_how_to_go_on(folder):
    folder.job_file.write_bytes(f"# 手机论坛\n{folder.job_file.read_text()}".encode("gbk"))
    done = toecrawl("reshard", folder.path, 2)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"{folder.path} now has 2 shards instead of 1. To go on: toecrawl crawl {folder.path}\n"
    lines = folder.job_file.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("# 手机论坛", "processes: 2")
    assert not folder.database.exists()


def test_wrong_numbers_and_folders(folder, tmp_path):
    for count in (0, 1025):
        with pytest.raises(JobError, match="from 1 to 1024"):
            reshard(folder.path, count)
    with pytest.raises(JobError, match="holds no crawl"):
        reshard(tmp_path / "typo", 2)
    assert not (tmp_path / "typo").exists()


def test_a_running_crawl_and_one_on_a_cluster_are_left_alone(folder):
    with folder.locked(), pytest.raises(CrawlError, match="in use by another crawl"):
        reshard(folder.path, 2)
    Placement.new("test").save(folder)
    with pytest.raises(CrawlError, match="on a cluster"):
        reshard(folder.path, 2)
    assert len(folder.shards()) == 1


def test_damage_is_named_and_nothing_is_deleted(folder):
    reshard(folder.path, 2)
    first, second = folder.shards()
    folder.shards_file.unlink()
    with pytest.raises(CrawlError, match="toecrawl repair"):
        reshard(folder.path, 3)
    folder.shards_file.write_text("2\n")
    log = folder.path / "logs/crawl.log"
    whole = log.read_bytes()
    log.write_bytes(whole * 100)
    with pytest.raises(CrawlError, match=r"crawl\.log has [\d,]+ bytes more than were committed"):
        reshard(folder.path, 3)
    log.write_bytes(whole)
    shutil.rmtree(second.database)
    with pytest.raises(CrawlError, match="shard-1-of-2/leveldb is missing"):
        reshard(folder.path, 3)
    assert (first.database / "CURRENT").exists()


def test_a_full_disk_leaves_the_old_shards_and_no_new_ones(folder, monkeypatch):
    def fail(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("toecrawl.jobs.distributed.reshard.stores.TargetShard.flush", fail)
    job = folder.job_file.read_text()
    with pytest.raises(CrawlError, match="No space left"):
        reshard(folder.path, 2)
    assert (list(folder.state.glob("shard*")), folder.job_file.read_text()) == ([], job)
    assert (folder.database / "CURRENT").exists()
