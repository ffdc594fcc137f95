"""Accepts the console's connections, so that those who have no token can neither keep them nor use them all up."""

import asyncio
import contextlib
import logging
import math
import socket
import ssl
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import StreamReader, web

from toecrawl.engine.util.descriptors import descriptor_limit, out_of_descriptors

STRANGER_SECONDS = 10.0
"""The time that a new connection has for its TLS handshake and the headers of a request with credentials."""
IDLE_SECONDS = 60.0
"""After that: for the headers of each further request, and for each part of a body."""
_MAX_STRANGERS = 512
_CHECK_SECONDS = 0.5
_RETRY_SECONDS = 0.1
_WARN_EVERY = 60.0
log = logging.getLogger(__name__)


@dataclass
class _Connection:
    socket: socket.socket
    address: str
    deadline: float
    body: StreamReader | None = None
    """The body of its latest request with credentials."""
    received: int = 0

    def is_overdue(self, now: float) -> bool:
        if self.body and (self.body.is_eof() or self.body.total_bytes != self.received):
            self.received, self.deadline = self.body.total_bytes, now + IDLE_SECONDS
        return now > self.deadline

    def cut(self) -> None:
        """End it in whatever state it is. Its transport then closes the socket."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


class Connections:
    """The open connections, by file descriptor. One is a stranger until it has sent a request with credentials."""

    def __init__(self) -> None:
        self._strangers: dict[int, _Connection] = {}
        self._trusted: dict[int, _Connection] = {}
        self._max_strangers = min(_MAX_STRANGERS, descriptor_limit() // 4)
        self._next_warning = -math.inf

    async def serve(
        self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol], tls: ssl.SSLContext | None
    ) -> None:
        """Accept connections until cancelled. asyncio's own server has no cap, and no hold on one in its handshake."""
        listener.setblocking(False)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_deadlines())
            while True:
                tasks.create_task(_attach(await self._accept(listener), protocol, tls))
                await asyncio.sleep(0)

    def trust(self, descriptor: int, body: StreamReader) -> None:
        if connection := self._strangers.pop(descriptor, None) or self._trusted.get(descriptor):
            connection.body, connection.deadline = body, time.monotonic() + IDLE_SECONDS
            self._trusted[descriptor] = connection

    async def _accept(self, listener: socket.socket) -> socket.socket:
        while True:
            try:
                accepted, peer = await asyncio.get_running_loop().sock_accept(listener)
                break
            except OSError as error:
                if out_of_descriptors(error):
                    self._warn(f"cannot take a connection: {error.strerror}; raise the limit with `ulimit -n`")
                    self._cut_a_stranger()
                await asyncio.sleep(_RETRY_SECONDS)
        for connections in (self._strangers, self._trusted):  # the number may be that of a closed one
            connections.pop(accepted.fileno(), None)
        if len(self._strangers) >= self._max_strangers:
            self._cut_a_stranger()
        self._strangers[accepted.fileno()] = _Connection(accepted, peer[0], time.monotonic() + STRANGER_SECONDS)
        return accepted

    def _cut_a_stranger(self) -> None:
        """Cut the oldest from the address that has most, so that a flood from one machine displaces only itself."""
        counts = Counter(each.address for each in self._strangers.values())
        for address, _ in counts.most_common(1):
            oldest = next(descriptor for descriptor, each in self._strangers.items() if each.address == address)
            self._strangers.pop(oldest).cut()

    async def _keep_deadlines(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            now = time.monotonic()
            for connections in (self._strangers, self._trusted):
                for descriptor, connection in list(connections.items()):
                    if connection.socket.fileno() < 0 or connection.is_overdue(now):
                        connections.pop(descriptor).cut()

    def _warn(self, message: str) -> None:
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARN_EVERY
            log.warning("%s", message)


CONNECTIONS = web.AppKey("connections", Connections)


def trust_connection(request: web.Request) -> None:
    """Note that the request has shown its credentials."""
    connections, its_socket = request.app.get(CONNECTIONS), request.get_extra_info("socket")
    if connections and its_socket:
        connections.trust(its_socket.fileno(), request.content)


async def _attach(
    accepted: socket.socket, protocol: Callable[[], asyncio.Protocol], tls: ssl.SSLContext | None
) -> None:
    with contextlib.suppress(OSError):  # a handshake that failed, or was cut
        await asyncio.get_running_loop().connect_accepted_socket(protocol, accepted, ssl=tls)
