"""The store notices every write that it has lost."""

import contextlib
import random
import shutil

import pytest

from toecrawl.engine.errors import Damaged
from toecrawl.frontier.leveldb import LevelStore

ROWS = {b"%03d" % number: random.Random(number).randbytes(1000) for number in range(150)}


@pytest.fixture
def database(tmp_path):
    """It has a table, and a log of several blocks."""
    rows = list(ROWS.items())
    for some in (rows[:50], rows[50:]):
        with contextlib.closing(LevelStore(tmp_path / "db")) as store:
            for key, value in some:
                store.write({key: value})
    return tmp_path / "db"


def rows_in(path):
    with contextlib.closing(LevelStore(path)) as store:
        return dict(store.scan(b""))


@pytest.mark.parametrize("pattern", ["*.log", "*.ldb", "MANIFEST*", "CURRENT"])
def test_a_flipped_byte_or_a_cut_anywhere_is_noticed_for_good_or_does_no_harm(database, pattern, tmp_path):
    (original,) = database.glob(pattern)
    data, noticed = original.read_bytes(), 0
    for offset in sorted({*range(0, len(data), len(data) // 8), len(data) - 1}):
        for spoiled in (data[:offset], data[:offset] + bytes([data[offset] ^ 0x40]) + data[offset + 1 :]):
            copy = shutil.copytree(database, tmp_path / "copy")
            (copy / original.name).write_bytes(spoiled)
            try:
                assert rows_in(copy) == ROWS
            except Damaged:
                noticed += 1
                with pytest.raises(Damaged, match="toecrawl repair"):
                    rows_in(copy)
            shutil.rmtree(copy)
    assert noticed > 14


def test_a_write_that_a_power_cut_garbled_is_no_damage(database):
    mark = (database / "LAST-WRITE").read_bytes()
    with contextlib.closing(LevelStore(database)) as store:
        store.write({b"late": b"x" * 5000})
    (database / "LAST-WRITE").write_bytes(mark)
    (log,) = database.glob("*.log")
    log.write_bytes(log.read_bytes()[:-2000] + bytes(2000))
    assert rows_in(database) == ROWS
