"""HTTP over aiohttp's connection pool, with the wire's exact bytes in both directions.

aiohttp connects, does TLS and keeps connections alive. Its parser refuses responses that browsers show, and its writer
changes URLs and header bytes, so each connection is tapped: we write the request and read the response.
"""

import asyncio
import os
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from yarl import URL

from toecrawl.engine.capture import Capture
from toecrawl.engine.context import CrawlContext
from toecrawl.engine.dns import DnsCache
from toecrawl.engine.status import Status
from toecrawl.engine.units import format_duration
from toecrawl.processors.fetch.response_reader import BadResponse, ResponseReader

_KEEP_ALIVE_SECONDS = 15


@dataclass
class FetchFailed(Exception):
    status: Status
    reason: str
    retry: bool = True


class _Exchange:
    """One request on one connection. `ended` is done when the response is whole or cannot go on."""

    def __init__(self, reader: ResponseReader, idle_timeout: float, deadline: float) -> None:
        self._loop = asyncio.get_running_loop()
        self.reader = reader
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self.timed_out = False
        self._idle_timeout, self._deadline = idle_timeout, deadline
        self._last_heard = self._loop.time()
        self.timer = self._loop.call_at(self._due(), self._check_time)

    def _due(self) -> float:
        return min(self._deadline, self._last_heard + self._idle_timeout)

    def _check_time(self) -> None:
        if self._loop.time() < self._due():
            self.timer = self._loop.call_at(self._due() + 0.001, self._check_time)
        else:
            self.timed_out = True
            self._step(self.reader.end, "time")

    def heard(self, data: bytes) -> None:
        self._last_heard = self._loop.time()
        self._step(self.reader.feed, data)

    def lost(self, clean_close: bool) -> None:
        self._step(self.reader.end, "disconnect", clean_close)

    def _step(self, read: Callable[..., None], *arguments: object) -> None:
        try:
            read(*arguments)
        except Exception as error:
            if not self.ended.done():
                self.ended.set_exception(error)
        if self.reader.done and not self.ended.done():
            self.ended.set_result(None)


class _Tap(ResponseHandler):
    exchange: _Exchange | None = None
    used = False

    def data_received(self, data: bytes) -> None:
        if self.exchange:
            self.exchange.heard(data)
        elif self.used:  # nobody asked, and it must not be taken for the next response
            self.force_close()
            self.close()
        else:
            super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        if self.exchange:
            self.exchange.lost(clean_close=exc is None)
        super().connection_lost(exc)


class _CachedResolver(AbstractResolver):
    def __init__(self, dns: DnsCache) -> None:
        self._dns = dns

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        answer = await self._dns.look_up(host)
        if not answer.addresses:
            raise FetchFailed(Status.DNS_FAILED, answer.reason, not answer.final)
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in answer.addresses
        ]

    async def close(self) -> None:
        pass


class HttpClient:
    def __init__(self, crawl: CrawlContext) -> None:
        self._order, self._scratch, dns = crawl.order.fetch, crawl.scratch, crawl.dns
        self._loop = asyncio.get_running_loop()
        self._connector = aiohttp.TCPConnector(
            limit=0, resolver=_CachedResolver(dns), use_dns_cache=False, keepalive_timeout=_KEEP_ALIVE_SECONDS
        )
        self._connector._factory = partial(_Tap, loop=self._loop)  # type: ignore[assignment]
        self._destination = lru_cache(4096)(self._describe_destination)
        self._tls: ssl.SSLContext | None = None

    async def close(self) -> None:
        await self._connector.close(abort_ssl=True)

    def _describe_destination(self, origin: str) -> aiohttp.ClientRequest:
        if origin.startswith("https:") and self._tls is None:
            self._tls = ssl.create_default_context()
            self._tls.set_alpn_protocols(["http/1.1"])
        return aiohttp.ClientRequest("GET", URL(origin, encoded=True), loop=self._loop, ssl=self._tls or True)

    async def fetch(self, origin: str, request: bytes) -> Capture:
        """Send these bytes to the origin. Raises FetchFailed if no response begins."""
        deadline = self._loop.time() + self._order.timeout
        while True:
            connection = await self._connect(origin, deadline)
            if capture := await self._exchange(connection, request, deadline):
                return capture

    async def _connect(self, origin: str, deadline: float) -> Connection:
        seconds = max(0.001, min(self._order.connect_timeout, deadline - self._loop.time()))
        try:
            return await self._connector.connect(self._destination(origin), [], aiohttp.ClientTimeout(connect=seconds))
        except TimeoutError:
            raise FetchFailed(Status.CONNECT_FAILED, f"no answer in {format_duration(seconds)}") from None
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            raise FetchFailed(Status.CONNECT_FAILED, f"bad certificate: {cause}", retry=False) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _connect_failure(getattr(error, "os_error", error)) from None

    async def _exchange(self, connection: Connection, request: bytes, deadline: float) -> Capture | None:
        """None if a kept-alive connection turned out to be dead, which is not the URL's fault."""
        tap, transport = connection.protocol, connection.transport
        assert isinstance(tap, _Tap)
        reader = ResponseReader(self._order.max_bytes, self._scratch)
        exchange = tap.exchange = _Exchange(reader, self._order.idle_timeout, deadline)
        reused, tap.used = tap.used, True
        peer = None
        try:
            if tap._tail:  # the server spoke first
                exchange.heard(tap._tail)
            if transport is None or transport.is_closing():
                exchange.lost(clean_close=True)
            else:
                peer = transport.get_extra_info("peername")
                transport.write(request)
            await exchange.ended
        except BadResponse as error:
            raise FetchFailed(Status.CONNECTION_LOST, f"bad response: {error}", retry=False) from None
        finally:
            exchange.timer.cancel()
            tap.exchange = None
            if reader.reusable:
                connection.release()
            else:
                tap.abort()
                connection.close()
        if capture := reader.capture():
            capture.request, capture.address = request, peer[0] if peer else ""
            return capture
        if exchange.timed_out:
            raise FetchFailed(Status.TIMEOUT, "no response")
        if reused and not reader.received:
            return None
        raise FetchFailed(Status.CONNECTION_LOST, "closed without a response")


def _connect_failure(error: BaseException) -> FetchFailed:
    if isinstance(error, ssl.SSLError):
        cause = (getattr(error, "reason", None) or str(error)).replace("_", " ").lower()
        return FetchFailed(Status.CONNECT_FAILED, f"TLS: {cause}", retry=isinstance(error, ssl.SSLEOFError))
    if isinstance(error, OSError) and error.errno:
        return FetchFailed(Status.CONNECT_FAILED, os.strerror(error.errno).lower())
    return FetchFailed(Status.CONNECT_FAILED, str(error) or type(error).__name__)
