"""The end of a log's files, as if they were one. Heritrix's clients know of only one."""

import contextlib
from pathlib import Path

from toecrawl.jobs.output.reverse_reader import blocks_backwards
from toecrawl.jobs.output.shard_files import time_of

_TAIL_BYTES = 64 << 10


def tail(paths: list[Path], count: int) -> list[str]:
    """The last `count` lines of the files together, newest first, from the last 64 KiB of each."""
    lines: list[bytes] = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            _, block = next(blocks_backwards(path, 0, path.stat().st_size, _TAIL_BYTES, _TAIL_BYTES), (0, b""))
            lines += block.split(b"\n")[:-1][-count:]
    lines.sort(key=time_of)
    return [line.decode(errors="replace") for line in reversed(lines[-count:])]
