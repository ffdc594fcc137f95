"""The processor behind `recrawl.mode: adaptive`. A *series* is the pages of one thread or list."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import xxhash

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, Stage, Status
from toecrawl.engine.status import is_transient
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.links.page_base import resolver_of
from toecrawl.processors.extract.parsers.sitemap import ListedDates
from toecrawl.processors.extract.posts.processor import Posts
from toecrawl.processors.extract.text.dates import parse_date
from toecrawl.processors.postprocess.changes.readers import NOTICE
from toecrawl.processors.postprocess.changes.reading import PageContent
from toecrawl.processors.postprocess.recrawl.change_rates import ChangeRate, ChangeRates, StoredMatches
from toecrawl.processors.postprocess.recrawl.entries import ListingEntry, find_entries
from toecrawl.processors.postprocess.recrawl.paging import other_pages, page_order, series_of

_LISTS_A_SERIES, _LAYOUTS_A_HOST = 8, 32
_HUB_ENTRIES, _HUB_HOPS = 3, 2
_RECENT_SECONDS, _RECENT_PASSES = 7 * 86400, 3
"""A match is recent for the longer of these. So is a post: by its date, and by the pass in which it came."""
_NO_ENTRY: tuple[dict[str, int], bool, str] = ({}, False, "")
"""A series' signature on each list, whether an entry counts its replies, and its title."""
_NO_LAST = ("", False, False)
"""A series' last page, whether it has posts, and whether a link among its page numbers named that page."""


def _latest_meant(written: str, now: datetime) -> float:
    """The latest time that a written date can mean: a bare day lasts until its end. 0 for a date in the future."""
    with contextlib.suppress(ValueError, OverflowError):
        if iso := parse_date(written, now):
            time = datetime.fromisoformat(iso)
            time = time if time.tzinfo else time.replace(tzinfo=UTC)
            if time < now + timedelta(days=1):
                return (time if "T" in iso else time + timedelta(days=1)).timestamp()
    return 0


def _latest_date(posts: Posts, now: datetime) -> float:
    """When the latest of the posts was written. 0 if none has a date that is past."""
    tomorrow = (now + timedelta(days=2)).date().isoformat()
    latest = max((post.date for post in posts if post.date and post.date < tomorrow), default="")
    with contextlib.suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(latest)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return 0


def _is_near_a_seed(curi: CrawlURI) -> bool:
    return curi.hops.count(Hop.LINK) <= _HUB_HOPS and Hop.PAGE not in curi.hops


def _list_id(series: str) -> str:
    return xxhash.xxh32_hexdigest(series.encode())


class _Listing(NamedTuple):
    pages: set[str]
    """The other pages of the page's series."""
    later: list[str]
    """Those that come after it, in order."""
    last: str
    """The last of `pages`, if there are any."""
    entries: dict[str, ListingEntry]


def _read(curi: CrawlURI, now: datetime, layouts: list[int], may_be_a_list: bool, has_posts: bool) -> _Listing:
    resolve = resolver_of(curi)
    entries = find_entries(curi.dom, resolve, now, layouts) if may_be_a_list or not has_posts else {}
    if has_posts and sum(entry.counts_replies for entry in entries.values()) < _HUB_ENTRIES:
        entries = {}
    entries.pop(series_of(curi.url), None)
    pages, own_order = set(other_pages(curi.dom, curi.url, resolve)), page_order(curi.url)
    later = sorted((url for url in pages if page_order(url) > own_order), key=page_order)
    return _Listing(pages, later, max(sorted(pages), key=page_order, default=""), entries)


class Adaptive(Processor):
    """Follows a link to a known page only if it has probably changed: by its change rate, its date or its entry."""

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    async def open(self) -> None:
        recrawl = self.crawl.order.recrawl
        self._rates = ChangeRates(self.state, recrawl.reread_within if recrawl else 1)
        self._pass_number = self.crawl.pass_number
        self._recording = asyncio.Lock()

    def recrawl_priority(self, url: str, last_status: int | None) -> int | None:
        is_refused = last_status in (Status.ROBOTS_DISALLOWED, Status.TRAP)
        return None if is_refused and not self.crawl.is_full_pass else self._priority(url)

    def _priority(self, url: str) -> int | None:
        priority = self._rates.priority(url, self._pass_number, self.crawl.clock())
        return 0 if priority is None and self.crawl.is_full_pass else priority

    def should_process(self, curi: CrawlURI) -> bool:
        """Skip a page that was refused, failed or hidden by a notice, so that it stays due."""
        is_refused = is_transient(curi.status) or curi.status in (401, 403)
        return curi.method == "GET" and not is_refused and NOTICE not in curi.annotations

    async def process(self, curi: CrawlURI) -> None:
        now = datetime.fromtimestamp(curi.fetched_at, UTC)
        own = series_of(curi.url)
        listing = _Listing(set(), [], "", {})
        if curi.status == 200 and curi.is_html:
            # The rows of a list may have been taken for posts.
            may_be_a_list = f"front {own}" in self.state or (_is_near_a_seed(curi) and f"entry {own}" not in self.state)
            layouts, has_posts = self.state.get(f"rows {curi.host}", []), bool(curi.results.get(Posts))
            listing = await self.offload(curi, _read, curi, now, layouts, may_be_a_list, has_posts, pure=True)
        async for url, written in paced(curi.results.get(ListedDates, {}).items()):
            self._rates.note_listed_date(url, written, _latest_meant(written, now))
        # It is held until the writes are visible, since a thread's pages and its lists share keys.
        async with self._recording:
            async for url, found in paced(curi.results.get(StoredMatches, {}).items()):
                self._rates.mark_recent(url, datetime.fromisoformat(found).timestamp() + _RECENT_SECONDS)
            known = [entry async for series, entry in paced(listing.entries.items()) if self._is_known(series, entry)]
            await self._note_listing(curi, own, now, listing)
            await self._choose_links(curi, listing.pages, {url for entry in known for url in entry.urls})

    async def _note_listing(self, curi: CrawlURI, own: str, now: datetime, listing: _Listing) -> None:
        pages, later, _, entries = listing
        self._note_row_layouts(curi.host, entries)
        is_first = len(later) == len(pages)
        if is_first and later and len(entries) >= _HUB_ENTRIES:
            await self._note_first_page(own, entries)
        linked = {link.url for link in curi.links} if entries else set()
        changed = [self._compare_entry(curi, own, *each, linked) async for each in paced(entries.items())]
        if any(changed) and later and self._rates.of(later[0]):
            self._rates.mark_changed(later[0])  # the changes may go on there
        if curi.results.get(Posts) and self._rates.is_marked_changed(curi.url):
            async for url in paced(later):  # it was not the last page after all
                if self._rates.of(url):
                    self._rates.mark_changed(url)
        self._note_last_page(curi, own, listing.last)
        await self._note_fetch(curi, own, now, entries, any(changed), is_first)

    def _note_row_layouts(self, host: str, entries: dict[str, ListingEntry]) -> None:
        if len(entries) >= _HUB_ENTRIES:
            known = self.state.get(f"rows {host}", [])
            if new := {entry.layout for entry in entries.values()} - {0, *known}:
                self.state[f"rows {host}"] = [*known, *sorted(new)][-_LAYOUTS_A_HOST:]

    async def _note_first_page(self, own: str, entries: dict[str, ListingEntry]) -> None:
        """Learns whether a reply brings a thread to the first page of this list."""
        before = self.state.get(f"front {own}", entries)
        async for series in paced(entries.keys() - before):
            signature = self.state.get(f"entry {series}", _NO_ENTRY)[0].get(_list_id(own))
            if signature not in (None, entries[series].signature):
                self.state[f"bumps {own}"] = True
        self.state[f"front {own}"] = list(entries)

    def _is_known(self, series: str, entry: ListingEntry) -> bool:
        """Whether the entry is of a thread that was read before. Its title tells it from others of the same series."""
        has_posts = self.state.get(f"last {series}", _NO_LAST)[1]
        return bool(has_posts) and self.state.get(f"entry {series}", _NO_ENTRY)[2] == entry.title

    def _compare_entry(self, curi: CrawlURI, own: str, series: str, entry: ListingEntry, linked: set[str]) -> bool:
        """Whether the entry has changed. If so, mark its thread's last page as changed, or else its target."""
        list_id = _list_id(own)
        signatures, counts_replies, _ = self.state.get(f"entry {series}", _NO_ENTRY)
        last, has_posts, _ = self.state.get(f"last {series}", _NO_LAST)
        rate = self._rates.of(last or entry.urls[0])
        if signatures.get(list_id) == entry.signature and not (rate and entry.active_at > rate.fetched_at):
            return False
        signatures = dict([*(signatures | {list_id: entry.signature}).items()][-_LISTS_A_SERIES:])
        self.state[f"entry {series}"] = signatures, counts_replies or entry.counts_replies, entry.title
        for url in {last} if has_posts else {last, entry.urls[0]} - {""}:
            if self._rates.of(url):
                self._rates.mark_changed(url)
            if url not in entry.urls and not linked.isdisjoint(entry.urls):
                curi.links.append(Link(url, context="last page"))
                linked.add(url)
        return True

    def _note_last_page(self, curi: CrawlURI, own: str, last_linked: str) -> None:
        old, has_posts = self.state.get(f"last {own}", _NO_LAST), bool(curi.results.get(Posts))
        last, had_posts, is_numbered = old
        if last == curi.url and (curi.status != 200 or (had_posts and not has_posts)):
            # The thread has shrunk, or a captcha stands in for it. So its entry leads to its start once more.
            del self.state[f"last {own}"]
            self.state.pop(f"entry {own}", None)
        elif last_linked or has_posts:
            # The number in a link to one post, as in `?t=5&p=1234`, says nothing of which page that is.
            numbered = [last] if is_numbered else []
            numbered += [last_linked] if last_linked else []
            last = max(numbered, key=page_order) if numbered else min(last or curi.url, curi.url, key=page_order)
            if (new := [last, has_posts or had_posts, bool(numbered)]) != old:
                self.state[f"last {own}"] = new

    async def _note_fetch(
        self, curi: CrawlURI, own: str, now: datetime, entries: dict[str, ListingEntry], has_news: bool, is_first: bool
    ) -> None:
        old, content = self._rates.of(curi.url), curi.results.get(PageContent)
        is_same_payload = curi.status == 304 or curi.payload_digest == curi.previous_digest
        if len(entries) >= _HUB_ENTRIES and old:
            digest = old.digest ^ has_news  # rows that only move from page to page are no change
        elif old and (not content.has_changed if content else is_same_payload):
            digest = old.digest
        else:
            answer = curi.payload_digest if curi.status == 200 else f"{curi.status} {curi.redirect}"
            digest = content.digest if content else xxhash.xxh3_64_intdigest(answer.encode())
        signatures, counts_replies, _ = self.state.get(f"entry {own}", _NO_ENTRY)
        posts = curi.results.get(Posts)
        is_listed = len(entries) < _HUB_ENTRIES and (counts_replies if posts is None else bool(signatures and posts))
        if len(entries) < _HUB_ENTRIES:  # a hub that shows a captcha or an error for a while is still one
            is_hub = bool(old and old.is_hub and not posts and curi.status not in (301, 308, 404, 410))
            if entries and f"front {own}" in self.state:  # the short last page of a list
                is_hub = is_first or (f"bumps {own}" not in self.state and await self._lists_threads(entries))
        elif is_first and _is_near_a_seed(curi):
            is_hub = True
        else:
            is_hub = (is_first or f"bumps {own}" not in self.state) and await self._lists_threads(entries)
        rate = ChangeRate(digest, 1, last_pass=self._pass_number, fetched_at=now.timestamp(), is_listed=is_listed)
        rate.is_hub = is_hub or ListedDates in curi.results
        has_new_posts = bool(posts) and (digest != old.digest if old else self._pass_number > 1)
        if len(entries) < _HUB_ENTRIES and has_new_posts:
            rate.recent_through = self._pass_number + _RECENT_PASSES
        if len(entries) < _HUB_ENTRIES and posts:
            rate.recent_until = _latest_date(posts, now) + _RECENT_SECONDS
        if curi.emitted("matches"):
            rate.recent_until = max(rate.recent_until, now.timestamp() + _RECENT_SECONDS)
            rate.recent_through = self._pass_number + _RECENT_PASSES
        self._rates.fetched(curi.url, rate, is_page=curi.is_html or not curi.hops.endswith(Hop.EMBED))

    async def _lists_threads(self, entries: dict[str, ListingEntry]) -> bool:
        if any(entry.counts_replies for entry in entries.values()):
            return True
        return any([self.state.get(f"last {series}", _NO_LAST)[1] async for series in paced(entries)])

    async def _choose_links(self, curi: CrawlURI, pages: set[str], known_threads: set[str]) -> None:
        not_due = []
        async for link in paced(curi.links):
            if link.method != "GET":  # what is known of its URL is not known of it
                continue
            if link.hop == Hop.LINK and link.url in pages:
                link.hop = Hop.PAGE
            if self._pass_number > 1 and link.hop != Hop.REDIRECT and not self.crawl.is_known(link.url):
                priority = self._priority(link.url)
                # Some forums put the number of the index page into a thread's URL, which then only seems new.
                if priority is None or (link.url in known_threads and not self._rates.of(link.url)):
                    not_due.append(link)
                elif not self.crawl.order.topic:
                    link.priority += priority
        curi.drop_links(not_due, None)
