"""Fetches what an archive lacks into the same folder, with the job's own scope, politeness and guards."""

import asyncio
import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import cast

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import LimitsOrder
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Service
from toecrawl.engine.status import Status
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.util.clock import steady_clock
from toecrawl.engine.web.dns import Resolver
from toecrawl.engine.web.resolver import system_resolver
from toecrawl.engine.web.urls import canonical_key
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.open_crawl import assemble, check_job_file, open_alone
from toecrawl.jobs.launch.patch_frontier import PatchFrontier, ScratchStore
from toecrawl.jobs.output.archive.extent import Extent
from toecrawl.jobs.output.archive.gaps import Gaps, RedirectEnd
from toecrawl.jobs.runtime.idleness import why_toes_are_idle
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.jobs.state.committed import require_database
from toecrawl.jobs.state.placement import is_on_a_cluster
from toecrawl.jobs.state.snapshots import read_snapshot

AT_ONCE = 50_000
_LOOK_SECONDS = 0.02
Wanted = tuple[KnownUrl, int]
"""A URL to fetch, and its last status."""


def _is_worth_a_try(end: RedirectEnd) -> bool:
    """Whether to fetch it again: any failure, and any embed unless it is too large or its redirects lead nowhere."""
    is_embed = end.hops.rstrip(Hop.REDIRECT).endswith(Hop.EMBED)
    return end.has_failed or (is_embed and not 0 < end.status < 400)


@dataclass
class Patch:
    """One patch of a crawl, a shard at a time. Call `run` once, and `stop` only on the same event loop."""

    extent: Extent
    gaps: Gaps
    resolver: Resolver = system_resolver
    tries: Counter[bool] = field(default_factory=Counter)
    """How many URLs were fetched (True), and how many failed again (False)."""
    is_stopped: bool = False
    _controller: LocalController | None = None
    _frontier: PatchFrontier | None = None
    _needed: dict[int, list[KnownUrl]] = field(default_factory=dict)
    """The embeds and redirects of the new captures, by the shard that owns them."""

    def stop(self) -> None:
        self.is_stopped = True
        if self._controller:
            with contextlib.suppress(WrongState):
                self._controller.stop()

    def outlook(self) -> str:
        """How many URLs the running shard has queued, and what they wait for. Empty if it has none."""
        controller, frontier = self._controller, self._frontier
        if not (controller and frontier and frontier.left and controller.state is CrawlState.RUNNING):
            return ""
        waits = why_toes_are_idle(controller, frontier.pacer)
        return f"{frontier.left:,} left in the queue" + (f"; {waits}" if waits else "")

    async def run(self) -> None:
        shards = self.extent.folder.shards()
        owners = {shards[0].shard.owner_of(end.url) for _, _, end in self.gaps.missing() if _is_worth_a_try(end)}
        for number in sorted(owners):
            await self._patch(shards[number], is_first_time=True)
        while self._needed and not self.is_stopped:
            await self._patch(shards[min(self._needed)], is_first_time=False)

    async def _patch(self, shard: CrawlFolder, is_first_time: bool) -> None:
        if self.is_stopped:
            return
        if is_on_a_cluster(shard):
            raise CrawlError(f"{shard.path} is a crawl on a cluster, which cannot be patched; a new pass asks again")
        require_database(shard)
        with contextlib.ExitStack() as resources:
            await self._run_on(self._open(shard, resources), shard, is_first_time)

    def _open(self, shard: CrawlFolder, resources: contextlib.ExitStack) -> LocalController:
        """Open the shard with a PatchFrontier around its own. No other shard runs meanwhile."""
        clock = steady_clock()

        def wrap(own: QueueFrontier) -> Frontier:
            home = resources.enter_context(tempfile.TemporaryDirectory(dir=shard.scratch, ignore_cleanup_errors=True))
            scratch = resources.enter_context(contextlib.closing(ScratchStore(Path(home), own.store)))
            self._frontier = PatchFrontier(own, scratch, clock, self.tries)
            return cast(Frontier, self._frontier)

        checked = check_job_file(shard.job_file)
        environment = Environment(self.resolver, clock=clock, wrap_frontier=wrap, first_services=[_NoPass])
        if shard.shard.is_alone:
            return cast(LocalController, assemble(checked, shard.path, environment))
        return open_alone(checked, shard, environment)

    async def _run_on(self, controller: LocalController, shard: CrawlFolder, is_first_time: bool) -> None:
        self._controller = controller
        frontier = self._frontier
        assert frontier
        try:
            if is_first_time:
                self._check_that_nothing_ran(shard, controller)
        except BaseException:
            controller.close()
            raise
        missing = self._missing(shard, controller) if is_first_time else ()
        feeding = asyncio.create_task(self._feed(shard, controller, frontier, missing))
        try:
            await controller.run()
        finally:
            feeding.cancel()
            (ending,) = await asyncio.gather(feeding, return_exceptions=True)
        if isinstance(ending, Exception) and not isinstance(ending, WrongState):  # that is a stop before it began
            raise ending
        self.is_stopped |= ending is not None

    def _check_that_nothing_ran(self, shard: CrawlFolder, controller: LocalController) -> None:
        name = shard.shard.file_name(CRAWL_LOG)
        read = sum(log.length for log in self.extent.logs if log.path == shard.path / name)
        if shard.path / name in self.extent.short:  # it has been rotated since the last run
            _, read = self.extent.short[shard.path / name]
        if committed_lengths(controller.store).get(name, 0) > read:
            raise CrawlError(f"a crawl has run in {shard.path} while its archive was read; run this again")

    def _missing(self, shard: CrawlFolder, controller: LocalController) -> Iterator[Wanted]:
        decide = controller.crawl.scope.decide
        for _, ways in groupby(self.gaps.missing(), lambda way: way[0]):
            for _, seed, end in ways:
                if _is_worth_a_try(end) and shard.shard.owns(end.url) and decide(end.url, end.hops)[0]:
                    yield KnownUrl(end.url, end.hops, end.via, seed, how="force"), end.status
                    break

    async def _feed(
        self, shard: CrawlFolder, controller: LocalController, frontier: PatchFrontier, missing: Iterable[Wanted]
    ) -> None:
        """Fetch the missing URLs, and then what they need. That is not forced, so it cannot be fetched twice."""
        async with controller.being_changed():
            try:
                await self._fetch(controller, frontier, iter(missing))
                while needed := self._needed_of(shard, frontier):
                    await self._fetch(controller, frontier, ((url, Status.UNTRIED) for url in needed))
            finally:
                if controller.state in (CrawlState.RUNNING, CrawlState.PAUSING, CrawlState.PAUSED):
                    controller.stop()  # to finish would be to tell the processors that the pass has ended

    def _needed_of(self, shard: CrawlFolder, frontier: PatchFrontier) -> list[KnownUrl]:
        for url in frontier.needed.values():
            self._needed.setdefault(shard.shard.owner_of(url.url), []).append(url)
        frontier.needed.clear()
        return self._needed.pop(shard.shard.number, [])

    async def _fetch(self, controller: LocalController, frontier: PatchFrontier, wanted: Iterator[Wanted]) -> None:
        while some := list(islice(wanted, AT_ONCE)):
            by_key = {canonical_key(each[0].url): each for each in some}
            unqueued = frontier.choose({key: status for key, (_, status) in by_key.items()})
            await controller.commit([Outcome(Staged(known=[by_key[key][0] for key in sorted(unqueued)]))])
            frontier.choose({key: by_key[key][1] for key in unqueued})
            await controller.commit([Outcome(Staged())])
            while frontier.left:
                await asyncio.sleep(_LOOK_SECONDS)


class _NoPass(Service):
    """A patch is no pass: the job's limits do not end it, and a crawl that had finished still reads so afterwards."""

    def __init__(self, controller: LocalController) -> None:
        self._controller = controller
        self._had_ended = controller.statistics.pass_ended
        self._reason = read_snapshot(CrawlFolder(controller.crawl.folder, controller.crawl.shard)).reason

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        self._controller.crawl.order.limits = LimitsOrder()
        return super().running()

    def ended(self) -> None:
        controller = self._controller
        if self._had_ended and controller.state is CrawlState.STOPPED:
            queued = controller.statistics.queued
            if not queued or self._reason.startswith("reached"):
                controller.state = CrawlState.FINISHED
                controller.reason = self._reason if queued else ""
