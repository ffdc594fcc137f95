"""What the processors that guess at URLs share: they stop guessing from a source whose guesses keep failing."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, ReportLine, Stage, Status
from toecrawl.engine.scope.rules.defaults import limits_embeds
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.web.urls import split_url
from toecrawl.processors.extract.links.stage_links import stage_needs
from toecrawl.processors.extract.parsers.collector import PageLinks

FAILING_GUESSES = "failing_guesses"
PATIENCE = 20
"""A source is given up after this many failures, and `_CREDIT` more for each guess that was right."""
_CREDIT = 10
_SOURCE = "guessed_from"
_WRONG = (400, 403, 404, 405, 410)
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

    A new source's first guesses are fetched soon, and the rest last, so that its score is known before most of them.
    The state has `score SOURCE`, and `waiting URL` for each of the rest until a page is found to link to it.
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
            self.state.pop(f"waiting {url}", None)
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
        scores = {kind: self._score(f"{kind} {place}") for kind in {link.context for link in guessed}}
        kept, skipped, counts = [], [], Counter[str]()
        async for link in paced(guessed):
            if not self.crawl.is_known(link.url) and self.crawl.scope.decide(link.url, curi.hops + link.hop)[0]:
                score = scores[link.context]
                counts[link.context] += 1
                if score.is_failing:
                    skipped.append(link)
                    continue
                link.data = {_SOURCE: f"{link.context} {place}"}
                if counts[link.context] > PATIENCE:
                    link.priority = -1
                    self.state[f"waiting {link.url}"] = True
                elif score.right + score.wrong < PATIENCE:
                    link.priority = 1
            kept.append(link)
        curi.drop_links(skipped, FAILING_GUESSES)
        for kind, count in Counter(link.context for link in skipped).items():
            self._add(f"{kind} {place}", _Score(skipped=count))
        return kept

    def before_fetch(self, curi: CrawlURI) -> None:
        source = curi.data.get(_SOURCE)
        if source and self.state.pop(f"waiting {curi.url}", None) and self._score(source).is_failing:
            self._add(source, _Score(skipped=1))
            curi.finish(Status.BLOCKED, FAILING_GUESSES)

    def uri_finished(self, curi: CrawlURI) -> None:
        if source := curi.data.get(_SOURCE):
            if curi.status in _WRONG:
                self._add(source, _Score(wrong=1))
            elif 200 <= curi.status < 300 or curi.status == 304:
                self._add(source, _Score(right=1))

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
