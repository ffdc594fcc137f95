"""The connections that are kept open between fetches. aiohttp's own pool has no cap, and is slower."""

import asyncio
from collections import OrderedDict
from collections.abc import Hashable
from contextvars import Context

from aiohttp.connector import Connection

from toecrawl.processors.fetch.transport.protocol import RawProtocol

KEEP_ALIVE_SECONDS = 15


def protocol_of(connection: Connection) -> RawProtocol:
    protocol = connection.protocol
    assert isinstance(protocol, RawProtocol)
    return protocol


def discard(connection: Connection) -> None:
    protocol_of(connection).abort()
    connection.close()


class IdleConnections:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._by_age: OrderedDict[Connection, tuple[Hashable, float]] = OrderedDict()
        self._by_route: dict[Hashable, dict[Connection, None]] = {}
        self._sweep: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._by_age)

    def take(self, route: Hashable) -> Connection | None:
        """The route's most recently used connection, since the server is least likely to have closed that one."""
        while kept := self._by_route.get(route):
            connection = kept.popitem()[0]
            del self._by_age[connection]
            if not kept:
                del self._by_route[route]
            if protocol_of(connection).is_connected():
                return connection
            discard(connection)
        return None

    def keep(self, connection: Connection, route: Hashable) -> None:
        self._by_age[connection] = route, self._loop.time() + KEEP_ALIVE_SECONDS
        self._by_route.setdefault(route, {})[connection] = None
        self._sweep = self._sweep or self._loop.call_later(KEEP_ALIVE_SECONDS, self._close_expired, context=Context())

    def trim(self, count: int) -> None:
        """Close the oldest connections until at most `count` are left."""
        while len(self._by_age) > count:
            connection, (route, _) = self._by_age.popitem(last=False)
            del self._by_route[route][connection]
            if not self._by_route[route]:
                del self._by_route[route]
            discard(connection)

    def _close_expired(self) -> None:
        now = self._loop.time()
        self.trim(sum(1 for _, expiry in self._by_age.values() if expiry > now))
        self._sweep = self._loop.call_later(1, self._close_expired) if self._by_age else None

    def close(self) -> None:
        self.trim(0)
        if self._sweep:
            self._sweep.cancel()
