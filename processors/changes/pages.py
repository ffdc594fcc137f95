"""Compares each page with what it said the last time."""

import asyncio
import zlib
from functools import partial

from toecrawl.engine.crawl_log import utc
from toecrawl.engine.processor import Processor
from toecrawl.engine.state import staged_now
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.urls import canonical_key
from toecrawl.processors.changes.content import short_diff
from toecrawl.processors.changes.reading import Content, Record, read_content
from toecrawl.processors.changes.records import RecordBook
from toecrawl.processors.extract.turns import in_turn
from toecrawl.processors.fetch.recall import recall

GONE = (404, 410)
_KEPT_CHARACTERS = 100_000
_WAS_GONE = "gone"


class Comparer:
    """The state has each page's basis, digest, title and packed lines, and the pass of its last change."""

    def __init__(self, owner: Processor, template_names: set[str]) -> None:
        self._owner, self._crawl, self._state, self._template_names = owner, owner.crawl, owner.state, template_names
        self.records = RecordBook(owner.state, self._report)

    def _report(self, change: str, record: Record, diff: str) -> None:
        if staged_now().pass_number > 1:
            found = utc(int(self._crawl.clock())) + "Z"
            named = {"kind": record.kind, "id": record.id, "url": record.url, "title": record.title}
            self._owner.emit("changes", {"change": change, **named, "diff": diff, "found": found})

    async def _read(self, curi: CrawlURI) -> Content:
        read = partial(read_content, curi, self._template_names)
        return await in_turn(self._crawl, curi.host, read) if curi.is_large else read()

    async def compare(self, curi: CrawlURI) -> None:
        key = canonical_key(curi.url)
        if curi.status in GONE:
            self._note_gone(curi, key)
            return
        content = curi.results[Content] = await self._read(curi)
        old = self._stored(key) or await self._archived(curi, content)
        page = Record("page", key, curi.url, content.title, [])
        if old is None or old.basis == _WAS_GONE:
            self._report_page("new", curi, page, short_diff([], content.lines))
        elif old.digest != content.digest and old.basis in (content.basis, "") and not curi.is_as_archived:
            # Without the old content, all that is known is that the payload is another.
            self._report_page("changed", curi, page, short_diff(old.lines, content.lines) if old.basis else "")
        if (
            old is None
            or (old.basis, old.digest) != (content.basis, content.digest)
            or f"page {key}" not in self._state
        ):
            packed = zlib.compress("\n".join(content.lines)[:_KEPT_CHARACTERS].encode(errors="replace"), 1)
            self._state[f"page {key}"] = content.basis, content.digest, content.title, packed, curi.staged.pass_number
        self.records.page_read(key, content.records, curi.staged.pass_number)

    def _report_page(self, change: str, curi: CrawlURI, page: Record, diff: str) -> None:
        """Style sheets and images come and go with every new look of a site, and sitemaps with every new page."""
        if not curi.hops.rstrip("R").endswith(("E", "M")) or (curi.is_html and change != "gone"):
            self._report(change, page, diff)

    def _stored(self, key: str) -> Content | None:
        if (stored := self._state.get(f"page {key}")) is None:
            return None
        basis, digest, title, packed, _ = stored
        return Content(digest, basis, title, zlib.decompress(packed).decode().splitlines() if packed else [])

    async def _archived(self, curi: CrawlURI, now: Content) -> Content | None:
        """For a page that has not been read before, since the job did not say that it would come back."""
        if curi.history is None:
            return None
        if curi.is_as_archived:
            return now
        if now.basis == "payload" or not (
            capture := await asyncio.to_thread(recall, self._crawl.folder, curi.history.capture)
        ):
            return Content(0, "")
        before = CrawlURI(curi.url)
        before.receive(capture)
        return await self._read(before)

    def _note_gone(self, curi: CrawlURI, key: str) -> None:
        old = self._stored(key)
        if old.basis != _WAS_GONE if old else curi.history:
            self._report_page("gone", curi, Record("page", key, curi.url, old.title if old else "", []), "")
            self._state[f"page {key}"] = _WAS_GONE, 0, "", b"", curi.staged.pass_number
            self.records.page_read(key, [], curi.staged.pass_number, is_gone=True)
