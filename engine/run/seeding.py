"""Commits a crawl's seeds, a few thousand at a time."""

import itertools
from collections.abc import Callable, Iterable

from toecrawl.engine.outcome import Outcome
from toecrawl.engine.run.committer import Committer
from toecrawl.engine.run.seeds import Seeds
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.staging import Staged

_AT_ONCE = 5000


async def commit_seeds(seeds: Seeds, committer: Committer, totals: Statistics, stopping: Callable[[], bool]) -> None:
    """A file is read once a pass, or again while all that was tried has failed."""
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
