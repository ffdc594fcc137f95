"""Loads archived pages without a window, and treats them as a crawl does: it waits, scrolls and may press."""

from collections import Counter
from dataclasses import dataclass, field

from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.engine.uri import CrawlURI
from toecrawl.jobs.launch.replay.answers import Answer, Answers
from toecrawl.jobs.output.archive.index import IndexEntry
from toecrawl.processors.fetch.browser.devtools import Message
from toecrawl.processors.fetch.browser.loading import MOST_RELOADS, Loading
from toecrawl.processors.fetch.browser.messages import SCRIPTS_OWN, UNSENT_KINDS, is_for_the_windows_icon
from toecrawl.processors.fetch.browser.tabs import Tab, Tabs
from toecrawl.processors.fetch.browser.visit import Visit
from toecrawl.processors.fetch.login.signs import is_logout_url

_MOST_DOCUMENTS = 25
_NO_FAULTS = ("scrolls", "form")


@dataclass
class Replayed:
    url: str
    capture: IndexEntry | None = None
    """That of the document which was shown in the end, after any redirects."""
    screenshot: bytes | None = None
    unanswered: dict[tuple[str, str], str] = field(default_factory=dict)
    """The cause, by each request's method and URL."""
    cuts: list[str] = field(default_factory=list)
    """Why it was not loaded to its end, in the words of `renderCut`."""


class _FromTheArchive(Loading):
    def __init__(self, tab: Tab, answers: Answers, order: BrowserOrder, result: Replayed) -> None:
        super().__init__(tab)
        self.may_press = not order.screenshot  # the picture would be of a list's last page
        self._answers, self._order, self._result = answers, order, result
        self._documents: Counter[str] = Counter()
        self._count = 0

    def _on_request(self, event: Message) -> None:
        url, kind = event["request"]["url"], event["resourceType"]
        is_page = kind == "Document" and event["frameId"] == self._tab.frame
        if kind in UNSENT_KINDS or self._submits_a_form(event) or (is_page and not self._may_go_to(url)):
            self._ignore(event)
        elif is_for_the_windows_icon(event) or not url.startswith("http"):
            self._fail(event)
        elif kind in SCRIPTS_OWN and self._polls.is_poll(url.partition("?")[0]):
            return  # left unanswered, so that it is not repeated
        elif self._count >= self._order.max_requests:
            self.cuts["requests"] = None
            self._fail(event)
        else:
            self._count += 1
            self.events += 1
            self._spawn(self._answer(event, is_page))

    def _may_go_to(self, url: str) -> bool:
        self._documents[url] += 1
        is_endless = self._documents[url] > MOST_RELOADS + 1 or self._documents.total() > _MOST_DOCUMENTS
        return not (is_endless or self.was_pressed)

    async def _answer(self, event: Message, is_page: bool) -> None:
        answer = await self._answers.to(event["request"], is_page)
        self._note(event["request"], answer)
        if answer.reply:
            self._result.capture = answer.capture if is_page else self._result.capture
            self._deliver(event, answer.reply)
        elif is_page:
            self._ignore(event)
        else:
            self._fail(event)

    def _note(self, request: Message, answer: Answer) -> None:
        self._polls.answered(request["url"].partition("?")[0], answer.capture.digest if answer.capture else "")
        if answer.lack and not is_logout_url(answer.url):  # a crawl never follows one, and nor may a patch
            self._result.unanswered[request["method"].replace("HEAD", "GET"), answer.url] = answer.lack


async def load_page(tabs: Tabs, answers: Answers, url: str, order: BrowserOrder) -> Replayed:
    """Load one page within the order's limits. Pages that share `answers` must be loaded one after another."""
    result, tab = Replayed(url), await tabs.take()
    loading = _FromTheArchive(tab, answers, order, result)
    try:
        rendering = await Visit(CrawlURI(url), tab, loading, order).run(None, ())
    finally:
        await loading.cancel()
        await tabs.give_back(tab, reuse=False)  # what one page stores would change what the next asks for
    result.screenshot, result.cuts = rendering.screenshot, [cut for cut in rendering.cuts if cut not in _NO_FAULTS]
    return result


async def take_picture(executable: str, answers: Answers, url: str, order: BrowserOrder) -> Replayed:
    tabs = Tabs(executable, 1)
    try:
        return await load_page(tabs, answers, url, order.model_copy(update={"screenshot": True}))
    finally:
        await tabs.close()
