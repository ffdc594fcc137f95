"""Connections to permitted addresses, directly or through a proxy. aiohttp makes them, and we add TLS."""

import asyncio
import contextlib
import logging
import math
import os
import socket
import ssl
from collections.abc import Hashable
from functools import cache, lru_cache, partial

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from toecrawl.engine.api import CrawlContext, CrawlError, CrawlOrder, Status
from toecrawl.engine.order.order import FetchOrder
from toecrawl.engine.order.units import format_duration
from toecrawl.engine.util.descriptors import descriptor_limit, out_of_descriptors, too_many_open_files
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.waiting import Wait, waiting_for
from toecrawl.engine.web.dns import DnsCache
from toecrawl.engine.web.urls import is_address, split_origin
from toecrawl.processors.fetch.address_guard import AddressGuard
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.transport.pool import IdleConnections, discard, protocol_of
from toecrawl.processors.fetch.transport.protocol import RawProtocol
from toecrawl.processors.fetch.transport.proxy import Proxy
from toecrawl.processors.fetch.transport.tls import (
    Sessions,
    check_name,
    check_root,
    context_with,
    handshake_failure,
    needs_name_check,
    tls_context,
)

MAX_IDLE = 512
"""The most idle connections that are kept for each `_TOES` toes."""
_TOES = 500
_NO_TIMEOUT = aiohttp.ClientTimeout()
_DESCRIPTOR_WAIT = 0.1
_INTERMEDIATES_BYTES = 8 << 20
_COMPLETED_CONTEXTS = 32
_FEW_FILES = "too many open files; raise `ulimit -n` or lower toe_threads"
log = logging.getLogger(__name__)


class _Resolver(AbstractResolver):
    """Gives aiohttp only addresses that the guard permits. Without a guard, it is for the job's own proxies."""

    def __init__(self, dns: DnsCache, guard: AddressGuard | None) -> None:
        self._dns, self._guard = dns, guard

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_INET) -> list[ResolveResult]:
        answer = await self._dns.look_up(host)
        if answer.out_of_descriptors:
            raise too_many_open_files()
        if not answer.addresses and self._guard:
            raise FetchFailed(Status.DNS_FAILED, answer.reason, not answer.final)
        if not answer.addresses:
            raise FetchFailed(Status.CONNECT_FAILED, f"the proxy: {answer.reason}")
        addresses = self._guard.permitted(host, answer.addresses) if self._guard else answer.addresses
        results = []
        for address in addresses:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            flags = socket.AI_NUMERICHOST
            results.append(ResolveResult(hostname=host, host=address, port=port, family=family, proto=0, flags=flags))
        return results

    async def close(self) -> None:
        pass


def _peer_address(connection: Connection) -> str:
    """The server's address. Empty if the connection has been closed."""
    peer = connection.transport and connection.transport.get_extra_info("peername")
    return str(peer[0]) if peer else ""


class Connections:
    def __init__(self, crawl: CrawlContext) -> None:
        self._loop = asyncio.get_running_loop()
        self._dns = crawl.dns
        self._guard = AddressGuard(crawl)
        self._tls_context = cache(tls_context)
        self._context_with = lru_cache(_COMPLETED_CONTEXTS)(context_with)
        self._intermediates: LruCache[tuple[bytes, ...]] = LruCache(_INTERMEDIATES_BYTES)
        self._direct, self._proxied = self._connector(self._guard), self._connector(None)
        self._sessions = Sessions()
        self._idle = IdleConnections()
        self._max_idle = min(MAX_IDLE * math.ceil(crawl.order.toe_threads / _TOES), descriptor_limit() // 4)
        self._warned = False

    def _connector(self, guard: AddressGuard | None) -> aiohttp.TCPConnector:
        connector = aiohttp.TCPConnector(limit=0, resolver=_Resolver(self._dns, guard), use_dns_cache=False)
        connector._factory = partial(RawProtocol, loop=self._loop)  # type: ignore[assignment]
        return connector

    async def close(self) -> None:
        self._idle.close()
        await self._direct.close()
        await self._proxied.close()

    async def take(self, origin: str, order: CrawlOrder, proxy: Proxy | None, deadline: float) -> Connection:
        """A new or a kept connection, to be handed to `release`. Raises FetchFailed."""
        host = split_origin(origin)[1]
        connection = self._idle.take(_route(origin, order, None)) if proxy is None else None
        connection = connection or await self._wait_and_connect(origin, order, proxy, deadline)
        try:
            if peer := protocol_of(connection).address:  # it may have been made while the host was a seed's
                self._guard.permitted(host, [peer])
        except FetchFailed:
            discard(connection)
            raise
        return connection

    def use_intermediates(self, origin: str, certificates: tuple[bytes, ...]) -> None:
        """Complete this site's chain with these from now on."""
        self._intermediates.put(origin, certificates, 500 + sum(map(len, certificates)))

    def release(self, connection: Connection, reusable: bool) -> None:
        protocol = protocol_of(connection)
        if protocol.tls and protocol.tls.is_new:
            protocol.tls.is_new = False
            self._sessions.keep(protocol.route, protocol.tls.ssl)
        if reusable and not protocol.should_close:
            self._idle.keep(connection, protocol.route)
            self._idle.trim(self._max_idle)
        else:
            discard(connection)

    async def _wait_and_connect(
        self, origin: str, order: CrawlOrder, proxy: Proxy | None, deadline: float
    ) -> Connection:
        """Connect, waiting out a lack of descriptors. If it lasts, the run ends and the URL stays in its queue."""
        seconds = max(0.001, min(order.fetch.connect_timeout, deadline - self._loop.time()))
        while True:
            try:
                return await self._connect(origin, order, proxy, seconds)
            except (aiohttp.ClientError, OSError, ValueError) as error:
                if not out_of_descriptors(error):
                    raise _failure(error, proxy, seconds) from None
            if not self._idle and not self._warned:
                self._warned = True
                log.warning("waiting: %s", _FEW_FILES)
            self._idle.trim(0)
            await asyncio.sleep(_DESCRIPTOR_WAIT)
            if self._loop.time() + _DESCRIPTOR_WAIT >= deadline:
                raise CrawlError(_FEW_FILES)

    async def _connect(self, origin: str, order: CrawlOrder, proxy: Proxy | None, seconds: float) -> Connection:
        scheme, host, _ = split_origin(origin)
        if proxy:
            answer = await self._dns.look_up_briefly(host)
            if answer.out_of_descriptors:
                raise too_many_open_files()
            self._guard.check_for_proxy(host, answer.addresses)
        elif is_address(host):  # aiohttp does not ask the resolver about these
            self._guard.permitted(host, [host.strip("[]")])
        route = _route(origin, order, proxy)
        if kept := self._idle.take(route):
            return kept
        destination = aiohttp.ClientRequest("GET", _plain_url(proxy.origin if proxy else origin), loop=self._loop)
        connector = self._proxied if proxy else self._direct
        with waiting_for(Wait.CONNECTION, seconds), contextlib.ExitStack() as on_failure:
            async with asyncio.timeout(seconds):
                connection = await connector.connect(destination, [], _NO_TIMEOUT)
                on_failure.callback(discard, connection)
                protocol = protocol_of(connection)
                protocol.route = route
                protocol.address = "" if proxy else _peer_address(connection)
                if scheme == "https":
                    if proxy:
                        await proxy.open_tunnel(protocol, origin, order.user_agent)
                    await self._start_tls(protocol, origin, order.fetch)
            on_failure.pop_all()
        log.debug("new connection to %s %s", origin, f"through {proxy.origin}" if proxy else f"at {protocol.address}")
        return connection

    async def _start_tls(self, protocol: RawProtocol, origin: str, order: FetchOrder) -> None:
        host = split_origin(origin)[1]
        checks_name = needs_name_check(host, order)
        intermediates = self._intermediates.get(origin) if order.verify_certificates else None
        if intermediates:  # a session belongs to one context, and these come and go
            context = await asyncio.to_thread(self._context_with, intermediates, order.legacy_tls, not checks_name)
            self._sessions.refuse(protocol.route)
        else:
            context = self._tls_context(order.verify_certificates, order.legacy_tls, not checks_name)
        session = self._sessions.for_handshake(protocol.route)
        tls = protocol.new_tls(context, host, session)
        try:
            await protocol.start_tls(tls)
        except ssl.SSLError as error:
            failure = handshake_failure(error, tls.ssl, intermediates or (), order)
            if session:
                self._sessions.refuse(protocol.route)
                failure.retry = True
            raise failure from None
        if intermediates:
            check_root(tls.ssl, intermediates)
        if checks_name:
            check_name(host, tls.ssl.getpeercert())


def _route(origin: str, order: CrawlOrder, proxy: Proxy | None) -> Hashable:
    if proxy and origin.startswith("http:"):
        return proxy
    return origin, order.fetch.verify_certificates, order.fetch.legacy_tls, proxy


def _plain_url(origin: str) -> URL:
    """The origin's host and port as an http URL, so that aiohttp does no more than connect."""
    scheme, host, port = split_origin(origin)
    return URL(f"http://{host}:{port or (443 if scheme == 'https' else 80)}", encoded=True)


def _failure(error: Exception, proxy: Proxy | None, seconds: float) -> FetchFailed:
    """Put a failure to connect in our own words."""
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, TimeoutError):
        reason = f"no answer in {format_duration(seconds)}"
    elif isinstance(cause, OSError) and cause.errno:
        reason = os.strerror(cause.errno).lower()
    else:
        reason = str(cause) or type(cause).__name__
    return FetchFailed(Status.CONNECT_FAILED, f"the proxy: {reason}" if proxy else reason)
