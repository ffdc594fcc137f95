"""Host names to addresses, with a cache that remembers failures too."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from toecrawl.engine.util.clock import Clock
from toecrawl.engine.util.descriptors import out_of_descriptors
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.waiting import Wait, waiting_for
from toecrawl.engine.web.urls import is_address

Resolver = Callable[[str], Awaitable[Sequence[str]]]
"""A function that returns a host's addresses, or raises OSError."""

ANSWER_SECONDS = 3600
FAILURE_SECONDS = 60
BRIEF_SECONDS = 3
CACHE_BYTES = 24 << 20


@dataclass(slots=True)
class Answer:
    """A look-up's addresses, or why it failed. A `final` failure means that the name server knows no such host."""

    time: float
    addresses: Sequence[str] = ()
    reason: str = ""
    final: bool = False
    out_of_descriptors: bool = False
    """Whether the look-up lacked a file descriptor. That says nothing about the host, and is not cached."""


class DnsCache:
    def __init__(self, resolver: Resolver, clock: Clock, timeout: float) -> None:
        self._resolver, self._clock, self._timeout = resolver, clock, timeout
        self._answers: LruCache[Answer] = LruCache(CACHE_BYTES)
        self._in_flight: dict[str, asyncio.Task[Answer]] = {}

    def known_address(self, host: str) -> str | None:
        """The lowest of the host's addresses, so that a rotating answer gives the same one."""
        if is_address(host):
            return host.strip("[]")
        answer = self._answers.get(host)
        return min(answer.addresses, default=None) if answer else None

    async def look_up(self, host: str, failure_seconds: float = FAILURE_SECONDS) -> Answer:
        if is_address(host):
            return Answer(0, [host.strip("[]")])
        answer = self._answers.get(host)
        if answer and self._clock() - answer.time < (ANSWER_SECONDS if answer.addresses else failure_seconds):
            return answer
        if host not in self._in_flight:
            self._in_flight[host] = asyncio.create_task(self._resolve(host, answer))
        with waiting_for(Wait.DNS, self._timeout):
            return await asyncio.shield(self._in_flight[host])

    async def look_up_briefly(self, host: str) -> Answer:
        """Look up a host behind a proxy, where local DNS may be dead: wait briefly, and cache a failure for long."""
        try:
            async with asyncio.timeout(BRIEF_SECONDS):
                return await self.look_up(host, ANSWER_SECONDS)
        except TimeoutError:
            unknown = Answer(self._clock(), reason=f"no answer from DNS about {host}")
            return self._answers.get(host) or self._cache(host, unknown)

    async def _resolve(self, host: str, old: Answer | None) -> Answer:
        answer = Answer(0, reason=f"{host} has no address")
        try:
            async with asyncio.timeout(self._timeout):
                answer.addresses = await self._resolver(host)
        except TimeoutError:
            answer.reason = f"no answer from DNS about {host}"
        except OSError as error:
            if out_of_descriptors(error) and not (old and old.addresses):
                return Answer(0, reason=f"{host}: {error.strerror}", out_of_descriptors=True)
            answer.reason = f"{host}: {error.strerror or error}"
            answer.final = isinstance(error, socket.gaierror) and error.errno in _NO_SUCH_HOST
        finally:
            del self._in_flight[host]
        if not answer.addresses and old:  # an outage of DNS should not cost a site that was known
            answer.addresses = old.addresses
        answer.time = self._clock()
        return self._cache(host, answer)

    def _cache(self, host: str, answer: Answer) -> Answer:
        return self._answers.put(host, answer, 500 + len(host) + len(answer.reason) + 100 * len(answer.addresses))

    def close(self) -> None:
        for task in self._in_flight.values():
            task.cancel()


_NO_SUCH_HOST = {socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)}
