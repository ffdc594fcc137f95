"""Makes a checkpoint: each shard, running or not, saves its part into a draft, which is then renamed."""

import asyncio
import contextlib
import time
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import Outputs
from toecrawl.frontier.frontier import QueueFrontier
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.file_io import restrict
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.rpc import NotListening, ask
from toecrawl.jobs.state.checkpoints.parts import PartSaver, read_part
from toecrawl.jobs.state.checkpoints.restore_plan import finish_restore
from toecrawl.jobs.state.checkpoints.store import MANIFEST, Checkpoint, new_draft, number_and_name, store_locked
from toecrawl.jobs.state.checkpoints.trees import explained, move, remove
from toecrawl.jobs.state.committed import require_database
from toecrawl.jobs.state.placement import is_on_a_cluster

_PATIENCE = 120
_COPYING_SECONDS = 24 * 3600
_ACTION = "make a checkpoint"


async def make_checkpoint(folder: CrawlFolder, name: str = "", disk: Disk | None = None) -> Checkpoint:
    """Make a checkpoint. Raises JobError for a bad name, and CrawlError if it cannot be made."""
    disk = disk or Disk()
    if is_on_a_cluster(folder):
        raise CrawlError(f"{folder.path} is a crawl on a cluster, of which no checkpoint can be made")
    await asyncio.to_thread(finish_restore, folder)
    with explained(_ACTION), store_locked(folder):
        folder.check_format()
        number, name = number_and_name(folder, name)
        draft = new_draft(folder)
        try:
            count = await _gather_parts(folder, draft, disk)
            parts = [read_part(draft, shard) for shard in range(count)]
            fetched, queued = sum(part.totals.fetched for part in parts), sum(part.totals.queued for part in parts)
            checkpoint = Checkpoint(name, number, parts[0].made, parts[0].totals.pass_number, fetched, queued, count)
            disk.replace(draft / MANIFEST, [msgspec.json.encode(checkpoint)])
            move(draft, folder.checkpoints / name, disk)
        finally:
            with contextlib.suppress(OSError):
                remove(draft)
    return checkpoint


async def _gather_parts(folder: CrawlFolder, draft: Path, disk: Disk) -> int:
    """Save every shard's part, and return their number. It waits out a crawl that is starting or ending."""
    deadline = None
    while True:
        remove(draft)
        disk.make_folder(draft)
        restrict(draft, 0o700)  # it holds cookies
        with contextlib.suppress(NotListening, WrongState, TimeoutError):
            await ask(folder, "save_checkpoint", type(None), _COPYING_SECONDS, draft=draft.name)
            return len(folder.shards())
        if not any(draft.iterdir()):
            with contextlib.suppress(FolderInUse):
                return await asyncio.to_thread(_save_offline, folder, draft, disk)
        deadline = deadline or time.monotonic() + _PATIENCE
        if time.monotonic() > deadline:
            raise CrawlError(f"the crawl that is running in {folder.path} does not answer")
        await asyncio.sleep(0.1)


def _save_offline(folder: CrawlFolder, draft: Path, disk: Disk) -> int:
    with folder.locked():
        shards = folder.shards()
        for shard in shards:
            require_database(shard)
            disk.make_folder(shard.database)  # a run may have been killed before this shard began
            with shard.database_locked(), contextlib.closing(LevelStore(shard.database)) as store:
                Outputs(folder.path, store, disk, shard.shard).recover()
                saver = PartSaver(shard, store, draft, disk)
                saver.freeze()
                saver.finish()
    return len(shards)


async def save_running_shard(
    controller: LocalController, frontier: QueueFrontier, shard: CrawlFolder, draft: str
) -> None:
    """Save a running shard's part. Fetches go on, and those that are not yet committed count as queued."""
    saver = PartSaver(shard, controller.store, shard.checkpoints / draft, controller.crawl.disk)

    def freeze() -> None:
        if close_filter := frontier.seen.finish():  # it opens again when it is next asked
            close_filter()
        with explained(_ACTION):
            saver.freeze()

    async with controller.being_changed():
        await controller.between_commits(freeze)
        copying = asyncio.create_task(asyncio.to_thread(saver.finish))
        try:
            with explained(_ACTION):
                await asyncio.shield(copying)
        finally:  # if the crawl is stopped, its store must stay open until the thread has let go
            saver.cancelled.set()
            await asyncio.gather(copying, return_exceptions=True)
