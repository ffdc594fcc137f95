"""The `keywords` processor: which posts or pages match, and which of those are news."""

import asyncio
import logging
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Annotated, Self

from pydantic import FilePath, model_validator

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.order.order import ProcessorOrder
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import canonical_key, host_of
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.document import is_document, read_document
from toecrawl.processors.extract.posts import Posts
from toecrawl.processors.extract.posts.identity import digest
from toecrawl.processors.extract.posts.processor import ForumPosts, read_posts
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.extract.text.notice import is_notice
from toecrawl.processors.postprocess.changes.readers import is_built, is_unbuilt
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.former_state import FormerMatches
from toecrawl.processors.postprocess.keywords.matcher import MAX_TIMEOUTS
from toecrawl.processors.postprocess.keywords.pages import Pages, says_deleted
from toecrawl.processors.postprocess.keywords.reports import Reports
from toecrawl.processors.postprocess.keywords.search import Match, Matches, Search
from toecrawl.processors.postprocess.keywords.terms_file import read_terms
from toecrawl.processors.postprocess.keywords.writings import Reading, Writing, pack, read_own, reading_of, unpack
from toecrawl.processors.postprocess.tone.judge import ToneJudge, ToneSetting
from toecrawl.processors.validators import readable_by

_GONE = (404, 410)
_PAGES_AT_ONCE = 50
log = logging.getLogger(__name__)
_Terms = list[Annotated[str, readable_by(parse_term)]]


class Keywords(Processor):
    """Writes each post or page that matches a term to items/matches.jsonl: once, and again if it changes."""

    stage = Stage.POSTPROCESS  # after `posts` and `article`, in whatever order the job lists them
    warns_on_reshard = False

    class Settings(Processor.Settings):
        terms: _Terms = []  # noqa: RUF012
        """The terms to find. This or `terms_file` is required."""
        terms_file: Annotated[FilePath, readable_by(read_terms)] | None = None
        """A text or CSV file of more terms."""
        warning_words: _Terms = []  # noqa: RUF012
        """Words that mark a match for attention."""
        tone: ToneSetting = None
        """Whether each match gets a `negativity`: true, or what is to judge it."""

        @model_validator(mode="after")
        def _has_terms(self) -> Self:
            if not (self.terms or self.terms_file):
                raise ValueError("needs `terms` or `terms_file`")
            return self

    settings: Settings

    async def open(self) -> None:
        filed = read_terms(self.settings.terms_file) if self.settings.terms_file else []
        terms = [*map(parse_term, self.settings.terms), *filed]
        warning_words, tone = [*map(parse_term, self.settings.warning_words)], self.settings.tone
        self._search = Search(terms, warning_words)
        self._judge = await self.offload(None, ToneJudge, tone) if tone else None
        self._wants_posts = any(map(_finds_posts, self.crawl.order.processors))
        self._reports = Reports(self, {term.name for term in terms}, bool(tone))
        self._pages = Pages(self, self._reports)
        self._timeouts: dict[str, int] = {}
        self._recording = asyncio.Lock()
        searched_for = await asyncio.to_thread(digest, terms, warning_words, bool(tone))
        if self.state.get("searched for") != searched_for:
            await self._search_what_is_kept()
            await self._search_the_archive()
            self.state["searched for"] = searched_for

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 or curi.status in _GONE or bool(curi.results.get(Posts))

    async def process(self, curi: CrawlURI) -> None:
        if curi.status in _GONE:
            await self._note_gone(curi.url, self._pages.address_at(curi.url))
        elif is_document(curi) or curi.results.get(Posts):
            await self._search_page(curi, await self._read(curi, curi.results.get(Posts)))
        else:
            self._pages.note_url(curi.url, "")

    async def pass_ended(self, complete: bool) -> None:
        await self._pages.end_the_missing(complete)

    async def _read(self, curi: CrawlURI, posts: Posts | None) -> Reading:
        layout = posts.layout if posts else None
        article = curi.results.get(Article) if curi.is_html else await read_document(self, curi)
        if posts and not (layout and layout.beside):
            address, own = layout.address if layout else curi.url, None
        else:
            address, own = await self.offload(curi, read_own, curi, layout, article, pure=True)
        return await self.offload(curi, reading_of, address, own, posts or [], layout)

    async def _search_page(self, curi: CrawlURI, reading: Reading) -> None:
        page = self._pages.get(reading.address)
        if page and says_deleted(reading) and self._pages.is_a_stand_in(reading, is_a_mention=False):
            await self._note_gone(curi.url, reading.address)
            return
        self._pages.settle(reading)
        packed = await self.offload(curi, pack, reading.writings)
        (matches,) = await self._find(curi, [packed])
        if page and await self._is_hidden(curi, reading, matches):
            return
        old = set() if page else _known_from_before(curi, reading.writings)
        scores = await self._judged(curi, reading, matches, old)
        # It is held until the writes are visible, so that two pages with one post cannot both find it new.
        async with self._recording:
            await self._pages.keep(curi.url, reading, packed, not (curi.truncated or is_unbuilt(curi)))
            self._pages.note_url(curi.url, reading.address)
            await self._report(reading, matches, old, scores)

    async def _is_hidden(self, curi: CrawlURI, reading: Reading, matches: Matches) -> bool:
        """Whether a notice stands in for a page that has been read before."""
        if self._pages.is_a_stand_in(reading, is_a_mention=bool(matches)):
            return True
        if curi.results.get(Posts) or not (matches or any(self._reports.get(one.id) for one in reading.writings)):
            return False
        is_news = not matches or any(self._is_news(reading, *each, set()) for each in matches.items())
        return is_news and (is_captcha(curi) or await self.offload(curi, is_notice, curi, pure=True))

    def _is_news(self, reading: Reading, number: int, match: Match, old: set[str]) -> bool:
        identity = reading.writings[number].id
        return bool(self._reports.change_of(self._reports.get(identity), match, reading.address, identity in old))

    async def _note_gone(self, url: str, address: str | None) -> None:
        """A copy that is gone says nothing of the page, unless that was last read from the copy."""
        async with self._recording:
            page = self._pages.get(address) if address else None
            if page and address and canonical_key(url) in (address, canonical_key(page.url)):
                await self._pages.keep(url, Reading(address, []), pack([]), True)

    async def _find(self, curi: CrawlURI | None, pages: list[bytes]) -> list[Matches]:
        # A regex may be slow on any text, and a packed text may be far longer than it seems.
        search, heavy = self._search.find, self._search.has_regexes or bool(curi and curi.is_large)
        matches, timeouts = await self.offload(curi, search, pages, {**self._timeouts}, pure=True, heavy=heavy)
        self._warn_of_slow_regexes(timeouts, curi.url if curi else "")
        return matches

    async def _judged(
        self, curi: CrawlURI | None, reading: Reading, matches: Matches, old: set[str]
    ) -> dict[int, float]:
        """The negativity of the matches that are going to be reported."""
        if self._judge is None:
            return {}
        mentions = {n: one.mention async for n, one in paced(matches.items()) if self._is_news(reading, n, one, old)}
        if not mentions:
            return {}
        try:
            scores = await self.offload(curi, self._judge.negativity, list(mentions.values()), heavy=True)
        except Exception as error:  # a user's classifier may raise anything, and must not cost a match
            self.warn("tone", f"a match has no negativity: {type(error).__name__}: {error}", reading.address)
            return {}
        return dict(zip(mentions, scores, strict=True))

    async def _report(self, reading: Reading, matches: Matches, old: set[str], scores: dict[int, float]) -> None:
        """`old` has the ids of the writings that are known to have been there already, and so are a baseline."""
        async for number, writing in paced(enumerate(reading.writings)):
            is_old = writing.id in old
            if match := matches.get(number):
                self._pages.found(writing.id)
                await self._reports.matched(writing, match, reading.address, is_old, scores.get(number))
            else:
                await self._reports.unmatched(writing, reading.address, is_old)

    async def _report_as_old(self, reading: Reading, matches: Matches) -> None:
        old = {writing.id for writing in reading.writings}
        await self._report(reading, matches, old, await self._judged(None, reading, matches, old))

    async def _search_what_is_kept(self) -> None:
        """Apply the terms to what each page said when it was last read, and then to what has left it."""
        hosts = self._own_hosts()
        for read in (self._pages.text, self._pages.departed):
            addresses = (each for each in self._pages.addresses() if self._is_of(hosts, each))
            while some := list(islice(addresses, _PAGES_AT_ONCE)):
                texts = {address: text for address in some if (text := read(address))}
                found = await self._find(None, list(texts.values())) if texts else []
                for (address, text), matches in zip(texts.items(), found, strict=True):
                    if matches and read == self._pages.text:
                        await self._report_as_old(Reading(address, unpack(text)), matches)
                    elif matches:
                        await self._report_departed(address, unpack(text), matches)

    def _own_hosts(self) -> set[str] | None:
        """The hosts of this shard, if there are others. A reshard gives all of them what `open` has stored."""
        has_others = self.crawl.shard_count > 1 and self.crawl.order.keeps_history
        return set(map(host_of, self.crawl.archived_urls())) if has_others else None

    def _is_of(self, hosts: set[str] | None, address: str) -> bool:
        page = None if hosts is None else self._pages.get(address)
        return hosts is None or (page is not None and host_of(page.url) in hosts)

    async def _report_departed(self, address: str, writings: list[Writing], matches: Matches) -> None:
        for number, match in matches.items():
            identity = writings[number].id
            if self._reports.get(identity) is None:
                await self._report_as_old(Reading(address, [writings[number]]), {0: match})
                if report := self._reports.get(identity):
                    await self._reports.end(identity, report, "gone", True)

    async def _search_the_archive(self) -> None:
        """Apply the terms to the pages that were fetched before their text was kept."""
        former, unread = FormerMatches(self, self._reports), 0
        await former.convert()
        urls = (url async for url in paced(self.crawl.archived_urls()) if self._pages.address_at(url) is None)
        count = 0
        async for url in urls:
            count += 1
            if count % 500 == 0:
                log.info("searched %s archived pages for the terms so far", f"{count:,}")
            curi = await self.crawl.read_back(url)
            try:
                if curi and is_document(curi):
                    await self._search_archived(curi, former)
            except Exception as error:  # one page must not keep the crawl from starting
                self.warn("archived page", f"an archived page was not searched: {type(error).__name__}: {error}", url)
            unread += curi is None
        await former.end_the_deleted()
        if unread:
            advice = "run a pass with `recrawl: {mode: full}` to search them"
            self.warn("archive", f"URLs that are too large to read back, or not in warcs/: {unread:,}; {advice}")

    async def _search_archived(self, curi: CrawlURI, former: FormerMatches) -> None:
        """Only a page with a match is kept, since all that `open` stores waits in memory for one commit."""
        has_posts = self._wants_posts and curi.is_html
        posts = await self.offload(curi, read_posts, curi, _sent_at(curi), pure=True) if has_posts else None
        reading = await self._read(curi, posts)
        was_reported = former.recognise(curi.url, reading)
        if self._pages.get(reading.address) is None and (
            was_reported or (await self._find(curi, [pack(reading.writings)]))[0]
        ):
            self._pages.settle(reading)
            packed = await self.offload(curi, pack, reading.writings)
            await self._pages.keep(curi.url, reading, packed, True)
            self._pages.note_url(curi.url, reading.address)
            await self._report_as_old(reading, (await self._find(curi, [packed]))[0])

    def _warn_of_slow_regexes(self, timeouts: dict[str, int], url: str) -> None:
        for source, count in timeouts.items():
            if count > self._timeouts.get(source, 0):
                self._timeouts[source] = count
                outcome = "is left out for the rest of this run" if count >= MAX_TIMEOUTS else "may have missed a match"
                self.warn(f"/{source}/", f"/{source}/ ran out of time and {outcome}; simplify it", url)


def _sent_at(curi: CrawlURI) -> datetime:
    try:
        return parsedate_to_datetime(curi.headers.get("Date", "")).astimezone(UTC)
    except (ValueError, OverflowError):
        return datetime.now(UTC)


def _known_from_before(curi: CrawlURI, writings: list[Writing]) -> set[str]:
    """The ids of what an earlier pass saw, on a page whose text was not kept."""
    if not curi.previous_digest:
        return set()
    if curi.previous_digest == curi.payload_digest and not is_built(curi):
        return {writing.id for writing in writings}
    fresh = {item.get("id") for item in curi.emitted("posts")}
    return {writing.id for writing in writings if not writing.is_page and writing.id not in fresh}


def _finds_posts(order: ProcessorOrder) -> bool:
    use = order.use
    is_own = isinstance(use, ForumPosts) or (isinstance(use, type) and issubclass(use, ForumPosts))
    return order.enabled and (use == "posts" or is_own)
