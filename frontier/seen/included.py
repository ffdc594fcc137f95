"""The already-included set as the frontier sees it: a cache of recent URLs before the records or a seen filter."""

import logging
from collections.abc import Iterable

import msgspec

from toecrawl.engine.frontier import Work
from toecrawl.engine.status import Status
from toecrawl.engine.storage.store import Changes, Store
from toecrawl.engine.util.pacing import Steps, step_by_step
from toecrawl.engine.web.urls import canonical_key
from toecrawl.frontier.queues.rows import Row
from toecrawl.frontier.records import RECORD_VERSION, UrlRecord, decode_record, record_key
from toecrawl.frontier.seen.filter import UrlEvent
from toecrawl.frontier.seen.journal import JournalledFilter

RECENT_URLS = 200_000
_RECENT_CHARACTERS = 20_000_000
log = logging.getLogger(__name__)


class AlreadyIncluded:
    """The set for `seen: leveldb`. Only the committer adds to it, so an included URL is always queued or done.

    A commit calls `look_up`, then `add` and `set_status`, then `plan`; and once it is written, `update_filter`.
    """

    probably_skipped = 0.0
    warning = ""

    def __init__(self, store: Store, pass_number: int) -> None:
        self.recent: set[str] = set()
        self._characters = 0
        self._store, self._pass_number = store, pass_number

    def look_up(self, urls: Iterable[str]) -> Steps[Work | None]:
        yield
        return None

    def add(self, row: Row, changes: Changes, force: bool = False) -> bool:
        """Include the URL, and return whether it is new. With `force`, only its record can say that it is not."""
        self.remember(row.url)
        key = record_key(row.url)
        if key in changes or not self._is_new(key, force):
            return False
        self._write_record(key, row, None, "", "", changes)
        return True

    def remember(self, url: str) -> None:
        if len(self.recent) >= RECENT_URLS or self._characters > _RECENT_CHARACTERS:
            self.recent.clear()
            self._characters = 0
        self.recent.add(url)
        self._characters += len(url)

    def set_status(self, row: Row, status: int | None, reason: str, redirect: str, changes: Changes) -> None:
        self._write_record(record_key(row.url), row, status, reason[:500], redirect, changes)

    def _is_new(self, key: bytes, force: bool) -> bool:
        old = self._store.get(key)
        return old is None or decode_record(old).pass_number != self._pass_number

    def _write_record(
        self, key: bytes, row: Row, status: int | None, reason: str, redirect: str, changes: Changes
    ) -> None:
        url = "" if len(key) - 3 == len(row.url) else row.url  # a key only ever loses characters
        record = UrlRecord(
            RECORD_VERSION, self._pass_number, row.hops, row.via, row.seed, url, status, reason, redirect
        )
        if status == Status.OUT_OF_SCOPE:
            record.data = row.data
        changes[key] = msgspec.msgpack.encode(record)

    def plan(self, changes: Changes, now: float) -> None:
        pass

    def update_filter(self) -> Work | None:
        return None

    def finish(self) -> Work | None:
        return None


class FilteredIncluded(AlreadyIncluded):
    """The set for any other `seen`. Unless history is kept, a finished URL's record is dropped.

    A seed keeps its record, and so does a URL that was out of scope, since a wider scope brings it back.
    """

    def __init__(self, store: Store, pass_number: int, seen: JournalledFilter, keeps_history: bool) -> None:
        super().__init__(store, pass_number)
        self._seen, self._keeps_history = seen, keeps_history
        self._absent: set[str] = set()
        self._keys: list[str] = []
        self._events: list[UrlEvent] = []
        self._error_rate = 0.0
        self._was_asked_for_warning = False
        self.probably_skipped = seen.probably_skipped

    def look_up(self, urls: Iterable[str]) -> Steps[Work | None]:
        distinct: dict[str, None] = {}
        for some in step_by_step(urls):
            distinct |= dict.fromkeys(canonical_key(url) for url in some if url not in self.recent)
            yield
        keys = list(distinct)
        self._absent = set()

        def ask() -> None:
            found, self._error_rate = self._seen.contains(keys)
            self._absent = {key for key, is_seen in zip(keys, found, strict=True) if not is_seen}

        return ask if keys else None

    def _is_new(self, key: bytes, force: bool) -> bool:
        name = key[3:].decode()
        if name not in self._absent and not (force and super()._is_new(key, force)):
            return False
        self._keys.append(name)
        return True

    def _write_record(
        self, key: bytes, row: Row, status: int | None, reason: str, redirect: str, changes: Changes
    ) -> None:
        if status in (None, Status.OUT_OF_SCOPE) or self._keeps_history or not row.hops.strip("R"):
            super()._write_record(key, row, status, reason, redirect, changes)
        else:
            changes[key] = None
        if self._seen.filter.wants_events:
            self._events.append(UrlEvent(key[3:].decode(), row.url, str(row.hops), row.via, status, 0))

    def plan(self, changes: Changes, now: float) -> None:
        # For each new key that the filter let through, this many were taken for seen ones.
        rate = min(self._error_rate, 0.999)
        self.probably_skipped += len(self._keys) * rate / (1 - rate)
        for event in self._events:
            event.time = now
        if self._keys or self._events:
            self._seen.write(self._keys, self._events, self.probably_skipped, changes)
        self._keys, self._events = [], []

    def update_filter(self) -> Work | None:
        return self._update_filter if self._seen.is_behind or not self._was_asked_for_warning else None

    def _update_filter(self) -> None:
        self._was_asked_for_warning = True
        if (warning := self._seen.update()) and warning != self.warning:
            self.warning = warning
            log.warning("%s", warning)

    def finish(self) -> Work | None:
        return self._seen.finish
