"""One page in one tab: loading it, the job's steps, scrolling and pressing, all within the page's limits."""

import asyncio
import contextlib
import json
import time
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from toecrawl.engine.api import CrawlURI, Hop, Link
from toecrawl.engine.order.browser import BrowserOrder, BrowserStep
from toecrawl.engine.uri import MAX_BODY
from toecrawl.processors.fetch.browser.devtools import BrowserGone, DevToolsError, Message
from toecrawl.processors.fetch.browser.loading import CONTEXT, Loading
from toecrawl.processors.fetch.browser.tabs import WIDTH, Tab
from toecrawl.processors.fetch.script_cookies import ScriptCookies

MAX_LINKS = 100_000
MAX_SCREENSHOT_HEIGHT = 8192
_MAX_FRAMES = 20
_TICK = 0.1
_READING_SECONDS = 5.0
_OURS = "window[Symbol.for('toecrawl')]"

# The window is resized for a moment to take the picture, which would catch a layout's transitions half way.
_POSE = """{
    scrollTo({top: 0, left: 0, behavior: "instant"});
    const still = new CSSStyleSheet();
    still.replaceSync("*, ::before, ::after { transition: none !important }");
    document.adoptedStyleSheets.push(still);
}"""


class _Look(msgspec.Struct):
    """What a frame has done since it was last looked at. See `look` in activity.js."""

    grew: bool = False
    busy: float = 0
    links: list[str] = []
    embeds: list[str] = []


@dataclass
class Rendering:
    """What a visit got. `html` is None if the page could not be read."""

    html: str | None = None
    screenshot: bytes | None = None
    links: dict[str, Link] = field(default_factory=dict)
    cuts: dict[str, None] = field(default_factory=dict)
    """Why it was not rendered to its end."""
    failed_step: str = ""


class Visit:
    def __init__(self, curi: CrawlURI, tab: Tab, traffic: Loading, order: BrowserOrder) -> None:
        self._curi, self._tab, self._traffic, self._order = curi, tab, traffic, order
        self._result = Rendering(links=traffic.links, cuts=traffic.cuts)
        self._contexts: dict[str, int] = {}
        """Each frame's scripting context."""
        self._seconds = 0.0
        self._has_loaded = asyncio.Event()
        self._is_broken = asyncio.get_running_loop().create_future()

    def _on_event(self, method: str, event: Message) -> None:
        if method == "Runtime.executionContextCreated":
            about = event["context"].get("auxData", {})
            if about.get("isDefault"):
                self._contexts[about["frameId"]] = event["context"]["id"]
                self._traffic.events += 1
        elif method == "Page.frameDetached":
            self._contexts.pop(event["frameId"], None)
        elif method == "Page.frameNavigated" and event["frame"]["id"] == self._tab.frame:
            self._has_loaded.set()
        elif self._tab.is_broken and not self._is_broken.done():
            self._is_broken.set_result(None)
        else:
            self._traffic.on_event(method, event)

    async def run(self, jars: ScriptCookies | None, steps: Sequence[BrowserStep]) -> Rendering:
        tab, cuts = self._tab, self._result.cuts
        tab.listener = self._on_event
        driving = asyncio.create_task(self._drive(jars, steps))
        try:
            await self._keep_time(driving)
            if driving.done():
                with contextlib.suppress(DevToolsError):
                    driving.result()
            driving.cancel()
            if not tab.is_broken:
                await self._read_within_time()
        except BaseException:
            tab.is_broken = True
            raise
        finally:
            driving.cancel()
            tab.listener = None
        if tab.browser.devtools.is_closed:
            cuts["browser"] = None
        elif self._is_broken.done() or (self._result.html is None and not cuts):
            cuts["crash"] = None
        return self._result

    async def _keep_time(self, driving: asyncio.Task[None]) -> None:
        while not (driving.done() or self._is_broken.done()):
            if self._seconds > self._order.max_time:
                self._result.cuts["time"] = None
                return
            began = time.monotonic()
            await asyncio.wait([driving, self._is_broken], timeout=_TICK, return_when=asyncio.FIRST_COMPLETED)
            seconds = min(time.monotonic() - began, 5 * _TICK)  # a longer one is this process's own delay
            self._seconds += seconds * self._traffic.pass_time(seconds)

    async def _drive(self, jars: ScriptCookies | None, steps: Sequence[BrowserStep]) -> None:
        await self._tab.cookies.begin_page(jars, self._curi.url)
        if (await self._tab.ask("Page.navigate", url=self._curi.url, transitionType="link")).get("errorText"):
            self._result.cuts["refused"] = None
            return
        await self._has_loaded.wait()
        await self._settle()
        for number, step in enumerate(steps, 1):
            if failure := await self._take_step(step):
                self._result.failed_step = f"step {number} {failure}"
                self._result.cuts["step"] = None
                break
            await self._settle()
        growths = 0
        while not self._traffic.wants_reload and not self._traffic.is_spent:
            may_grow = growths < self._order.max_scrolls
            done = await self._advance(may_grow)
            if done == "more":
                self._result.cuts.update({"scrolls": None} if self._order.max_scrolls else {})
                break
            growths += done == "grew"
            if await self._settle() and not done:
                return
        await self._settle()

    async def _call(self, frame: str, expression: str) -> Any:
        """The value of the expression in the frame. None if it raises, or the frame is gone."""
        try:
            reply = await self._evaluate(frame, expression)
        except BrowserGone:
            raise
        except (DevToolsError, KeyError):
            return None
        return None if "exceptionDetails" in reply else reply["result"].get("value")

    async def _evaluate(self, frame: str, expression: str) -> Message:
        options = {"awaitPromise": True, "returnByValue": True, "contextId": self._contexts[frame]}
        return await self._tab.ask("Runtime.evaluate", expression=expression, **options)

    def _frames(self) -> list[str]:
        return [self._tab.frame, *[frame for frame in self._contexts if frame != self._tab.frame][:_MAX_FRAMES]]

    async def _look(self, frame: str, call: str = "look()") -> _Look:
        try:
            look = msgspec.convert(await self._call(frame, f"{_OURS}.{call}"), _Look)
        except msgspec.ValidationError:  # it is between two documents
            return _Look(busy=_TICK if frame == self._tab.frame else 0)
        links = self._result.links
        for urls, hop in (look.embeds, Hop.EMBED), (look.links, Hop.LINK):
            for url in urls[: max(0, MAX_LINKS - len(links))]:
                links.setdefault(url, Link(url, hop, CONTEXT))
        return look

    async def _settle(self) -> bool:
        """Wait until the page has drawn and idled with no request, timer or growth. Returns whether it already had."""
        traffic, was_quiet = self._traffic, True
        while True:
            was_quiet &= traffic.is_quiet
            await traffic.until_quiet()
            events = traffic.events
            looks = [await self._look(frame) for frame in self._frames()]
            if has_grown := any(look.grew for look in looks):
                traffic.page_changed()
            busy = max(look.busy for look in looks)
            if traffic.is_quiet and (traffic.is_spent or not (has_grown or busy or traffic.events != events)):
                return was_quiet
            was_quiet = False
            await asyncio.sleep(min(busy, _TICK))

    async def _advance(self, may_grow: bool) -> str:
        """Do the next thing in the first frame that has one left. See `advance` in behaviour.js for the words."""
        self._traffic.page_changed()
        for frame in self._frames():
            done = await self._call(frame, f"{_OURS}.advance({json.dumps(may_grow)}, {self._order.max_scrolls})")
            if done == "press" and not self._traffic.may_press:
                continue
            if done == "press":
                self._traffic.was_pressed = True
                done = await self._call(frame, f"{_OURS}.press()")
            if done == "form":
                self._result.cuts["form"] = None
            elif done:
                return str(done)
        return ""

    async def _take_step(self, step: BrowserStep) -> str:
        """Returns how the step failed, if it did."""
        self._traffic.was_pressed = True
        self._traffic.page_changed()
        selector, patience = step.wait_for or step.click, self._seconds + self._order.max_time / 3
        script = (
            f"return {_OURS}.find({json.dumps(selector)}, {json.dumps(bool(step.click))})" if selector else step.run
        )
        while True:
            try:
                result = "" if selector else ".then(() => true)"
                reply = await self._evaluate(self._tab.frame, f"(async () => {{{script}\n}})(){result}")
            except DevToolsError as error:
                return f"was broken off: {error}"
            if raised := reply.get("exceptionDetails"):
                return (
                    "raised " + str(raised.get("exception", {}).get("description", raised["text"])).partition("\n")[0]
                )
            if reply["result"].get("value"):
                return ""
            if self._seconds > patience:
                return f"found no {selector}"
            await asyncio.sleep(_TICK / 2)

    async def _read_within_time(self) -> None:
        """Read what the page has. If it does not answer, stop its script and try once more."""
        for _ in range(2):
            try:
                async with asyncio.timeout(min(_READING_SECONDS, self._order.max_time)):
                    await self._read()
                break
            except TimeoutError:
                self._result.cuts["hang"] = None
                self._tab.is_broken = True
                self._tab.tell("Runtime.terminateExecution")
            except DevToolsError:
                return
        if self._order.screenshot and self._result.html is not None and not self._tab.is_broken:
            try:
                async with asyncio.timeout(self._order.max_time):
                    self._result.screenshot = await self._take_screenshot()
            except (TimeoutError, DevToolsError):
                self._curi.annotate("noScreenshot")

    async def _read(self) -> None:
        await self._tab.cookies.pull()
        if not self._has_loaded.is_set():
            return
        html = await self._call(self._tab.frame, f"{_OURS}.markup().slice(0, {MAX_BODY // 4}).toWellFormed()")
        if isinstance(html, str):
            self._result.html = html
            self._result.cuts.update({"size": None} if len(html) >= MAX_BODY // 4 else {})
        for frame in self._frames() if self._result.cuts else ():
            await self._look(frame, "report()")

    async def _take_screenshot(self) -> bytes:
        await self._call(self._tab.frame, _POSE)
        height = (await self._tab.ask("Page.getLayoutMetrics"))["cssContentSize"]["height"]
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": min(max(height, 1), MAX_SCREENSHOT_HEIGHT), "scale": 1}
        picture = await self._tab.ask("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return b64decode(picture["data"])
