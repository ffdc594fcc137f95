import os
import random

import pytest

from toecrawl import CrawlError
from toecrawl.engine.storage.spool import MEMORY_LIMIT, Spool


@pytest.mark.parametrize("size", [0, MEMORY_LIMIT, MEMORY_LIMIT + 1, 3 * MEMORY_LIMIT])
def test_a_spool_gives_its_bytes_back_in_bounded_pieces(tmp_path, size):
    data, spool = random.Random(0).randbytes(size), Spool(tmp_path)
    for start in range(0, size, 300_000):
        spool.write(data[start : start + 300_000])
    assert (len(spool), b"".join(spool) == data) == (size, True)
    assert max(map(len, spool)) <= MEMORY_LIMIT
    assert list(tmp_path.iterdir()) == []


def test_its_file_is_closed_with_it(tmp_path):
    spool = Spool(tmp_path)
    spool.write(bytes(MEMORY_LIMIT + 1))
    descriptor = spool._descriptor
    del spool
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.fstat(descriptor)


def test_a_failed_write_ends_the_crawl_rather_than_one_fetch(tmp_path):
    with pytest.raises(CrawlError, match=r"cannot write a temporary file in .*gone"):
        Spool(tmp_path / "gone").write(bytes(MEMORY_LIMIT + 1))
