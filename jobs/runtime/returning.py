"""Finds the URLs that the scope has left out of this pass, and that a changed scope accepts."""

import contextlib
import time
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.request import split_identity
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import Status
from toecrawl.engine.storage.link_details import kept_details
from toecrawl.engine.storage.logs import SCOPE_LOG
from toecrawl.engine.storage.rotation import last_rotations, time_digits
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import Store, Table
from toecrawl.frontier.records import decode_record, read_record
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.rotated import rotated_logs
from toecrawl.jobs.state.scope_changes import rule_names
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.processors.fetch.http import NO_FILE

_AT_ONCE = 500
_HOP_LETTERS = "".join(Hop)
_UTILITY_PAGES = "utility_pages"


def _changed_since(path: Path, moment: float) -> bool:
    return path.stat().st_mtime >= moment - 1  # a file's time is coarser than the clock


class ReturningUrls:
    """Yields each URL that comes back, and None for each one looked at, so that a caller can pause between any two.

    A dropped URL has its record. A link that was turned away is in scope.log, and its data or request is in the store
    of the shard that found it: so a link to another shard's site comes back without them.
    """

    def __init__(
        self, crawl: CrawlContext, store: Store, order: CrawlOrder, scope: Scope, seeds: Container[str]
    ) -> None:
        self._crawl, self._store, self._scope, self._seeds = crawl, store, scope, seeds
        self._pass_number = crawl.statistics.pass_number
        self._rules = rule_names(store) | (set() if order.scope.skip_utility_pages else {_UTILITY_PAGES})
        self._folder = CrawlFolder(crawl.folder)
        self.lacks_lines = False
        """Whether some of this pass's scope.log was rotated away, and could not be read."""

    def __iter__(self) -> Iterator[KnownUrl | None]:
        yield from self._dropped()
        for line in self._lines_of_the_pass():
            yield from self._turned_away(line)
            yield None

    def _dropped(self) -> Iterator[KnownUrl | None]:
        if self._crawl.shard.is_alone and not self._crawl.statistics.statuses.get(Status.OUT_OF_SCOPE):
            return
        start = b""
        while True:
            with contextlib.closing(Table.URLS.scan(self._store, start)) as rows:
                chunk = list(islice(rows, _AT_ONCE))
            if not chunk:
                return
            start = chunk[-1][0] + b"\0"
            for key, value in chunk:
                record = decode_record(value)
                url = record.url or key[3:].decode()
                is_dropped = record.status == Status.OUT_OF_SCOPE and record.pass_number == self._pass_number
                comes_back = is_dropped and self._is_accepted_now(url, record.hops, record.reason)
                source = url, record.hops, record.via, record.seed
                yield KnownUrl(*source, how="again", data=record.data) if comes_back else None

    def _totals_of_others(self) -> list[Statistics]:
        """The other shards' last saved totals, or the crawl's for one that has saved none since a reshard."""
        if self._crawl.shard.is_alone or self._crawl.order.cluster:
            return []
        whole = read_snapshot(self._folder).totals
        saved = (read_snapshot(other).totals for other in self._folder.shards() if other.shard != self._crawl.shard)
        return [totals if totals.commits else whole for totals in saved]

    def _lines_of_the_pass(self) -> Iterator[str]:
        """The lines of every shard's scope.log, since any may have turned away a link of this one."""
        folder, totals = self._folder, [*self._totals_of_others(), self._crawl.statistics]
        if any(each.pass_number < self._pass_number for each in totals) and not totals[-1].statuses:
            return  # the pass begins with this run, so all that the logs hold is of earlier ones
        totals = [each for each in totals if each.pass_number == self._pass_number]
        offsets = {name: offset for each in totals for name, offset in each.log_offsets.items()}
        began = min((each.started for each in totals if each.started), default=time.time())
        since = {name for name, moment in last_rotations(folder.path).items() if moment >= time_digits(began)}
        rotated = {name for name in since if name.startswith(SCOPE_LOG.removesuffix(".log"))}
        old_logs = [log for log in rotated_logs(folder, SCOPE_LOG, self._note_fault) if _changed_since(log.path, began)]
        self.lacks_lines = bool(rotated) and not old_logs
        for log in old_logs:
            yield from (line for _, line in log.lines())
        for path in folder.parts_of(SCOPE_LOG):
            name = folder.name_of(path)
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:  # it may have just been rotated
                file.seek(0 if name in rotated else offsets.get(name, 0))
                yield from (line.decode(errors="replace") for line in file)

    def _note_fault(self, *_: object) -> None:
        self.lacks_lines = True

    def _turned_away(self, line: str) -> list[KnownUrl]:
        columns = line.split()
        if len(columns) != 4 or not line.endswith("\n"):
            return []
        rule, url, hops, via = columns
        if hops.strip(_HOP_LETTERS) or not url.startswith(("http://", "https://")):
            return []
        if not self._is_accepted_now(url, hops, rule):
            return []
        # On a cluster a shard has only its own log, so it sends the others their links.
        if not (self._crawl.shard.owns(url) or self._crawl.order.cluster):
            return []
        page = read_record(self._store, via)
        if page and page.pass_number < self._pass_number:  # a rotated log may begin with an earlier pass
            return []
        seed = page.seed if page and page.seed else via
        links = [KnownUrl(each, hops, via, seed, data=data) for each, data in kept_details(self._store, url, via)]
        return [link for link in links or [KnownUrl(url, hops, via, seed)] if not self._is_included(link.url)]

    def _is_included(self, url: str) -> bool:
        record = read_record(self._store, url)
        return record is not None and record.pass_number == self._pass_number

    def _is_accepted_now(self, url: str, hops: str, rule: str) -> bool:
        scope, url = self._scope, split_identity(url)[0]
        if rule not in self._rules and rule != NO_FILE:
            return False
        if not scope.decide(url, hops)[0] or url in self._seeds:
            return False
        if rule == NO_FILE:
            return not scope.wants_only_a_file(url, hops)
        watch = scope.watch(url, hops)
        return not (watch and any(each.name == rule for each in watch.last_first))  # it would be broken off again
