"""Where a search for links runs, so that a host whose pages are slow to read holds up no other host."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from toecrawl.engine.context import CrawlContext
from toecrawl.processors.extract.parsers.collector import PageLinks

SECONDS_ON_THE_LOOP = 0.05
MAX_BACKLOG_SECONDS = 1.0
MAX_HOLD_SECONDS = 60.0

T = TypeVar("T")
Found = TypeVar("Found", PageLinks, PageLinks | None)


@dataclass(slots=True)
class _Line:
    """The pages of one host that are being read in a thread, or wait for that."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0
    started: float = 0.0
    last_seconds: float = 0.0

    def backlog(self, now: float) -> float:
        return self.length * max(now - self.started, self.last_seconds)


_lines: dict[tuple[int, str], _Line] = {}


async def in_turn(crawl: CrawlContext, host: str, work: Callable[[], T]) -> T:
    """Each host gets one thread. While it has a backlog it is not fetched from, or its pages would take every toe."""
    key = id(crawl), host
    line, now = _lines.setdefault(key, _Line()), crawl.clock()
    if line.length > 1 and (backlog := line.backlog(now)) > MAX_BACKLOG_SECONDS:
        crawl.frontier.hold_host(host, now + min(backlog, MAX_HOLD_SECONDS))
    line.length += 1
    try:
        async with line.turn:
            line.started = crawl.clock()
            try:
                return await asyncio.to_thread(work)
            finally:
                line.last_seconds = crawl.clock() - line.started
    finally:
        line.length -= 1
        if not line.length:
            del _lines[key]


async def search(
    crawl: CrawlContext, host: str, find: Callable[[float | None], Found], *, is_large: bool = False
) -> Found:
    """`find` is given its seconds, or None for its own limit.

    A thread waits for the interpreter's lock at every step, so only what would stall the loop goes there.
    """
    if not is_large:
        found = find(SECONDS_ON_THE_LOOP)
        if found is None or found.cut != "time":
            return found
    return await in_turn(crawl, host, lambda: find(None))
