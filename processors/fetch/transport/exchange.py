"""One request and its response, on a connection that aiohttp made.

aiohttp's parser refuses responses that browsers show, and its writer changes URLs and header bytes, so each connection
gets a protocol of our own: we write the request and read the response.
"""

import asyncio
import math
from collections.abc import Callable, Hashable
from contextvars import Context

from aiohttp.client_proto import ResponseHandler

from toecrawl.engine.web.http1 import ResponseReader
from toecrawl.processors.fetch.transport.bandwidth import Meter

RECHECK_SECONDS = 1
"""How often to recheck a bandwidth cap while waiting for it, since it may be raised meanwhile."""


class RawProtocol(ResponseHandler):
    exchange: "Exchange | None" = None
    used = False
    address = ""
    """The server's address. Empty through a proxy."""
    route: Hashable = None
    """A key that is the same for connections that can stand in for each other."""
    _timeout_check: asyncio.TimerHandle | None = None
    _check_due = math.inf

    def check_timeout_by(self, due: float) -> None:
        """Check for a timeout by `due`. One timer serves many exchanges, each due later than the one before."""
        if due < self._check_due:
            self._cancel_check()
            # The toe's context would keep its URI's records in memory.
            self._timeout_check = self._loop.call_at(due, self._on_check, context=Context())
            self._check_due = due

    def _cancel_check(self) -> None:
        if self._timeout_check:
            self._timeout_check.cancel()
        self._timeout_check, self._check_due = None, math.inf

    def _on_check(self) -> None:
        self._cancel_check()
        if self.exchange:
            self.exchange.check_time()

    def abort(self) -> None:
        self._cancel_check()
        super().abort()

    def data_received(self, data: bytes) -> None:
        if self.exchange:
            self.exchange.received(data)
        elif self.used:  # nobody asked, and it must not be taken for the next response
            self.force_close()
            self.abort()
        else:
            super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        if self.exchange:
            self.exchange.lost(clean_close=exc is None)
        super().connection_lost(exc)


def _pause_reading(transport: asyncio.Transport) -> None:
    # A paused TLS transport reads ahead, and uvloop drops what it holds if it then meets the end of the stream.
    if limit_read_ahead := getattr(transport, "set_read_buffer_limits", None):
        limit_read_ahead(high=1, low=0)
    transport.pause_reading()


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
        transport = protocol.transport
        protocol.exchange = self
        protocol.used = True
        protocol.check_timeout_by(self._due())
        try:
            if protocol._tail:  # the server spoke first
                self.received(protocol._tail)
            if transport is None or transport.is_closing():
                self.lost(clean_close=True)
            else:
                transport.write(request)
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
            _pause_reading(self._protocol.transport)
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
