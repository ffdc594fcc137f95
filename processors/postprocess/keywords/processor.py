"""The `keywords` processor: which posts or pages match, and which of those are news."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, NamedTuple, Self

from pydantic import FilePath, model_validator

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.order.order import ProcessorOrder
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.processor import article_of
from toecrawl.processors.extract.posts import Post, Posts
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.processors.postprocess.keywords.excerpts import mark_of, page_marks, snippet_of
from toecrawl.processors.postprocess.keywords.expressions import Term, parse_term
from toecrawl.processors.postprocess.keywords.matcher import MAX_TIMEOUTS, Matcher, Span
from toecrawl.processors.postprocess.keywords.terms_file import read_terms
from toecrawl.processors.validators import readable_by

_PAGES_OF_A_POST = 8
_IN_PLACE_OF_A_QUOTE = " […] "
_Terms = list[Annotated[str, readable_by(parse_term)]]


class _Match(NamedTuple):
    number: int
    """Which of the texts it is."""
    terms: list[str]
    attention: list[str]
    snippet: str
    highlights: list[Span]
    is_news: bool
    """In a page: whether a sentence or number that matched is not among the known ones."""
    marks: list[int]
    """In a page: the marks of all its sentences and numbers."""


class _Search:
    """The pure part of the work. A worker is sent the terms, and builds matchers of its own."""

    def __init__(self, terms: list[Term], warning_words: list[Term]) -> None:
        self._given = terms, warning_words
        self._terms, self._warning_words = Matcher(terms), Matcher(warning_words)
        self.has_regexes = self._terms.has_regexes or self._warning_words.has_regexes

    def __reduce__(self) -> tuple[type[Self], tuple[list[Term], list[Term]]]:
        return type(self), self._given

    def find(
        self, texts: list[str], known_marks: list[int] | None, timeouts: dict[str, int]
    ) -> tuple[list[_Match], dict[str, int]]:
        """The matches, and each regex's count of timeouts, which goes on from the crawl's. Posts have no marks."""
        for matcher in (self._terms, self._warning_words):
            _raise_counts(matcher.timeouts, timeouts)
        matches = []
        for number, text in enumerate(texts):
            if found := self._terms.find(text):
                spans = [span for each in found.values() for span in each]
                matched, present = (set(), set()) if known_marks is None else page_marks(text, spans)
                is_news = not matched.issubset(known_marks or ())
                attention = list(self._warning_words.find(text))
                matches.append(
                    _Match(number, list(found), attention, *snippet_of(text, spans), is_news, sorted(present))
                )
        counts = dict(self._terms.timeouts)
        _raise_counts(counts, self._warning_words.timeouts)
        return matches, counts


def _raise_counts(counts: dict[str, int], others: dict[str, int]) -> None:
    counts.update({source: max(count, counts.get(source, 0)) for source, count in others.items()})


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
        self._search = _Search(terms, [*map(parse_term, self.settings.warning_words)])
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
        texts = [_IN_PLACE_OF_A_QUOTE.join(_own_words(post)) async for post in paced(posts)]
        if not (matches := await self._find(curi, texts, None)):
            return
        # It is held until the writes are visible, so that two pages with one post cannot both find it new.
        async with self._recording:
            async for match in paced(matches):
                post = posts[match.number]
                if change := self._change_of_post(post, curi.url):
                    _report(curi, match, post, post.id, post.url or curi.url, post.text or texts[match.number], change)

    async def _search_page(self, curi: CrawlURI, article: Article) -> None:
        """All of a page's sentences are kept, so that an old one that matches a new term is no edit."""
        text = "\n".join(filter(None, (article.title, article.text)))
        key = f"page:{curi.url}"
        known = self.state.get(key, [])
        for match in await self._find(curi, [text], known):
            if match.marks != known:
                self.state[key] = match.marks
            if match.is_news:
                _report(curi, match, article, curi.url, curi.url, article.text or text, "edited" if known else "new")

    async def _find(self, curi: CrawlURI, texts: list[str], known_marks: list[int] | None) -> list[_Match]:
        # A regex keeps the interpreter's lock until its time is up, so only a process keeps it off the loop.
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

    def _change_of_post(self, post: Post, page_url: str) -> str | None:
        """`new`, `edited` or None. A post's words are kept for each page, since two pages may show it differently."""
        key = f"post:{post.id}"
        page, words = mark_of(page_url), mark_of("".join(_own_words(post)))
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


def _report(
    curi: CrawlURI, match: _Match, source: Post | Article, identity: str, url: str, text: str, change: str
) -> None:
    item = {
        "id": identity,
        "terms": match.terms,
        "url": url,
        "author": source.author,
        "date": source.date,
        "text": text,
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
