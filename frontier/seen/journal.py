"""Keeps a seen filter outside LevelDB in step with the commits, whatever crashes."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence

import msgspec

from toecrawl.engine.errors import CrawlError, Damaged, JobError, Unavailable
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.util.text import printable
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, SeenFilter, UrlEvent
from toecrawl.frontier.seen.filters.filter_file import NEW_PASS

SAVE_AFTER_KEYS = 500_000
_SAVING_SHARE = 0.05
_REPLAY_KEYS = 50_000
_PROGRESS, _TRIMMED = Table.SEEN_JOURNAL.key("progress"), Table.SEEN_JOURNAL.key("trimmed")
_decode = msgspec.msgpack.Decoder(SeenBatch).decode
log = logging.getLogger(__name__)


def _key(position: int) -> bytes:
    return Table.SEEN_JOURNAL.key("#") + position.to_bytes(8)


def is_filtered(store: Store) -> bool:
    """Whether this pass has a seen filter outside LevelDB, and so may have dropped the records of finished URLs."""
    return store.get(_PROGRESS) is not None


def has_whole_journal(store: Store) -> bool:
    """Whether the journal is untrimmed, so that an empty filter can be rebuilt from it."""
    return not int(store.get(_TRIMMED) or 0)


class JournalledFilter:
    """A seen filter that gets keys only from committed journal entries, so no URL is seen but neither queued nor done.

    `write` is called on the event loop. The other methods block, and run in the committer's thread between commits.
    """

    def __init__(
        self, seen: SeenFilter, store: Store, context: SeenContext, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.filter = seen
        self._store, self._context, self._clock = store, context, clock
        stored = store.get(_PROGRESS)
        self._written, self.probably_skipped = (
            msgspec.msgpack.decode(stored, type=tuple[int, float]) if stored else (0, 0.0)
        )
        self._trimmed = int(store.get(_TRIMMED) or 0)
        self._applied: int | None = None
        """The position of the last batch that the filter has; None while it is closed."""
        self._unsaved_keys = 0
        self._next_save = self._next_try = 0.0

    @property
    def is_behind(self) -> bool:
        return self._applied != self._written

    def write(self, keys: list[str], events: list[UrlEvent], probably_skipped: float, changes: Changes) -> None:
        self._written += 1
        changes[_key(self._written)] = msgspec.msgpack.encode(SeenBatch(self._written, keys, events))
        changes[_PROGRESS] = msgspec.msgpack.encode((self._written, probably_skipped))

    def contains(self, keys: Sequence[str]) -> tuple[Sequence[bool], float]:
        """Whether each key was seen, and the filter's error rate. Raises Unavailable."""
        with self._guarded():
            self._catch_up()
            found = self.filter.contains(keys)
            if len(found) != len(keys):
                raise ValueError(f"contains gave {len(found)} answers for {len(keys)} keys")
            return found, self.filter.error_rate()

    def update(self) -> str:
        """Give the filter the new batches, and return its warning. If its server is away, the next look-up does it."""
        if self._clock() < self._next_try:
            return ""
        with contextlib.suppress(Unavailable), self._guarded():
            self._catch_up()
            if self._unsaved_keys >= SAVE_AFTER_KEYS and self._clock() >= self._next_save:
                self._save()
            return self.filter.warning()
        return ""

    def finish(self) -> None:
        """Save and close the filter. Only what it has is saved: if the last write failed, the journal lacks that."""
        if self.filter.wants_events and self._applied is None and self._written:  # its server may be back by now
            with contextlib.suppress(Unavailable, CrawlError, JobError), self._guarded():
                self._catch_up()
        if self._applied is not None:
            with contextlib.suppress(Unavailable), self._guarded():
                if self._applied > self._trimmed:
                    self._save()
            self._close()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._close()
            self._next_try = self._clock() + 5
            if isinstance(error, Unavailable | CrawlError | JobError):
                raise
            name = type(self.filter).__name__
            raise CrawlError(printable(f"the seen filter {name} failed: {type(error).__name__}: {error}")) from error

    def _close(self) -> None:
        self._applied = None
        with contextlib.suppress(Exception):
            self.filter.close()

    def _catch_up(self) -> None:
        if self._applied is None:
            self._applied = self._open()
            self._next_try = 0
            log.debug("opened the seen filter; replaying %d journal entries", self._written - self._applied)
        while self._applied < self._written:
            batch = self._read(self._applied + 1)
            while batch.position < self._written and len(batch.keys) + len(batch.events) < _REPLAY_KEYS:
                more = self._read(batch.position + 1)
                batch.position = more.position
                batch.keys += more.keys
                batch.events += more.events
            self.filter.add(batch)
            self._applied = batch.position
            self._unsaved_keys += len(batch.keys)

    def _open(self) -> int:
        position = self.filter.open(self._context)
        if not self._trimmed <= position <= self._written:
            place = self._context.folder if self.filter.saves else "its server"
            fault = "does not belong with this crawl's state" if position else "is missing or empty"
            raise Damaged.within(
                self._context.folder,
                f"the seen filter in {place} {fault}: it is at commit {position}, "
                f"and must be between {self._trimmed} and {self._written}. {NEW_PASS}",
            )
        return position

    def _read(self, position: int) -> SeenBatch:
        value = self._store.get(_key(position))
        if value is None:
            raise Damaged.within(self._context.folder, f"the seen filter's journal lacks entry {position}")
        return _decode(value)

    def _save(self) -> None:
        if not self.filter.saves or self._applied is None:
            return
        started = self._clock()
        self.filter.save()
        entries = dict.fromkeys(map(_key, range(self._trimmed + 1, self._applied + 1)))
        self._store.write(entries | {_TRIMMED: b"%d" % self._applied})
        log.debug("saved the seen filter, and trimmed its journal up to entry %d", self._applied)
        self._trimmed, self._unsaved_keys = self._applied, 0
        self._next_save = started + (self._clock() - started) / _SAVING_SHARE
