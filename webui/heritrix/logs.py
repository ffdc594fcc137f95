"""The files of a log as one, merged by the time with which their lines begin. Heritrix's clients know of only one."""

import asyncio
import contextlib
import heapq
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from aiohttp import hdrs, web

from toecrawl.jobs.output.reverse_reader import blocks_backwards

_TAIL_BYTES = 64 << 10
_LINES_AT_ONCE = 2000


def _time(line: bytes) -> bytes:
    return line[:24]


def tail(paths: list[Path], count: int) -> list[str]:
    """The last `count` lines of the files together, newest first, from the last 64 KiB of each."""
    lines: list[bytes] = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            _, block = next(blocks_backwards(path, 0, path.stat().st_size, _TAIL_BYTES, _TAIL_BYTES), (0, b""))
            lines += block.split(b"\n")[:-1][-count:]
    lines.sort(key=_time)
    return [line.decode(errors="replace") for line in reversed(lines[-count:])]


def _whole_lines(path: Path) -> Iterator[bytes]:
    """The whole lines that the file has now, and no later ones: a crawl may write faster than a client reads."""
    with path.open("rb") as file:
        left = os.fstat(file.fileno()).st_size
        while (line := file.readline(left)).endswith(b"\n"):
            left -= len(line)
            yield line


async def send_merged(request: web.Request, paths: list[Path]) -> web.StreamResponse:
    response = web.StreamResponse(headers={hdrs.CONTENT_TYPE: "application/octet-stream"})
    lines = heapq.merge(*map(_whole_lines, paths), key=_time)
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        while request.method != hdrs.METH_HEAD and (
            chunk := await asyncio.to_thread(b"".join, islice(lines, _LINES_AT_ONCE))
        ):
            await response.write(chunk)
    return response
