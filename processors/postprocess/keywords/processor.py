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
from toecrawl.processors.extract.text.notice import is_notice
from toecrawl.processors.postprocess.changes.readers import is_built, is_unbuilt
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.pages import says_deleted
from toecrawl.processors.postprocess.keywords.search import Matches, Search
from toecrawl.processors.postprocess.keywords.searcher import Searcher
from toecrawl.processors.postprocess.keywords.stored import StoredSearch
from toecrawl.processors.postprocess.keywords.terms_file import read_terms
from toecrawl.processors.postprocess.keywords.writings import Reading, Writing, pack
from toecrawl.processors.postprocess.tone.judge import ToneJudge, ToneSetting
from toecrawl.processors.validators import readable_by

_GONE = (404, 410)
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
        self._recording = asyncio.Lock()
        searched_for = await asyncio.to_thread(digest, terms, warning_words, bool(tone))
        if self.state.get("searched for") != searched_for:
            stored = StoredSearch(self, self._searcher, any(map(_finds_posts, self.crawl.order.processors)))
            await stored.search_what_is_kept()
            await stored.search_the_archive()
            self.state["searched for"] = searched_for

    def should_process(self, curi: CrawlURI) -> bool:
        return curi.status == 200 or curi.status in _GONE or bool(curi.results.get(Posts))

    async def process(self, curi: CrawlURI) -> None:
        if curi.status in _GONE:
            await self._note_gone(curi.url, self._pages.address_at(curi.url))
        elif is_document(curi) or curi.results.get(Posts):
            await self._search_page(curi, await self._searcher.read(curi, curi.results.get(Posts)))
        else:
            self._pages.note_url(curi.url, "")

    async def pass_ended(self, complete: bool) -> None:
        await self._pages.end_the_missing(complete)

    async def _search_page(self, curi: CrawlURI, reading: Reading) -> None:
        page = self._pages.get(reading.address)
        if page and says_deleted(reading) and self._pages.is_a_stand_in(reading, is_a_mention=False):
            await self._note_gone(curi.url, reading.address)
            return
        self._pages.settle(reading)
        packed = await self.offload(curi, pack, reading.writings)
        (matches,) = await self._searcher.find(curi, [packed])
        if page and await self._is_hidden(curi, reading, matches):
            return
        old = set() if page else _known_from_before(curi, reading.writings)
        scores = await self._searcher.judged(curi, reading, matches, old)
        # It is held until the writes are visible, so that two pages with one post cannot both find it new.
        async with self._recording:
            await self._pages.keep(curi.url, reading, packed, not (curi.truncated or is_unbuilt(curi)))
            self._pages.note_url(curi.url, reading.address)
            await self._searcher.report(reading, matches, old, scores)

    async def _is_hidden(self, curi: CrawlURI, reading: Reading, matches: Matches) -> bool:
        """Whether a notice stands in for a page that has been read before."""
        if self._pages.is_a_stand_in(reading, is_a_mention=bool(matches)):
            return True
        if curi.results.get(Posts) or not (matches or any(self._reports.get(one.id) for one in reading.writings)):
            return False
        is_news = not matches or any(self._searcher.is_news(reading, *each, set()) for each in matches.items())
        return is_news and (is_captcha(curi) or await self.offload(curi, is_notice, curi, pure=True))

    async def _note_gone(self, url: str, address: str | None) -> None:
        """A copy that is gone says nothing of the page, unless that was last read from the copy."""
        async with self._recording:
            page = self._pages.get(address) if address else None
            if page and address and canonical_key(url) in (address, canonical_key(page.url)):
                await self._pages.keep(url, Reading(address, []), pack([]), True)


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
