"""What a `Visit` needs of whoever answers its page's requests: the crawl's `Traffic`, or a replay of the archive."""

import abc
import asyncio
import contextlib
import contextvars
from collections.abc import Coroutine

from toecrawl.engine.api import Link
from toecrawl.processors.fetch.browser.devtools import DevToolsError, Message
from toecrawl.processors.fetch.browser.polls import Polls
from toecrawl.processors.fetch.browser.tabs import Tab
from toecrawl.processors.fetch.browser.transit import Transit

CONTEXT = "browser"
"""The context of the links that only the browser has seen."""
LAST_MOMENT = 1.0
MOST_RELOADS = 2


class Loading(abc.ABC):
    """Follows the requests of one page, and knows when it is quiet. A subclass answers them."""

    may_press = True
    """Whether "load more" and its like are pressed."""

    def __init__(self, tab: Tab) -> None:
        self.links: dict[str, Link] = {}
        """Where the page has tried to go, and what is left for the queues to fetch."""
        self.asked: dict[str, None] = {}
        self.cuts: dict[str, None] = {}
        self.events = 0
        """Rises with each sign that the page is still loading."""
        self.was_pressed = self.wants_reload = False
        self._tab = tab
        self._context = contextvars.copy_context()
        self._tasks: set[asyncio.Task[None]] = set()
        self._transit = Transit()
        self._polls = Polls()
        self._submitting: dict[str, str] = {}
        self._error: BaseException | None = None
        self._changed = asyncio.Event()

    @abc.abstractmethod
    def _on_request(self, event: Message) -> None:
        """Answer a `Fetch.requestPaused`, at once or in a task from `_spawn`."""

    @property
    def is_spent(self) -> bool:
        return "requests" in self.cuts or "bytes" in self.cuts

    def on_event(self, method: str, event: Message) -> None:
        if method == "Fetch.requestPaused":
            self._transit.arrived(event)
            self._on_request(event)
            self._changed.set()
        elif method == "Network.requestWillBeSent":
            if event["request"]["url"].startswith("http") and not self.is_spent:
                self._transit.sent(event)
                self.asked[event["request"]["url"]] = None
        elif method == "Network.responseReceived":
            self._transit.begun(event)
            self._changed.set()
        elif method in ("Network.loadingFinished", "Network.loadingFailed"):
            self.events += self._transit.received(event)
            self._changed.set()
        elif method == "Page.frameRequestedNavigation" and event["reason"].startswith("formSubmission"):
            self._submitting[event["frameId"]] = event["url"].partition("#")[0]

    def _submits_a_form(self, event: Message) -> bool:
        request = event["request"]
        is_submitted = self._submitting.get(event["frameId"]) == request["url"] or request["method"] != "GET"
        return bool(event["resourceType"] == "Document" and is_submitted)

    def page_changed(self) -> None:
        """The page has grown, or something was done to it, so its next requests are no polls."""
        self._polls = Polls()

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work, context=self._context.copy())
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and not isinstance(task.exception(), DevToolsError):
            self._error = self._error or task.exception()
        self._changed.set()

    def _fail(self, event: Message) -> None:
        self._tab.tell("Fetch.failRequest", requestId=event["requestId"], errorReason="Failed")
        if not self.is_spent:
            self._transit.answered(event)

    def _ignore(self, event: Message) -> None:
        """Answer with no content, which leaves a frame as it is."""
        self._tab.tell("Fetch.fulfillRequest", requestId=event["requestId"], responseCode=204)

    def _deliver(self, event: Message, reply: Message) -> None:
        self._tab.tell("Fetch.fulfillRequest", requestId=event["requestId"], **reply)
        self.events += 1
        self._transit.answered(event, len(reply["body"]))

    def pass_time(self, seconds: float) -> bool:
        """Note that time has passed. Returns whether it counts for the page."""
        return True

    def _overdue(self) -> int:
        """How many of the tasks are no longer waited for."""
        return 0

    def _seconds_to_wait(self) -> float:
        if self._error:
            raise self._error
        if len(self._tasks) > self._overdue():
            return LAST_MOMENT
        return self._transit.seconds_left()

    @property
    def is_quiet(self) -> bool:
        return self._seconds_to_wait() <= 0

    async def until_quiet(self) -> None:
        while (seconds := self._seconds_to_wait()) > 0:
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
