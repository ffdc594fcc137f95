"""The hook journal: delivers each commit to the processors' `committed` hooks, at least once and in order."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from toecrawl.engine.processor import Batch
from toecrawl.engine.run.chain import FAULTS, Step, await_if_needed, pass_on_cancellation
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.pacing import paced
from toecrawl.engine.util.text import printable

_LONGEST_WAIT = 60
_Row = tuple[bytes, bytes] | None
_InThread = Callable[[Callable[[], _Row]], Awaitable[_Row]]
"""Runs a read in a thread that ends before the store is closed."""
log = logging.getLogger(__name__)


class _Entry(msgspec.Struct):
    number: int
    statuses: dict[str, int]
    items: dict[str, list[msgspec.Raw]]


def journal_entry(number: int, finished: Sequence[CrawlURI], items: Sequence[tuple[str, bytes]]) -> bytes:
    by_name: dict[str, list[msgspec.Raw]] = {}
    for name, line in items:
        by_name.setdefault(name, []).append(msgspec.Raw(line))
    return msgspec.json.encode(_Entry(number, {curi.url: curi.status for curi in finished}, by_name))


async def _batch_of(data: bytes) -> Batch:
    """Decode an entry item by item, since one page may have given tens of megabytes."""
    entry, items = msgspec.json.decode(data, type=_Entry), {}
    for name, lines in entry.items.items():
        items[name] = [msgspec.json.decode(line) async for line in paced(lines)]
    return Batch(entry.number, entry.statuses, items)


class HookJournal:
    """One processor's undelivered batches. They wait on disk, so a slow or failing hook never holds the crawl up."""

    def __init__(self, step: Step, store: Store, commit: Callable[[Changes], None], in_thread: _InThread) -> None:
        self._in_thread = in_thread
        self._step, self._store, self._commit = step, store, commit
        self._prefix = self._cursor = Table.HOOK_JOURNAL.key(step.name + "\0")
        self._has_new = asyncio.Event()
        self._ending = asyncio.Event()

    def add(self, number: int, entry: bytes, changes: Changes) -> None:
        changes[self._prefix + number.to_bytes(8)] = entry

    def wake(self) -> None:
        self._has_new.set()

    def end(self) -> None:
        """Let `run` return once it has caught up, or has failed once more."""
        self._ending.set()
        self._has_new.set()

    async def run(self) -> None:
        wait = 1
        while True:
            last_round = self._ending.is_set()
            self._has_new.clear()
            try:
                await self._catch_up()
            except FAULTS as error:
                pass_on_cancellation(error)
                when = "the next run" if last_round else f"{wait} s"
                problem = printable(f"{type(error).__name__}: {error}")
                log.error("%s.committed failed, and is tried again in %s: %s", self._step.name, when, problem)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await self._ending.wait()
                wait = min(wait * 2, _LONGEST_WAIT)
            else:
                wait = 1
                if not last_round:
                    await self._has_new.wait()
            if last_round:
                return

    def _next_row(self) -> _Row:
        with contextlib.closing(self._store.scan(self._prefix, self._cursor)) as rows:
            return next(rows, None)

    async def _catch_up(self) -> None:
        while row := await self._in_thread(self._next_row):
            key, entry = row
            await await_if_needed(self._step.processor.committed(await _batch_of(entry)))
            self._cursor = key + b"\0"
            self._commit({key: None})
