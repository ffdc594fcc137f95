"""The `keywords` processor: which posts or pages match, and which of those are news."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import FilePath, model_validator

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.order.order import ProcessorOrder
from toecrawl.engine.util.pacing import paced, ready_to_emit
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.processor import article_of
from toecrawl.processors.extract.posts import Post, Posts
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.processors.postprocess.keywords.excerpts import mark_of
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.matcher import MAX_TIMEOUTS
from toecrawl.processors.postprocess.keywords.search import Match, Search
from toecrawl.processors.postprocess.keywords.terms_file import read_terms
from toecrawl.processors.validators import readable_by

_PAGES_OF_A_POST = 8
_Terms = list[Annotated[str, readable_by(parse_term)]]


class Keywords(Processor):
    """Writes each post or page that matches a term to items/matches.jsonl: once, and again if it is edited."""

    stage = Stage.POSTPROCESS  # after `posts` and `article`, in whatever order the job lists them
    warns_on_reshard = False

    class Settings(Processor.Settings):
        terms: _Terms = []  # noqa: RUF012
        """The terms to find. This or `terms_file` is required."""
        terms_file: Annotated[FilePath, readable_by(read_terms)] | None = None
        """A text or CSV file of more terms."""
        warning_words: _Terms = []  # noqa: RUF012
        """Words that mark a match for attention."""

        @model_validator(mode="after")
        def _has_terms(self) -> Self:
            if not (self.terms or self.terms_file):
                raise ValueError("needs `terms` or `terms_file`")
            return self

    settings: Settings

    async def open(self) -> None:
        filed = read_terms(self.settings.terms_file) if self.settings.terms_file else []
        terms = [*map(parse_term, self.settings.terms), *filed]
        self._search = Search(terms, [*map(parse_term, self.settings.warning_words)])
        self._wants_posts = any(map(_finds_posts, self.crawl.order.processors))
        self._timeouts: dict[str, int] = {}
        self._recording = asyncio.Lock()

    def should_process(self, curi: CrawlURI) -> bool:
        if self._wants_posts or Posts in curi.results:
            return bool(curi.results.get(Posts))
        return curi.status == 200 and (curi.is_html or curi.content_type == "text/plain")

    async def process(self, curi: CrawlURI) -> None:
        if Posts in curi.results:
            await self._search_posts(curi, curi.results[Posts])
        else:
            await self._search_page(curi, await self._article(curi))

    async def _search_posts(self, curi: CrawlURI, posts: list[Post]) -> None:
        matches = await self._find(curi, [_own_words(post) async for post in paced(posts)], None)
        if not matches:
            return
        # It is held until the writes are visible, so that two pages with one post cannot both find it new.
        async with self._recording:
            async for match in paced(matches):
                post = posts[match.number]
                if change := self._change_of_post(post, match.marks[0], curi.url):
                    await _report(curi, match, post, post.id, post.url or curi.url, post.text, change)

    async def _search_page(self, curi: CrawlURI, article: Article) -> None:
        """All of a page's sentences are kept, so that an old one that matches a new term is no edit."""
        parts = [part for part in (article.title, article.text) if part]
        key = f"page:{curi.url}"
        known = self.state.get(key, [])
        for match in await self._find(curi, [parts], known):
            if match.marks != known:
                self.state[key] = match.marks
            if match.is_news:
                await _report(curi, match, article, curi.url, curi.url, parts[-1], "edited" if known else "new")

    async def _find(self, curi: CrawlURI, texts: list[list[str]], known_marks: list[int] | None) -> list[Match]:
        # A regex may be slow on any text, however short.
        search, heavy = self._search.find, self._search.has_regexes
        matches, timeouts = await self.offload(
            curi, search, texts, known_marks, {**self._timeouts}, pure=True, heavy=heavy
        )
        self._warn_of_slow_regexes(timeouts, curi.url)
        return matches

    async def _article(self, curi: CrawlURI) -> Article:
        if Article in curi.results:
            return curi.results[Article]
        return await self.offload(curi, _as_an_article, curi, pure=True)

    def _change_of_post(self, post: Post, words: int, page_url: str) -> str | None:
        """`new`, `edited` or None. A post's words are kept for each page, since two pages may show it differently."""
        key = f"post:{post.id}"
        page = mark_of(page_url)
        known = dict(self.state.get(key, []))
        if known.get(page) != words:
            others = [pair for pair in known.items() if pair[0] != page]
            self.state[key] = [*others, (page, words)][-_PAGES_OF_A_POST:]
        return None if words in known.values() else "edited" if known else "new"

    def _warn_of_slow_regexes(self, timeouts: dict[str, int], url: str) -> None:
        for source, count in timeouts.items():
            if count > self._timeouts.get(source, 0):
                self._timeouts[source] = count
                outcome = "is left out for the rest of this run" if count >= MAX_TIMEOUTS else "may have missed a match"
                self.warn(f"/{source}/", f"/{source}/ ran out of time and {outcome}; simplify it", url)


def _as_an_article(curi: CrawlURI) -> Article:
    return article_of(curi) if curi.is_html else Article(None, curi.text, None, None, None)


async def _report(
    curi: CrawlURI, match: Match, source: Post | Article, identity: str, url: str, text: str, change: str
) -> None:
    item = {
        "id": identity,
        "terms": match.terms,
        "url": url,
        "author": source.author,
        "date": source.date,
        "text": await ready_to_emit(text),
        "snippet": match.snippet,
        "highlights": match.highlights,
        "attention": match.attention,
        "change": change,
        "found": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    curi.emit("matches", item)


def _finds_posts(order: ProcessorOrder) -> bool:
    use = order.use
    is_own = isinstance(use, ForumPosts) or (isinstance(use, type) and issubclass(use, ForumPosts))
    return order.enabled and (use == "posts" or is_own)


def _own_words(post: Post) -> list[str]:
    if not post.quotes:
        return [post.text]
    edges = [0, *(edge for quote in post.quotes for edge in quote), len(post.text)]
    return [words for a, b in zip(edges[::2], edges[1::2], strict=True) if (words := post.text[a:b].strip())]
