"""Hands the frontier's URIs to the toes that wait for one, within the job's limits."""

import asyncio
from collections import deque

from msgspec import Struct

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.frontier import Leases
from toecrawl.engine.link_requests import take_apart
from toecrawl.engine.uri import CrawlURI


class LimitShare(Struct):
    """One shard's share of the crawl's limits. Each number includes what the shard has already spent."""

    max_documents: int | None = 0
    max_bytes: int | None = None
    reached: str = ""
    """The limit that the whole crawl has reached."""


class Dispatcher:
    def __init__(self, crawl: CrawlContext, frontier: Leases) -> None:
        statistics = crawl.statistics
        self.open = False
        self.busy = 0
        self.site_answers = statistics.good_documents > 0
        """Whether any site has answered a request for a document. Until then, retries are quick."""
        self.last_failure: CrawlURI | None = None
        self.wake_controller = asyncio.Event()
        """Set when the last busy toe finishes, or whenever else the controller should look at the crawl at once."""
        self.documents, self._bytes = statistics.documents, statistics.bytes
        self.share: LimitShare | None = None
        """Replaces the job's limits, since a shard may have read another version of the job than its coordinator."""
        self.is_held_back = False
        """Back-pressure: nothing is leased while another shard is far behind with this one's links."""
        self._crawl, self._frontier, self._statistics = crawl, frontier, statistics
        self._waiting: deque[asyncio.Future[CrawlURI]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = 0.0

    @property
    def limit(self) -> str | None:
        """The limit that is reached. A leased URI counts as a document until it turns out not to be one."""
        limits = self.share or self._crawl.order.limits
        if limits.max_documents is not None and self.documents >= limits.max_documents:
            return "max_documents"
        if limits.max_bytes is not None and self._bytes >= limits.max_bytes:
            return "max_bytes"
        if isinstance(limits, LimitShare):
            return limits.reached or None
        if limits.max_time is not None and self._statistics.seconds >= limits.max_time:
            return "max_time"
        return None

    @property
    def is_spent(self) -> bool:
        """Whether a limit is reached however the leased URIs end."""
        most = (self.share or self._crawl.order.limits).max_documents
        return self.limit is not None and (self.limit != "max_documents" or self._statistics.documents >= (most or 0))

    @property
    def uncommitted_bytes(self) -> int:
        """The size of the bodies that have been fetched and have yet to reach a commit."""
        return self._bytes - self._statistics.bytes

    def take(self) -> asyncio.Future[CrawlURI]:
        future: asyncio.Future[CrawlURI] = asyncio.get_running_loop().create_future()
        self._waiting.append(future)
        if len(self._waiting) == 1 or self._waiting[0].cancelled():  # or else another toe has just found nothing
            self.dispatch()
        return future

    def fetched(self, curi: CrawlURI, final: bool) -> None:
        """Count a leased URI that is past the fetch stage or will not get there. It is `final` unless tried again."""
        if final and curi.capture:
            self._bytes += curi.capture.payload.size
        elif not curi.is_prerequisite:
            self.documents -= 1
        if curi.may_retry:
            self.last_failure = curi
        elif curi.capture:
            self.last_failure = None
            self.site_answers |= not curi.is_prerequisite
        self.dispatch()

    def exchanged(self, curi: CrawlURI) -> None:
        """Count a further exchange that has released its host: towards `max_bytes`, but not as a document."""
        self._bytes += curi.capture.payload.size if curi.capture else 0
        self.dispatch()

    def done(self) -> None:
        self.busy -= 1
        if not self.busy:
            self.wake_controller.set()

    def dispatch(self) -> None:
        """Lease URIs to the waiting toes. Call it after any change that may allow a lease."""
        try:
            self._lease()
        except Exception as error:  # raised in a toe it ends the crawl; in a timer it would only be logged
            self._waiting.popleft().set_exception(error)

    def _lease(self) -> None:
        frontier, now = self._frontier, self._crawl.clock()
        while self._waiting and self.open and not self.limit and not self._crawl.holds and not self.is_held_back:
            if self._waiting[0].cancelled():
                self._waiting.popleft()
            elif curi := frontier.lease(now):
                take_apart(curi)
                self.busy += 1
                self.documents += not curi.is_prerequisite
                self._waiting.popleft().set_result(curi)
            else:
                self._wake_at(frontier.next_wake(), now)
                return

    def _wake_at(self, due: float | None, now: float) -> None:
        if due is None or (self._timer and self._timer_due <= due):
            return
        if self._timer:
            self._timer.cancel()
        self._timer_due = due
        self._timer = asyncio.get_running_loop().call_later(max(due - now, 0.001), self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self.dispatch()
