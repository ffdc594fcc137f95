import asyncio
from http import HTTPStatus
from typing import TYPE_CHECKING

from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.scope.rules.responses import RuledOut
from toecrawl.engine.status import Status
from toecrawl.engine.storage.history import Revisit
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warc.read_back import can_recall, recall
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.fetch.cookies.store import Jars
from toecrawl.processors.fetch.request import Headers, JobHeaders, Request
from toecrawl.processors.fetch.transport.client import FetchFailed, HttpClient

if TYPE_CHECKING:
    from toecrawl.processors.fetch.login.file_session import ReadCookies
    from toecrawl.processors.fetch.login.logins import Logins

_RECALLED_ON_THE_LOOP = 256 << 10
_TRUNCATION_NOTES = {"length": "lenTrunc", "time": "timeTrunc", "disconnect": "lostTrunc", "unspecified": "badChunk"}


class Http(Processor):
    """Fetches the URL, with the site's cookies. A redirect is not followed here, but queued like any link.

    It logs in where the job has credentials, and masks them before any other processor sees the exchange.
    """

    stage = Stage.FETCH
    read_cookies: "ReadCookies | None" = None
    """Set when the job is checked, since only the job knows where its files are."""

    async def open(self) -> None:
        self._client = HttpClient(self.crawl)
        self._headers, self._jars = JobHeaders(self.crawl), Jars(self.state)
        self._logins = self._open_logins() if self.crawl.order.credentials else None

    def _open_logins(self) -> "Logins":
        from toecrawl.processors.fetch.login.logins import Logins  # most jobs have none

        return Logins(self.crawl, self.state, self._client, self._headers, self._jars, self.read_cookies)

    async def close(self) -> None:
        self._jars.save_all()
        if self._logins:
            self._logins.close()
        await self._client.close()

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.capture is None

    async def process(self, curi: CrawlURI) -> None:
        headers, secret = self._headers.for_host(curi.host)
        try:
            if secret or (self._logins and self._logins.covers_host(curi.host)):
                self._logins = self._logins or self._open_logins()
                capture = await self._logins.fetch(curi)
            else:
                capture = await self._fetch_if_changed(curi, headers) or await self._fetch(curi, headers)
        except FetchFailed as failure:
            curi.finish(failure.status, failure.reason, retry=failure.retry)
            return
        except RuledOut as refusal:
            curi.finish(Status.OUT_OF_SCOPE, refusal.rule)
            return
        curi.receive(capture)
        if capture.truncated:
            curi.annotate(_TRUNCATION_NOTES[capture.truncated])
        self._jars.save(curi.host, may_be_dropped=curi.may_retry)
        if self._logins:
            self._logins.save(curi.host, may_be_dropped=curi.may_retry)

    async def _fetch_if_changed(self, curi: CrawlURI, headers: Headers) -> Capture | None:
        """None if it has to be asked for outright: a page's links must be found again, here or in the archive."""
        known, folder = curi.history, self.crawl.folder
        if known is None or self.crawl.order.deduplicate == "never":
            return None
        validators = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
        conditions = {name.lower(): (name, value) for name, value in validators.items() if value}
        if not conditions or (known.holds_links and not can_recall(folder, known.capture)):
            return None
        capture = await self._fetch(curi, headers | conditions)
        if capture.status == HTTPStatus.NOT_MODIFIED:
            is_small = known.capture.size < _RECALLED_ON_THE_LOOP
            old = recall(folder, known.capture) if is_small else await asyncio.to_thread(recall, folder, known.capture)
            if old is None and known.holds_links:
                return None
            curi.recalled, curi.revisit = old, Revisit("notModified", known.capture)
        return capture

    async def _fetch(self, curi: CrawlURI, headers: Headers) -> Capture:
        cookies = self._jars.of(curi.host).header_for(curi.url, self.crawl.clock())
        watch = self.crawl.scope.watch(curi.url, curi.hops)
        capture = await self._client.fetch(split_url(curi.url)[0], Request.of(curi).as_bytes(headers, cookies), watch)
        if values := capture.headers.getall("Set-Cookie", None):
            self._jars.store(curi.host, curi.url, values, self.crawl.clock())
        return capture
