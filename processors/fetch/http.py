"""The `http` processor: one fetch, conditional if the URL has a history."""

import asyncio
import re
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING

from toecrawl.engine.api import CrawlURI, Processor, Stage, Status
from toecrawl.engine.scope.rules.responses import RuledOut
from toecrawl.engine.storage.history_entry import Revisit
from toecrawl.engine.uri import SMALL_BODY
from toecrawl.engine.warc.read_back import can_read_back, read_back
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.fetch.cookies.store import Jars
from toecrawl.processors.fetch.failure import FetchFailed
from toecrawl.processors.fetch.request import Headers, HttpRequest, JobHeaders
from toecrawl.processors.fetch.transport.client import HttpClient

if TYPE_CHECKING:
    from toecrawl.processors.fetch.login.logins import Logins

_TRUNCATION_NOTES = {"length": "lenTrunc", "time": "timeTrunc", "disconnect": "lostTrunc", "unspecified": "badChunk"}
NO_FILE = "a link redirects to it, but it is a page outside the prefixes"
_REFRESHES = re.compile(
    rb"""<meta(?=[^<>]{0,999}?=\s?["']?refresh)[^<>]{0,999}?=\s?["']?\s?[\d.]++\s?[;,]\s?[^"']""", re.IGNORECASE
)


def _is_a_page_of_its_own(curi: CrawlURI) -> bool:
    """Whether the response is a page, other than an attachment or one that says "your download will begin"."""
    if not (200 <= curi.status < 300 and curi.is_html):
        return False
    is_attached = curi.headers.get("Content-Disposition", "").lower().startswith("attachment")
    return not (is_attached or "url" in curi.headers.get("Refresh", "").lower() or _REFRESHES.search(curi.body_start))


class Http(Processor):
    """Fetches the URL, with the site's cookies. A redirect is not followed here, but queued like any link.

    It logs in where the job has credentials, and masks them before any other processor sees the exchange.
    """

    stage = Stage.FETCH
    warns_on_reshard = False

    async def open(self) -> None:
        self._client = self._open_client()
        self._headers = JobHeaders(self.crawl)
        self._jars = Jars(self.state)
        self._logins = self._open_logins() if self.crawl.order.credentials else None
        if self.crawl.order.uses_browser:
            from toecrawl.processors.fetch.script_cookies import ScriptCookies  # most jobs have none

            self.crawl.cookies = ScriptCookies(self._jars, self._headers, lambda: self._logins, self.crawl.clock)

    def _open_client(self) -> HttpClient:
        return HttpClient(self.crawl)

    def _open_logins(self) -> "Logins":
        from toecrawl.processors.fetch.login.logins import Logins  # most jobs have none

        return Logins(self, self._client, self._headers, self._jars)

    async def close(self) -> None:
        self._jars.save_all()
        if self._logins:
            self._logins.close()
        await self._client.close()

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.capture is None

    async def process(self, curi: CrawlURI) -> None:
        request = HttpRequest.of(curi)
        headers, secret = self._headers.for_host(curi.host)
        try:
            if secret or request.secrets or (self._logins and self._logins.covers_host(curi.host)):
                self._logins = self._logins or self._open_logins()
                capture = await self._logins.fetch(curi)
            else:
                conditional = await self._fetch_if_changed(curi, request, headers)
                capture = conditional or await self._fetch(curi, request, headers)
        except FetchFailed as failure:
            curi.finish(failure.status, failure.reason, retry=failure.retry)
            return
        except RuledOut as refusal:
            curi.finish(Status.OUT_OF_SCOPE, refusal.rule)
            return
        curi.receive(capture)
        if self.crawl.scope.wants_only_a_file(curi.url, curi.hops) and _is_a_page_of_its_own(curi):
            curi.capture = None
            curi.finish(Status.OUT_OF_SCOPE, NO_FILE)
        elif capture.truncated:
            curi.annotate(_TRUNCATION_NOTES[capture.truncated])
        self._jars.save(curi.host, may_be_dropped=curi.may_retry)
        if self._logins:
            self._logins.save(curi.host, may_be_dropped=curi.may_retry)

    async def _fetch_if_changed(self, curi: CrawlURI, request: HttpRequest, headers: Headers) -> Capture | None:
        """Make a conditional request. None if a plain one is needed, as when the old links cannot be read back."""
        known = curi.history
        if known is None or curi.custom_request or self.crawl.order.deduplicate == "never":
            return None
        validators = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
        conditions = {name.lower(): (name, value) for name, value in validators.items() if value}
        needs_body = known.holds_links or curi.resource is not None
        if not conditions or (needs_body and not can_read_back(self.crawl.folder, known.capture)):
            return None
        capture = await self._fetch(curi, request, headers | conditions)
        if capture.status == HTTPStatus.NOT_MODIFIED:
            read = partial(read_back, self.crawl.folder, known.capture, self.crawl.scratch)
            old = await asyncio.to_thread(read) if known.capture.size > SMALL_BODY else read()
            if old is None and needs_body:
                return None
            curi.archived, curi.revisit = old, Revisit("notModified", known.capture)
        return capture

    async def _fetch(self, curi: CrawlURI, request: HttpRequest, headers: Headers) -> Capture:
        cookies = self._jars.of(curi.host).header_for(curi.url, self.crawl.clock())
        watch = self.crawl.scope.watch(curi.url, curi.hops)
        sent = request.as_bytes(headers, cookies)
        capture = await self._client.fetch(split_url(curi.url)[0], sent, watch, curi.resource)
        if values := capture.headers.getall("Set-Cookie", None):
            self._jars.store(curi.host, curi.url, values, self.crawl.clock())
        return capture
