"""The counters of a pass. They are committed with what they count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

import msgspec

from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.status import DISREGARDED, GIVEN_UP, Status
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.pacing import Steps
from toecrawl.engine.warnings import StandingWarning
from toecrawl.engine.web.urls import partition_of

MAX_TYPES = 500
_KEY = Table.META.key("statistics")


def _add(counts: dict[str, int], name: str, amount: int = 1) -> None:
    counts[name] = counts.get(name, 0) + amount


def _add_all(counts: dict[str, int], named: Sequence[tuple[str, object]]) -> None:
    for name, amount in Counter(map(itemgetter(0), named)).items():
        _add(counts, name, amount)


class Statistics(msgspec.Struct):
    fetched: int = 0
    """Responses of any status, robots.txt included."""
    failed: int = 0
    """URIs that got no response."""
    disregarded: int = 0
    """URIs that were queued, and then refused by scope, robots.txt or a processor."""
    queued: int = 0
    bytes: int = 0
    seconds: float = 0.0
    """Time spent crawling, without pauses."""
    documents: int = 0
    """Responses other than prerequisites and further exchanges: what `max_documents` counts."""
    good_documents: int = 0
    bad_documents: int = 0
    missing_robots: int = 0
    """How many of the 404s were for a robots.txt."""
    retries: int = 0
    given_up: int = 0
    """How many of the failed URIs ended without a try, because their hosts were given up."""
    revisits: int = 0
    """Documents that the archive already had."""
    statuses: dict[int, int] = {}
    types: dict[str, int] = {}
    type_bytes: dict[str, int] = {}
    rejected: dict[str, int] = {}
    """How many links each scope rule turned away."""
    items: dict[str, int] = {}
    processor_errors: dict[str, int] = {}
    warnings: dict[str, StandingWarning] = {}
    """The processors' warnings that are in force, by processor and subject."""
    probably_skipped: int = 0
    """How many new URLs a lossy seen filter has probably taken for seen ones."""
    seen_warning: str = ""
    pass_number: int = 1
    is_full: bool = False
    """Whether the pass was begun as a full one, whatever the job's `recrawl.mode`."""
    skipped: int = 0
    """URLs of earlier passes that this one left out as not due. They are counted when its links have run out."""
    pass_ended: bool = False
    follows_abandoned_pass: bool = False
    """True until the processors have been told that the pass before ended incomplete."""
    started: float = 0.0
    updated: float = 0.0
    log_offsets: dict[str, int] = {}
    commits: int = 0
    seeds_file: str = ""
    """The digest of the seeds file that has been queued to its end."""
    ended_after: int = 0
    """In one shard among several: how many URIs they had all finished when this one last ended the pass."""
    brought_back: int = 0
    """URIs that were dropped as out of scope and then queued again. They no longer count as disregarded."""

    @property
    def processed(self) -> int:
        """How many times a URI has ended. It never falls within a pass."""
        return self.fetched + self.failed + self.disregarded + self.brought_back

    @property
    def errors(self) -> int:
        """URIs that failed or ended in an HTTP error. A missing robots.txt does not count."""
        return self.failed + self.bad_documents

    @classmethod
    def load(cls, store: Store) -> "Statistics":
        stored = store.get(_KEY)
        return msgspec.msgpack.decode(stored, type=cls) if stored else cls()

    def save(self, changes: Changes) -> None:
        changes[_KEY] = msgspec.msgpack.encode(self)

    def count(self, outcome: Outcome) -> None:
        staged = outcome.staged
        if staged.items:
            _add_all(self.items, staged.items)
        for name in staged.failed_processors:
            _add(self.processor_errors, name)
        if staged.rejected:
            _add_all(self.rejected, staged.rejected)
        if outcome.fate is Fate.RETRY:
            self.retries += 1
        elif outcome.fate is Fate.DONE and outcome.curi:
            self._count_finished(outcome.curi)

    def count_brought_back(self, count: int) -> None:
        """After a reshard only the shards' sum is right, so one shard's counts may fall below zero."""
        self.brought_back += count
        self.disregarded -= count
        if left := self.statuses.pop(Status.OUT_OF_SCOPE, 0) - count:
            self.statuses[Status.OUT_OF_SCOPE] = left

    def _count_finished(self, curi: CrawlURI) -> None:
        self.pass_ended = False
        self.statuses[curi.status] = self.statuses.get(curi.status, 0) + 1
        if curi.capture is None:
            if curi.status in DISREGARDED or curi.status > 0:
                self.disregarded += 1
            else:
                self.failed += 1
                self.given_up += GIVEN_UP in curi.annotations
            return
        size = curi.capture.payload.size
        self.fetched += 1
        self.bytes += size
        if not curi.is_prerequisite:
            if not curi.askers:
                self.documents += 1
                self.good_documents += 200 <= curi.capture.status < 300 or curi.revisit is not None
            self.revisits += curi.revisit is not None
            self.bad_documents += curi.capture.status >= 400
        elif curi.status == 404 and curi.asked_by == "robots":
            self.missing_robots += 1
        kind = curi.content_type or "no-type"
        if kind not in self.types and len(self.types) >= MAX_TYPES:
            kind = "other"
        _add(self.types, kind)
        _add(self.type_bytes, kind, size)


class HostTally(msgspec.Struct, array_like=True):
    fetched: int = 0
    bytes: int = 0
    refused_by_robots: int = 0
    queued: int = 0
    duplicates: int = 0
    duplicate_bytes: int = 0
    not_modified: int = 0


_decode_tally = msgspec.msgpack.Decoder(HostTally).decode


def host_tallies(store: Store) -> Iterator[tuple[str, HostTally]]:
    return ((host, _decode_tally(value)) for host, value in Table.TALLIES.rows(store))


def tally_hosts(store: Store, finished: Sequence[CrawlURI], queued: Counter[str], changes: Changes) -> Steps[None]:
    keys, tallies = {}, {}
    for host in {*queued, *(curi.host for curi in finished)}:
        key = keys[host] = Table.TALLIES.key(host, partition_of(host))
        tallies[host] = _decode_tally(old) if (old := store.get(key)) else HostTally()
        yield
    for curi in finished:
        tally = tallies[curi.host]
        tally.refused_by_robots += curi.status == Status.ROBOTS_DISALLOWED
        if curi.capture:
            tally.fetched += 1
            tally.bytes += curi.capture.payload.size
            if curi.revisit:
                tally.not_modified += curi.revisit.kind == "notModified"
                tally.duplicates += curi.revisit.kind == "digest"
                tally.duplicate_bytes += curi.capture.payload.size
    for host, tally in tallies.items():
        tally.queued += queued[host]
        changes[keys[host]] = msgspec.msgpack.encode(tally)
        yield
