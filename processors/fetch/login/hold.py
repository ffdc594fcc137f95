"""Pausing the crawl for a login that does not work."""

import asyncio

from toecrawl.engine.api import CrawlContext, Status
from toecrawl.engine.util.text import printable
from toecrawl.processors.fetch.failure import FetchFailed

WAITS_FOR_OPERATOR = ". Until then the crawl waits"
"""How the reason ends of a pause that has no time limit. Of a shard's pause, its coordinator has only the reason."""


class Hold:
    """A pause that sends the login's URIs back to their queues, until the operator resumes or its time is up."""

    def __init__(self, crawl: CrawlContext, name: str) -> None:
        self._holds = crawl.holds
        self._name = name
        self._timer: asyncio.TimerHandle | None = None

    def check(self) -> None:
        if self._name in self._holds:
            raise FetchFailed(Status.UNTRIED, self._holds[self._name], retry=False)

    def begin(self, reason: str, seconds: float | None = None) -> FetchFailed:
        """Pause the crawl, for `seconds` if given, and return the exception to raise."""
        self.close()
        self._holds[self._name] = printable(reason) + (WAITS_FOR_OPERATOR if seconds is None else "")
        if seconds is not None:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._holds.pop, self._name, None)
        return FetchFailed(Status.UNTRIED, reason, retry=False)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
