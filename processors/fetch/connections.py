"""Connections to permitted addresses, directly or through a proxy. aiohttp makes them and keeps them alive."""

import asyncio
import logging
import os
import socket
import ssl
from collections import OrderedDict, deque
from functools import lru_cache, partial

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.descriptors import descriptor_limit, out_of_descriptors, ran_out
from toecrawl.engine.dns import DnsCache
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order import CrawlOrder, FetchOrder
from toecrawl.engine.status import Status
from toecrawl.engine.units import format_duration
from toecrawl.engine.urls import is_address, split_origin
from toecrawl.processors.fetch.address_guard import AddressGuard
from toecrawl.processors.fetch.exchange import Tap
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.proxy import Proxy, refusal
from toecrawl.processors.fetch.tls import TlsContexts, check_name, handshake_failure, needs_name_check

MAX_IDLE = 512
_KEEP_ALIVE_SECONDS = 15
_DESCRIPTOR_WAIT = 0.1
_FEW_FILES = "too many open files; raise `ulimit -n` or lower toe_threads"
log = logging.getLogger("toecrawl")


class _Resolver(AbstractResolver):
    """Gives aiohttp only addresses that the guard permits. Without a guard, it is for the job's own proxies."""

    def __init__(self, dns: DnsCache, guard: AddressGuard | None) -> None:
        self._dns, self._guard = dns, guard

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        answer = await self._dns.look_up(host)
        if answer.out_of_descriptors:
            raise ran_out()
        if not answer.addresses and self._guard:
            raise FetchFailed(Status.DNS_FAILED, answer.reason, not answer.final)
        if not answer.addresses:
            raise FetchFailed(Status.CONNECT_FAILED, f"the proxy: {answer.reason}")
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in (self._guard.permitted(host, answer.addresses) if self._guard else answer.addresses)
        ]

    async def close(self) -> None:
        pass


def peer_address(connection: Connection) -> str:
    """Empty if it has been closed."""
    peer = connection.transport and connection.transport.get_extra_info("peername")
    return str(peer[0]) if peer else ""


def tap_of(connection: Connection) -> Tap:
    assert isinstance(connection.protocol, Tap)
    return connection.protocol


def _drop_from_its_pool(tap: Tap, connection: Connection) -> None:
    """aiohttp would hold on to it until its next sweep, so its pool would grow with the crawl's speed."""
    pooled, key = connection._connector._conns, connection._key
    if others := deque(entry for entry in pooled.pop(key, ()) if entry[0] is not tap):
        pooled[key] = others


class Connections:
    def __init__(self, crawl: CrawlContext) -> None:
        self._loop = asyncio.get_running_loop()
        self._dns, self._guard, self._tls = crawl.dns, AddressGuard(crawl), TlsContexts()
        # Two pools, so that a link to the proxy's own address cannot pick up a connection to it.
        self._direct, self._proxied = self._pool(self._guard), self._pool(None)
        self._destination = lru_cache(4096)(self._describe_destination)
        self._idle: OrderedDict[Tap, Connection] = OrderedDict()
        self._max_idle = min(MAX_IDLE, descriptor_limit() // 4)
        self._warned = False

    def _pool(self, guard: AddressGuard | None) -> aiohttp.TCPConnector:
        pool = aiohttp.TCPConnector(
            limit=0, resolver=_Resolver(self._dns, guard), use_dns_cache=False, keepalive_timeout=_KEEP_ALIVE_SECONDS
        )
        pool._factory = partial(Tap, loop=self._loop)  # type: ignore[assignment]
        return pool

    async def close(self) -> None:
        await self._direct.close(abort_ssl=True)
        await self._proxied.close(abort_ssl=True)

    async def take(self, origin: str, order: CrawlOrder, proxy: Proxy | None, deadline: float) -> Connection:
        """A new or a kept connection, to be handed to `give_back`. Raises FetchFailed."""
        scheme, host, _ = split_origin(origin)
        connection = await self._once_there_is_a_descriptor(origin, order, proxy, deadline)
        self._idle.pop(tap_of(connection), None)
        try:
            if not proxy and (peer := peer_address(connection)):  # it may have been made while the host was a seed's
                self._guard.permitted(host, [peer])
            if scheme == "https" and needs_name_check(host, order.fetch) and connection.transport:
                check_name(host, connection.transport.get_extra_info("peercert"))
        except FetchFailed:
            self.give_back(connection, reusable=False)
            raise
        return connection

    def give_back(self, connection: Connection, reusable: bool) -> None:
        tap = tap_of(connection)
        if reusable:
            connection.release()
            self._idle[tap] = connection
            self._close_idle(self._max_idle)
        else:
            tap.abort()
            connection.close()

    def _close_idle(self, kept: int) -> None:
        while len(self._idle) > kept:
            tap, connection = self._idle.popitem(last=False)
            tap.abort()
            _drop_from_its_pool(tap, connection)

    async def _once_there_is_a_descriptor(
        self, origin: str, order: CrawlOrder, proxy: Proxy | None, deadline: float
    ) -> Connection:
        """A lack of them is not the URL's fault. If it lasts, the run ends and the URL stays in its queue."""
        seconds = max(0.001, min(order.fetch.connect_timeout, deadline - self._loop.time()))
        while True:
            try:
                return await self._connect(origin, order, proxy, seconds)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                if not out_of_descriptors(error):
                    raise _failure(error, order.fetch, proxy, seconds) from None
            if not self._idle and not self._warned:
                self._warned = True
                log.warning("waiting: %s", _FEW_FILES)
            self._close_idle(0)
            await asyncio.sleep(_DESCRIPTOR_WAIT)
            if self._loop.time() + _DESCRIPTOR_WAIT >= deadline:
                raise CrawlError(_FEW_FILES)

    async def _connect(self, origin: str, order: CrawlOrder, proxy: Proxy | None, seconds: float) -> Connection:
        scheme, host, _ = split_origin(origin)
        if proxy:
            answer = await self._dns.look_up_briefly(host)
            if answer.out_of_descriptors:
                raise ran_out()
            self._guard.check_for_proxy(host, answer.addresses)
        elif is_address(host):  # aiohttp does not ask the resolver about these
            self._guard.permitted(host, [host.strip("[]")])
        tls = self._tls.for_host(host, order.fetch) if scheme == "https" else None
        destination = self._destination(origin, tls, proxy, order.user_agent if proxy else "")
        pool = self._proxied if proxy else self._direct
        return await pool.connect(destination, [], aiohttp.ClientTimeout(connect=seconds))

    def _describe_destination(
        self, origin: str, tls: ssl.SSLContext | None, proxy: Proxy | None, user_agent: str
    ) -> aiohttp.ClientRequest:
        url = URL(proxy.origin if proxy and not tls else origin, encoded=True)
        request = aiohttp.ClientRequest("GET", url, loop=self._loop, ssl=tls or True)
        if proxy and tls:
            headers = {"Host": request.headers["Host"], "User-Agent": user_agent}
            if proxy.authorization:
                headers["Proxy-Authorization"] = proxy.authorization
            request.update_proxy(URL(proxy.origin, encoded=True), None, headers)
        return request


def _failure(error: Exception, order: FetchOrder, proxy: Proxy | None, seconds: float) -> FetchFailed:
    """aiohttp's own messages are not passed on, as some of them quote headers."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return refusal(error.status)
    cause: BaseException = error
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = error.certificate_error
    elif isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error
    # asyncio reports a close in mid-handshake as a reset without a number.
    if isinstance(cause, ssl.SSLError) or (isinstance(cause, ConnectionResetError) and not cause.errno):
        return handshake_failure(cause, order)
    if isinstance(cause, TimeoutError):
        reason = f"no answer in {format_duration(seconds)}"
    elif isinstance(cause, OSError) and cause.errno:
        reason = os.strerror(cause.errno).lower()
    elif proxy and isinstance(cause, aiohttp.ClientError):
        reason = "no proper answer to CONNECT"
    else:
        reason = str(cause) or type(cause).__name__
    return FetchFailed(Status.CONNECT_FAILED, f"the proxy: {reason}" if proxy else reason)
