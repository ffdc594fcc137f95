import asyncio
import contextlib
from datetime import UTC, datetime, timedelta
from functools import partial

import xxhash

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.state import staged_now
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.uri import CrawlURI
from toecrawl.processors.changes.reading import Content
from toecrawl.processors.content.dates import parse_date
from toecrawl.processors.content.posts.processor import Posts
from toecrawl.processors.extract.page_base import resolver_of
from toecrawl.processors.extract.sitemap import ListedDates
from toecrawl.processors.extract.turns import in_turn
from toecrawl.processors.recrawl.entries import Entry, find_entries
from toecrawl.processors.recrawl.habits import Habit, Habits
from toecrawl.processors.recrawl.paging import other_pages, page_order, subject_of

_LISTS_A_SUBJECT = 8
_HUB_ENTRIES, _HUB_HOPS = 3, 2
_AT_ONCE = 1000
_NO_ENTRY: tuple[dict[str, int], bool, str] = ({}, False, "")
"""A subject's signature on each list, whether an entry counts its replies, and its title."""
_BYTES_ON_THE_LOOP = 65_536


def _latest_meant(written: str, now: datetime) -> float:
    """A day without a time lasts until its end. A date in the future says nothing."""
    with contextlib.suppress(ValueError, OverflowError):
        if iso := parse_date(written, now):
            time = datetime.fromisoformat(iso)
            time = time if time.tzinfo else time.replace(tzinfo=UTC)
            if time < now + timedelta(days=1):
                return (time if "T" in iso else time + timedelta(days=1)).timestamp()
    return 0


def _read(curi: CrawlURI, now: datetime) -> tuple[set[str], dict[str, Entry]]:
    resolve = resolver_of(curi)
    entries = {} if curi.results.get(Posts) else find_entries(curi.dom, resolve, now)
    entries.pop(subject_of(curi.url), None)
    return set(other_pages(curi.dom, curi.url, resolve)), entries


class Adaptive(Processor):
    """Follows a link to a known page only if that page has probably changed: by its habits, its date or its entry."""

    stage = Stage.POSTPROCESS

    async def open(self) -> None:
        self._habits, self._pass_number = Habits(self.state), staged_now().pass_number
        self.crawl.priority_again = self._priority_again

    def _priority_again(self, url: str, last_status: int | None) -> int | None:
        is_refused = last_status in (Status.ROBOTS_DISALLOWED, Status.TRAP)
        return None if is_refused else self._habits.priority(url, self._pass_number)

    def should_process(self, curi: CrawlURI) -> bool:
        """A page that was refused is still due."""
        return not is_transient(curi.status) and curi.status not in (401, 403)

    async def process(self, curi: CrawlURI) -> None:
        now = datetime.fromtimestamp(curi.fetch_started or self.crawl.clock(), UTC)
        pages, entries = set[str](), dict[str, Entry]()
        if curi.status == 200 and curi.is_html:
            read = partial(_read, curi, now)
            pages, entries = (
                await in_turn(self.crawl, curi.host, read) if len(curi.opening) > _BYTES_ON_THE_LOOP else read()
            )
        for count, (url, written) in enumerate(curi.results.get(ListedDates, {}).items(), 1):
            self._habits.dated(url, written, _latest_meant(written, now))
            if count % _AT_ONCE == 0:
                await asyncio.sleep(0)
        own = subject_of(curi.url)
        known_threads = {
            url for subject, entry in entries.items() if self._is_known(subject, entry) for url in entry.urls
        }
        changed = [subject for subject, entry in entries.items() if self._take_entry(curi, own, subject, entry)]
        later = [url for url in pages if page_order(url) > page_order(curi.url)]
        if changed and later and self._habits.of(following := min(later, key=page_order)):
            self._habits.announce(following)  # the changes may go on there
        self._note_last_page(curi, own, pages)
        self._note_fetch(curi, own, now, entries, bool(changed), is_first=len(later) == len(pages))
        await self._choose_links(curi, pages, known_threads)

    def _is_known(self, subject: str, entry: Entry) -> bool:
        """Whether it is a thread that was read before. Its title tells it from others of the same subject."""
        has_posts = self.state.get(f"last {subject}", ("", False))[1]
        return bool(has_posts) and self.state.get(f"entry {subject}", _NO_ENTRY)[2] == entry.title

    def _take_entry(self, curi: CrawlURI, own: str, subject: str, entry: Entry) -> bool:
        """Whether it has changed. If so its thread's last page is announced, or else the page that it links to."""
        listing = xxhash.xxh32_hexdigest(own.encode())
        signatures, counts_replies, _ = self.state.get(f"entry {subject}", _NO_ENTRY)
        last, has_posts = self.state.get(f"last {subject}", ("", False))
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
        old = self.state.get(f"last {own}")
        if old and old[0] == curi.url and curi.status != 200:
            del self.state[f"last {own}"]  # the thread has shrunk, so the next change is looked for from its start
            self.state.pop(f"entry {own}", None)
        elif pages or curi.results.get(Posts):
            last = max([*(old or [])[:1], curi.url, *sorted(pages)], key=page_order)
            if (new := [last, bool(curi.results.get(Posts)) or bool(old and old[1])]) != old:
                self.state[f"last {own}"] = new

    def _note_fetch(
        self, curi: CrawlURI, own: str, now: datetime, entries: dict[str, Entry], has_news: bool, is_first: bool
    ) -> None:
        old, content = self._habits.of(curi.url), curi.results.get(Content)
        if len(entries) >= _HUB_ENTRIES and old:
            digest = old.digest ^ has_news  # rows that only move from page to page are no change
        elif curi.revisit and old and not content:
            digest = old.digest
        else:
            answer = (
                curi.capture.payload_digest if curi.capture and curi.status == 200 else f"{curi.status} {curi.redirect}"
            )
            digest = content.digest if content else xxhash.xxh3_64_intdigest(answer.encode())
        signatures, counts_replies, _ = self.state.get(f"entry {own}", _NO_ENTRY)
        is_listed = len(entries) < _HUB_ENTRIES and (counts_replies or bool(signatures and curi.results.get(Posts)))
        is_near = curi.hops.count(Hop.LINK) <= _HUB_HOPS and Hop.PAGE not in curi.hops
        is_hub = ListedDates in curi.results or (len(entries) >= _HUB_ENTRIES and is_first and is_near)
        habit = Habit(digest, 1, self._pass_number, now.timestamp(), is_listed)
        self._habits.fetched(curi.url, habit, is_page=curi.is_html or not curi.hops.endswith(Hop.EMBED), is_hub=is_hub)

    async def _choose_links(self, curi: CrawlURI, pages: set[str], known_threads: set[str]) -> None:
        included, kept = self.crawl.frontier.included, []
        for count, link in enumerate(curi.links, 1):
            if count % _AT_ONCE == 0:
                await asyncio.sleep(0)
            if link.hop == Hop.LINK and link.url in pages:
                link.hop = Hop.PAGE
            if self._pass_number > 1 and link.hop != Hop.REDIRECT and link.url not in included:
                priority = self._habits.priority(link.url, self._pass_number)
                # Some forums put the number of the index page into a thread's URL, which then only seems new.
                if priority is None or (link.url in known_threads and not self._habits.of(link.url)):
                    continue
                link.priority += 0 if self.crawl.order.topic else priority
            kept.append(link)
        curi.links = kept
