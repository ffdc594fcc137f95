"""Finds the URLs that the scope has left out of this pass, and that a changed scope accepts."""

import contextlib
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.link import Hop
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.request import IDENTITY_MARK
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.status import Status
from toecrawl.engine.storage.logs import SCOPE_LOG
from toecrawl.engine.storage.staging import KnownUrl
from toecrawl.engine.storage.store import Store, Table
from toecrawl.frontier.records import decode_record, read_record
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.scope_changes import rule_names
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.processors.fetch.http import NO_FILE

_AT_ONCE = 500
_HOP_LETTERS = "".join(Hop)
_UTILITY_PAGES = "utility_pages"


class LeftOut:
    """Yields each URL that comes back, and None for each that does not, so that a caller can pause between any two.

    The crawl keeps no list for this: a dropped URL has its record, and a link that was turned away is in scope.log.
    """

    def __init__(
        self, crawl: CrawlContext, store: Store, order: CrawlOrder, scope: Scope, seeds: Container[str]
    ) -> None:
        self._crawl, self._store, self._scope, self._seeds = crawl, store, scope, seeds
        self._pass_number = crawl.statistics.pass_number
        self._rules = rule_names(store) | (set() if order.scope.skip_utility_pages else {_UTILITY_PAGES})

    def __iter__(self) -> Iterator[KnownUrl | None]:
        yield from self._dropped()
        for path, offset in self._scope_logs():
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:  # it may have just been rotated
                file.seek(offset)
                yield from map(self._turned_away, file)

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
                yield KnownUrl(url, record.hops, record.via, record.seed, how="again") if comes_back else None

    def _scope_logs(self) -> Iterator[tuple[Path, int]]:
        """Every shard's scope.log, since any may have turned away a link of this one, and where the pass begins."""
        folder = CrawlFolder(self._crawl.folder)
        whole = read_snapshot(folder).totals
        offsets = whole.log_offsets if whole.pass_number == self._pass_number else {}
        offsets = offsets | self._crawl.statistics.log_offsets
        return ((path, offsets.get(folder.name_of(path), 0)) for path in folder.parts_of(SCOPE_LOG))

    def _turned_away(self, line: bytes) -> KnownUrl | None:
        columns = line.decode(errors="replace").split()
        if len(columns) != 4 or not line.endswith(b"\n"):
            return None
        rule, url, hops, via = columns
        if hops.strip(_HOP_LETTERS) or not url.startswith(("http://", "https://")):
            return None
        if not self._is_accepted_now(url, hops, rule):
            return None
        # On a cluster a shard has only its own log, so it sends the others their links.
        if not (self._crawl.shard.owns(url) or self._crawl.order.cluster):
            return None
        record = read_record(self._store, url)
        if record and record.pass_number == self._pass_number:
            return None
        page = read_record(self._store, via)
        return KnownUrl(url, hops, via, page.seed if page and page.seed else via)

    def _is_accepted_now(self, url: str, hops: str, rule: str) -> bool:
        scope = self._scope
        if (rule not in self._rules and rule != NO_FILE) or IDENTITY_MARK in url:
            return False
        if not scope.decide(url, hops)[0] or url in self._seeds:
            return False
        if rule == NO_FILE:
            return not scope.wants_only_a_file(url, hops)
        watch = scope.watch(url, hops)
        return not (watch and any(each.name == rule for each in watch.last_first))  # it would be broken off again
