"""What the processors that guess at URLs share: they stop guessing from a source whose guesses keep failing."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, ReportLine, Stage, Status
from toecrawl.engine.dropped import FAILING_GUESSES
from toecrawl.engine.link import Requeued
from toecrawl.engine.scope.prefixes import folder_prefix
from toecrawl.engine.scope.rules.defaults import limits_embeds
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.extract.links.stage_links import stage_needs
from toecrawl.processors.extract.parsers.collector import PageLinks

PATIENCE = 20
"""A source is given up after this many failures, and `_CREDIT` more for each guess that was right."""
_CREDIT = 10
_SOURCE = "guessed_from"
_SKIPPED = "skipped"
_BUSY = (429, 503)
_LOADED_FILE = re.compile(
    r"\.(?:m?js|css|json|wasm|a?png|avif|gif|ico|jpe?g|svg|webp|woff2?|[ot]tf|mp[34d]|webm|m3u8|vtt)(?:\?|\Z)",
    re.IGNORECASE,
)


class _Score(NamedTuple):
    right: int = 0
    wrong: int = 0
    skipped: int = 0

    @property
    def is_failing(self) -> bool:
        return self.wrong >= PATIENCE + _CREDIT * self.right


class Guesser(Processor):
    """Keeps a score for each *source*: one kind of guess from one file, or from all the pages of one site.

    A sample of a new source's guesses is fetched soon, and the rest last, so that its score is known before most of
    them. A folder in which it has guessed right has a score of its own, and is spared while that is good.
    The state has `score SOURCE`, `score SOURCE FOLDER`, and `waiting URL` for each queued guess that no page links to.
    That stays once the guess is skipped, so that a link can still bring it back.
    """

    stage = Stage.EXTRACT
    warns_on_reshard = False
    report_header = "[#skipped] [#wrong] [#right] [kind] [source]"

    async def stage_guesses(self, curi: CrawlURI, found: PageLinks) -> None:
        """Stage guessed links, except those to URLs that the page is already known to link to."""
        known = {link.url for link in curi.links}
        guessed = [link for link in found.links if link.url not in known]
        await self.offload(curi, self._embed_files, curi, guessed)
        found.links = await self._worth_trying(curi, guessed)
        async for url in paced(known):
            if self.state.pop(f"waiting {url}", None) == [_SKIPPED, self.crawl.pass_number]:
                curi.results.setdefault(Requeued, Requeued()).add(url)
        await stage_needs(self, curi, found)

    def _embed_files(self, curi: CrawlURI, guessed: list[Link]) -> None:
        """A picture, style or the like that a script names may lie outside the prefixes, as any embed."""
        if limits_embeds(self.crawl.order.scope):
            return
        for link in guessed:
            is_a_file = link.context.startswith("script") and _LOADED_FILE.search(split_url(link.url)[1])
            if is_a_file and not self.crawl.scope.decide(link.url, curi.hops + link.hop)[0]:
                link.hop = Hop.EMBED

    async def _worth_trying(self, curi: CrawlURI, guessed: list[Link]) -> list[Link]:
        place = f"the pages of {split_url(curi.url)[0]}" if curi.is_html else curi.url.partition("?")[0]
        is_known, decide = self.crawl.is_known, self.crawl.scope.decide
        by_source: dict[str, list[Link]] = {}
        async for link in paced(guessed):
            if not is_known(link.url) and decide(link.url, curi.hops + link.hop)[0]:
                by_source.setdefault(f"{link.context} {place}", []).append(link)
        skipped = [link for source, links in by_source.items() for link in await self._schedule(source, links)]
        curi.drop_links(skipped, FAILING_GUESSES)
        skipped_urls = {link.url for link in skipped}
        return [link for link in guessed if link.url not in skipped_urls]

    async def _schedule(self, source: str, links: list[Link]) -> list[Link]:
        """Say of each guess how soon to try it. Returns those that are not to be tried."""
        score, stride, skipped = self._score(source), math.ceil(len(links) / PATIENCE), []
        async for index, link in paced(enumerate(links)):
            link.data = {_SOURCE: source}
            if score.is_failing and self._is_given_up(source, link.url):
                skipped.append(link)
                continue
            self.state[f"waiting {link.url}"] = True
            if index % stride:
                link.priority = -1
            elif score.right + score.wrong < PATIENCE:
                link.priority = 1
        if skipped:
            self._add(source, _Score(skipped=len(skipped)))
        return skipped

    def _is_given_up(self, source: str, url: str) -> bool:
        if not self._score(source).is_failing:
            return False
        folder = self._score(f"{source} {folder_prefix(url)}")
        return not folder.right or folder.is_failing

    def before_fetch(self, curi: CrawlURI) -> None:
        source = curi.data.get(_SOURCE)
        if source and self.state.pop(f"waiting {curi.url}", None) and self._is_given_up(source, curi.url):
            self._add(source, _Score(skipped=1))
            self.state[f"waiting {curi.url}"] = [_SKIPPED, self.crawl.pass_number]
            curi.finish(Status.BLOCKED, FAILING_GUESSES)

    def uri_finished(self, curi: CrawlURI) -> None:
        source = curi.data.get(_SOURCE)
        if source and curi.status >= 200 and curi.status not in _BUSY and not curi.redirect:
            score = _Score(wrong=1) if curi.status >= 400 else _Score(right=1)
            self._add(source, score)
            self._add(f"{source} {folder_prefix(curi.url)}", score)

    def recrawl_priority(self, url: str, last_status: int | None) -> int | None:
        """A guess that was skipped is not tried merely because it is known."""
        return None if last_status == Status.BLOCKED else 0

    def report_lines(self) -> Iterator[ReportLine]:
        for key in self.state.keys_under("score "):
            source = key.removeprefix("score ")
            score = self._score(source)
            if score.skipped:
                place, tried = source.partition(" ")[2], score.right + score.wrong
                summary = (
                    f"stopped guessing from {place}: {score.wrong:,} of {tried:,} failed, {score.skipped:,} skipped"
                )
                yield ReportLine(f"{score.skipped} {score.wrong} {score.right} {source}", score.skipped, summary)

    def _score(self, source: str) -> _Score:
        """What an earlier pass wrote does not count."""
        pass_number, *counts = self.state.get(f"score {source}") or [0]
        return _Score(*counts) if pass_number == self.crawl.pass_number else _Score()

    def _add(self, source: str, more: _Score) -> None:
        counts = [old + new for old, new in zip(self._score(source), more, strict=True)]
        self.state[f"score {source}"] = [self.crawl.pass_number, *counts]
