"""Copies what the shards have committed into the driver's folder."""

import asyncio
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import OPEN
from toecrawl.jobs.distributed.ray.job_bundle import PIECE
from toecrawl.jobs.distributed.ray.node_disk import Entry, lengths_of, listing, read_piece, read_unchanged
from toecrawl.jobs.distributed.ray.nodes import Node
from toecrawl.jobs.distributed.ray.remote_query import Visit
from toecrawl.jobs.folder import CrawlFolder, hold_lock, naming_the_file
from toecrawl.jobs.state.placement import CollectedLength, load_progress, save_progress

_SHARDS_AT_ONCE = 8
_PIECES_A_SYNC = 16


@dataclass
class Haul:
    files: int = 0
    size: int = 0
    faults: list[str] = field(default_factory=list)
    """One for each shard that could not be collected whole."""


async def collect(folder: CrawlFolder) -> Haul:
    refusal = f"another `toecrawl collect` is at work in {folder.path}"
    with naming_the_file(folder), hold_lock(folder.state / "collect.lock", refusal):
        visit, progress, haul = Visit(folder), load_progress(folder), Haul()
        turns = asyncio.Semaphore(_SHARDS_AT_ONCE)

        async def bring(number: int) -> None:
            async with turns:
                try:
                    await _Carrier(*await visit.find(number), folder, progress, haul).bring_all()
                except CrawlError as error:
                    haul.faults.append(str(error))

        await asyncio.gather(*map(bring, range(len(folder.shards()))))
        _drop_superseded(folder, progress)
    return haul


def _drop_superseded(folder: CrawlFolder, progress: dict[str, CollectedLength]) -> None:
    """The beginning of a WARC file that its user has since moved here whole would be read twice."""
    for name in [name for name in progress if name.endswith(OPEN)]:
        beginning, whole = folder.path / name, folder.path / name.removesuffix(OPEN)
        if whole.exists() and whole.stat().st_size >= progress[name].synced:
            beginning.unlink(missing_ok=True)
            del progress[name]
            save_progress(folder, progress)


class _Carrier:
    """For one shard."""

    def __init__(
        self, node: Node, there: CrawlFolder, here: CrawlFolder, progress: dict[str, CollectedLength], haul: Haul
    ) -> None:
        self._node, self._there, self._here, self._progress, self._haul = node, there, here, progress, haul
        self._disk = Disk()

    async def bring_all(self) -> None:
        # In this order, a WARC file that is closed meanwhile is in both lists, and not in neither.
        growing = await self._node.run(lengths_of, self._there)
        async for entry in self._finished("warcs"):
            growing.pop(entry.name + OPEN, None)
            await self._bring_closed(entry)
        for name, length in growing.items():
            if length:
                await self._extend(name, length)
        async for entry in self._finished("mirror"):
            await self._replace(entry)

    async def _finished(self, top: str) -> AsyncIterator[Entry]:
        folders = [top]
        while folders:
            files, more = await self._node.run(listing, self._there.path, folders.pop())
            folders += more
            for entry in files:
                yield entry

    async def _bring_closed(self, entry: Entry) -> None:
        """It is `.open` until it is whole, as on the node, and an earlier collect may have brought its beginning."""
        path, name = self._here.path / entry.name, entry.name + OPEN
        if not (path.exists() and path.stat().st_size == entry.size):
            await self._extend(name, entry.size)
            self._disk.rename(self._here.path / name, path)
            self._disk.sync_folder(path.parent)
        if self._progress.pop(name, None):
            save_progress(self._here, self._progress)

    async def _extend(self, name: str, length: int) -> None:
        path, progress = self._here.path / name, self._progress.get(name)
        if not (progress and path.exists() and path.stat().st_size >= progress.synced):
            progress = self._progress[name] = CollectedLength()
            save_progress(self._here, self._progress)
        elif progress.whole >= length and path.stat().st_size == progress.synced:
            return
        self._disk.make_folder(path.parent)
        descriptor = self._disk.open(path)
        try:
            self._disk.sync_folder(path.parent)
            os.ftruncate(descriptor, progress.synced)
            while progress.whole < length:
                end = min(length, progress.synced + _PIECES_A_SYNC * PIECE)
                await self._copy(name, progress.synced, end, descriptor)
                progress.whole, progress.synced = end if end == length else progress.whole, end
                save_progress(self._here, self._progress)
        finally:
            os.close(descriptor)
        self._haul.files += 1

    async def _replace(self, entry: Entry) -> None:
        path = self._here.path / entry.name
        if path.exists() and (path.stat().st_size, path.stat().st_mtime_ns) == (entry.size, entry.changed):
            return
        draft = self._draft()
        descriptor = self._disk.open(draft)
        try:
            for offset in range(0, entry.size, PIECE):
                data = await self._node.run(read_unchanged, self._there.path, entry, offset, PIECE)
                if data is None:
                    return  # the next collect brings the new one
                self._disk.append(descriptor, data)
                self._haul.size += len(data)
            await asyncio.to_thread(self._disk.sync, descriptor)
        finally:
            os.close(descriptor)
        os.utime(draft, ns=(entry.changed, entry.changed))
        self._disk.make_folder(path.parent)
        self._disk.rename(draft, path)
        self._haul.files += 1

    def _draft(self) -> Path:
        draft = self._here.state / f"collecting-{self._there.shard.number}"
        draft.unlink(missing_ok=True)
        return draft

    async def _copy(self, name: str, start: int, end: int, descriptor: int) -> None:
        source = self._there.path / name
        for offset in range(start, end, PIECE):
            size = min(PIECE, end - offset)
            data = await self._node.run(read_piece, source, offset, size)
            if len(data) < size:
                raise CrawlError(f"on {self._node.name}: {source} has lost some of its {end:,} committed bytes")
            self._disk.append(descriptor, data)
            self._haul.size += size
        await asyncio.to_thread(self._disk.sync, descriptor)
