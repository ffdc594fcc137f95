"""Copies what the shards have committed into the driver's folder."""

import asyncio
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.jobs.distributed.ray.job_bundle import PIECE
from toecrawl.jobs.distributed.ray.node_disk import FileInfo, list_folder, read_piece, read_unchanged, shard_lengths
from toecrawl.jobs.distributed.ray.nodes import Node, ShardLocator
from toecrawl.jobs.folder import CrawlFolder, file_errors, hold_lock
from toecrawl.jobs.state.placement import CollectedLength, load_progress, save_progress

_SHARDS_AT_ONCE = 8
_PIECES_PER_SYNC = 16


@dataclass
class CollectResult:
    files: int = 0
    size: int = 0
    faults: list[str] = field(default_factory=list)
    """An error message for each shard that could not be collected whole."""


async def collect(folder: CrawlFolder) -> CollectResult:
    refusal = f"another `toecrawl collect` is at work in {folder.path}"
    with file_errors(folder), hold_lock(folder.state / "collect.lock", refusal):
        locator = ShardLocator(folder)
        progress, result = load_progress(folder), CollectResult()
        slots = asyncio.Semaphore(_SHARDS_AT_ONCE)

        async def collect_shard(number: int) -> None:
            async with slots:
                try:
                    await _ShardCollector(*await locator.find(number), folder, progress, result).run()
                except CrawlError as error:
                    result.faults.append(str(error))

        await asyncio.gather(*map(collect_shard, range(len(folder.shards()))))
        _drop_superseded(folder, progress)
    return result


def _drop_superseded(folder: CrawlFolder, progress: dict[str, CollectedLength]) -> None:
    """Delete the partial copy of a WARC file that the user has since moved here whole, or it would be read twice."""
    for name in [name for name in progress if name.endswith(OPEN)]:
        partial, whole = folder.path / name, folder.path / name.removesuffix(OPEN)
        if whole.exists() and whole.stat().st_size >= progress[name].synced:
            partial.unlink(missing_ok=True)
            del progress[name]
            save_progress(folder, progress)


@dataclass
class _ShardCollector:
    """Copies one shard's files from its `remote` folder on a node to the driver's `local` one."""

    node: Node
    remote: CrawlFolder
    local: CrawlFolder
    progress: dict[str, CollectedLength]
    result: CollectResult
    disk: Disk = field(default_factory=Disk)

    async def run(self) -> None:
        # In this order, a WARC file that is closed meanwhile is in both lists, and not in neither.
        growing = await self.node.run(shard_lengths, self.remote)
        async for file in self._finished("warcs"):
            growing.pop(file.name + OPEN, None)
            await self._copy_closed(file)
        for name, length in growing.items():
            if length:
                await self._extend(name, length)
        async for file in self._finished("mirror"):
            await self._replace(file)

    async def _finished(self, top: str) -> AsyncIterator[FileInfo]:
        folders = [top]
        while folders:
            files, more = await self.node.run(list_folder, self.remote.path, folders.pop())
            folders += more
            for file in files:
                yield file

    async def _copy_closed(self, file: FileInfo) -> None:
        """Copy a closed WARC file. The copy is `.open` until it is whole, and an earlier collect may have begun it."""
        path, name = self.local.path / file.name, file.name + OPEN
        if not (path.exists() and path.stat().st_size == file.size):
            await self._extend(name, file.size)
            self.disk.rename(self.local.path / name, path)
            self.disk.sync_folder(path.parent)
        if self.progress.pop(name, None):
            save_progress(self.local, self.progress)

    async def _extend(self, name: str, length: int) -> None:
        path, progress = self.local.path / name, self.progress.get(name)
        if not (progress and path.exists() and path.stat().st_size >= progress.synced):
            progress = self.progress[name] = CollectedLength()
            save_progress(self.local, self.progress)
        elif progress.whole >= length and path.stat().st_size == progress.synced:
            return
        self.disk.make_folder(path.parent)
        descriptor = self.disk.open(path)
        try:
            self.disk.sync_folder(path.parent)
            os.ftruncate(descriptor, progress.synced)
            while progress.whole < length:
                end = min(length, progress.synced + _PIECES_PER_SYNC * PIECE)
                await self._copy(name, progress.synced, end, descriptor)
                progress.synced = end
                if end == length:
                    progress.whole = end
                save_progress(self.local, self.progress)
        finally:
            os.close(descriptor)
        self.result.files += 1

    async def _replace(self, file: FileInfo) -> None:
        path = self.local.path / file.name
        if path.exists() and (path.stat().st_size, path.stat().st_mtime_ns) == (file.size, file.changed):
            return
        draft = self.local.state / f"collecting-{self.remote.shard.number}"
        draft.unlink(missing_ok=True)
        descriptor = self.disk.open(draft)
        try:
            for offset in range(0, file.size, PIECE):
                data = await self.node.run(read_unchanged, self.remote.path, file, offset, PIECE)
                if data is None:
                    return  # the next collect brings the new one
                self.disk.append(descriptor, data)
                self.result.size += len(data)
            await asyncio.to_thread(self.disk.sync, descriptor)
        finally:
            os.close(descriptor)
        os.utime(draft, ns=(file.changed, file.changed))
        self.disk.make_folder(path.parent)
        self.disk.rename(draft, path)
        self.result.files += 1

    async def _copy(self, name: str, start: int, end: int, descriptor: int) -> None:
        source = self.remote.path / name
        for offset in range(start, end, PIECE):
            size = min(PIECE, end - offset)
            data = await self.node.run(read_piece, source, offset, size)
            if len(data) < size:
                raise CrawlError(f"on {self.node.name}: {source} has lost some of its {end:,} committed bytes")
            self.disk.append(descriptor, data)
            self.result.size += size
        await asyncio.to_thread(self.disk.sync, descriptor)
