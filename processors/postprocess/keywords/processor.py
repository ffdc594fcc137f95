"""The `keywords` processor: which posts or pages match, and which of those are news."""

from datetime import UTC, datetime
from typing import Annotated, NamedTuple, Self

from pydantic import FilePath, model_validator

from toecrawl.engine.api import CrawlURI, Processor, Stage
from toecrawl.engine.order.order import ProcessorOrder
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.processor import article_of
from toecrawl.processors.extract.posts import Post, Posts
from toecrawl.processors.extract.posts.processor import ForumPosts
from toecrawl.processors.postprocess.keywords.excerpts import mark_of, page_marks, snippet_of
from toecrawl.processors.postprocess.keywords.expressions import parse_term
from toecrawl.processors.postprocess.keywords.matcher import MAX_TIMEOUTS, Matcher, Span
from toecrawl.processors.postprocess.keywords.terms_file import read_terms
from toecrawl.processors.validators import readable_by

_PAGES_OF_A_POST = 8
_IN_PLACE_OF_A_QUOTE = " […] "
_Terms = list[Annotated[str, readable_by(parse_term)]]


class _Match(NamedTuple):
    source: Post | Article
    searched: str
    terms: list[str]
    spans: list[Span]
    attention: list[str]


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
        self._terms = Matcher([*map(parse_term, self.settings.terms), *filed])
        self._warning_words = Matcher(map(parse_term, self.settings.warning_words))
        self._wants_posts = any(map(_finds_posts, self.crawl.order.processors))
        self._warned: dict[str, int] = {}

    def should_process(self, curi: CrawlURI) -> bool:
        if self._wants_posts or Posts in curi.results:
            return bool(curi.results.get(Posts))
        return curi.status == 200 and (curi.is_html or curi.content_type == "text/plain")

    async def process(self, curi: CrawlURI) -> None:
        matches = await self.offload(curi, self._find, curi)
        # No await from here on, so that two pages with one post cannot both find it new.
        for match in matches:
            source = match.source
            if isinstance(source, Post):
                self._report(curi, match, source.id, source.url or curi.url, self._change_of_post(source, curi.url))
            else:
                self._report(curi, match, curi.url, curi.url, self._change_of_page(match, curi.url))
        self._warn_of_slow_regexes(curi.url)

    def _find(self, curi: CrawlURI) -> list[_Match]:
        texts: list[tuple[Post | Article, str]]
        if Posts in curi.results:
            texts = [(post, _IN_PLACE_OF_A_QUOTE.join(_own_words(post))) for post in curi.results[Posts]]
        else:
            article = self._article(curi)
            texts = [(article, "\n".join(filter(None, (article.title, article.text))))]
        matches = []
        for source, text in texts:
            if found := self._terms.find(text):
                spans = [span for each in found.values() for span in each]
                matches.append(_Match(source, text, list(found), spans, list(self._warning_words.find(text))))
        return matches

    def _article(self, curi: CrawlURI) -> Article:
        if Article in curi.results:
            return curi.results[Article]
        return article_of(curi) if curi.is_html else Article(None, curi.text, None, None, None)

    def _change_of_post(self, post: Post, page_url: str) -> str | None:
        """`new`, `edited` or None. A post's words are kept for each page, since two pages may show it differently."""
        key = f"post:{post.id}"
        page, words = mark_of(page_url), mark_of("".join(_own_words(post)))
        known = dict(self.state.get(key, []))
        if known.get(page) != words:
            others = [pair for pair in known.items() if pair[0] != page]
            self.state[key] = [*others, (page, words)][-_PAGES_OF_A_POST:]
        return None if words in known.values() else "edited" if known else "new"

    def _change_of_page(self, match: _Match, url: str) -> str | None:
        """`new`, `edited` or None. All sentences are kept, so that an old one that matches a new term is no edit."""
        matched, present = page_marks(match.searched, match.spans)
        key = f"page:{url}"
        known = set(self.state.get(key, []))
        if known != present:
            self.state[key] = sorted(present)
        return None if matched <= known else "edited" if known else "new"

    def _report(self, curi: CrawlURI, match: _Match, identity: str, url: str, change: str | None) -> None:
        if change:
            snippet, highlights = snippet_of(match.searched, match.spans)
            item = {
                "id": identity,
                "terms": match.terms,
                "url": url,
                "author": match.source.author,
                "date": match.source.date,
                "text": match.source.text or match.searched,
                "snippet": snippet,
                "highlights": highlights,
                "attention": match.attention,
                "change": change,
                "found": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            }
            curi.emit("matches", item)

    def _warn_of_slow_regexes(self, url: str) -> None:
        for source, count in (self._terms.timeouts | self._warning_words.timeouts).items():
            if self._warned.get(source) != count:
                self._warned[source] = count
                outcome = "is left out for the rest of this run" if count >= MAX_TIMEOUTS else "may have missed a match"
                self.warn(f"/{source}/", f"/{source}/ ran out of time and {outcome}; simplify it", url)


def _finds_posts(order: ProcessorOrder) -> bool:
    use = order.use
    is_own = isinstance(use, ForumPosts) or (isinstance(use, type) and issubclass(use, ForumPosts))
    return order.enabled and (use == "posts" or is_own)


def _own_words(post: Post) -> list[str]:
    if not post.quotes:
        return [post.text]
    edges = [0, *(edge for quote in post.quotes for edge in quote), len(post.text)]
    return [words for a, b in zip(edges[::2], edges[1::2], strict=True) if (words := post.text[a:b].strip())]
