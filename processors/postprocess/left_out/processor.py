"""The `left_out` processor, which keeps "Finished" from hiding a crawl that got little of its site."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage, Status
from toecrawl.engine.dropped import INVALID, NOFOLLOW, SCHEME
from toecrawl.processors.extract.parsers.shells import EMPTY_SHELL
from toecrawl.processors.postprocess.left_out.causes import DOWNLOADS, ROBOTS, cause_named, cause_of_link
from toecrawl.processors.postprocess.left_out.sample import UrlSample
from toecrawl.processors.postprocess.utility.processor import sure_cause

_MUCH, _FEW = 0.2, 2
"""Much is left out if it is this share of what was fetched, and more than a few URLs."""
_SOME, _MANY = 0.03, 25
"""For files on other hosts, this share or this number is enough. Fewer are taken for citations."""
_LINKS_A_PAGE = 2000
_NO_LINKS = "no links"
_PARTS_OF_PAGES = ("text/", "image/", "font/", "javascript", "json", "xml", "no-type")


class LeftOut(Processor):
    """Warns when a pass ends, if a seed gave no link to follow or much of a site was left out, and names the setting.

    Its state has the samples of URLs and the counts of seeds, by pass and cause.
    """

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    async def open(self) -> None:
        self._pass_number = 0
        self._samples: dict[str, UrlSample] = {}

    def uri_finished(self, curi: CrawlURI) -> None:
        if curi.status <= 0 or curi.is_prerequisite:
            return
        self._load_samples()
        changed = {cause for cause, sample in self._samples.items() if curi.url in sample.urls}
        for cause in changed:  # another page has led to it
            del self._samples[cause].urls[curi.url]
        if dropped := curi.dropped_links:
            unasked = self._unasked_causes()
            for rule, link in dropped[:_LINKS_A_PAGE]:
                cause = cause_of_link(rule, link.url, curi.hops + link.hop, curi.url) or ""
                if cause in unasked and self._is_missed(cause, link.url, curi) and self._samples[cause].add(link.url):
                    changed.add(cause)
        for cause in changed:
            self.state[cause] = [self._pass_number, self._samples[cause].level, list(self._samples[cause].urls)]
        if curi.status == 200 and not curi.hops.strip(Hop.REDIRECT) and curi.is_html:
            self._note_seed(curi)

    def _is_missed(self, cause: str, url: str, curi: CrawlURI) -> bool:
        if self.crawl.is_known(url):
            return False
        if cause != NOFOLLOW:
            return True
        # The remedy would get neither what is out of scope nor, as a rule, a utility page.
        return self.crawl.scope.decide(url, curi.hops + Hop.LINK)[0] and not sure_cause(url, curi.seed)

    def _unasked_causes(self) -> list[str]:
        """The causes that the job has not chosen itself."""
        scope = self.crawl.order.scope
        defaults = [] if scope.rules else [key for key in ("prefixes", "max_hops") if key not in scope.model_fields_set]
        return [NOFOLLOW, DOWNLOADS, *defaults]

    def _load_samples(self) -> None:
        if self._pass_number != self.crawl.pass_number:
            self._pass_number = self.crawl.pass_number
            causes = (NOFOLLOW, DOWNLOADS, "prefixes", "max_hops")
            self._samples = {cause: UrlSample(*self._of_this_pass(cause)) for cause in causes}

    def _of_this_pass(self, key: str) -> list[Any]:
        number, *values = self.state.get(key, [0])
        return values if number == self.crawl.pass_number else []

    def _note_seed(self, curi: CrawlURI) -> None:
        if cause := self._why_no_link_is_followed(curi):
            seeds = (self._of_this_pass("seeds") or [{}])[0]
            count, example = seeds.get(cause, (0, curi.url))
            self.state["seeds"] = [self._pass_number, seeds | {cause: (count + 1, example)}]

    def _why_no_link_is_followed(self, curi: CrawlURI) -> str | None:
        onward = (link for link in curi.links if link.hop != Hop.EMBED or "frame" in link.context)
        if self.crawl.order.scope.max_hops == 0 or any(link.url != curi.url for link in onward):
            return None
        if EMPTY_SHELL in curi.annotations:  # it has a warning of its own
            return None
        if self.crawl.order.is_adaptive and self.crawl.pass_number > 1:  # its links may not be due
            return None
        dropped = [(rule, link) for rule, link in curi.dropped_links if rule not in (SCHEME, INVALID)]
        rules = Counter(rule for rule, link in dropped if link.hop != Hop.EMBED and link.url != curi.url)
        return rules.most_common(1)[0][0] if rules else _NO_LINKS

    async def pass_ended(self, complete: bool) -> None:
        self._load_samples()
        warnings = [*self._warnings_of_seeds(), *self._warnings_of_urls()]
        for subject in self.state.pop("warned", ()):  # a pass that has reached a limit may end again
            self.warn(subject, None)
        for subject, message, url in warnings:
            self.warn(f"{subject} {self.crawl.shard_number}", message, url)
        if warnings:
            self.state["warned"] = [f"{subject} {self.crawl.shard_number}" for subject, _, _ in warnings]

    def _warnings_of_urls(self) -> Iterator[tuple[str, str, str]]:
        totals = self.crawl.statistics
        files = sum(count for kind, count in totals.types.items() if not any(part in kind for part in _PARTS_OF_PAGES))
        counts = {cause: sample.count for cause, sample in self._samples.items()}
        for cause, count in (counts | {ROBOTS: totals.statuses.get(Status.ROBOTS_DISALLOWED, 0)}).items():
            is_a_large_share, are_many = count >= _MUCH * totals.documents, count > _FEW
            are_downloads = is_a_large_share or (are_many and count >= min(_SOME * totals.documents, _MANY))
            are_most_files = cause == DOWNLOADS and count > files and are_downloads
            if are_most_files or (is_a_large_share and are_many):
                sample = self._samples.get(cause, UrlSample())
                number = f"{'about ' * bool(sample.level)}{count:,} {'URL' if count == 1 else 'URLs'}"
                phrase, remedy = cause_named(cause)
                who = "the crawl" if self.crawl.shard_count == 1 else "one of the processes"
                facts = f"{who} left out {number} {phrase}, and fetched {totals.documents:,}"
                yield cause, f"{facts}. To get them, {remedy}", next(iter(sample.urls), "")

    def _warnings_of_seeds(self) -> Iterator[tuple[str, str, str]]:
        for cause, (count, example) in (self._of_this_pass("seeds") or [{}])[0].items():
            lead = "a seed gave" if count == 1 else f"{count:,} seeds gave"
            if cause == _NO_LINKS:
                advice = "none was found. If scripts make them, set browser.mode to always, or add script_links"
            else:
                phrase, remedy = cause_named(cause)
                advice = f"the crawl turned away links {phrase}" + (f". To get them, {remedy}" if remedy else "")
            yield f"seeds {cause}", f"{lead} no link to follow: {advice}", example
