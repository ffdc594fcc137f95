"""A browser window on the archive. All its tabs, frames and workers are answered from there."""

import asyncio
import contextlib
import html
from collections.abc import Callable

from toecrawl.jobs.launch.replay.answers import Answer, Answers
from toecrawl.processors.fetch.browser.chromium import Chromium
from toecrawl.processors.fetch.browser.devtools import BrowserGone, DevTools, Message
from toecrawl.processors.fetch.browser.messages import UNSENT_KINDS, is_for_the_windows_icon, reply_of
from toecrawl.processors.fetch.browser.tabs import HEIGHT, WIDTH

OnLack = Callable[[str, str, str], None]
"""A callback that takes the method and URL of a request that the archive could not answer, and the cause."""
_NOTICE = """<!doctype html><meta charset=utf-8><title>Not replayed</title>
<body style="font: 1rem/1.5 system-ui; margin: 3rem"><h1>Not replayed</h1><p>{}<p>{}."""


def _notice(answer: Answer, request: Message) -> Message:
    page = _NOTICE.format(html.escape(answer.url), html.escape(answer.lack[:1].upper() + answer.lack[1:]))
    return reply_of(404, [("Content-Type", "text/html")], page.encode(errors="replace"), request)


class _Window:
    def __init__(self, devtools: DevTools, answers: Answers, on_lack: OnLack, tasks: asyncio.TaskGroup) -> None:
        self.closed = asyncio.Event()
        self._devtools, self._answers, self._on_lack, self._tasks = devtools, answers, on_lack, tasks
        self._tabs: set[str] = set()

    def on_event(self, method: str, event: Message) -> None:
        if method == "Fetch.requestPaused":
            self._tasks.create_task(self._answer(event))
        elif method == "Target.targetCreated" and event["targetInfo"]["type"] == "page":
            self._tabs.add(event["targetInfo"]["targetId"])
        elif method == "Target.targetDestroyed" and event["targetId"] in self._tabs:
            self._tabs.remove(event["targetId"])
            if not self._tabs:
                self.closed.set()
        elif method == "gone":
            self.closed.set()

    async def _answer(self, event: Message) -> None:
        if self.closed.is_set():
            return
        request, is_document = event["request"], event["resourceType"] == "Document"
        answer = await self._answers.to(request, is_document and event.get("frameId") in self._tabs)
        if answer.lack and event["resourceType"] not in UNSENT_KINDS and not is_for_the_windows_icon(event):
            self._on_lack(request["method"], answer.url, answer.lack)
        if reply := answer.reply or (is_document and _notice(answer, request)):
            self._devtools.tell("Fetch.fulfillRequest", requestId=event["requestId"], **reply)
        else:
            self._devtools.tell("Fetch.failRequest", requestId=event["requestId"], errorReason="Failed")


async def browse(browser: Chromium, answers: Answers, url: str, on_lack: OnLack) -> None:
    """Open a window at the URL, and answer the browser until its last tab is closed."""
    devtools = browser.devtools
    async with asyncio.TaskGroup() as tasks:
        window = _Window(devtools, answers, on_lack, tasks)
        devtools.listeners[""] = window.on_event
        try:
            with contextlib.suppress(BrowserGone):
                await devtools.ask("Target.setDiscoverTargets", discover=True)
                await devtools.ask("Fetch.enable", patterns=[{"urlPattern": "http*"}])
                await devtools.ask("Target.createTarget", url=url, newWindow=True, width=WIDTH, height=HEIGHT)
                await window.closed.wait()
        finally:
            devtools.listeners.pop("", None)
