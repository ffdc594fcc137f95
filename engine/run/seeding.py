"""Commits a crawl's seeds, a few hundred at a time."""

import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Protocol

from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged

_AT_ONCE = 500
FIRST_SEEDS = 5000
"""How many of a seeds file are queued before the first fetch. The rest are queued while the crawl runs."""


class Seeds(Protocol):
    """Where a crawl starts."""

    @property
    def own(self) -> Iterable[str]:
        """The seeds that the job lists itself, as opposed to those in its seeds file."""

    @property
    def file_digest(self) -> str:
        """A digest that changes whenever the seeds file does."""

    def of_the_file(self) -> Iterable[str]: ...


class Seeding:
    """The seeds file is read once a pass, and again if it changes or every try so far has failed."""

    def __init__(self, seeds: Seeds, committer: Committer, totals: Statistics, stopping: Callable[[], bool]) -> None:
        self._seeds, self._committer, self._totals, self._stopping = seeds, committer, totals, stopping
        self._rest: Iterator[str] | None = None

    async def queue_first(self) -> bool:
        """Queue enough for the crawl to begin. Returns whether `queue_rest` has more to do."""
        totals = self._totals
        await self._commit(iter(self._seeds.own))
        has_only_failed = totals.statuses and not totals.good_documents
        if totals.seeds_file == self._seeds.file_digest and not has_only_failed:
            return False
        self._rest = iter(self._seeds.of_the_file())
        # Failed seeds are queued again only until the first lease.
        if await self._commit(itertools.islice(self._rest, None if has_only_failed else FIRST_SEEDS)) < FIRST_SEEDS:
            await self.queue_rest()
        return self._rest is not None

    async def queue_rest(self, pause: Callable[[], Awaitable[object]] | None = None) -> None:
        """`pause` is awaited between commits."""
        if self._rest is None:
            return
        while await self._commit(itertools.islice(self._rest, _AT_ONCE)):
            if pause:
                await pause()
        self._rest = None
        if not self._stopping():
            self._totals.seeds_file = self._seeds.file_digest
            self._committer.submit_rows({})

    async def _commit(self, urls: Iterator[str]) -> int:
        count = 0
        while not self._stopping() and (some := list(itertools.islice(urls, _AT_ONCE))):
            self._committer.submit(Outcome(Staged(seeds=some)))
            await self._committer.next_flush()
            count += len(some)
        return count
