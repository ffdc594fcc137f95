"""Runs a processor's heavy work in a thread, so that one slow page or host stalls no other."""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable
from contextvars import Context
from dataclasses import dataclass, field
from typing import TypeVar

from toecrawl.engine.frontier import HostControl
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.clock import Clock

T = TypeVar("T")
LOOP_SECONDS = 0.05
"""The one rule: work is heavy if it may hold the event loop for longer than this."""
MAX_BACKLOG_SECONDS = 1.0
_SHORT_HOLD_SECONDS = 0.25
_CAUTION = 2.5
"""How much slower than expected a page may well be."""
_FIRST_SECONDS_A_BYTE = 0.5e-6
_BYTES_A_PAGE, _BYTES_A_LINK = 4096, 100
_HALF_LIFE_BYTES = 64 << 10
"""A slow page counts half as much once this much more has been worked on."""
log = logging.getLogger(__name__)


@dataclass(slots=True)
class _HostWork:
    """The work for one host's pages that runs in a thread, or waits for it."""

    thread: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0
    started: float = 0.0
    last_seconds: float = 0.0
    is_watched: bool = False

    def backlog(self, now: float) -> float:
        return self.length * max(now - self.started, self.last_seconds)


class Offloader:
    """Expects of each kind of work that it takes as long for a byte as it lately took at its slowest.

    Light work stays on the loop, since a thread waits for the interpreter's lock at every step.
    """

    def __init__(self, hosts: HostControl, clock: Clock) -> None:
        self._hosts, self._clock = hosts, clock
        self._seconds_a_byte: dict[Hashable, float] = {}
        self._by_host: dict[str, _HostWork] = {}

    async def run(self, kind: Hashable, curi: CrawlURI, work: Callable[[], T], least_rate: float = 0) -> T:
        """Do the work on the loop or in a thread, by what it is expected to take for this page.

        It is expected to take at least `least_rate` seconds for a byte, however quick it has been.
        """
        if curi.is_large:  # its size is not known until it is inflated
            return await self.in_thread(curi.host, work)
        sent = curi.capture.payload.size if curi.capture else 0
        size = _BYTES_A_PAGE + max(sent, len(curi.body_start)) + _BYTES_A_LINK * len(curi.checked_links)
        rate = self._seconds_a_byte.get(kind, _FIRST_SECONDS_A_BYTE)
        if max(rate, least_rate) * size * _CAUTION > LOOP_SECONDS:
            result, seconds = await self.in_thread(curi.host, lambda: _timed(work, time.thread_time))
        else:
            result, seconds = _timed(work, time.perf_counter)
        self._seconds_a_byte[kind] = max(seconds / size, rate * 0.5 ** (size / _HALF_LIFE_BYTES))
        return result

    def note_backlog(self, host: str, seconds: float) -> None:
        """Hold the host for a moment if its pages wait too long to be read. Call it again while they do."""
        if seconds > MAX_BACKLOG_SECONDS:
            log.debug("holding %s back, as its pages wait %.1f s to be read", host, seconds)
            self._hosts.hold_host(host, self._clock() + _SHORT_HOLD_SECONDS)

    def _watch(self, host: str, queue: _HostWork) -> None:
        """Renew the hold for as long as there is a backlog, which may shrink much sooner than expected."""
        queue.is_watched = queue.length > 2
        if queue.is_watched:
            self.note_backlog(host, queue.backlog(self._clock()))
            asyncio.get_running_loop().call_later(_SHORT_HOLD_SECONDS / 2, self._watch, host, queue, context=Context())

    async def in_thread(self, host: str, work: Callable[[], T]) -> T:
        """Each host gets one thread. While it has a backlog it is not fetched from, or it would take every toe."""
        queue = self._by_host.setdefault(host, _HostWork())
        queue.length += 1
        if not queue.is_watched:
            self._watch(host, queue)
        try:
            async with queue.thread:
                queue.started = self._clock()
                try:
                    return await asyncio.to_thread(work)
                finally:
                    queue.last_seconds = self._clock() - queue.started
        finally:
            queue.length -= 1
            if not queue.length:
                del self._by_host[host]


def _timed(work: Callable[[], T], clock: Clock) -> tuple[T, float]:
    started = clock()
    return work(), clock() - started
