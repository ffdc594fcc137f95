import random

import pytest

from toecrawl.jobs.output.sorting import sorted_lines


@pytest.mark.parametrize("count", [0, 9, 10, 35])
def test_rows_beyond_memory_come_out_in_order(tmp_path, count):
    rows = [([-(number % 3), f"茶\n{number}"], f"line {number}") for number in range(count)]
    random.Random(1).shuffle(rows)
    assert list(sorted_lines(rows, tmp_path, at_once=10)) == [line for _, line in sorted(rows)]
