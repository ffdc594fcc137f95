import shutil

import pytest

from toecrawl.engine.shard.partition import Shard
from toecrawl.jobs.distributed.ray.node_disk import list_folder, make_shard, read_unchanged, shards_here
from toecrawl.jobs.folder import CrawlFolder


@pytest.mark.parametrize("shard", [Shard(0, 1), Shard(1, 2)])
def test_a_shard_whose_database_has_not_arrived_is_not_found(tmp_path, monkeypatch, shard):
    monkeypatch.setenv("TOECRAWL_NODE_DIR", str(tmp_path))
    path = make_shard("news", shard, "a1")
    assert shards_here("news") == {"a1": path}
    (CrawlFolder(path, shard).database / "CURRENT").unlink()
    assert shards_here("news") == {}


def test_a_shard_that_is_being_copied_under_another_name_is_found_once_renamed(tmp_path, monkeypatch):
    monkeypatch.setenv("TOECRAWL_NODE_DIR", str(tmp_path))
    path = make_shard("news", Shard(1, 2), "a1")
    arriving = shutil.move(path, path.with_name("arriving"))
    assert shards_here("news") == {}
    shutil.move(arriving, path)
    assert shards_here("news") == {"a1": path}


@pytest.mark.parametrize("newer", [b"short", b"a much longer page"])
def test_a_file_that_was_replaced_after_the_listing_is_not_read(tmp_path, newer):
    (tmp_path / "mirror").mkdir()
    (page := tmp_path / "mirror/index.html").write_bytes(b"first page")
    (entry,), _ = list_folder(tmp_path, "mirror")
    assert read_unchanged(tmp_path, entry, 6, 100) == b"page"
    page.write_bytes(newer)
    assert read_unchanged(tmp_path, entry, 0, 100) is None
