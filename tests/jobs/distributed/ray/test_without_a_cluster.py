"""What is refused before Ray is started or even imported."""

import socket
import subprocess
import sys

import pytest
from pydantic import ValidationError

from support.crawling import order, toecrawl, write_job
from toecrawl import CrawlError, JobError, open_crawl
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.placement import Placement, is_on_a_cluster

SEED = "http://a.test/"


@pytest.fixture
def nowhere():
    """A cluster whose port is taken, and refuses."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield {"ray": f"127.0.0.1:{taken.getsockname()[1]}", "shards": 2}


@pytest.fixture
def begun_on_a_cluster(tmp_path, nowhere):
    folder = CrawlFolder(tmp_path / "out")
    Placement.new("test").save(folder)
    (folder.state / "format").write_text("1\n")
    folder.shards_file.write_text("2\n")
    write_job(folder.job_file, SEED, cluster=nowhere)
    return folder


@pytest.mark.parametrize("address", ["local", "ray://head:10001", "head", "head:0", "head:65536", ":6379", ""])
def test_an_address_is_auto_or_a_host_and_port(address):
    with pytest.raises(ValidationError, match=r"cluster\.ray"):
        order(SEED, cluster={"ray": address, "shards": 2})


def test_without_the_extra_it_says_what_to_install(tmp_path, monkeypatch, nowhere):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(JobError, match=r"pip install 'toecrawl\[ray\]'"):
        open_crawl(order(SEED, cluster=nowhere), tmp_path)


def test_a_cluster_that_cannot_be_reached_leaves_the_folder_free_for_a_local_crawl(tmp_path, nowhere):
    with pytest.raises(CrawlError, match=f"cannot reach the Ray cluster at {nowhere['ray']}: Connection refused"):
        open_crawl(order(SEED, cluster=nowhere), tmp_path)
    assert not is_on_a_cluster(CrawlFolder(tmp_path))
    open_crawl(order(SEED), tmp_path).close()
    with pytest.raises(JobError, match="began on this machine"):
        open_crawl(order(SEED, cluster=nowhere), tmp_path)
    assert "Nothing to collect" in toecrawl("collect", tmp_path).stdout


def test_a_crawl_on_a_cluster_does_not_go_on_here(begun_on_a_cluster):
    job = begun_on_a_cluster.job_file.read_text()
    with pytest.raises(JobError, match="began on a cluster"):
        open_crawl(order(SEED, processes=2), begun_on_a_cluster.path)
    assert begun_on_a_cluster.job_file.read_text() == job


def test_why_says_that_it_needs_the_cluster(begun_on_a_cluster):
    ended = toecrawl("why", begun_on_a_cluster.path, SEED)
    assert ended.returncode == 1
    assert ended.stderr.startswith("error: the state of this crawl is on the nodes of its cluster; cannot reach")


def test_two_crawls_of_one_name_have_different_folders_on_the_nodes():
    assert Placement.new("news").crawl != Placement.new("news").crawl


def test_a_local_crawl_does_not_import_ray():
    modules = "toecrawl.jobs.distributed.open_coordinator, toecrawl.cli.extracting, toecrawl.cli.why"
    assert not subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; sys.exit('ray' in sys.modules)"]
    ).returncode
