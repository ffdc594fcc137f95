"""Compares each page with what it said the last time."""

import asyncio
import time
import zlib
from functools import partial

from toecrawl.engine.api import CrawlURI, Hop, Processor
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import canonical_key
from toecrawl.processors.extract.posts.processor import Posts
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.postprocess.changes.content import short_diff, short_diffs
from toecrawl.processors.postprocess.changes.readers import ExtractorHistory, is_built
from toecrawl.processors.postprocess.changes.reading import PageContent, TrackedRecord, read_content
from toecrawl.processors.postprocess.changes.records import Change, KindTest, RecordTracker

GONE = (404, 410)
_WAS_GONE = "gone"
_RENDERED = ", rendered"
"""The end of the basis of a rendered page. Under `browser.mode: auto`, a page may be one in some passes only."""


def _asks_for_a_password(curi: CrawlURI) -> bool:
    return bool(curi.dom.xpath("//input[@type='password']"))


class PageComparer:
    """Compares pages with the state, which has each one's basis, digest, title, packed lines and last era."""

    def __init__(self, owner: Processor, extractors: ExtractorHistory, templates: list[str]) -> None:
        self._owner, self._crawl, self._state = owner, owner.crawl, owner.state
        self._extractors, self._templates = extractors, templates
        self._records = RecordTracker(owner.state)
        self._recording = asyncio.Lock()

    async def compare(self, curi: CrawlURI) -> None:
        key = canonical_key(curi.url)
        if curi.status in GONE:
            await self._note_gone(curi, key)
            return
        may_differ = curi.previous_digest != curi.payload_digest or is_built(curi)
        is_read_back = may_differ and bool(curi.previous_digest) and f"page {key}" not in self._state
        content = curi.results[PageContent] = await self._read(curi, is_read_back)
        if Posts in curi.results:
            self._state.setdefault("posts since", self._extractors.era)
        old = self._stored(key) or await self._read_back(curi, content)
        stored = self._state.get(f"page {key}")
        era = stored[4] if stored else None
        if old and old.digest != content.digest and not content.records and await self._is_blocked(curi, key):
            return
        page = TrackedRecord("page", key, curi.url, content.title, [])
        is_new_payload = curi.payload_digest != curi.previous_digest
        if old and old.basis.endswith(_RENDERED) == content.basis.endswith(_RENDERED):
            is_new_payload |= is_built(curi)
        is_read_alike = old and old.basis.removesuffix(_RENDERED) in (content.basis.removesuffix(_RENDERED), "")
        if old is None or old.basis == _WAS_GONE:
            await self._report_page(curi, Change("new", page, [], content.lines))
        elif is_new_payload and old.digest != content.digest and is_read_alike:
            # Without the old content, all that is known is that the payload is another.
            await self._report_page(curi, Change("changed", page, old.lines, content.lines if old.basis else []))
        new_era = self._extractors.era
        if old is None or (old.basis, old.digest, era) != (content.basis, content.digest, new_era):
            self._state[f"page {key}"] = content.basis, content.digest, content.title, content.packed, new_era
        is_comparable = partial(self._is_comparable, curi, None if old is None else era or 0)
        await self._note_records(curi, key, content.records, is_comparable)

    async def pass_ended(self, complete: bool) -> None:
        async for change in self._records.pass_ended(
            self._crawl.pass_number, complete, not self._crawl.order.is_adaptive
        ):
            await self._report(None, [change])

    async def _read(self, curi: CrawlURI, is_whole: bool) -> PageContent:
        content = await read_content(self._owner, curi, self._templates, is_whole)
        content.basis += _RENDERED if "rendered" in curi.annotations else ""
        return content

    async def _note_records(
        self, curi: CrawlURI, key: str, records: list[TrackedRecord], is_comparable: KindTest, is_gone: bool = False
    ) -> None:
        """The last step for a page: the lock is held until its writes are visible, since pages share records."""
        if records or self._records.are_on(key):
            async with self._recording:
                changes = await self._records.page_read(key, records, curi.pass_number, is_comparable, is_gone)
                await self._report(curi, changes)

    async def _report(self, curi: CrawlURI | None, changes: list[Change]) -> None:
        """Emit the changes with their diffs. In the first pass everything is new, and nothing is reported."""
        if self._crawl.pass_number == 1:
            return
        pairs = [(change.old, change.new) for change in changes if change.old and change.new]
        diffs = iter(await self._owner.offload(curi, short_diffs, pairs, pure=True) if pairs else ())
        found = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._crawl.clock()))
        async for change, record, old, new in paced(changes):
            diff = next(diffs) if old and new else short_diff(old, new)
            named = {"kind": record.kind, "id": record.id, "url": record.url, "title": record.title}
            self._owner.emit("changes", {"change": change, **named, "diff": diff, "found": found})

    async def _is_blocked(self, curi: CrawlURI, key: str) -> bool:
        """Whether a captcha, or a login form where there were records, hides the page."""
        if not curi.is_html:
            return False
        if is_captcha(curi):
            return True
        return self._records.are_on(key) and await self._owner.offload(curi, _asks_for_a_password, curi, pure=True)

    def _is_comparable(self, curi: CrawlURI, era: int | None, kind: str) -> bool:
        """Whether records of this kind are looked for as they were when the page was last read, if it ever was."""
        extractors = self._extractors
        if kind in extractors.templates:
            since = extractors.templates[kind][1]
        elif kind == "posts" and (Posts in curi.results or era == extractors.era):
            since = self._state.get("posts since", 0)
        else:
            return False
        if era is None:  # old records may have moved here from a page that has yet to be read in this way
            return not since or since < extractors.era or curi.pass_number > extractors.first_pass
        return era >= since

    async def _report_page(self, curi: CrawlURI, change: Change) -> None:
        """Report a page, but not an embed or a sitemap: those come and go with each new look or new page of a site."""
        is_embed_or_sitemap = curi.hops.rstrip(Hop.REDIRECT).endswith((Hop.EMBED, Hop.MANIFEST))
        if not is_embed_or_sitemap or (curi.is_html and change.change != "gone"):
            await self._report(curi, [change])

    def _stored(self, key: str) -> PageContent | None:
        if (stored := self._state.get(f"page {key}")) is None:
            return None
        basis, digest, title, packed, _ = stored
        return PageContent(digest, basis, title, zlib.decompress(packed).decode().splitlines() if packed else [])

    async def _read_back(self, curi: CrawlURI, now: PageContent) -> PageContent | None:
        """The old content read back from the archive, for a page of which the state has nothing."""
        if not curi.previous_digest:
            return None
        if curi.payload_digest == curi.previous_digest and not is_built(curi):
            return now
        before = None if now.basis == "payload" else await self._crawl.read_back(curi.url)
        if before is None:
            return now if curi.payload_digest == curi.previous_digest else PageContent(0, "")
        return await self._read(before, True)

    async def _note_gone(self, curi: CrawlURI, key: str) -> None:
        old = self._stored(key)
        if old.basis != _WAS_GONE if old else curi.previous_digest:
            page = TrackedRecord("page", key, curi.url, old.title if old else "", [])
            await self._report_page(curi, Change("gone", page, [], []))
            self._state[f"page {key}"] = _WAS_GONE, 0, "", b"", self._extractors.era
            await self._note_records(curi, key, [], lambda _: True, is_gone=True)
