"""A frontier that leases only chosen URLs of a crawl's queue, and leaves the others where they are."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

from toecrawl.engine.frontier import Work
from toecrawl.engine.link import Hop, hops_to
from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.request import IDENTITY_MARK
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import KnownUrl, Staged
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.clock import Clock
from toecrawl.engine.util.pacing import Steps
from toecrawl.engine.web.urls import canonical_key
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.output.archive.gaps import STILL_MISSING

_PACING = {
    *("wants_commit", "next_wake", "belongs", "give_back", "hold_host", "set_crawl_delay"),
    *("reserve_host", "take_slot", "release_slot", "release_host", "is_probe", "set_refusals"),
}


class ScratchStore(LevelStore):
    """A temporary store that begins with what the crawl knows of each host, such as a Retry-After still in force."""

    def __init__(self, path: Path, crawls_own: Store) -> None:
        super().__init__(path)
        self._crawls_own = crawls_own

    def get(self, key: bytes) -> bytes | None:
        return super().get(key) or (self._crawls_own.get(key) if key[2:3] == Table.HOSTS else None)


def _with(curi: CrawlURI, **changes: Any) -> CrawlURI:
    twin = copy.copy(curi)
    for name, value in changes.items():
        setattr(twin, name, value)
    return twin


def _links_of(curi: CrawlURI) -> list[KnownUrl]:
    """The links that are plain GETs. A patch sends no other request, and leaves those queued."""
    links = [link for link in curi.links if IDENTITY_MARK not in link.url]
    return [
        KnownUrl(link.url, hops_to(link, curi.hops), curi.url, curi.seed, link.priority, data=link.data)
        for link in links
    ]


class PatchFrontier:
    """Wraps the crawl's own frontier. A temporary one, the pacer, sees to politeness, prerequisites and retries.

    A chosen URL keeps its row in the crawl's own frontier until its commit, so a kill loses and doubles nothing.
    """

    def __init__(self, own: QueueFrontier, scratch: Store, clock: Clock, tries: Counter[bool]) -> None:
        self._own, self._scratch, self._clock = own, scratch, clock
        self.pacer = own.pacer_in(scratch)
        totals = Statistics.load(own.store)
        self._had_ended, self._pass_number = totals.pass_ended, totals.pass_number
        self._chosen: dict[str, tuple[CrawlURI, int]] = {}
        """For each chosen URL, the URI as the crawl's own frontier has it, and its last status."""
        self._leased: WeakSet[CrawlURI] = WeakSet()
        """The pacer's URIs. Others come from the crawl's own frontier, when an operator narrows the scope."""
        self._unpaced: list[KnownUrl] = []
        self._paced_changes: Changes = {}
        self._finished: list[CrawlURI] = []
        self.needed: dict[str, KnownUrl] = {}
        """The embeds and redirects of what has been fetched, by key."""
        self._tries = tries

    def __getattr__(self, name: str) -> Any:
        return getattr(self.pacer if name in _PACING else self._own, name)

    @property
    def queued(self) -> int:
        """The number of queued URLs, but at least 1, so that the run goes on until it is stopped."""
        return max(1, self._own.queued)

    @property
    def left(self) -> int:
        """How many of the chosen URLs are not finished."""
        return len(self._chosen)

    def is_first_visit(self, curi: CrawlURI) -> bool:
        return False

    def choose(self, last_statuses: Mapping[str, int]) -> set[str]:
        """Choose the queued URLs with these keys, to be leased after the next commit. Returns the keys not queued."""
        left = set(last_statuses)
        for chunk in self._own.waiting() if left else ():
            for entry in chunk:
                row = entry.row
                if (key := canonical_key(row.url)) in left:
                    left.remove(key)
                    self._chosen[row.url] = self._own.withdraw(entry, self._clock()), last_statuses[key]
                    self._unpaced.append(KnownUrl(row.url, row.hops, row.via, row.seed, how="force"))
            if not left:
                break
        return left

    def lease(self, now: float) -> CrawlURI | None:
        if curi := self.pacer.lease(now):
            self._leased.add(curi)
            curi.staged.pass_number = self._pass_number
            if not curi.is_prerequisite:
                curi.data = dict(self._chosen[curi.url][0].data)
                curi.annotate("patch")
        return curi

    def release(self, curi: CrawlURI, now: float) -> None:
        """Release the URI's host. An error that the archive has already is logged, but not processed or stored."""
        self.pacer.release(curi, now)
        is_useless = curi.capture and (curi.status >= 400 or curi.capture.truncated in ("time", "disconnect"))
        if is_useless and not curi.is_prerequisite and curi.status == self._chosen[curi.url][1]:
            curi.capture = None
            curi.finish(curi.status, retry=curi.may_retry)
            curi.annotate(STILL_MISSING)

    def _as_its_own(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        own = []
        for outcome in outcomes:
            if (curi := outcome.curi) is None or curi not in self._leased:
                own.append(outcome)
            elif curi.is_prerequisite:
                own.append(Outcome(Staged(known=_links_of(curi))))
            elif outcome.fate is Fate.DONE:
                own.append(Outcome(outcome.staged, _with(curi, lease=self._chosen[curi.url][0].lease)))
        return own

    def drop_known_links(self, curi: CrawlURI) -> None:
        """Keep them all, since a known embed may be missing from the archive too."""

    def before_plan(self, outcomes: Sequence[Outcome]) -> Steps[Work | None]:
        return self._own.before_plan(self._as_its_own(outcomes))

    def plan(self, outcomes: Sequence[Outcome], changes: Changes, now: float) -> Steps[Counter[str]]:
        own = self._as_its_own(outcomes)
        paced = [Outcome(Staged(known=self._unpaced))]
        for outcome in outcomes:
            if (curi := outcome.curi) and curi in self._leased:
                paced.append(Outcome(Staged(), _with(curi, links=[]), outcome.fate, outcome.retry_at))
                if outcome.fate is Fate.DONE and not curi.is_prerequisite:
                    self._finished.append(curi)
        self._unpaced = []
        yield from self.pacer.plan(paced, self._paced_changes, now)
        changes |= {key: value for key, value in self._paced_changes.items() if key[2:3] == Table.HOSTS}
        return (yield from self._own.plan(own, changes, now))

    def report(self, statistics: Statistics) -> None:
        self._own.report(statistics)
        statistics.pass_ended = self._had_ended  # a patch neither ends a pass nor opens it again

    def committed(self, now: float) -> Steps[Work | None]:
        self._scratch.write(self._paced_changes)
        self._paced_changes = {}
        yield from self.pacer.committed(now)
        while self._finished:
            curi = self._finished.pop()
            del self._chosen[curi.url]
            self._tries[bool(curi.capture and 0 < curi.status < 400 and not curi.capture.truncated)] += 1
            for link in _links_of(curi):
                if link.hops.endswith((Hop.EMBED, Hop.REDIRECT)):
                    self.needed.setdefault(canonical_key(link.url), link)
        return (yield from self._own.committed(now))
