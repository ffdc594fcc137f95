import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

import xxhash

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.extract.links.page_base import resolver_of
from toecrawl.processors.extract.parsers.sitemap import ListedDates
from toecrawl.processors.extract.posts.processor import Posts
from toecrawl.processors.extract.text.dates import parse_date
from toecrawl.processors.postprocess.changes.reading import Content
from toecrawl.processors.postprocess.recrawl.change_rates import Habit, Habits
from toecrawl.processors.postprocess.recrawl.entries import Entry, find_entries
from toecrawl.processors.postprocess.recrawl.paging import other_pages, page_order, subject_of

_LISTS_A_SUBJECT, _BUILDS_A_HOST = 8, 32
_HUB_ENTRIES, _HUB_HOPS = 3, 2
_AT_ONCE = 1000
_NO_ENTRY: tuple[dict[str, int], bool, str] = ({}, False, "")
"""A subject's signature on each list, whether an entry counts its replies, and its title."""
_NO_LAST = ("", False, False)
"""A subject's last page, whether it has posts, and whether a link among its page numbers named that page."""


def _latest_meant(written: str, now: datetime) -> float:
    """A day without a time lasts until its end. A date in the future says nothing."""
    with contextlib.suppress(ValueError, OverflowError):
        if iso := parse_date(written, now):
            time = datetime.fromisoformat(iso)
            time = time if time.tzinfo else time.replace(tzinfo=UTC)
            if time < now + timedelta(days=1):
                return (time if "T" in iso else time + timedelta(days=1)).timestamp()
    return 0


def _is_near(curi: CrawlURI) -> bool:
    return curi.hops.count(Hop.LINK) <= _HUB_HOPS and Hop.PAGE not in curi.hops


def _listing(subject: str) -> str:
    return xxhash.xxh32_hexdigest(subject.encode())


def _read(curi: CrawlURI, now: datetime, builds: list[int], may_be_a_list: bool) -> tuple[set[str], dict[str, Entry]]:
    resolve = resolver_of(curi)
    has_posts = bool(curi.results.get(Posts))
    entries = find_entries(curi.dom, resolve, now, builds) if may_be_a_list or not has_posts else {}
    if has_posts and sum(entry.counts_replies for entry in entries.values()) < _HUB_ENTRIES:
        entries = {}
    entries.pop(subject_of(curi.url), None)
    return set(other_pages(curi.dom, curi.url, resolve)), entries


class Adaptive(Processor):
    """Follows a link to a known page only if that page has probably changed: by its habits, its date or its entry."""

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    async def open(self) -> None:
        self._habits, self._pass_number = Habits(self.state), self.crawl.pass_number

    def recrawl_priority(self, url: str, last_status: int | None) -> int | None:
        is_refused = last_status in (Status.ROBOTS_DISALLOWED, Status.TRAP)
        return None if is_refused else self._habits.priority(url, self._pass_number)

    def should_process(self, curi: CrawlURI) -> bool:
        """A page that was refused is still due."""
        return not is_transient(curi.status) and curi.status not in (401, 403)

    async def process(self, curi: CrawlURI) -> None:
        now = datetime.fromtimestamp(curi.fetched_at, UTC)
        own, pages, entries = subject_of(curi.url), set[str](), dict[str, Entry]()
        if curi.status == 200 and curi.is_html:
            # The rows of a list may have been taken for posts.
            may_be_a_list = f"front {own}" in self.state or (_is_near(curi) and f"entry {own}" not in self.state)
            builds = self.state.get(f"rows {curi.host}", [])
            pages, entries = await self.offload(curi, _read, curi, now, builds, may_be_a_list)
        for count, (url, written) in enumerate(curi.results.get(ListedDates, {}).items(), 1):
            self._habits.dated(url, written, _latest_meant(written, now))
            if count % _AT_ONCE == 0:
                await asyncio.sleep(0)
        self._note_builds(curi.host, entries)
        known_threads = {
            url for subject, entry in entries.items() if self._is_known(subject, entry) for url in entry.urls
        }
        later = [url for url in pages if page_order(url) > page_order(curi.url)]
        is_first = len(later) == len(pages)
        if is_first and later and len(entries) >= _HUB_ENTRIES:
            self._note_front(own, entries)
        changed = [subject for subject, entry in entries.items() if self._take_entry(curi, own, subject, entry)]
        if changed and later and self._habits.of(following := min(later, key=page_order)):
            self._habits.announce(following)  # the changes may go on there
        if curi.results.get(Posts) and self._habits.is_announced(curi.url):
            for url in filter(self._habits.of, later):  # it was not the last page after all
                self._habits.announce(url)
        self._note_last_page(curi, own, pages)
        self._note_fetch(curi, own, now, entries, bool(changed), is_first)
        await self._choose_links(curi, pages, known_threads)

    def _note_builds(self, host: str, entries: dict[str, Entry]) -> None:
        if len(entries) >= _HUB_ENTRIES:
            known = self.state.get(f"rows {host}", [])
            if new := {entry.build for entry in entries.values()} - {0, *known}:
                self.state[f"rows {host}"] = [*known, *sorted(new)][-_BUILDS_A_HOST:]

    def _note_front(self, own: str, entries: dict[str, Entry]) -> None:
        """Learns whether a reply brings a thread to the first page of this list."""
        before = self.state.get(f"front {own}", entries)
        for subject in entries.keys() - before:
            signature = self.state.get(f"entry {subject}", _NO_ENTRY)[0].get(_listing(own))
            if signature not in (None, entries[subject].signature):
                self.state[f"bumps {own}"] = True
        self.state[f"front {own}"] = list(entries)

    def _is_known(self, subject: str, entry: Entry) -> bool:
        """Whether it is a thread that was read before. Its title tells it from others of the same subject."""
        has_posts = self.state.get(f"last {subject}", _NO_LAST)[1]
        return bool(has_posts) and self.state.get(f"entry {subject}", _NO_ENTRY)[2] == entry.title

    def _take_entry(self, curi: CrawlURI, own: str, subject: str, entry: Entry) -> bool:
        """Whether it has changed. If so its thread's last page is announced, or else the page that it links to."""
        listing = _listing(own)
        signatures, counts_replies, _ = self.state.get(f"entry {subject}", _NO_ENTRY)
        last, has_posts, _ = self.state.get(f"last {subject}", _NO_LAST)
        habit = self._habits.of(last or entry.urls[0])
        if signatures.get(listing) == entry.signature and not (habit and entry.active_at > habit.fetched_at):
            return False
        signatures = dict([*(signatures | {listing: entry.signature}).items()][-_LISTS_A_SUBJECT:])
        self.state[f"entry {subject}"] = signatures, counts_replies or entry.counts_replies, entry.title
        for url in {last} if has_posts else {last, entry.urls[0]} - {""}:
            if self._habits.of(url):
                self._habits.announce(url)
            if url not in entry.urls and any(link.url in entry.urls for link in curi.links):
                curi.links.append(Link(url, context="last page"))
        return True

    def _note_last_page(self, curi: CrawlURI, own: str, pages: set[str]) -> None:
        old, has_posts = self.state.get(f"last {own}", _NO_LAST), bool(curi.results.get(Posts))
        last, had_posts, is_numbered = old
        if last == curi.url and (curi.status != 200 or (had_posts and not has_posts)):
            # The thread has shrunk, or a captcha stands in for it. So its entry leads to its start once more.
            del self.state[f"last {own}"]
            self.state.pop(f"entry {own}", None)
        elif pages or has_posts:
            # The number in a link to one post, as in `?t=5&p=1234`, says nothing of which page that is.
            numbered = [last] * is_numbered + sorted(pages)
            last = max(numbered, key=page_order) if numbered else min(last or curi.url, curi.url, key=page_order)
            if (new := [last, has_posts or had_posts, bool(numbered)]) != old:
                self.state[f"last {own}"] = new

    def _note_fetch(
        self, curi: CrawlURI, own: str, now: datetime, entries: dict[str, Entry], has_news: bool, is_first: bool
    ) -> None:
        old, content = self._habits.of(curi.url), curi.results.get(Content)
        if len(entries) >= _HUB_ENTRIES and old:
            digest = old.digest ^ has_news  # rows that only move from page to page are no change
        elif (curi.status == 304 or curi.payload_digest == curi.previous_digest) and old and not content:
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
                is_hub = is_first or (f"bumps {own}" not in self.state and self._lists_threads(entries))
        elif is_first and _is_near(curi):
            is_hub = True
        else:
            is_hub = (is_first or f"bumps {own}" not in self.state) and self._lists_threads(entries)
        habit = Habit(digest, 1, self._pass_number, now.timestamp(), is_listed)
        habit.is_hub = is_hub or ListedDates in curi.results
        self._habits.fetched(curi.url, habit, is_page=curi.is_html or not curi.hops.endswith(Hop.EMBED))

    def _lists_threads(self, entries: dict[str, Entry]) -> bool:
        return any(
            entry.counts_replies or self.state.get(f"last {subject}", _NO_LAST)[1] for subject, entry in entries.items()
        )

    async def _choose_links(self, curi: CrawlURI, pages: set[str], known_threads: set[str]) -> None:
        not_due = []
        for count, link in enumerate(curi.links, 1):
            if count % _AT_ONCE == 0:
                await asyncio.sleep(0)
            if link.hop == Hop.LINK and link.url in pages:
                link.hop = Hop.PAGE
            if self._pass_number > 1 and link.hop != Hop.REDIRECT and not self.crawl.is_known(link.url):
                priority = self._habits.priority(link.url, self._pass_number)
                # Some forums put the number of the index page into a thread's URL, which then only seems new.
                if priority is None or (link.url in known_threads and not self._habits.of(link.url)):
                    not_due.append(link)
                elif not self.crawl.order.topic:
                    link.priority += priority
        curi.drop_links(not_due, None)
