"""How much of each growing file a crawl has committed, whether it is running, has ended or was killed."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator

from toecrawl.engine.errors import CrawlError, Damaged, WrongState
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.recovery import Recovery
from toecrawl.engine.storage.store import Store
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.rpc import NotListening, ask
from toecrawl.jobs.state.placement import collected_lengths, is_on_a_cluster
from toecrawl.jobs.state.snapshots import read_snapshot

_PATIENCE = 30


async def lengths_committed_in(folder: CrawlFolder) -> dict[str, int]:
    """Return the committed lengths, by the files' paths in the folder. A file that is not among them is whole.

    Raises Damaged if the state cannot tell.
    """
    if not folder.has_crawl:
        return {}
    folder.check_format()
    if is_on_a_cluster(folder):
        return collected_lengths(folder)
    deadline = time.monotonic() + _PATIENCE
    # A crawl that is starting or ending holds the database and does not listen, nor does a shard that is restarted.
    while (seconds := deadline - time.monotonic()) > 0:
        with contextlib.suppress(NotListening, TimeoutError, WrongState):
            return await ask(folder, "committed_lengths", dict[str, int], seconds)
        with contextlib.suppress(FolderInUse):
            return await asyncio.to_thread(_lengths_offline, folder)
        shards = folder.shards()
        for shard in shards if len(shards) > 1 else ():
            with contextlib.suppress(NotListening, TimeoutError, WrongState, FolderInUse):  # a patch runs one at a time
                own = await ask(shard, "committed_lengths", dict[str, int], seconds)
                return own | await asyncio.to_thread(_lengths_of, [other for other in shards if other != shard])
    raise CrawlError(f"the crawl that is running in {folder.path} does not answer")


@contextlib.contextmanager
def offline_store(shard: CrawlFolder, patience: float = 0.1) -> Iterator[Store]:
    """Open the store of a shard that is not running. Raises FolderInUse if it is."""
    require_database(shard)
    with shard.database_locked(patience), contextlib.closing(LevelStore(shard.database)) as store:
        yield store


def require_database(shard: CrawlFolder) -> None:
    """Refuse to make a database beside output. No shard writes any before all have their databases."""
    if not shard.has_database and shard.has_output:
        lost = shard.database / "CURRENT" if shard.database.exists() else shard.database
        raise Damaged.at(shard.path, f"{lost} is missing")


def check_shards(folder: CrawlFolder) -> None:
    """Raise Damaged unless each shard's store opens and fits its files. Call it with the whole folder locked."""
    for shard in folder.shards():
        require_database(shard)
        if shard.has_database:
            with offline_store(shard, _PATIENCE) as store:  # a killed run's shard may not be gone yet
                Recovery(shard.path, store, shard.shard).check()


def _lengths_offline(folder: CrawlFolder) -> dict[str, int]:
    if not os.access(folder.state, os.W_OK):
        # LevelDB cannot be opened without writing, but a crawl that finished left no tails.
        if read_snapshot(folder).state == "finished" and not folder.is_locked():
            return {}
        raise CrawlError(f"{folder.state} must be writable, to find out what the last run committed")
    # The whole folder's lock keeps out whatever is changing the shards.
    with folder.database_locked(patience=0.1) if len(folder.shards()) > 1 else contextlib.nullcontext():
        return _lengths_of(folder.shards())


def _lengths_of(shards: list[CrawlFolder]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for shard in shards:
        require_database(shard)
        if shard.has_database:
            with offline_store(shard) as store:
                Recovery(shard.path, store, shard.shard).check_lengths_hold()
                lengths |= committed_lengths(store)
    return lengths
