"""The bytes of one connection that aiohttp has made.

aiohttp's parser refuses responses that browsers show, and its writer changes URLs and header bytes, so each connection
gets a protocol of our own.
"""

import asyncio
import math
import ssl
from collections.abc import Hashable
from contextvars import Context
from functools import partial
from typing import Protocol

from aiohttp.client_proto import ResponseHandler

from toecrawl.processors.fetch.transport.tls_stream import TlsStream

_MAX_UNREAD = 256 << 10


def _send(transport: asyncio.Transport | None, data: bytes) -> None:
    if transport and not transport.is_closing():
        transport.write(data)


class Receiver(Protocol):
    """What a connection tells the exchange that is using it."""

    def received(self, data: bytes) -> None: ...

    def lost(self, clean_close: bool) -> None: ...

    def check_time(self) -> None: ...


class RawProtocol(ResponseHandler):
    exchange: Receiver | None = None
    used = False
    address = ""
    """The server's address. Empty through a proxy."""
    route: Hashable = None
    """A key that is the same for connections that can stand in for each other."""
    tls: TlsStream | None = None
    _unread = b""
    """What has arrived before the first exchange, as it crossed the wire."""
    _arrival: asyncio.Event | None = None
    _timeout_check: asyncio.TimerHandle | None = None
    _check_due = math.inf

    async def receive(self) -> bytes:
        """Before the first exchange: the next bytes, or none if the connection is closed."""
        if not self._unread and self.is_connected():
            self._arrival = asyncio.Event()
            await self._arrival.wait()
        return self._take_unread()

    def _take_unread(self) -> bytes:
        data, self._unread, self._arrival = self._unread, b"", None
        if len(data) > _MAX_UNREAD and self.transport and self.is_connected():
            self.transport.resume_reading()
        return data

    def new_tls(self, context: ssl.SSLContext, host: str, session: ssl.SSLSession | None) -> TlsStream:
        return TlsStream(context, host, session, partial(_send, self.transport))  # no cycle, so it is freed at once

    async def start_tls(self, tls: TlsStream) -> None:
        await tls.shake_hands(self.receive)
        self.tls = tls

    def send(self, data: bytes) -> None:
        _send(self.transport, data)

    def begin(self, exchange: Receiver, request: bytes) -> None:
        """Send the request. What arrives goes to the exchange, until `self.exchange` is cleared."""
        is_first, self.used, self.exchange = not self.used, True, exchange
        if is_first:  # the server may have spoken first
            self.data_received(self._take_unread())
        if not self.is_connected():
            exchange.lost(clean_close=True)
        elif self.tls:
            self.tls.write(request)
        else:
            self.send(request)

    def data_received(self, data: bytes) -> None:
        if not self.used:
            self._keep_unread(data)
            return
        tls = self.tls
        if tls:
            data = tls.decrypt(data)
        if data and self.exchange:
            self.exchange.received(data)
        elif data:  # nobody asked, and it must not be taken for the next response
            self.abort()
        if tls and tls.has_ended:
            if self.exchange:
                self.exchange.lost(clean_close=not tls.is_broken)
            self.abort()

    def _keep_unread(self, data: bytes) -> None:
        self._unread += data
        if len(self._unread) > _MAX_UNREAD and self.transport:
            self.transport.pause_reading()
        if self._arrival:
            self._arrival.set()

    def connection_lost(self, exc: BaseException | None) -> None:
        if self.exchange:
            self.exchange.lost(clean_close=exc is None)
        if self._arrival:
            self._arrival.set()
        super().connection_lost(exc)

    def abort(self) -> None:
        self._cancel_check()
        self.force_close()
        super().abort()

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
