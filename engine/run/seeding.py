"""Commits a crawl's seeds, a few thousand at a time."""

import itertools
from collections.abc import Callable, Iterable
from typing import Protocol

from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged

_AT_ONCE = 5000


class Seeds(Protocol):
    """Where a crawl starts."""

    @property
    def own(self) -> Iterable[str]:
        """The seeds that the job lists itself, as opposed to those in its seeds file."""

    @property
    def file_digest(self) -> str:
        """A digest that changes whenever the seeds file does."""

    def of_the_file(self) -> Iterable[str]: ...


async def commit_seeds(seeds: Seeds, committer: Committer, totals: Statistics, stopping: Callable[[], bool]) -> None:
    """Queue the seeds. The seeds file is read once a pass, and again if it changes or every try so far has failed."""
    await _commit(seeds.own, committer, stopping)
    if totals.seeds_file != seeds.file_digest or (totals.statuses and not totals.good_documents):
        await _commit(seeds.of_the_file(), committer, stopping)
        if not stopping():
            totals.seeds_file = seeds.file_digest
            committer.submit_rows({})


async def _commit(urls: Iterable[str], committer: Committer, stopping: Callable[[], bool]) -> None:
    urls = iter(urls)
    while not stopping() and (some := list(itertools.islice(urls, _AT_ONCE))):
        committer.submit(Outcome(Staged(seeds=some)))
        await committer.next_flush()
