"""HTTP with the wire's exact bytes in both directions, under the settings that hold for each site."""

import asyncio
import logging
from functools import cache
from weakref import WeakSet

from toecrawl.engine.api import CrawlContext, CrawlOrder, Status
from toecrawl.engine.request import Resource
from toecrawl.engine.scope.rules.responses import ResponseWatch
from toecrawl.engine.storage.spool import MEMORY_LIMIT, Spool
from toecrawl.engine.util.descriptors import descriptor_limit
from toecrawl.engine.waiting import Wait, rejoin, waiting_for
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.http1 import BadResponse, ResponseReader
from toecrawl.engine.web.urls import host_of, split_origin, split_url
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.transport import issuers
from toecrawl.processors.fetch.transport.bandwidth import Bandwidth, Meter
from toecrawl.processors.fetch.transport.connections import Connections
from toecrawl.processors.fetch.transport.exchange import RECHECK_SECONDS, Exchange
from toecrawl.processors.fetch.transport.pool import protocol_of
from toecrawl.processors.fetch.transport.proxy import Proxy, absolute_form, is_the_proxys_own, refusal
from toecrawl.processors.fetch.transport.tls import MissingIssuer

_FEW_FILES = "only %s toes can fetch at once, for lack of open files; `ulimit -n %d` would let them all"
log = logging.getLogger(__name__)


class HttpClient:
    def __init__(self, crawl: CrawlContext) -> None:
        self._crawl = crawl
        self._loop = asyncio.get_running_loop()
        self._connections = Connections(crawl)
        self._bandwidth = Bandwidth(crawl.order, crawl.clock, lambda: crawl.active_shards, crawl.bandwidth_waits)
        self._issuers = issuers.Issuers(self._get_certificate, crawl.clock)
        self._parse_proxy = cache(Proxy.parse)
        # The other descriptors are left for idle connections, large bodies, the archive and the store.
        room = descriptor_limit() // 3
        self._fetch_limit = asyncio.Semaphore(room)
        if room < crawl.order.toe_threads:
            log.warning(_FEW_FILES, f"{room:,}", 3 * crawl.order.toe_threads)
        self._large_bodies: WeakSet[Spool] = WeakSet()

    async def close(self) -> None:
        for spool in self._large_bodies:  # a thread may still be packing it for a toe that has been stopped
            spool.interrupt_readers()
        await self._connections.close()

    async def fetch(
        self, origin: str, request: bytes, watch: ResponseWatch | None = None, resource: Resource | None = None
    ) -> Capture:
        """Send these bytes to the origin. Raises FetchFailed if no response begins. Only a GET is ever sent twice.

        `resource` is the request of a page in the browser that this answers.
        """
        host = split_origin(origin)[1]
        meter = Meter(self._bandwidth, host)
        if resource:
            resource.bandwidth_wait = meter.wait
        while seconds := meter.wait():
            await asyncio.sleep(min(seconds + 0.001, RECHECK_SECONDS))
        order = self._crawl.order.for_host(host)
        if resource and resource.max_seconds:
            order = _with_limits(order, timeout=resource.max_seconds)
        for _ in range(issuers.MAX_LEVELS):
            try:
                return await self._exchange(origin, request, order, meter, watch)
            except MissingIssuer as failure:  # nothing has been sent yet
                found = await self._issuers.next_above([*failure.sent, *failure.added], failure)
                self._connections.use_intermediates(origin, (*failure.added, *found)[-issuers.MAX_FOR_A_SITE :])
        return await self._exchange(origin, request, order, meter, watch)

    async def _get_certificate(self, url: str) -> Capture:
        """A bare GET, without cookies or the job's headers. It is part of a handshake, and so is not archived."""
        origin, target = split_url(url)
        order = self._crawl.order.for_host(host_of(url))
        order = _with_limits(order, timeout=min(order.fetch.timeout, issuers.MAX_SECONDS), max_bytes=issuers.MAX_BYTES)
        head = f"GET {target} HTTP/1.1\r\nHost: {origin.partition('://')[2]}\r\nUser-Agent: {order.user_agent}\r\n\r\n"
        return await self._exchange(origin, head.encode(), order, Meter(self._bandwidth, host_of(url)), None)

    async def _exchange(
        self, origin: str, request: bytes, order: CrawlOrder, meter: Meter, watch: ResponseWatch | None
    ) -> Capture:
        proxy = self._proxy_for(order)
        if proxy is None or origin.startswith("https:"):
            capture = await self._send(origin, request, order, meter, watch)
        else:
            request = absolute_form(origin, request)
            capture = await self._send(origin, proxy.authorized(request), order, meter, watch)
            if is_the_proxys_own(capture):
                raise refusal(capture.status)
            if proxy.is_quoted_in(capture):
                raise FetchFailed(Status.CONNECT_FAILED, "the answer quotes the proxy's password", retry=False)
        capture.request = request
        if capture.framed.size > MEMORY_LIMIT:
            self._large_bodies.update((capture.framed, capture.payload))
        return capture

    def _proxy_for(self, order: CrawlOrder) -> Proxy | None:
        return self._parse_proxy(order.fetch.proxy) if order.fetch.proxy else None

    async def _send(
        self, origin: str, request: bytes, order: CrawlOrder, meter: Meter, watch: ResponseWatch | None
    ) -> Capture:
        proxy = self._proxy_for(order)
        repeatable = request.startswith(b"GET ")
        async with self._fetch_limit:
            deadline = self._loop.time() + order.fetch.timeout
            while True:
                connection = await self._connections.take(origin, order, proxy, deadline)
                protocol = protocol_of(connection)
                reused = protocol.used
                if reused and not repeatable:  # if it proved dead, nobody could say whether the request had arrived
                    self._connections.release(connection, reusable=False)
                    continue
                reader = ResponseReader(order.fetch.max_bytes, self._crawl.scratch, watch)
                try:
                    deadline += await self._seconds_to_rejoin()
                    exchange = Exchange(protocol, reader, meter, order.fetch.idle_timeout, deadline)
                    with waiting_for(Wait.FIRST_RESPONSE, order.fetch.idle_timeout, exchange.has_begun):
                        await exchange.run(request)
                except BadResponse as error:
                    raise FetchFailed(Status.CONNECTION_LOST, f"bad response: {error}", retry=False) from None
                finally:
                    self._connections.release(connection, reader.reusable)
                capture = reader.capture()
                if reused and not exchange.timed_out and _had_expired(reader, capture):
                    continue
                if capture:
                    capture.address = protocol.address
                    return capture
                if exchange.timed_out:
                    raise FetchFailed(Status.TIMEOUT, "no response", retry=repeatable)
                raise FetchFailed(Status.CONNECTION_LOST, "closed without a response", retry=repeatable)

    async def _seconds_to_rejoin(self) -> float:
        """Wait for a toe, if connecting took so long that this fetch has none. That time is not the server's fault."""
        started = self._loop.time()
        await rejoin()
        return self._loop.time() - started


def _with_limits(order: CrawlOrder, **limits: float) -> CrawlOrder:
    return order.model_copy(update={"fetch": order.fetch.model_copy(update=limits)})


def _had_expired(reader: ResponseReader, capture: Capture | None) -> bool:
    """Whether the server had given up a kept connection before the request came. That is not the URL's fault."""
    return capture.status == 408 and not reader.reusable if capture else not reader.received
