"""Brings a shard's queues in line with a changed scope and added seeds, or only counts what that would do."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.request import split_identity
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.util.pacing import SLICE_SECONDS, paced, step_by_step
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.records import UrlRecord, read_record
from toecrawl.jobs.config.added_seeds import with_added_seeds
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.seeds import JobSeeds
from toecrawl.jobs.effects import FrontierEffects, SeedFate, SomeUrls
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.runtime.left_out import LeftOut
from toecrawl.jobs.runtime.why import logged_record
from toecrawl.jobs.state.scope_changes import SCOPE_CHANGED

_AT_ONCE = 500
_REMEMBERED = 100_000
_SEEDS_SOUGHT_IN_THE_LOG = 20
_MAX_REDIRECTS = 10
_RULES_OF_PLACE = ("prefixes", "reject_all")
log = logging.getLogger(__name__)


@runtime_checkable
class _RemembersFailures(Protocol):
    def forget_failure(self, url: str) -> None: ...


@dataclass(frozen=True)
class ScopedJob:
    """A job's order, with the seeds and the scope that follow from it."""

    order: CrawlOrder
    seeds: JobSeeds
    scope: Scope

    @classmethod
    def of(cls, job: Job, folder: CrawlFolder) -> "ScopedJob":
        """It may read the whole seeds file, so call it in a thread."""
        seeds = with_added_seeds(JobSeeds(job), job, folder)
        seeds.load_survey(folder)
        return cls(job.order, seeds, seeds.scope())


class Rescoping:
    """The steps of one change, which add up in `effects`. A preview takes the same steps, and commits nothing.

    Each step works in slices, and gives up after `seconds` or when the crawl stops. SCOPE_CHANGED then stays in the
    store, so the next start takes the steps again.
    """

    def __init__(
        self,
        controller: LocalController,
        frontier: QueueFrontier,
        job: ScopedJob,
        *,
        is_preview: bool = False,
        seconds: float = math.inf,
    ) -> None:
        self.effects = FrontierEffects(queued=frontier.queued)
        self._controller, self._crawl, self._frontier, self._job = controller, controller.crawl, frontier, job
        self._is_preview = is_preview
        self._deadline = time.monotonic() + seconds

    def _must_give_up(self) -> bool:
        if self._controller.state is CrawlState.STOPPING or time.monotonic() > self._deadline:
            self.effects.is_whole = False
        return not self.effects.is_whole

    async def _commit(self, outcomes: list[Outcome]) -> None:
        if self._is_preview or not outcomes:
            await asyncio.sleep(0)
        else:
            await self._controller.commit(outcomes)

    async def drop(self) -> None:
        """Drop the queued URLs that are out of scope. One that has become a seed is queued again as that."""
        frontier = self._frontier
        chunks = frontier.waiting()
        while (chunk := next(chunks, None)) is not None and not self._must_give_up():
            outcomes, slice_ends = [], time.monotonic() + SLICE_SECONDS
            for entry in chunk:
                url = split_identity(entry.row.url)[0]
                accepted, rule = self._job.scope.decide(url, entry.row.hops)
                if not accepted and url not in self._job.seeds:
                    self.effects.dropped.add(url)
                if not accepted and not self._is_preview:
                    curi = frontier.withdraw(entry, self._crawl.clock())
                    curi.finish(Status.OUT_OF_SCOPE, rule)
                    curi.annotate(rule)
                    outcomes.append(Outcome(curi.staged, curi))
                if time.monotonic() > slice_ends:  # the rest of the chunk may change meanwhile, so it is read again
                    chunks = frontier.waiting((entry.queue, entry.rank, entry.index + 1))
                    break
            await self._commit(outcomes)

    async def bring_back(self, only_count: bool = False) -> None:
        """Queue the URLs that were dropped or turned away, and are in scope now. It is a change's last step."""
        only_count |= self._is_preview
        job, returned = self._job, self.effects.returned
        if not only_count:
            await self._controller.commit([])  # the links that the old scope has just turned away
        batch: list[KnownUrl] = []
        met: set[int] = set()
        async for known in paced(LeftOut(self._crawl, self._controller.store, job.order, job.scope, job.seeds)):
            if self._must_give_up():
                break
            if known is None or hash(known.url) in met:
                continue
            if len(met) >= _REMEMBERED:
                met.clear()
            met.add(hash(known.url))
            returned.add(known.url)
            self.effects.may_be_fewer |= known.how == "queue" and not self._crawl.order.keeps_history
            if not only_count:
                batch.append(known)
            if len(batch) >= _AT_ONCE:
                await self._commit([Outcome(Staged(known=batch))])
                batch = []
        if not only_count:
            done = {SCOPE_CHANGED: None} if self.effects.is_whole else {}
            await self._commit([Outcome(Staged(known=batch, rows=dict(done)))])

    async def add_seeds(self, urls: Sequence[str], only_failed: bool = False) -> None:
        """Queue this shard's share of these seeds, and those of them again that have failed or were dropped."""
        own = [url for url in dict.fromkeys(urls) if self._crawl.shard.owns(url)]
        for some in step_by_step(enumerate(own)):
            staged = Staged()
            for number, url in some:
                fate, failed = await self._fate_of(url, may_search=number < _SEEDS_SOUGHT_IN_THE_LOG)
                self.effects.seeds.setdefault(fate, SomeUrls()).add(url)
                accepted, rule = self._job.scope.decide(url, Hop.LINK)
                if not accepted and rule in _RULES_OF_PLACE:
                    self.effects.uncovered_seeds.add(url)
                if failed and not self._is_preview:
                    self._forget_failures(failed.url)
                    staged.known.append(failed)
                if failed or not only_failed:
                    staged.seeds.append(url)
            await self._commit([Outcome(staged)] if staged.seeds else [])

    def _forget_failures(self, url: str) -> None:
        """Or the URL would end as before, without a try."""
        self._frontier.throttles.forget_outage(url)
        for step in self._controller.chain.steps:
            if isinstance(step.processor, _RemembersFailures):
                step.processor.forget_failure(url)

    async def _fate_of(self, seed: str, may_search: bool) -> tuple[SeedFate, KnownUrl | None]:
        """What adding a seed comes to, and what is to be tried again: the seed, or the URL that it redirects to."""
        record = await self._record(seed, may_search)
        if record is None:
            return "new", None
        last = KnownUrl(seed, "", "", seed, how="again")
        for _ in range(_MAX_REDIRECTS):
            target = await self._record(record.redirect, may_search) if record.redirect else None
            if target is None:
                break
            last = last._replace(url=record.redirect, hops=last.hops + Hop.REDIRECT, via=last.url)
            record = target
        if record.has_failed:
            return "again", last
        return "queued" if record.status is None else "archived", None

    async def _record(self, url: str, may_search: bool) -> UrlRecord | None:
        """The URL's record in this pass. With a seen filter a finished URL has none, and only crawl.log tells."""
        crawl = self._crawl
        pass_number = crawl.statistics.pass_number
        record = read_record(self._controller.store, url)
        if record is None and may_search and not crawl.order.keeps_history and pass_number == 1:
            return await asyncio.to_thread(logged_record, crawl.folder, url, pass_number)
        return record if record and record.pass_number == pass_number else None


def log_effects(effects: FrontierEffects) -> None:
    if effects.dropped.count:
        count, example = effects.dropped.count, effects.dropped.examples[0]
        log.warning("the changed scope dropped %d of the %d queued URLs, such as %s", count, effects.queued, example)
    if effects.returned.count:
        count, example = effects.returned.count, effects.returned.examples[0]
        log.info("the changed scope brought back %d of the URLs that were left out, such as %s", count, example)
