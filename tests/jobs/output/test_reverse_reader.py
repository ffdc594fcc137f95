import random
from itertools import accumulate

import pytest

from toecrawl.jobs.output.reverse_reader import blocks_backwards


@pytest.mark.parametrize("size", [1, 2, 7, 20])
def test_blocks_hold_each_line_once_and_whole_unless_it_is_too_long(tmp_path, size):
    rng, path = random.Random(size), tmp_path / "lines"
    lines = [b"x" * rng.choice([0, 1, 6, 19, 20, 5000]) + b"\n" for _ in range(200)]
    path.write_bytes(b"".join(lines))
    offsets = [0, *accumulate(map(len, lines))]
    found = []
    for offset, block in blocks_backwards(path, offsets[10], offsets[190], size, max_line=20):
        assert offset in offsets and (len(block) <= size or block.count(b"\n") == 1)
        found[:0] = block.splitlines(keepends=True) or [None]
    assert found == [line if len(line) <= 20 else None for line in lines[10:190]]
