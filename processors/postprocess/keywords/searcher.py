"""The steps from a page to its lines in matches.jsonl, whether it has just been fetched or was stored."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from toecrawl.engine.api import CrawlURI, Hop, Processor
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import host_of
from toecrawl.processors.extract.article import Article
from toecrawl.processors.extract.article.document import read_document
from toecrawl.processors.extract.posts import Posts
from toecrawl.processors.extract.posts.processor import read_posts
from toecrawl.processors.postprocess.keywords.matcher import MAX_TIMEOUTS
from toecrawl.processors.postprocess.keywords.pages import Pages
from toecrawl.processors.postprocess.keywords.reports import Reports
from toecrawl.processors.postprocess.keywords.search import Match, Matches, Search
from toecrawl.processors.postprocess.keywords.writings import Reading, read_own, reading_of
from toecrawl.processors.postprocess.tone.judge import Mention, ToneJudge


class Searcher:
    def __init__(self, owner: Processor, search: Search, judge: ToneJudge | None) -> None:
        self._owner, self._search, self._judge = owner, search, judge
        self._timeouts: dict[str, int] = {}
        self.reports = Reports(owner, search.term_names, judge.version if judge else "")
        self.pages = Pages(owner, self.reports)

    async def read(self, curi: CrawlURI, posts: Posts | None) -> Reading:
        layout = posts.layout if posts else None
        article = curi.results.get(Article) if curi.is_html else await read_document(self._owner, curi)
        if posts and not (layout and layout.beside):
            address, own = layout.address if layout else curi.url, None
        elif not posts and _is_a_foreign_frame(curi):
            address, own = curi.url, None
        else:
            address, own = await self._owner.offload(curi, read_own, curi, layout, article, pure=True)
        return await self._owner.offload(curi, reading_of, address, own, posts or [], layout)

    async def read_archived(self, curi: CrawlURI, wants_posts: bool) -> Reading:
        has_posts = wants_posts and curi.is_html
        posts = await self._owner.offload(curi, read_posts, curi, _sent_at(curi), pure=True) if has_posts else None
        return await self.read(curi, posts)

    async def find(self, curi: CrawlURI | None, pages: list[bytes]) -> list[Matches]:
        # A regex may be slow on any text, and a packed text may be far longer than it seems.
        search, heavy = self._search.find, self._search.has_regexes or bool(curi and curi.is_large)
        matches, timeouts = await self._owner.offload(curi, search, pages, {**self._timeouts}, pure=True, heavy=heavy)
        self._warn_of_slow_regexes(timeouts, curi.url if curi else "")
        return matches

    def is_news(self, reading: Reading, number: int, match: Match, old: set[str]) -> bool:
        identity = reading.writings[number].id
        return bool(self.reports.change_of(self.reports.get(identity), match, reading.address, identity in old))

    async def judged(
        self, curi: CrawlURI | None, reading: Reading, matches: Matches, old: set[str]
    ) -> dict[int, float]:
        """The negativity of the matches that are going to be reported."""
        if self._judge is None:
            return {}
        mentions = {n: one.mention async for n, one in paced(matches.items()) if self.is_news(reading, n, one, old)}
        return await self._scores(self._judge, curi, reading.address, mentions) if mentions else {}

    async def _scores(
        self, judge: ToneJudge, curi: CrawlURI | None, address: str, mentions: dict[int, Mention]
    ) -> dict[int, float]:
        try:
            scores = await self._owner.offload(curi, judge.negativity, list(mentions.values()), heavy=True)
            return dict(zip(mentions, scores, strict=True))
        except Exception as error:  # a user's classifier may raise anything, and must not cost a match
            if len(mentions) == 1:
                self._owner.warn("tone", f"a match has no negativity: {type(error).__name__}: {error}", address)
                return {}
        singly: dict[int, float] = {}
        for number, mention in mentions.items():
            singly |= await self._scores(judge, curi, address, {number: mention})
        return singly

    async def report(self, reading: Reading, matches: Matches, old: set[str], scores: dict[int, float]) -> None:
        """`old` has the ids of the writings that are known to have been there already, and so are a baseline."""
        async for number, writing in paced(enumerate(reading.writings)):
            is_old = writing.id in old
            if match := matches.get(number):
                self.pages.found(writing.id)
                await self.reports.matched(writing, match, reading.address, is_old, scores.get(number))
            else:
                await self.reports.unmatched(writing, reading.address, is_old)

    def _warn_of_slow_regexes(self, timeouts: dict[str, int], url: str) -> None:
        for source, count in timeouts.items():
            if count > self._timeouts.get(source, 0):
                self._timeouts[source] = count
                outcome = "is left out for the rest of this run" if count >= MAX_TIMEOUTS else "may have missed a match"
                self._owner.warn(f"/{source}/", f"/{source}/ ran out of time and {outcome}; simplify it", url)


def _sent_at(curi: CrawlURI) -> datetime:
    try:
        return parsedate_to_datetime(curi.headers.get("Date", "")).astimezone(UTC)
    except (ValueError, OverflowError):
        return datetime.now(UTC)


def _is_a_foreign_frame(curi: CrawlURI) -> bool:
    """Whether it is what another site shows within a page, as an advert is."""
    is_embedded = curi.is_html and curi.hops.rstrip(Hop.REDIRECT).endswith(Hop.EMBED)
    return is_embedded and curi.host not in (host_of(curi.seed), host_of(curi.via))
