"""The `left_out` processor, which keeps "Finished" from hiding a crawl that got little of its site."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from toecrawl.engine.api import CrawlURI, Hop, Link, Processor, Stage
from toecrawl.engine.dropped import INVALID, NOFOLLOW, SCHEME
from toecrawl.processors.extract.parsers.shells import EMPTY_SHELL
from toecrawl.processors.postprocess.left_out.causes import (
    BACK_AT_A_START,
    CAUSES_OF_STATUSES,
    DOWNLOADS,
    OTHER_SITES,
    PRIVATE,
    QUOTA,
    ROBOTS,
    TO_GET_THEM,
    cause_named,
    cause_of_link,
    counted_urls,
)
from toecrawl.processors.postprocess.left_out.sample import UrlSample
from toecrawl.processors.postprocess.utility.processor import sure_cause

_MUCH, _FEW = 0.2, 2
"""Much is left out if it is this share of what was fetched, and more than a few URLs."""
_SOME, _MANY = 0.03, 25
"""For files on other hosts, this share or this number is enough. Fewer are taken for citations."""
_LINKS_A_PAGE = 2000
_SEED_LINKS = "seed links"
_KEPT_SEEDS, _KEPT_LINKS = 20, 30
_NO_LINKS = "no links"
_REQUESTS = "requests"
_SAMPLED = (NOFOLLOW, DOWNLOADS, "prefixes", "reject_all", "max_hops")
_REFUSALS = {status: cause for status, cause in CAUSES_OF_STATUSES.items() if cause in (ROBOTS, QUOTA, PRIVATE)}
_PARTS_OF_PAGES = ("text/", "image/", "font/", "javascript", "json", "xml", "no-type")


def _leads_on(rule: str, link: Link, page: CrawlURI) -> bool:
    return rule not in (SCHEME, INVALID) and link.hop != Hop.EMBED and link.url != page.url


class LeftOut(Processor):
    """Warns when a pass ends, if a seed gave no link to follow or much of a site was left out, and names the setting.

    Its state has the samples of URLs, an example of each refusal and the counts of seeds, by pass and cause.
    It also has some links of those seeds, to tell whether a changed scope has mended the cause.
    """

    stage = Stage.POSTPROCESS
    warns_on_reshard = False

    async def open(self) -> None:
        self._pass_number = 0
        self._samples: dict[str, UrlSample] = {}

    def uri_finished(self, curi: CrawlURI) -> None:
        if curi.is_prerequisite:
            return
        if curi.status in _REFUSALS and not self._of_this_pass(_REFUSALS[curi.status]):
            self.state[_REFUSALS[curi.status]] = [self.crawl.pass_number, curi.url]
        if curi.status <= 0:
            return
        self._load_samples()
        changed = {cause for cause, sample in self._samples.items() if curi.url in sample.urls}
        for cause in changed:  # another page has led to it
            del self._samples[cause].urls[curi.url]
        for rule, link in () if self._is_a_list_crawl() else curi.dropped_links[:_LINKS_A_PAGE]:
            cause = cause_of_link(rule, link.url, curi.hops + link.hop, curi.url) or ""
            if cause in _SAMPLED and self._is_missed(cause, link.url, curi) and self._samples[cause].add(link.url):
                changed.add(cause)
            if cause == "max_hops" and link.method != "GET" and not self._is_stated(cause):
                self.state[_REQUESTS] = [self._pass_number, link.url]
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

    def _is_a_list_crawl(self) -> bool:
        order = self.crawl.order
        return order.scope.max_hops == 0 and bool(order.seeds_file or len(order.seeds) > 1)

    def _is_stated(self, cause: str) -> bool:
        """Whether the cause is a limit that the job has chosen itself."""
        scope = self.crawl.order.scope
        if cause in ("prefixes", "reject_all", "max_hops"):
            return bool(scope.rules) or cause in scope.model_fields_set
        return cause == QUOTA

    def _load_samples(self) -> None:
        if self._pass_number != self.crawl.pass_number:
            self._pass_number = self.crawl.pass_number
            self._samples = {cause: UrlSample(*self._of_this_pass(cause)) for cause in _SAMPLED}

    def _of_this_pass(self, key: str) -> list[Any]:
        number, *values = self.state.get(key, [0])
        return values if number == self.crawl.pass_number else []

    def _note_seed(self, curi: CrawlURI) -> None:
        if cause := self._why_no_link_is_followed(curi):
            seeds = (self._of_this_pass("seeds") or [{}])[0]
            count, example = seeds.get(cause, (0, curi.url))
            self.state["seeds"] = [self._pass_number, seeds | {cause: (count + 1, example)}]
            self._keep_links(curi, cause)

    def _keep_links(self, curi: CrawlURI, cause: str) -> None:
        kept = self._of_this_pass(_SEED_LINKS)
        if len(kept) >= _KEPT_SEEDS:
            return
        dropped = curi.dropped_links[:_LINKS_A_PAGE]
        onward = ((link.url, curi.hops + link.hop) for rule, link in dropped if _leads_on(rule, link, curi))
        refused = list(islice((each for each in onward if not self.crawl.scope.decide(*each)[0]), _KEPT_LINKS))
        self.state[_SEED_LINKS] = [self._pass_number, *kept, [cause, curi.url, refused]]

    def _seeds_without_links(self) -> Iterator[tuple[str, int, str]]:
        """Each cause with its count of seeds and one of them, less the seeds with a link that is in scope by now."""
        for cause, (count, example) in (self._of_this_pass("seeds") or [{}])[0].items():
            kept = [(seed, links) for each, seed, links in self._of_this_pass(_SEED_LINKS) if each == cause]
            left = [seed for seed, links in kept if not any(self.crawl.scope.decide(*link)[0] for link in links)]
            if left or not kept:
                yield cause, count - len(kept) + len(left), left[0] if left else example

    def _why_no_link_is_followed(self, curi: CrawlURI) -> str | None:
        onward = (link for link in curi.links if link.hop != Hop.EMBED or "frame" in link.context)
        if self.crawl.order.scope.max_hops == 0 or any(link.url != curi.url for link in onward):
            return None
        if EMPTY_SHELL in curi.annotations:  # it has a warning of its own
            return None
        if self.crawl.order.is_adaptive and self.crawl.pass_number > 1:  # its links may not be due
            return None
        causes = Counter[str]()
        for rule, link in curi.dropped_links[:_LINKS_A_PAGE]:
            if _leads_on(rule, link, curi):
                cause = cause_of_link(rule, link.url, curi.hops + link.hop, curi.url)
                causes[rule if cause in (None, OTHER_SITES) else cause] += 1
        return causes.most_common(1)[0][0] if causes else _NO_LINKS

    async def pass_ended(self, complete: bool) -> None:
        self._load_samples()
        warnings = list(self._warnings())
        for url in self._of_this_pass(_REQUESTS):  # one is enough, as all later pages of an API hang on it
            fact = "a processor's request was left out, as it is past scope.max_hops"
            advice = "Give a link to the next page Hop.PAGE, which does not count, or raise scope.max_hops"
            warnings.append((_REQUESTS, f"{fact}. {advice}", url))
        for subject in self.state.pop("warned", ()):  # a pass that has reached a limit may end again
            self.warn(subject, None)
        for subject, message, url in warnings:
            self.warn(f"{subject} {self.crawl.shard_number}", message, url)
        if warnings:
            self.state["warned"] = [f"{subject} {self.crawl.shard_number}" for subject, _, _ in warnings]

    def _large_losses(self) -> dict[str, int]:
        """How many URLs each cause has left out, if it is worth a warning. Of the job's own limits, only the worst."""
        totals = self.crawl.statistics
        counts = {cause: sample.count for cause, sample in self._samples.items()}
        counts |= {cause: totals.statuses.get(status, 0) for status, cause in _REFUSALS.items()}
        losses = {cause: count for cause, count in counts.items() if self._is_large(cause, count)}
        stated = sorted(filter(self._is_stated, losses), key=losses.__getitem__)
        return {cause: count for cause, count in losses.items() if cause not in stated[:-1]}

    def _is_large(self, cause: str, count: int) -> bool:
        totals = self.crawl.statistics
        is_a_large_share, are_many = count >= _MUCH * totals.documents, count > _FEW
        if self._is_stated(cause):
            return are_many and count > totals.documents + totals.skipped + totals.queued
        files = sum(
            number for kind, number in totals.types.items() if not any(part in kind for part in _PARTS_OF_PAGES)
        )
        if cause == DOWNLOADS and count > files:
            return is_a_large_share or (are_many and count >= min(_SOME * totals.documents, _MANY))
        return is_a_large_share and are_many

    def _warnings(self) -> Iterator[tuple[str, str, str]]:
        """One for each cause: its subject, its message and a URL that shows it."""
        losses = self._large_losses()
        for cause, count, seed in self._seeds_without_links():
            lead = f"{'a seed' if count == 1 else f'{count:,} seeds'} gave no link to follow"
            if cause == _NO_LINKS:
                facts = "none was found. If scripts make them, set browser.mode to always, or add script_links"
            elif cause in losses:
                facts = self._of_loss(cause, losses.pop(cause))
            else:
                facts = f"the crawl turned away links {cause_named(cause).phrase}{self._advice(cause)}"
            yield f"seeds {cause}", f"{lead}: {facts}", seed
        for cause, count in losses.items():
            examples = self._samples[cause].urls if cause in _SAMPLED else self._of_this_pass(cause)
            yield cause, self._of_loss(cause, count), next(iter(examples), "")

    def _of_loss(self, cause: str, count: int) -> str:
        lead = "as the job says, " if self._is_stated(cause) else ""
        about = "about " if cause in _SAMPLED and self._samples[cause].level else ""
        facts = f"left out {about}{counted_urls(cause, count)}, and fetched {self.crawl.statistics.documents:,}"
        who = "the crawl" if self.crawl.shard_count == 1 else "one of the processes"
        return f"{lead}{who} {facts}{self._advice(cause)}"

    def _advice(self, cause: str) -> str:
        remedy = cause_named(cause).remedy
        if cause in BACK_AT_A_START:
            return f"{TO_GET_THEM}{remedy}, then start the job again"
        return (
            remedy and f"{TO_GET_THEM}{remedy}, then begin a {'full' if self.crawl.order.is_adaptive else 'new'} pass"
        )
