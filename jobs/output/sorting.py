"""Sorts more rows than fit in memory."""

import contextlib
import heapq
import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

ROWS_IN_MEMORY = 50_000


def sorted_lines(rows: Iterable[tuple[list[Any], str]], scratch: Path, at_once: int = ROWS_IN_MEMORY) -> Iterator[str]:
    """The lines in the order of their keys, which are lists of numbers and text."""
    rows = iter(rows)
    with contextlib.ExitStack() as files:
        runs: list[Iterable[tuple[list[Any], str]]] = []
        while len(some := sorted(islice(rows, at_once))) == at_once:
            file = files.enter_context(tempfile.TemporaryFile("w+", dir=scratch))
            file.writelines(json.dumps(row) + "\n" for row in some)
            file.seek(0)
            runs.append(map(json.loads, file))
        yield from (line for _, line in heapq.merge(*runs, some, key=lambda row: row[0]))
