"""Answers the requests of one page, and knows which of them are worth waiting for."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field

from multidict import CIMultiDict

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor
from toecrawl.engine.order.browser import BrowserOrder
from toecrawl.engine.request import Resource
from toecrawl.engine.status import DISREGARDED
from toecrawl.engine.web.urls import host_of, parse_url, without_userinfo
from toecrawl.processors.fetch.browser.devtools import Message
from toecrawl.processors.fetch.browser.loading import CONTEXT, LAST_MOMENT, MOST_RELOADS, Loading
from toecrawl.processors.fetch.browser.messages import (
    SCRIPTS_OWN,
    UNSENT_KINDS,
    is_for_the_windows_icon,
    lacks_permission,
    reply_for,
    resource_for,
)
from toecrawl.processors.fetch.browser.polls import LongPolls
from toecrawl.processors.fetch.browser.tabs import Tab
from toecrawl.processors.fetch.login.signs import is_logout_url
from toecrawl.processors.fetch.request import is_other_site


@dataclass(eq=False)
class _Request:
    event: Message
    resource: Resource
    waited: float = 0.0
    is_overdue: bool = False
    task: asyncio.Task[None] = field(init=False)

    @property
    def path(self) -> str:
        return self.resource.url.partition("?")[0]

    @property
    def is_scripts_own(self) -> bool:
        return self.event["resourceType"] in SCRIPTS_OWN

    @property
    def is_held_up(self) -> bool:
        return self.resource.progress is not None and self.resource.progress.is_held_up


class Traffic(Loading):
    def __init__(self, owner: Processor, curi: CrawlURI, tab: Tab, order: BrowserOrder, long_polls: LongPolls) -> None:
        super().__init__(tab)
        self.failures = 0
        self._owner, self._curi, self._order, self._long_polls = owner, curi, order, long_polls
        self._document = without_userinfo(curi.url.partition("#")[0])
        self._requests: set[_Request] = set()
        self._refused_before: Counter[str] = Counter()
        self._count = self._bytes = self._documents = 0

    def _on_request(self, event: Message) -> None:
        request, kind = event["request"], event["resourceType"]
        try:
            url = without_userinfo(parse_url(request["url"]))
            resource = resource_for(url, request, kind, varies_by_origin=self._is_prying(url, request))
        except ValueError:
            self.failures += kind not in UNSENT_KINDS
            self._fail(event)
            return
        if kind in UNSENT_KINDS or self._submits_a_form(event):
            self._ignore(event)
        elif kind == "Document" and event["frameId"] == self._tab.frame:
            self._spawn(self._navigate(event, url))
        elif is_for_the_windows_icon(event):
            self._fail(event)
        else:
            self._admit(_Request(event, resource))

    def _is_prying(self, url: str, request: Message) -> bool:
        """Whether another site's script could read the answer of a host that the crawl is logged in to."""
        origin, host, jars = CIMultiDict[str](request["headers"]).get("Origin"), host_of(url), self._owner.crawl.cookies
        return bool(origin and is_other_site(origin, host) and jars and jars.is_private(host))

    def _is_in_scope(self, url: str) -> bool:
        accepted, rule = self._owner.crawl.scope.decide(url, self._curi.hops + Hop.EMBED)
        if accepted and not is_logout_url(url):
            return True
        self._curi.log_dropped([Link(url, Hop.EMBED)], "logout" if accepted else rule)
        return False

    def _admit(self, request: _Request) -> None:
        if request.is_scripts_own and self._polls.is_poll(request.path):  # left unanswered, so that it is not repeated
            return
        self._count += 1
        if self._count > self._order.max_requests or self._bytes > self._order.max_bytes:
            self.cuts["requests" if self._count > self._order.max_requests else "bytes"] = None
            self._fail(request.event)
            return
        if not self._context.run(self._is_in_scope, request.resource.url):
            self._fail(request.event)
            return
        self.events += 1
        self._requests.add(request)
        request.task = self._spawn(self._answer(request))

    async def _navigate(self, event: Message, url: str) -> None:
        """Give the tab the page's own document. Any other that it wants is a page of its own, and is queued."""
        self.events += 1
        if self._documents and url == self._document and "#" not in self._curi.url:
            await self._tab.cookies.pull()
            self.wants_reload = self._tab.cookies.have_changed and not self._curi.lease.row.revisit
        if self._documents and (url != self._document or self.wants_reload or self._documents > MOST_RELOADS):
            if url != self._document and not is_logout_url(url):
                target = url + event["request"].get("urlFragment", "")
                self.links[target] = Link(target, Hop.LINK if self.was_pressed else Hop.REDIRECT, CONTEXT)
            self._ignore(event)
            return
        self._documents += 1
        curi = self._curi
        reply = await self._owner.offload(
            curi, reply_for, curi, event["request"], f"{curi.content_type}; charset={curi.charset}"
        )
        self._deliver(event, reply)

    async def _answer(self, request: _Request) -> None:
        event, cookies = request.event, self._tab.cookies
        try:
            if cookies.has_news(CIMultiDict[str](event["request"]["headers"]).get("Cookie", "")):
                await cookies.pull()
            answer = await self._load(request)
            self._note(request, answer)
            if answer.capture is None or answer.status < 200:
                self._fail(event)
                return
            sets_cookie = "Set-Cookie" in answer.headers and cookies.shows_site_of(answer.url)
            if sets_cookie or event["resourceType"] == "Document":
                await cookies.push(answer.url)
            reply = await self._owner.offload(answer, reply_for, answer, event["request"])
            self._bytes += len(reply["body"]) * 3 // 4
            self._deliver(event, reply)
        finally:
            self._requests.discard(request)

    async def _load(self, request: _Request) -> CrawlURI:
        fetcher, event = self._curi.fetcher, request.event
        assert fetcher
        request.resource.is_fresh = self._refused_before[request.resource.history_url] == 1
        answer = await fetcher.load(self._curi, request.resource)
        if lacks_permission(request.resource, answer):
            request.resource = resource_for(answer.url, event["request"], event["resourceType"], varies_by_origin=True)
            answer = await fetcher.load(self._curi, request.resource)
        return answer

    def _note(self, request: _Request, answer: CrawlURI) -> None:
        if answer.status in (401, 403) or (answer.redirect and "Set-Cookie" in answer.headers):
            self._refused_before[request.resource.history_url] += 1  # with a new cookie it may be let in
        if answer.may_retry or (answer.capture is None and answer.status not in DISREGARDED):
            self.failures += 1
            self._leave_to_the_queue(request.resource)
        elif request.is_scripts_own:
            self._long_polls.answered(request.path, request.waited)
        self._polls.answered(request.path, answer.payload_digest)

    def _leave_to_the_queue(self, resource: Resource) -> None:
        if resource.request is None:
            self.links.setdefault(resource.url, Link(resource.url, Hop.EMBED, CONTEXT))

    def pass_time(self, seconds: float) -> bool:
        """Give up the requests that have gone unanswered for too long. Returns whether the time counts for the page."""
        for request in [each for each in self._requests if not each.is_held_up and not each.is_overdue]:
            request.waited += seconds
            if request.waited > self._long_polls.patience(request.path, self._order.max_time / 3):
                self._lose_patience(request)
        return not any(request.is_held_up for request in self._requests)

    def _lose_patience(self, request: _Request) -> None:
        request.is_overdue = True
        self._changed.set()
        if request.is_scripts_own:  # probably a long poll, which would be repeated if it failed
            self._long_polls.missed(request.path)
            self._give_up(request)
        elif request.event["resourceType"] != "Media" and not request.resource.url.startswith(self._own_origin):
            self._fail(request.event)
            self._give_up(request)
        else:  # a large file, or a slow server that the page cannot do without
            request.is_overdue = request.event["resourceType"] not in ("Script", "Stylesheet", "Document")

    @property
    def _own_origin(self) -> str:
        return self._document[: self._document.index("/", 8) + 1]

    def _give_up(self, request: _Request) -> None:
        request.task.cancel()
        self._requests.discard(request)
        self.failures += 1
        if not request.is_scripts_own:
            self._leave_to_the_queue(request.resource)

    def _overdue(self) -> int:
        return sum(request.is_overdue for request in self._requests)

    async def close(self, seconds: float) -> None:
        """Give downloads so long to end, and a script's own requests only a moment. The others are broken off."""
        try:
            for share, are_scripts_own in (LAST_MOMENT, True), (seconds, False):
                due = [request for request in self._requests if request.is_scripts_own == are_scripts_own]
                if due and seconds:
                    await asyncio.wait([request.task for request in due], timeout=share)
                for request in self._requests.intersection(due):
                    self._give_up(request)
        finally:
            await self.cancel()
        if self._error:
            raise self._error
