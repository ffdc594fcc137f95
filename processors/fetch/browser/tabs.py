"""A bounded pool of tabs. Tabs and the browser are replaced when they are old or broken, so memory stays flat."""

import asyncio
import logging
import os
from collections import Counter
from functools import cache
from importlib import resources
from typing import Any

from toecrawl.engine.api import CrawlError
from toecrawl.processors.fetch.browser.chromium import START_SECONDS, Chromium
from toecrawl.processors.fetch.browser.cookies import TabCookies
from toecrawl.processors.fetch.browser.devtools import DevToolsError, Listener, Message

PAGES_A_TAB = 100
PAGES_A_BROWSER = 1000
WIDTH, HEIGHT = 1280, 1024
_CLEARING_SECONDS = 5
_COLLECTED_EVERY = 10
_MOST_STARTS = 3
log = logging.getLogger(__name__)


@cache
def _page_script() -> str:
    folder = resources.files(__package__)
    parts = [(folder / f"{name}.js").read_text(encoding="utf-8") for name in ("activity", "content", "behaviour")]
    return "(() => {\n" + "\n".join(parts) + "\n})()"


class Tab:
    """A window with cookies and storage of its own. While it has no `listener`, its requests fail."""

    def __init__(self, browser: Chromium, context: str, frame: str, session: str) -> None:
        self.browser, self.frame = browser, frame
        self.listener: Listener | None = None
        self.pages = 0
        self.is_broken = False
        self.cookies = TabCookies(browser.devtools, context)
        self._context, self._session = context, session
        self._is_blank = asyncio.Event()
        browser.devtools.listeners[session] = self._on_event

    @classmethod
    async def open(cls, browser: Chromium) -> "Tab":
        ask = browser.devtools.ask
        context = (await ask("Target.createBrowserContext"))["browserContextId"]
        await ask("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
        window = {"newWindow": True, "width": WIDTH, "height": HEIGHT}
        target = (await ask("Target.createTarget", url="about:blank", browserContextId=context, **window))["targetId"]
        session = (await ask("Target.attachToTarget", targetId=target, flatten=True))["sessionId"]
        tab = cls(browser, context, target, session)
        await tab.ask("Page.enable")
        await tab.ask("Runtime.enable")
        await tab.ask("Network.enable", maxTotalBufferSize=1, maxResourceBufferSize=1, maxPostDataSize=1)
        await tab.ask("Page.addScriptToEvaluateOnNewDocument", source=_page_script())
        await tab.ask("Emulation.setFocusEmulationEnabled", enabled=True)
        await tab.ask("Fetch.enable")
        return tab

    async def ask(self, method: str, /, **params: Any) -> Message:
        return await self.browser.devtools.ask(method, self._session, **params)

    def tell(self, method: str, /, **params: Any) -> None:
        self.browser.devtools.tell(method, self._session, **params)

    def _on_event(self, method: str, event: Message) -> None:
        if method in ("gone", "Inspector.targetCrashed"):
            self.is_broken = True
            self._is_blank.set()
        if method == "Page.javascriptDialogOpening":
            self.tell("Page.handleJavaScriptDialog", accept=event["type"] == "beforeunload")
        elif self.listener:
            self.listener(method, event)
        elif method == "Fetch.requestPaused":
            self.tell("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted")
        elif method == "Page.frameNavigated" and event["frame"]["id"] == self.frame:
            self._is_blank.set()

    async def clear(self) -> None:
        """Leave the page, so that nothing more of it runs. A tab that will not is broken."""
        self._is_blank.clear()
        self.tell("Page.navigate", url="about:blank", transitionType="link")
        try:
            async with asyncio.timeout(_CLEARING_SECONDS):
                await self._is_blank.wait()
            if self.pages % _COLLECTED_EVERY == 0:  # left to itself, a busy tab keeps a hundred old pages
                self.tell("HeapProfiler.collectGarbage")
        except TimeoutError:
            self.is_broken = True

    def close(self) -> None:
        self.browser.devtools.listeners.pop(self._session, None)
        self.browser.devtools.tell("Target.disposeBrowserContext", browserContextId=self._context)


class Tabs:
    """Enter `places` before `take`, and leave it after `give_back`. The browser starts with the first tab."""

    def __init__(self, executable: str, size: int) -> None:
        self.places = asyncio.Semaphore(size)
        self._executable = executable
        self._browser: Chromium | None = None
        self._pages = 0
        self._idle: list[Tab] = []
        self._in_use: Counter[Chromium] = Counter()
        """Each browser that is not closed, with the number of its tabs that are taken."""
        self._opening = asyncio.Lock()

    async def take(self) -> Tab:
        async with self._opening:
            for _ in range(_MOST_STARTS):
                browser = await self._fit_browser()
                try:
                    tab = await self._tab_of(browser)
                except (DevToolsError, TimeoutError) as error:
                    log.debug("the browser opens no tab, and is replaced: %r", error)
                    browser.kill()
                    self._browser = None
                else:
                    self._in_use[browser] += 1
                    self._pages += 1
                    tab.pages += 1
                    return tab
        raise CrawlError(f"the browser {self._executable} starts, but opens no tab; name another in browser.executable")

    async def _fit_browser(self) -> Chromium:
        if self._browser is None or self._browser.devtools.is_closed or self._pages >= PAGES_A_BROWSER:
            if not self._in_use and os.geteuid() == 0:
                log.warning("the browser runs without its sandbox, since toecrawl runs as root")
            self._browser = await Chromium.start(self._executable)
            self._in_use[self._browser], self._pages, self._idle = 0, 0, []
        for old in [each for each, tabs in self._in_use.items() if each is not self._browser and not tabs]:
            await old.close()
            del self._in_use[old]
        return self._browser

    async def _tab_of(self, browser: Chromium) -> Tab:
        while self._idle:
            tab = self._idle.pop()
            if not tab.is_broken:
                return tab
            tab.close()
        async with asyncio.timeout(START_SECONDS):
            return await Tab.open(browser)

    async def give_back(self, tab: Tab, *, reuse: bool = True) -> None:
        """A tab that is reused keeps its cookies and storage."""
        reuse = reuse and tab.pages < PAGES_A_TAB
        try:
            if reuse and not tab.is_broken:
                await tab.clear()
            if tab.is_broken or not reuse or tab.browser is not self._browser:
                tab.close()
            else:
                self._idle.append(tab)
        finally:
            self._in_use[tab.browser] -= 1

    async def close(self) -> None:
        self._browser, self._idle = None, []
        while self._in_use:
            await self._in_use.popitem()[0].close()
