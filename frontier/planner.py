"""Turns finished work into changes of the queues and of the already-included set."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from toecrawl.engine.link import PRIORITY_LIMIT, Hop, Link, hops_to
from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.shard.partition import Shard
from toecrawl.engine.status import DISREGARDED, Status, is_transient
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.pacing import Steps, step_by_step
from toecrawl.engine.web.urls import canonical_key, host_of
from toecrawl.frontier.queues.active import ActiveQueues
from toecrawl.frontier.queues.rows import PREREQUISITE_RANK, QueueEntry, Row, rank_of
from toecrawl.frontier.records import read_record, record_key
from toecrawl.frontier.seen.included import AlreadyIncluded


def mentioned_urls(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Every URL that a plan of these outcomes may try to include."""
    for outcome in outcomes:
        yield from outcome.staged.seeds
        yield from (known.url for known in outcome.staged.known)
        if (curi := outcome.curi) and outcome.fate is Fate.DONE:
            yield from [link.url for link in curi.links]
            if curi.lease is None or curi.lease.rank == PREREQUISITE_RANK:
                yield curi.history_url


class Planner:
    ignores_known_links = True

    def __init__(
        self,
        store: Store,
        queues: ActiveQueues,
        included: AlreadyIncluded,
        queue_of: Callable[[str], tuple[str, int]],
        depth_first: bool,
        is_adaptive: bool,
        shard: Shard,
    ) -> None:
        self.nothing_fetched = self.had_ended = False
        """Whether, before this run, the pass had no good document, and nothing queued. A lease clears the first."""
        self.is_unqueued_seed: Callable[[str], bool] = lambda url: False
        """Whether a URL is in a seeds file that is still being queued."""
        self._store, self._queues, self._included = store, queues, included
        self._queue_of, self._depth_first, self._is_adaptive = queue_of, depth_first, is_adaptive
        self._shard = shard
        self.for_other_shards: list[KnownUrl] = []
        self.brought_back = 0
        """How many URLs that were dropped as out of scope have been queued again, since the frontier last reported."""
        self._growth: Counter[str] = Counter()
        self._now = 0.0

    def _rank(self, hops: str, priority: float) -> int:
        if not self._is_adaptive:  # or all of a list's pages would come before any of its entries
            hops = hops.replace(Hop.PAGE, Hop.LINK)
        return rank_of(hops, priority, self._depth_first)

    def plan(self, outcomes: Sequence[Outcome], changes: Changes, now: float) -> Steps[Counter[str]]:
        """Add the outcomes' seeds, links and fates to `changes`. Returns the change in queued URIs for each host."""
        self._growth = Counter()
        self._now = now
        self.for_other_shards = []
        for outcome in outcomes:
            for seed in filter(self._shard.owns, outcome.staged.seeds):  # every shard reads them all
                self._add_seed(seed, changes)
                yield
            for known in outcome.staged.known:
                self._add_known(known, changes)
                yield
            if outcome.curi:
                for links in step_by_step(outcome.curi.links if outcome.fate is Fate.DONE else ()):
                    self._add_links(outcome.curi, links, changes)
                    yield
                if outcome.curi.lease:
                    self._apply_fate(outcome, outcome.curi, changes)
                else:
                    self._add_exchange(outcome.curi, changes)
        return self._growth

    def _add_known(self, known: KnownUrl, changes: Changes) -> None:
        row = Row(*known[:4], known.data, redirected_from=known.redirected_from, revisit=known.revisit)
        if not self._shard.owns(known.url):
            self.for_other_shards.append(known)
        elif known.how == "seed":
            self._add_seed(known.url, changes)
        elif known.how == "queue":
            self._include(row, known.priority, changes)
        elif known.how == "force":
            self._force(row, known.priority, changes)
        elif known.how == "again":
            self._queue_again(row, changes)
        elif self._included.add(row, changes):
            self._included.set_status(row, Status.UNTRIED, "an operator marked it as already included", "", changes)

    def _add_seed(self, url: str, changes: Changes) -> None:
        """Queue a seed if it is new. A lossy or shared filter is not asked about the seeds that a pass begins with."""
        key, row = record_key(url, Table.SEEDS), Row(url)
        force = self.nothing_fetched or self.is_unqueued_seed(url)
        if self._included.add(row, changes, force) or self._retry_seed(url, changes):
            self._enqueue(row, self._rank("", 0), changes)
        elif key not in changes and not self._store.get(key) and read_record(self._store, url):
            self._queue_again(row, changes)  # it was a link before
        changes[key] = url.encode()

    def _queue_again(self, row: Row, changes: Changes) -> None:
        """Queue a URL that has failed or was dropped. With a seen filter it may have no record to say so."""
        record = read_record(self._store, row.url)
        if record_key(row.url) not in changes and (record is None or record.has_failed):
            self.brought_back += record is not None and record.status == Status.OUT_OF_SCOPE
            self._included.set_status(row, None, "", "", changes)
            self._enqueue(row, self._rank(row.hops, 0), changes)

    def _retry_seed(self, url: str, changes: Changes) -> bool:
        """Whether to queue a finished seed again, with any URL it redirects to: only while nothing has been fetched."""
        if not self.nothing_fetched or record_key(url) in changes:
            return False
        record = read_record(self._store, url)
        if record is None or not record.status:  # it is queued, or an operator has marked it as done
            return False
        if record.status > 0 and not is_transient(record.status) and not self.had_ended:
            return False  # the last run was only interrupted, and this answer is in the archive
        self._included.set_status(Row(url), None, "", "", changes)
        if record.redirect and (
            self._retry_seed(record.redirect, changes) if self._shard.owns(record.redirect) else self.had_ended
        ):
            self._force(Row(record.redirect, Hop.REDIRECT, url, url), 0, changes)
        return True

    def _add_links(self, curi: CrawlURI, links: list[Link], changes: Changes) -> None:
        recent = self._included.recent
        for link in links:
            if link.hop == "R":
                self._add_redirect(curi, link, changes)
            elif link.url not in recent:
                self._include(
                    Row(link.url, hops_to(link, curi.hops), curi.url, curi.seed, link.data), link.priority, changes
                )

    def _include(self, row: Row, priority: int, changes: Changes) -> None:
        if not self._shard.owns(row.url):
            self._included.remember(row.url)
            self._forward(row, priority, "queue")
        elif self.is_unqueued_seed(row.url):  # a link must not make it one hop deep
            self._add_seed(row.url, changes)
        elif self._included.add(row, changes):
            self._enqueue(row, self._rank(row.hops, priority), changes)
        else:
            self._linked_again(row, priority, changes)

    def _linked_again(self, row: Row, priority: int, changes: Changes) -> None:
        """Called for a link to a URL that is already included. Only a best-first crawl acts on it."""

    def _force(self, row: Row, priority: int, changes: Changes) -> None:
        if self._shard.owns(row.url):
            self._included.add(row, changes)
            self._enqueue(row, self._rank(row.hops, priority), changes)
        else:
            self._forward(row, priority, "force")

    def _forward(self, row: Row, priority: int, how: Literal["queue", "force"]) -> None:
        priority = round(max(-PRIORITY_LIMIT, min(PRIORITY_LIMIT, priority)))
        source = row.url, str(row.hops), row.via, row.seed
        self.for_other_shards.append(KnownUrl(*source, priority, how, row.data, row.redirected_from, row.revisit))

    def _add_redirect(self, curi: CrawlURI, link: Link, changes: Changes) -> None:
        """Queue a redirect's target. One back to the start is fetched again: it has usually set a cookie or session."""
        old: Row = curi.lease.row if curi.lease else Row(curi.url)
        own_key = canonical_key(old.url)
        start = old.redirected_from or own_key
        returns = bool(curi.redirect) and not old.revisit and canonical_key(link.url) in (start, own_key)
        hops = curi.hops + Hop.REDIRECT
        data = old.data if link.data is None else link.data
        row = Row(link.url, hops, curi.url, curi.seed, data, redirected_from=start, revisit=old.revisit or returns)
        (self._force if returns else self._include)(row, link.priority, changes)

    def _add_exchange(self, curi: CrawlURI, changes: Changes) -> None:
        """Include a further exchange that got a final answer. Any other is still fetched if a link leads to it."""
        is_refused = curi.resource is not None and curi.status in DISREGARDED
        if (curi.capture is None and not is_refused) or curi.may_retry or curi.is_prerequisite:
            return
        if curi.resource and curi.is_hidden and not curi.custom_request:  # it may yet be crawled as a page
            return
        row = Row(curi.history_url, curi.hops, curi.via, curi.seed)
        if not self._shard.owns(curi.url):
            if curi.resource:  # or its page's link would have the other shard archive it too
                self._included.remember(row.url)
        elif self._included.add(row, changes):
            self._included.set_status(row, curi.status, curi.reason, curi.redirect, changes)

    def _apply_fate(self, outcome: Outcome, curi: CrawlURI, changes: Changes) -> None:
        entry: QueueEntry = curi.lease
        row, is_prerequisite = entry.row, entry.rank == PREREQUISITE_RANK
        if outcome.fate is Fate.RETRY:
            entry.row = replace(row, tries=row.tries + 1, not_before=outcome.retry_at)
        # Where a prerequisite redirects may well be a page, which is still to be crawled as one.
        is_done = outcome.fate in (Fate.DONE, Fate.LOADED)
        if is_done and (not is_prerequisite or (entry.awaited_as == row.url and self._included.add(row, changes))):
            self._included.set_status(row, curi.status, curi.reason, curi.redirect, changes)
        if is_prerequisite:
            return
        if not is_done:
            self._enqueue(entry.row, entry.row.tries if outcome.fate is Fate.RETRY else entry.rank, changes)
        self._queues.get_for_plan(entry.queue, 0).remove(entry, changes)
        self._growth[curi.host] -= 1

    def _enqueue(self, row: Row, rank: int, changes: Changes) -> tuple[str, int]:
        """Add a row to its queue, and return the queue's name and the row's index."""
        name, partition = self._queue_of(row.url)
        self._growth[host_of(row.url)] += 1
        return name, self._queues.get_for_plan(name, partition).add(rank, row, changes)
