"""One request and its response on a connection, within their time limits and the bandwidth caps."""

import asyncio
from collections.abc import Callable

from toecrawl.engine.web.http1 import ResponseReader
from toecrawl.processors.fetch.transport.bandwidth import Meter
from toecrawl.processors.fetch.transport.protocol import RawProtocol

RECHECK_SECONDS = 1
"""How often to recheck a bandwidth cap while waiting for it, since it may be raised meanwhile."""


class Exchange:
    def __init__(
        self, protocol: RawProtocol, reader: ResponseReader, meter: Meter, idle_timeout: float, deadline: float
    ) -> None:
        self.timed_out = False
        self._loop = protocol._loop
        self._protocol, self._reader, self._meter = protocol, reader, meter
        self._ended: asyncio.Future[None] = self._loop.create_future()
        self._idle_timeout, self._deadline = idle_timeout, deadline
        self._last_received = self._loop.time()
        self._pause: asyncio.Handle | None = None

    async def run(self, request: bytes) -> None:
        """Send the request, and return when the response is whole or cannot go on. Raises what the reader raises."""
        protocol = self._protocol
        protocol.check_timeout_by(self._due())
        try:
            protocol.begin(self, request)
            await self._ended
        finally:
            protocol.exchange = None
            if self._pause:
                self._pause.cancel()
                self._reader.reusable = False

    def has_begun(self) -> bool:
        return bool(self._reader.received)

    def received(self, data: bytes) -> None:
        self._last_received = self._loop.time()
        self._meter.count(len(data))
        self._step(self._reader.feed, data)
        if not self._ended.done() and not self._pause and self._meter.wait() and self._protocol.transport:
            self._protocol.transport.pause_reading()
            self._wait_for_the_cap()

    def lost(self, clean_close: bool) -> None:
        self._step(self._reader.end, "disconnect", clean_close)

    def _wait_for_the_cap(self) -> None:
        self._last_received = self._loop.time()
        if seconds := self._meter.wait():
            self._pause = self._loop.call_later(min(seconds + 0.001, RECHECK_SECONDS), self._wait_for_the_cap)
            return
        self._pause = None
        if transport := self._protocol.transport:
            transport.resume_reading()

    def _due(self) -> float:
        return min(self._deadline, self._last_received + self._idle_timeout)

    def check_time(self) -> None:
        if self._pause:  # we stopped reading, so the server is not idle
            self._last_received = self._loop.time()
        if self._loop.time() < self._due():
            self._protocol.check_timeout_by(self._due() + 0.001)
        else:
            self.timed_out = True
            self._step(self._reader.end, "time")

    def _step(self, read: Callable[..., None], *arguments: object) -> None:
        if self._ended.done() and not self._reader.done:
            return
        try:
            read(*arguments)
        except Exception as error:
            if not self._ended.done():
                self._ended.set_exception(error)
        if self._reader.done and not self._ended.done():
            self._ended.set_result(None)
