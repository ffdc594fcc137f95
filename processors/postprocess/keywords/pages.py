"""Keeps what each page says, for terms that come later, and knows when a match that has left its page is gone."""

from collections.abc import Iterator
from functools import cached_property

import msgspec
import xxhash

from toecrawl.engine.api import Processor
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import canonical_key, host_of
from toecrawl.processors.extract.posts.identity import digest, thread_of
from toecrawl.processors.extract.text.blocks import length_of
from toecrawl.processors.postprocess.keywords.reports import Reports
from toecrawl.processors.postprocess.keywords.writings import Reading, Writing, pack, unpack
from toecrawl.processors.postprocess.recrawl.change_rates import StoredMatches
from toecrawl.processors.postprocess.recrawl.paging import page_order

_A_NOTICE, _TELLS_A_COPY = 600, 100
"""Lengths, in bytes of UTF-8."""
_DEPARTED_A_PAGE, _PAGES_A_THREAD, _CLAIMS = 200, 1000, 10_000
_MOST_PASSES = 24
"""How long a missing post waits for the pages beside its own to be read."""


class Page(msgspec.Struct, array_like=True):
    url: str
    """Where it was last fetched."""
    last_pass: int
    digest: int
    own_id: str
    """The id of its own text, if it has any."""
    posts: list[str]
    is_continued: bool


class _Missing(msgspec.Struct, array_like=True):
    address: str
    since: int
    may_have_moved: bool


def _series(address: str) -> str:
    return f"series {digest(host_of(address), thread_of(address))}"


def _new_ids(before: list[Writing], now: list[Writing]) -> dict[str, str]:
    """The posts that are still there under another id, as one may be that was first read from the archive."""
    old_ids, new_ids = ({one.id for one in writings} for writings in (before, now))
    newcomers = {traits: one.id for one in now if one.id not in old_ids for traits in one.traits}
    left = (one for one in before if one.id not in new_ids and not one.is_page)
    return {one.id: newcomers[traits] for one in left for traits in one.traits if traits in newcomers}


def _start(writing: Writing) -> str:
    return writing.text.removeprefix(writing.title or "").strip()[:20]


class Pages:
    def __init__(self, owner: Processor, reports: Reports) -> None:
        self._owner, self._state, self._reports = owner, owner.state, reports
        self._claims = LruCache[str](_CLAIMS)

    def get(self, address: str) -> Page | None:
        stored = self._state.get(f"page {address}")
        return None if stored is None else msgspec.convert(stored, Page)

    def addresses(self) -> Iterator[str]:
        return (key.removeprefix("page ") for key in self._state.keys_under("page "))

    def address_at(self, url: str) -> str | None:
        """The address of the page that the URL gave. Empty if that was no document, and None if it was never met."""
        address: str | None = self._state.get(f"url {canonical_key(url)}")
        return address

    def note_url(self, url: str, address: str) -> None:
        if self.address_at(url) != address:
            self._state[f"url {canonical_key(url)}"] = address

    def note_stored_match(self, url: str, found: str) -> None:
        self._state[f"stored match {host_of(url)} {url}"] = found

    @cached_property
    def hosts_with_stored_matches(self) -> set[str]:
        """Use it only once the stored pages have been searched."""
        return {key.split()[2] for key in self._state.keys_under("stored match ")}

    def take_stored_matches(self, host: str) -> StoredMatches:
        self.hosts_with_stored_matches.discard(host)
        prefix = f"stored match {host} "
        return StoredMatches({key.removeprefix(prefix): self._state.pop(key) for key in self._state.keys_under(prefix)})

    def text(self, address: str) -> bytes:
        return bytes(self._state.get(f"text {address}", b""))

    def departed(self, address: str) -> bytes:
        """The packed writings that the page no longer shows."""
        return bytes(self._state.get(f"departed {address}", b""))

    def settle(self, reading: Reading) -> None:
        """Give a copy of a page the original's id, and leave each thread's title with one post only."""
        page, host = self.get(reading.address), host_of(reading.address)
        threads: dict[tuple[str, str], list[Writing]] = {}
        for writing in reading.writings:
            if writing.is_page:
                writing.id = self._original(writing, host, page.own_id if page else "")
            elif writing.thread_title and writing.thread_url:
                threads.setdefault((writing.thread_url, writing.thread_title), []).append(writing)
        for (url, title), posts in threads.items():
            url, _, section = url.partition("#")
            key = f"opening {digest(host, thread_of(url), section, title)}"
            seeming = next((post.id for post in posts if post.title), None)
            opening = self._claim(key, seeming) if seeming else self._state.get(key)
            if seeming and page and opening in page.posts and opening not in (post.id for post in posts):
                opening = self._state[key] = _new_ids(unpack(self.text(reading.address)), posts).get(opening, opening)
            for post in posts:
                post.title = title if post.id == opening else None

    def _original(self, own: Writing, host: str, known_id: str) -> str:
        identity = known_id or own.id
        if not own.title or length_of(own.text[:_TELLS_A_COPY]) < _TELLS_A_COPY:
            return identity
        first = self._claim(f"words {digest(host, own.title, own.text)}", identity)
        return known_id or first

    def _claim(self, key: str, identity: str) -> str:
        """The first id that was put under the key. Pages that are in hand cannot see each other's state yet."""
        first: str | None = self._state.get(key)
        if first is None:
            first = self._state[key] = self._claims.get(key) or self._claims.put(key, identity, 1)
        return first

    def is_a_stand_in(self, reading: Reading, is_a_mention: bool) -> bool:
        """Whether a short notice, such as that the server is busy or that one must log in, hides the page."""
        page, writings = self.get(reading.address), reading.writings
        if page is None or not (page.own_id or page.posts) or any(not one.is_page for one in writings):
            return False
        if not writings:
            return True
        if length_of(writings[0].text) >= _A_NOTICE:
            return False
        if not page.own_id:
            return True
        before, now = unpack(self.text(reading.address))[0], writings[0]
        is_another = before.title != now.title and set(before.text.split("\n")).isdisjoint(now.text.split("\n"))
        return is_another and not is_a_mention

    def opens_as_before(self, reading: Reading) -> bool:
        """Whether the page's own text has the title and the first words that it had."""
        before, now = unpack(self.text(reading.address))[:1], reading.writings[:1]
        return bool(before and now) and before[0].title == now[0].title and _start(before[0]) == _start(now[0])

    async def keep(self, url: str, reading: Reading, packed: bytes, is_whole: bool) -> None:
        """Store the page as it is now, and note the matches that have left it. An empty reading says it is gone."""
        address, writings, is_continued = reading
        old, own_id = self.get(address), next((one.id for one in writings if one.is_page), "")
        posts = [one.id for one in writings if not one.is_page]
        new = Page(url, self._owner.crawl.pass_number, xxhash.xxh3_64_intdigest(packed), own_id, posts, is_continued)
        if posts and not (old and old.posts):
            self._join_its_series(address)
        if old and (left := {old.own_id, *old.posts} - {"", own_id, *posts}):
            before = unpack(self.text(address))
            for old_id, new_id in _new_ids(before, writings).items():
                self._reports.rename(old_id, new_id)
                left.discard(old_id)
            departed = [one for one in before if one.id in left]
            self._keep_departed(address, departed)
            # A thread whose posts have all given way to other text may only be hidden.
            if is_whole and (posts or old.own_id or not writings):
                # A page's own text may come to be read as a post, so it goes only with the page.
                gone = [one for one in departed if not (one.is_page and writings)]
                await self._note_departures(address, old, new, gone)
        if old is None or old.digest != new.digest:
            self._state[f"text {address}"] = packed
        self._state[f"page {address}"] = new

    def _join_its_series(self, address: str) -> None:
        known = self._state.get(_series(address), [])
        if address not in known:
            self._state[_series(address)] = [*known, address][-_PAGES_A_THREAD:]

    def _keep_departed(self, address: str, departed: list[Writing]) -> None:
        ids = {one.id for one in departed}
        earlier = [one for one in unpack(self.departed(address)) if one.id not in ids]
        self._state[f"departed {address}"] = pack([*earlier[-_DEPARTED_A_PAGE:], *departed])

    async def _note_departures(self, address: str, old: Page, new: Page, departed: list[Writing]) -> None:
        places = {identity: place for place, identity in enumerate(old.posts)}
        stayed = [places[identity] for identity in new.posts if identity in places]
        has_newcomers = len(new.posts) > len(stayed)
        async for writing in paced(departed):
            report = self._reports.get(writing.id)
            if report is None or address not in report.pages:
                continue
            report.pages.remove(address)
            self._reports.put(writing.id, report)
            # Posts keep their order, so one can leave for another page only from the top or the foot of this one.
            place = places.get(writing.id)
            may_be_earlier = place is not None and old.is_continued and not (stayed and stayed[0] < place)
            may_be_later = place is not None and has_newcomers and not (stayed and stayed[-1] > place)
            is_surely_deleted = bool(stayed) and not (may_be_earlier or may_be_later)
            if not report.pages or (is_surely_deleted and report.last_pass < new.last_pass):
                self._state[f"missing {writing.id}"] = _Missing(address, new.last_pass, may_be_earlier or may_be_later)

    def found(self, identity: str) -> None:
        self._state.pop(f"missing {identity}", None)

    async def end_the_missing(self, is_complete: bool) -> None:
        """At the end of a pass, report what has turned up on no other page."""
        async for key in paced(self._state.keys_under("missing ")):
            identity, missing = key.removeprefix("missing "), msgspec.convert(self._state[key], _Missing)
            report = self._reports.get(identity)
            if report and not report.has_ended:
                if missing.may_have_moved and not (is_complete and self._has_looked_around(missing)):
                    continue
                await self._reports.end(identity, report, "withdrawn" if report.is_unnamed_elsewhere else "gone", False)
            del self._state[key]

    def _has_looked_around(self, missing: _Missing) -> bool:
        """Whether the pages on either side have been read since the post was missed."""
        if self._owner.crawl.pass_number - missing.since >= _MOST_PASSES:
            return True
        series = sorted({missing.address, *self._state.get(_series(missing.address), ())}, key=page_order)
        place = series.index(missing.address)
        beside = map(self.get, series[max(place - 1, 0) : place + 2])
        return all(page is None or not page.posts or page.last_pass >= missing.since for page in beside)
