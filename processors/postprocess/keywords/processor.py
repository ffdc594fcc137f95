"""The `keywords` processor: which posts or pages match, and which of those are news."""

import asyncio
from typing import Annotated, Self

from pydantic import FilePath, model_validator

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.order.order import ProcessorOrder
from toecrawl.engine.web.urls import canonical_key
from toecrawl.processors.extract.article.document import is_document
from toecrawl.processors.extract.posts import Posts
from toecrawl.processors.extract.posts.identity import digest
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.processors.extract.text.captcha import is_captcha
from toecrawl.processors.extract.text.notice import is_notice, says_deleted
from toecrawl.processors.postprocess.changes.readers import is_built, is_unbuilt
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.refusals import Refusals
from toecrawl.processors.postprocess.keywords.search import Matches, Search
from toecrawl.processors.postprocess.keywords.searcher import Searcher
from toecrawl.processors.postprocess.keywords.stored import StoredSearch
from toecrawl.processors.postprocess.keywords.terms_file import read_terms
from toecrawl.processors.postprocess.keywords.writings import Reading, Writing, pack
from toecrawl.processors.postprocess.recrawl.change_rates import StoredMatches
from toecrawl.processors.postprocess.tone.judge import ToneJudge, ToneSetting
from toecrawl.processors.validators import readable_by

_GONE = (404, 410)
_REFUSED = (301, 302, 303, 307, 308, 401, 403, 451)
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
        judge = await self.offload(None, ToneJudge, tone) if tone else None
        self._searcher = Searcher(self, Search(terms, warning_words), judge)
        self._pages, self._reports = self._searcher.pages, self._searcher.reports
        self._refusals = Refusals(self, self._pages)
        self._recording = asyncio.Lock()
        searched_for = await asyncio.to_thread(digest, terms, warning_words, judge.version if judge else False)
        if self.state.get("searched for") != searched_for:
            stored = StoredSearch(self, self._searcher, any(map(_finds_posts, self.crawl.order.processors)))
            await stored.search_what_is_kept()
            await stored.search_the_archive()
            self.state["searched for"] = searched_for

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status in (200, *_GONE, *_REFUSED) or bool(curi.results.get(Posts))

    async def process(self, curi: CrawlURI) -> None:
        if curi.status == 200 and not curi.is_prerequisite and curi.host in self._pages.hosts_with_stored_matches:
            curi.results[StoredMatches] = self._pages.take_stored_matches(curi.host)
        if curi.status in _GONE:
            await self._note_gone(curi.url, self._pages.address_at(curi.url))
        elif curi.status in _REFUSED and not curi.results.get(Posts):
            await self._note_refused(curi.url, self._pages.address_at(curi.url))
        elif is_document(curi) or curi.results.get(Posts):
            await self._search_page(curi, await self._searcher.read(curi, curi.results.get(Posts)))
        else:
            self._pages.note_url(curi.url, "")

    async def pass_ended(self, complete: bool) -> None:
        async for address, page in self._refusals.lasting():
            await self._note_gone(page.url, address)
        await self._pages.end_the_missing(complete)

    async def _search_page(self, curi: CrawlURI, reading: Reading) -> None:
        page = self._pages.get(reading.address)
        if page and _says_deleted(reading) and self._pages.is_a_stand_in(reading, is_a_mention=False):
            await self._note_gone(curi.url, reading.address)
            return
        self._pages.settle(reading)
        packed = await self.offload(curi, pack, reading.writings)
        (matches,) = await self._searcher.find(curi, [packed])
        if page and await self._is_hidden(curi, reading, matches):
            return
        if page is None:
            old = _known_from_before(curi, reading.writings)
        elif matches and bool(page.posts) != bool(curi.results.get(Posts)):
            old = await self._only_read_anew(curi, reading)
        else:
            old = set()
        scores = await self._searcher.judged(curi, reading, matches, old)
        # It is held until the writes are visible, so that two pages with one post cannot both find it new.
        async with self._recording:
            await self._pages.keep(curi.url, reading, packed, not (curi.truncated or is_unbuilt(curi)))
            self._pages.note_url(curi.url, reading.address)
            self._refusals.note_read(reading.address)
            await self._searcher.report(reading, matches, old, scores)

    async def _only_read_anew(self, curi: CrawlURI, reading: Reading) -> set[str]:
        """The ids of what the page said before too, when it was read as one text and now as posts, or the reverse."""
        before = await self.crawl.read_back(curi.url)
        if before is None or not is_document(before):
            return set()
        earlier = await self._searcher.read_archived(before, Posts in curi.results)
        said = {(one.author, one.text) for one in earlier.writings}
        return {one.id for one in reading.writings if (one.author, one.text) in said and not self._reports.get(one.id)}

    async def _is_hidden(self, curi: CrawlURI, reading: Reading, matches: Matches) -> bool:
        """Whether a notice stands in for a page that has been read before."""
        if self._pages.is_a_stand_in(reading, is_a_mention=bool(matches)):
            return True
        if curi.results.get(Posts) or not (matches or any(self._reports.get(one.id) for one in reading.writings)):
            return False
        is_news = not matches or any(self._searcher.is_news(reading, *each, set()) for each in matches.items())
        if not is_news or self._pages.opens_as_before(reading):  # a complaint of an outage sounds like a notice
            return False
        return is_captcha(curi) or await self.offload(curi, is_notice, curi, pure=True)

    def _speaks_for(self, url: str, address: str) -> bool:
        """What has become of a copy says nothing of the page, unless that was last read from the copy."""
        page = self._pages.get(address)
        return page is not None and canonical_key(url) in (address, canonical_key(page.url))

    async def _note_refused(self, url: str, address: str | None) -> None:
        async with self._recording:
            if address and self._speaks_for(url, address):
                self._refusals.note_refused(address)

    async def _note_gone(self, url: str, address: str | None) -> None:
        async with self._recording:
            if address and self._speaks_for(url, address):
                await self._pages.keep(url, Reading(address, []), pack([]), True)


def _says_deleted(reading: Reading) -> bool:
    own = reading.writings[0] if len(reading.writings) == 1 else None
    return bool(own and own.is_page and says_deleted(own.title or "", own.text))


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
