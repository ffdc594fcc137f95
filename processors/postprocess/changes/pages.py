"""Compares each page with what it said the last time."""

import time
import zlib
from functools import partial

from toecrawl.engine.api import CrawlURI, Hop, Processor
from toecrawl.engine.web.urls import canonical_key
from toecrawl.processors.extract.posts.processor import Posts
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.postprocess.changes.content import short_diff
from toecrawl.processors.postprocess.changes.readers import ExtractorHistory, is_built
from toecrawl.processors.postprocess.changes.reading import PageContent, TrackedRecord, read_content
from toecrawl.processors.postprocess.changes.records import RecordTracker

GONE = (404, 410)
_KEPT_CHARACTERS = 100_000
_WAS_GONE = "gone"


class PageComparer:
    """Compares pages with the state, which has each one's basis, digest, title, packed lines and last era."""

    def __init__(self, owner: Processor, extractors: ExtractorHistory) -> None:
        self._owner, self._crawl, self._state = owner, owner.crawl, owner.state
        self._extractors = extractors
        self.records = RecordTracker(owner.state, self._report)

    def _report(self, change: str, record: TrackedRecord, diff: str) -> None:
        if self._crawl.pass_number > 1:
            found = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._crawl.clock()))
            named = {"kind": record.kind, "id": record.id, "url": record.url, "title": record.title}
            self._owner.emit("changes", {"change": change, **named, "diff": diff, "found": found})

    async def _read(self, curi: CrawlURI) -> PageContent:
        return await self._owner.offload(curi, read_content, curi, set(self._extractors.templates))

    async def compare(self, curi: CrawlURI) -> None:
        key = canonical_key(curi.url)
        if curi.status in GONE:
            self._note_gone(curi, key)
            return
        content = curi.results[PageContent] = await self._read(curi)
        if Posts in curi.results:
            self._state.setdefault("posts since", self._extractors.era)
        old = self._stored(key) or await self._read_back(curi, content)
        stored = self._state.get(f"page {key}")
        era = stored[4] if stored else None
        if old and old.digest != content.digest and not content.records and self._is_blocked(curi, key):
            return
        is_comparable = partial(self._is_comparable, curi, None if old is None else era or 0)
        page = TrackedRecord("page", key, curi.url, content.title, [])
        is_new_payload = curi.payload_digest != curi.previous_digest or is_built(curi)
        if old is None or old.basis == _WAS_GONE:
            self._report_page("new", curi, page, short_diff([], content.lines))
        elif is_new_payload and old.digest != content.digest and old.basis in (content.basis, ""):
            # Without the old content, all that is known is that the payload is another.
            self._report_page("changed", curi, page, short_diff(old.lines, content.lines) if old.basis else "")
        if old is None or (old.basis, old.digest, era) != (content.basis, content.digest, self._extractors.era):
            packed = zlib.compress("\n".join(content.lines)[:_KEPT_CHARACTERS].encode(errors="replace"), 1)
            self._state[f"page {key}"] = content.basis, content.digest, content.title, packed, self._extractors.era
        self.records.page_read(key, content.records, curi.pass_number, is_comparable)

    def _is_blocked(self, curi: CrawlURI, key: str) -> bool:
        """Whether a captcha, or a login form where there were records, hides the page."""
        if not curi.is_html:
            return False
        return is_captcha(curi) or (self.records.are_on(key) and bool(curi.dom.xpath("//input[@type='password']")))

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

    def _report_page(self, change: str, curi: CrawlURI, page: TrackedRecord, diff: str) -> None:
        """Report a page, but not an embed or a sitemap: those come and go with each new look or new page of a site."""
        is_embed_or_sitemap = curi.hops.rstrip(Hop.REDIRECT).endswith((Hop.EMBED, Hop.MANIFEST))
        if not is_embed_or_sitemap or (curi.is_html and change != "gone"):
            self._report(change, page, diff)

    def _stored(self, key: str) -> PageContent | None:
        if (stored := self._state.get(f"page {key}")) is None:
            return None
        basis, digest, title, packed, _ = stored
        return PageContent(digest, basis, title, zlib.decompress(packed).decode().splitlines() if packed else [])

    async def _read_back(self, curi: CrawlURI, now: PageContent) -> PageContent | None:
        """The old content read back from the archive, for a page of which the state has nothing."""
        if not curi.previous_digest:
            return None
        if curi.payload_digest == curi.previous_digest:
            return now
        before = None if now.basis == "payload" else await self._crawl.read_back(curi.url)
        return await self._read(before) if before else PageContent(0, "")

    def _note_gone(self, curi: CrawlURI, key: str) -> None:
        old = self._stored(key)
        if old.basis != _WAS_GONE if old else curi.previous_digest:
            self._report_page("gone", curi, TrackedRecord("page", key, curi.url, old.title if old else "", []), "")
            self._state[f"page {key}"] = _WAS_GONE, 0, "", b"", self._extractors.era
            self.records.page_read(key, [], curi.pass_number, lambda _: True, is_gone=True)
