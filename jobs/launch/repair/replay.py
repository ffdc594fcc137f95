"""Builds a store of one shard by taking the archive through the job's processors again, pass by pass.

Only the extract and postprocess stages run, so nothing is fetched or written, and no `committed` hook is called.
"""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.link import Hop, hops_to
from toecrawl.engine.link_requests import prepare_for_queue
from toecrawl.engine.outcome import Outcome
from toecrawl.engine.processor import Stage
from toecrawl.engine.run.chain import Chain, Step, await_if_needed, hook_errors
from toecrawl.engine.run.link_check import check_links
from toecrawl.engine.run.quotas import Quotas
from toecrawl.engine.statistics import Statistics, tally_hosts
from toecrawl.engine.storage.history import History
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.storage.staging import KnownUrl, Staged, current_staged
from toecrawl.engine.storage.state import Overlay
from toecrawl.engine.storage.store import Changes, Store
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.pacing import at_once
from toecrawl.engine.warc.renderings import RENDERED
from toecrawl.engine.warnings import take_warnings
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import canonical_key, partition_of
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.queues.rows import Row
from toecrawl.jobs.config.chain import build_chain
from toecrawl.jobs.config.plugins import PluginLoader
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.reshard.drain import commit_offline
from toecrawl.jobs.launch.repair.archived import ArchiveReader, Exchange, add_outlinks, bare_uri, seconds_of
from toecrawl.jobs.launch.repair.inventory import ArchivedFetch, Inventory
from toecrawl.jobs.launch.repair.rewriting import Rewriter
from toecrawl.jobs.state.passes import reach_pass

_AT_ONCE, _BYTES_AT_ONCE, _LINKS_AT_ONCE = 500, 32 << 20, 10_000
_PROGRESS_SECONDS = 10
log = logging.getLogger(__name__)


def is_replayed(step: Step) -> bool:
    """Whether the repair runs this processor. `alerts` would send its messages again."""
    return step.processor.stage in (Stage.EXTRACT, Stage.POSTPROCESS) and step.name != "alerts"


def _is_done(curi: CrawlURI) -> bool:
    """Whether the fetch counts as the URL's in this pass. Where robots.txt redirects is still to be crawled."""
    if curi.resource and curi.is_hidden:  # a link may yet lead to it
        return False
    return not curi.is_hidden or (curi.is_prerequisite and bool(curi.asked_by))


class Replay:
    """`scratch` is the processors' crawl folder meanwhile."""

    def __init__(
        self, checked: CheckedJob, folder: Path, scratch: Path, inventory: Inventory, rewriter: Rewriter, store: Store
    ) -> None:
        self.failures: dict[str, str] = {}
        """The processors that could not be run, and why."""
        self._checked, self._scratch, self._store = checked, scratch, store
        self._inventory, self._rewriter = inventory, rewriter
        self._overlay = Overlay(store)
        self._history = History(self._overlay.get if checked.job.order.keeps_history else None)
        self._reader = ArchiveReader(folder, inventory, scratch)
        self._outcomes: list[Outcome] = []
        self._rows: Changes = {}
        self._links: list[KnownUrl] = []
        self._size = self._count = 0
        self._next_report = time.monotonic() + _PROGRESS_SECONDS
        (scratch / "warcs").symlink_to(folder.absolute() / "warcs")  # for `read_back`

    async def run(self, salvage: Callable[[], Iterable[KnownUrl]]) -> None:
        """Replay every pass. `salvage` is called before the present one's links are queued, for URLs to queue first."""
        inventory = self._inventory
        for number in sorted({*inventory.starts, inventory.pass_number}):
            reach_pass(self._store, number)
            self._begin(number)
            if number == inventory.pass_number:
                self._mark_done()
                self._queue(salvage())
            await self._replay_pass()
        self._queue(self._lost_urls())

    def _begin(self, number: int) -> None:
        order, totals = self._checked.job.order, Statistics.load(self._store)
        totals.started = seconds_of(self._inventory.starts.get(number, "")) or time.time()
        totals.follows_abandoned_pass = False
        totals.pass_ended = False
        totals.save(self._rows)
        self._store.write(self._rows)
        self._number, self._rows = number, {}
        self._frontier = QueueFrontier(self._store, order, self._checked.policy, lambda host: None)
        self._frontier.set_prior_counts(1, 1)

    def _mark_done(self) -> None:
        """Include all that the pass has finished before any link is, so that none of it is queued again."""
        inventory = self._inventory
        archived = (fetch for fetch in inventory.archived(self._number) if not fetch.is_lost)
        uris = itertools.chain(map(bare_uri, inventory.logged(self._number)), map(bare_uri, archived))
        while some := list(itertools.islice(uris, _AT_ONCE)):
            changes: Changes = {}
            for curi in some:
                if not curi.resource:  # only its response can tell, and that is read later
                    self._set_status(curi, changes)
            self._store.write(changes)

    def _set_status(self, curi: CrawlURI, changes: Changes) -> None:
        if _is_done(curi):
            row = Row(curi.history_url, curi.hops, curi.via, curi.seed)
            self._frontier.seen.remember(row.url)
            self._frontier.seen.set_status(row, curi.status, curi.reason, curi.redirect, changes)

    def _queue(self, urls: Iterable[KnownUrl]) -> None:
        urls = iter(urls)
        while some := list(itertools.islice(urls, _LINKS_AT_ONCE)):
            commit_offline(Outcome(Staged(known=some)), self._frontier, self._store)

    def _lost_urls(self) -> Iterator[KnownUrl]:
        inventory = self._inventory
        revisits = (fetch for fetch in inventory.archived(self._number) if fetch.is_lost)
        for fetches in (inventory.logged(self._number, is_lost=True), revisits):
            for curi in map(bare_uri, fetches):
                if not (curi.is_prerequisite or curi.askers or curi.custom_request):  # its page's link queues a request
                    yield KnownUrl(curi.url, curi.hops, curi.via, curi.seed)

    async def _replay_pass(self) -> None:
        chain = await self._open_chain()
        is_present = self._number == self._inventory.pass_number
        for logged in self._inventory.logged(self._number):
            curi = bare_uri(logged)
            if logged.size is None:
                curi.reason = logged.notes
            else:
                curi.capture = Capture.synthetic(logged.status, {}, b"")
                curi.content_type = logged.mime
            self._keep(curi.staged, curi)
        for fetch in self._inventory.archived(self._number):
            if not (fetch.is_lost and is_present):
                await self._replay(fetch, chain, is_present)
        for step in chain.steps:
            if not is_present:  # whether it was complete is not known, and to say so could report pages as gone
                await self._hook(step, "pass_ended", False)
            await self._hook(step, "close")
        self._flush(pass_ended=not is_present)

    async def _open_chain(self) -> Chain:
        """Open new processors, as each pass had its own."""
        checked = self._checked
        steps = [step for step in build_chain(PluginLoader(checked.job)).steps if is_replayed(step)]
        checked.scope.added_rules.clear()
        crawl = CrawlContext(
            checked.job.order,
            self._scratch,
            checked.scope,
            statistics=Statistics.load(self._store),
            included=self._frontier.included,
            history=self._history,
            job_folder=checked.job.base,
        )
        crawl.scratch.mkdir(parents=True, exist_ok=True)
        Chain(steps).attach(crawl, self._overlay)
        return Chain([step for step in steps if await self._hook(step, "open")])

    async def _hook(self, step: Step, name: str, *arguments: object) -> bool:
        staged = Staged(self._number)
        current_staged.set(staged)
        try:
            with hook_errors(step, name):
                await await_if_needed(getattr(step.processor, name)(*arguments))
        except CrawlError as error:
            self.failures[step.name] = str(error)
            return False
        staged.items.clear()  # the next run calls the hooks in earnest
        self._keep(staged)
        return True

    async def _replay(self, fetch: ArchivedFetch, chain: Chain, is_present: bool) -> None:
        exchange = self._reader.read(fetch)
        curi = exchange.curi
        curi.staged = Staged(self._number, partition_of(curi.host))
        current_staged.set(curi.staged)
        if self._number > 1 and not curi.is_prerequisite:
            curi.history = self._history.of(curi.history_url)
        if exchange.response:
            await chain.run(Stage.EXTRACT, curi)
        add_outlinks(exchange)
        check_links(curi, "repair", self._frontier.included)
        self._keep_history(exchange)
        if self._checked.job.order.uses_browser:
            self._keep_for_the_browser(exchange, fetch)
        await chain.run(Stage.POSTPROCESS, curi)
        if fetch.status == 304:
            curi.receive(Capture.synthetic(304, {}, b""))
        elif curi.is_borrowed:
            curi.receive(replace(Capture.synthetic(fetch.status, {}, b""), payload_digest="-"))
        chain.uri_finished(curi)
        prepare_for_queue(curi)
        if is_present and not curi.finished:
            self._links += self._links_of(curi)
        curi.forget_content()
        self._rewriter.replayed(fetch, curi)
        curi.links = []
        curi.results.clear()
        self._keep(curi.staged, curi)

    def _keep_history(self, exchange: Exchange) -> None:
        curi, response = exchange.curi, exchange.response
        if not response or curi.status != 200 or curi.truncated or curi.is_prerequisite:
            return
        if curi.is_borrowed or (curi.custom_request and curi.askers):
            return
        if self._checked.job.order.deduplicate == "any_url" and not curi.revisit and curi.method == "GET":
            self._history.share(curi, response)
        self._history.keep(curi, response, curi.fetched_at)
        self._place(curi, response.file, response.offset)

    def _keep_for_the_browser(self, exchange: Exchange, fetch: ArchivedFetch) -> None:
        """So that tabs are still answered from the archive, and a rendered page can be read back."""
        curi, response = exchange.curi, exchange.response
        if response and not (curi.is_borrowed or curi.is_prerequisite or curi.custom_request or curi.may_retry):
            self._history.hold(curi, response)
            self._place(curi, response.file, response.offset)
        if RENDERED in curi.annotations:
            self._history.keep_rendering(curi)
            self._place(curi, fetch.file.removesuffix(OPEN), fetch.offset)

    def _place(self, curi: CrawlURI, file: str, offset: int) -> None:
        """Stage the rows that wait to hear where a record lies."""
        if curi.staged.on_placed:
            curi.staged.on_placed[1](file, offset, self._rows)
            curi.staged.on_placed = None

    def _links_of(self, curi: CrawlURI) -> Iterator[KnownUrl]:
        for link in curi.links:
            known = KnownUrl(link.url, hops_to(link, curi.hops), curi.url, curi.seed, link.priority, data=link.data)
            if link.hop is Hop.REDIRECT and self._awaits_second_fetch(curi, link.url):
                yield known._replace(how="force", revisit=True)
            elif link.url not in self._frontier.included:
                yield known

    def _awaits_second_fetch(self, curi: CrawlURI, target: str) -> bool:
        """Whether a redirect leads back to where it began, which is fetched once more, and that has yet to happen."""
        key = canonical_key(target)
        starts = [curi.url, curi.via] if curi.hops.endswith(Hop.REDIRECT) and curi.via else [curi.url]
        if not curi.redirect or key not in map(canonical_key, starts):
            return False
        return self._inventory.count("captures WHERE key = ? AND pass = ?", key, self._number) == 1

    def _keep(self, staged: Staged, curi: CrawlURI | None = None) -> None:
        self._overlay.publish(staged.rows)
        self._rows |= staged.rows
        self._outcomes.append(Outcome(staged, curi))
        self._size += sum(len(line) for _, line in staged.items) + (curi.payload_size if curi else 0)
        if len(self._outcomes) >= _AT_ONCE or self._size > _BYTES_AT_ONCE or len(self._links) > _LINKS_AT_ONCE:
            self._flush()

    def _flush(self, pass_ended: bool = False) -> None:
        store, changes, totals = self._store, self._rows, Statistics.load(self._store)
        finished = [outcome.curi for outcome in self._outcomes if outcome.curi]
        for outcome in self._outcomes:
            totals.count(outcome)
        for curi in finished:
            self._set_status(curi, changes)
            totals.updated = max(totals.updated, curi.fetch_started or 0)
        take_warnings(changes, totals.warnings)
        Quotas(self._checked.job.order, store).plan(finished, changes)
        at_once(tally_hosts(store, finished, Counter(), changes))
        totals.pass_ended = pass_ended
        totals.commits += 1
        totals.save(changes)
        store.write(changes)
        self._overlay.clear()
        self._queue(self._links)
        self._outcomes, self._rows, self._links, self._size = [], {}, [], 0
        self._count += len(finished)
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _PROGRESS_SECONDS
            log.info("read %s URLs back so far", f"{self._count:,}")
