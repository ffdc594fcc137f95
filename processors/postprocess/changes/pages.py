"""Compares each page with what it said the last time."""

import asyncio
import time
import zlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from toecrawl.engine.api import CrawlURI, Hop, Processor
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import canonical_key
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.document import article_of
from toecrawl.processors.extract.posts.processor import Posts, read_posts
from toecrawl.processors.extract.posts.thread import first_page_of
from toecrawl.processors.extract.text.address import plain_address
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.extract.text.notice import running_text, says_deleted
from toecrawl.processors.postprocess.changes.copies import Listed, is_a_utility_page, is_for_programs
from toecrawl.processors.postprocess.changes.diff import short_diff, short_diffs
from toecrawl.processors.postprocess.changes.lists import PagedLists
from toecrawl.processors.postprocess.changes.readers import DELETED, NOTICE, ExtractorHistory, is_built
from toecrawl.processors.postprocess.changes.reading import KEPT_CHARACTERS, PageContent, TrackedRecord, read_content
from toecrawl.processors.postprocess.changes.records import Change, KindTest, RecordTracker
from toecrawl.processors.postprocess.changes.targets import ARROW
from toecrawl.processors.postprocess.changes.verdict import (
    Verdict,
    are_same_fields,
    comparable_lines,
    have_other_posts,
    judge,
    went_and_came,
)
from toecrawl.processors.postprocess.recrawl.paging import series_of

GONE = (404, 410)
_WAS_GONE, _NEVER_READ = "gone", "never read"
_RENDERED = ", rendered"
"""The end of the basis of a rendered page. Under `browser.mode: auto`, a page may be one in some passes only."""
_NOTICE_PASSES, _NOTICE_SECONDS = 24, 7 * 86400
"""A notice that has stood for either is taken for the page."""
_HIDDEN = (
    "a notice that the site is busy or closed stood in the place of pages, so news on them may be missed; "
    "what they said is kept, and the next pass asks for them again"
)
_NOT_SHOWN = "The change is in a part of the page whose old text is not at hand."


class _Stored(NamedTuple):
    """A page's row in the state. Rows of the first release end at `era`, and their digests are of another kind."""

    basis: str
    digest: int = 0
    title: str = ""
    packed: bytes = b""
    era: int | None = None
    dateless: int = 0
    visited: float = 0
    address: str = ""
    before_posts: int | None = None

    @property
    def is_there(self) -> bool:
        return self.basis not in (_WAS_GONE, _NEVER_READ)

    @property
    def content(self) -> PageContent:
        text = zlib.decompress(self.packed).decode() if self.packed else ""
        content = PageContent(self.digest, self.basis, self.title, text.splitlines(), self.packed, self.dateless)
        content.visited, content.address, content.is_cut = self.visited, self.address, len(text) >= KEPT_CHARACTERS
        content.before_posts = self.before_posts
        return content


def _asks_for_a_password(curi: CrawlURI) -> bool:
    return bool(curi.dom.xpath("//input[@type='password']"))


def _says_deleted(curi: CrawlURI) -> bool:
    return curi.is_html and says_deleted(curi.dom.findtext(".//title") or "", "\n".join(running_text(curi)))


class PageComparer:
    """Compares pages with the state, which has a row for each URL. Changes are listed by the pages' addresses."""

    def __init__(self, owner: Processor, extractors: ExtractorHistory, templates: list[str]) -> None:
        self._owner, self._crawl, self._state = owner, owner.crawl, owner.state
        self._extractors, self._templates = extractors, templates
        self._records, self._listed = RecordTracker(owner.state), Listed(owner.state)
        self._lists = PagedLists(owner.state, lambda key: self._content_of(key).lines)
        self._recording = asyncio.Lock()

    async def compare(self, curi: CrawlURI) -> None:
        key = canonical_key(curi.url)
        stored = self._stored(key)
        if curi.status in GONE:
            await self._note_gone(curi, key, stored)
            return
        if is_for_programs(curi) and not any(map(curi.emitted, self._templates)):
            self._state.setdefault(f"for programs {key}", True)
            return
        may_differ = curi.previous_digest != curi.payload_digest or is_built(curi)
        is_outdated = bool(stored and stored.is_there and not stored.address)
        is_read_back = is_outdated or (stored is None and bool(curi.previous_digest))
        content = curi.results[PageContent] = await self._read(curi, is_read_back and may_differ)
        may_be_deleted = stored and not content.records and (stored.basis == _WAS_GONE or self._records.are_on(key))
        if may_be_deleted and await self._owner.offload(curi, _says_deleted, curi, pure=True):
            curi.annotate(DELETED)
            await self._note_gone(curi, key, stored)
            return
        if Posts in curi.results:
            self._state.setdefault("posts since", self._extractors.era)
        if is_read_back:
            old = await self._read_back(curi, content, stored)
        else:
            old = stored.content if stored and stored.is_there else None
        verdict = await self._judge(curi, old, content)
        was_read = old is not None or stored is not None
        may_be_blocked = was_read and verdict is not Verdict.SAME and not content.records
        is_blocked = may_be_blocked and await self._is_blocked(curi, key)
        if is_blocked or (verdict is Verdict.NOTICE and self._is_for_now(curi, key)):
            if verdict is Verdict.NOTICE and old is not None:
                self._owner.warn(NOTICE, _HIDDEN, curi.url)
            # The archive's last capture is now the stand-in, so the state has to keep what the page said.
            if old is None:
                self._store(key, PageContent(0, _NEVER_READ), self._extractors.era)
            elif is_read_back and (old.address or not is_outdated):
                self._store(key, old, stored.era if stored else 0)
            return
        content.has_changed = verdict is not Verdict.SAME
        change = await self._change(curi, key, old, content, verdict)
        row = content.basis, content.digest, self._extractors.era, content.address
        if not stored or (stored.basis, stored.digest, stored.era, stored.address) != row:
            self._store(key, content, self._extractors.era)
        last_era = (stored and stored.era) or 0
        is_comparable = partial(self._is_comparable, curi, last_era if was_read else None)
        is_news = _news_since(old, content) if is_outdated and old and old.address else None
        await self._note(curi, key, content, change, is_comparable, is_news)

    async def _change(
        self, curi: CrawlURI, key: str, old: PageContent | None, new: PageContent, verdict: Verdict
    ) -> Change | None:
        """What there is to list of a page that is taken as it is, which ends any notice on it."""
        notice_since = self._state.pop(f"notice {key}", (0, 0))[0]
        page = TrackedRecord("page", new.address, new.address, new.title, [])
        if old is None:
            was_always_so = verdict is Verdict.NOTICE and notice_since == 1
            is_known = was_always_so or self._goes_on(curi, new) or await self._is_known_elsewhere(key, new)
            return None if is_known else Change("new", page, [], new.lines)
        if not (verdict is Verdict.NOTICE or (new.has_changed and self._is_read_alike(curi, old, new))):
            return None
        sides = (replace(each, records=[]) for each in (old, new))
        removed, added = await self._owner.offload(curi, went_and_came, *sides, pure=True)
        if have_other_posts(old, new):
            if not self._crawl.is_full_pass:  # only a full pass lists a post as gone
                removed += self._records.lines_that_left(key, new.records)
            return Change("changed", page, removed, added) if removed or added else None
        if not (removed or added):
            new.is_paged = False  # its lines have moved within it, so there is nothing to wait for
            removed, added = comparable_lines(old, new)
        return Change("changed", page, removed, added)

    def _goes_on(self, curi: CrawlURI, new: PageContent) -> bool:
        """Whether a new page is a further one of a thread, or only repeats the first page of its series."""
        posts = curi.results.get(Posts)
        if posts and posts.layout and posts.layout.is_continued:
            return True
        first = self._stored(first_page_of(new.address)[0])
        return bool(first and first.is_there and first.address != new.address and (posts or first.digest == new.digest))

    def _content_of(self, key: str) -> PageContent:
        return (self._stored(key) or _Stored(_NEVER_READ)).content

    async def pass_ended(self, complete: bool) -> None:
        crawl = self._crawl
        async for key, change in self._lists.release():
            self._list_page(key, self._content_of(key), change, (await self._diffs(None, [change]))[0])
        async for change in self._records.pass_ended(crawl.pass_number, complete, crawl.is_full_pass, self._address_of):
            await self._report(None, [change])

    def _address_of(self, key: str) -> str:
        stored = self._stored(key)
        return (stored and stored.address) or plain_address(key)

    async def _read(self, curi: CrawlURI, is_whole: bool) -> PageContent:
        content = await read_content(self._owner, curi, self._templates, is_whole)
        content.basis += _RENDERED if "rendered" in curi.annotations else ""
        return content

    async def _judge(self, curi: CrawlURI, old: PageContent | None, new: PageContent) -> Verdict:
        if old is None:
            return Verdict.NOTICE if new.is_notice and not new.records else Verdict.CHANGED
        if old.digest == new.digest:
            return Verdict.SAME
        if new.basis == "payload":
            return Verdict.CHANGED
        old, new = (replace(each, records=[]) for each in (old, new))
        return await self._owner.offload(curi, judge, curi, old, new, pure=True)

    @staticmethod
    def _is_read_alike(curi: CrawlURI, old: PageContent, new: PageContent) -> bool:
        """Whether what differs is the page's doing, and not that of another extractor or of the browser."""
        is_new_payload = curi.payload_digest != curi.previous_digest
        if old.basis.endswith(_RENDERED) == new.basis.endswith(_RENDERED):
            is_new_payload |= is_built(curi)
        return is_new_payload and old.basis.removesuffix(_RENDERED) in (new.basis.removesuffix(_RENDERED), "")

    def _is_for_now(self, curi: CrawlURI, key: str) -> bool:
        """Note a notice. False once it has stood for so long that it is the page."""
        first_pass, since = self._state.setdefault(f"notice {key}", (curi.pass_number, curi.fetched_at))
        if curi.pass_number - first_pass >= _NOTICE_PASSES or curi.fetched_at - since >= _NOTICE_SECONDS:
            return False
        curi.annotate(NOTICE)
        return True

    async def _is_known_elsewhere(self, key: str, content: PageContent) -> bool:
        """Whether a URL that is new is only another address of a known page."""
        if self._crawl.pass_number == 1:
            return False
        copy = self._state.get(f"copy {content.address}", key)
        others = (self._stored(other) for other in {content.address, copy} - {key})
        if any(other and other.is_there for other in others):
            return True
        is_unread = content.address != key and not self._stored(content.address)
        return is_unread and await self._crawl.read_back(content.address) is not None

    async def _note(
        self,
        curi: CrawlURI,
        key: str,
        content: PageContent,
        change: Change | None,
        is_comparable: KindTest,
        is_news: Callable[[Change], bool] | None = None,
    ) -> None:
        """The last step for a page: the lock is held until its writes are visible, since pages share keys."""
        if change and not (curi.pass_number > 1 and self._is_listable(curi, change)):
            change = None
        if change and content.is_paged and self._lists.hold(series_of(content.address), key, change):
            change = None
        if not (change or content.records or self._records.are_on(key)):
            return
        diff = (await self._diffs(curi, [change]))[0] if change else ""
        async with self._recording:
            if change:
                self._list_page(key, content, change, diff)
            if is_news:
                self._records.forget(key, content.records, is_news)
            is_gone = content.basis == _WAS_GONE
            changes = await self._records.page_read(key, content.records, curi.pass_number, is_comparable, is_gone)
            news = [each async for each in paced(changes) if _is_real(each) and (not is_news or is_news(each))]
            await self._report(curi, news)

    def _list_page(self, key: str, content: PageContent, change: Change, diff: str) -> None:
        if not self._listed.is_repeat(key, content, self._crawl.pass_number, diff):
            self._emit(change, _NOT_SHOWN if change.change == "changed" and not diff else diff)

    async def _diffs(self, curi: CrawlURI | None, changes: list[Change]) -> list[str]:
        pairs = [(change.old, change.new) for change in changes if change.old and change.new]
        diffs = iter(await self._owner.offload(curi, short_diffs, pairs, pure=True) if pairs else ())
        return [next(diffs) if old and new else short_diff(old, new) async for _, _, old, new in paced(changes)]

    async def _report(self, curi: CrawlURI | None, changes: list[Change]) -> None:
        """Emit the changes with their diffs. In the first pass everything is new, and nothing is reported."""
        if self._crawl.pass_number > 1:
            async for change, diff in paced(zip(changes, await self._diffs(curi, changes), strict=True)):
                self._emit(change, diff)

    def _emit(self, change: Change, diff: str) -> None:
        record = change.record
        named = {"kind": record.kind, "id": record.id, "url": record.url, "title": record.title}
        found = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._crawl.clock()))
        self._owner.emit("changes", {"change": change.change, **named, "diff": diff, "found": found})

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

    @staticmethod
    def _is_listable(curi: CrawlURI, change: Change) -> bool:
        """Embeds and sitemaps come and go with each new look or new page of a site. Copies only repeat a page."""
        is_embed_or_sitemap = curi.hops.rstrip(Hop.REDIRECT).endswith((Hop.EMBED, Hop.MANIFEST))
        if is_embed_or_sitemap and not (curi.is_html and change.change != "gone"):
            return False
        return not is_a_utility_page(curi, change.record.url)

    def _stored(self, key: str) -> _Stored | None:
        row = self._state.get(f"page {key}")
        return _Stored(*row) if row else None

    def _store(self, key: str, content: PageContent, era: int | None) -> None:
        said = content.basis, content.digest, content.title, content.packed
        self._state[f"page {key}"] = (
            *said,
            era,
            content.dateless,
            content.visited,
            content.address or key,
            content.before_posts,
        )
        if content.address not in ("", key):
            self._state[f"copy {content.address}"] = key

    async def _read_back(self, curi: CrawlURI, now: PageContent, outdated: _Stored | None) -> PageContent | None:
        """The old content from the archive, for a page of which the state has nothing, or only an `outdated` row."""
        is_same_payload = curi.payload_digest == curi.previous_digest
        if is_same_payload and not is_built(curi):
            return None if now.is_notice and not outdated else now
        before = None if now.basis == "payload" else await self._crawl.read_back(curi.url)
        if outdated and (before is None or is_captcha(before)):
            old = outdated.content  # it has no lines for links, and no digest that can be compared
            links = [line for line in now.lines if ARROW in line]
            return replace(old, lines=old.lines + links, dateless=now.dateless, visited=now.visited)
        if before is None:  # all that is known is whether the payload is another
            return now if is_same_payload else PageContent(0, "")
        visit = datetime.fromtimestamp(curi.fetched_at, UTC)
        if outdated and before.is_html and Posts in curi.results:
            before.results[Posts] = await self._owner.offload(before, read_posts, before, visit, pure=True)
        if outdated and before.is_html and Article in curi.results:
            before.results[Article] = await self._owner.offload(before, article_of, before, pure=True)
        old = await self._read(before, True)
        return None if old.is_notice and not outdated else old

    async def _note_gone(self, curi: CrawlURI, key: str, stored: _Stored | None) -> None:
        if not (stored.is_there if stored else curi.previous_digest):
            return
        address = self._address_of(key)
        page = TrackedRecord("page", address, address, stored.title if stored else "", [])
        original = self._stored(address) if address != key else None
        is_listed = not (original and original.is_there) and f"for programs {key}" not in self._state
        content = PageContent(0, _WAS_GONE, address=address)
        self._store(key, content, self._extractors.era)
        await self._note(curi, key, content, Change("gone", page, [], []) if is_listed else None, lambda _: True)


def _is_real(change: Change) -> bool:
    return change.change != "changed" or change.record.kind == "posts" or not are_same_fields(change.old, change.new)


def _news_since(old: PageContent, new: PageContent) -> Callable[[Change], bool]:
    """For a page that an earlier release read last: tells the site's changes from what is only read differently now.

    `old` is the archived page as this release reads it.
    """
    digests = {record.key: record.digest for record in old.records}
    # A post without an id on its page may be stored under another than it gets when it is read afresh.
    old_texts, new_texts = set(digests.values()), {record.digest for record in new.records}

    def is_news(change: Change) -> bool:
        record = change.record
        if record.kind != "posts":
            return new.has_changed
        if change.change == "gone":
            return record.key in digests or not old_texts <= new_texts
        if change.change == "changed" and record.key not in digests:
            return record.digest not in old_texts
        return digests.get(record.key) != record.digest

    return is_news
