"""Keeps each job's index of images up to date while its items are looked at, and makes the thumbnails."""

import asyncio
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web

from toecrawl.engine.warc.renderings import read_screenshot
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.image_index import ImageIndex
from toecrawl.webui.images.thumbnail import archived_thumbnail

WAIT_SECONDS = 1.0


class Gallery:
    """Indexes images and draws thumbnails in threads of its own, so that large ones hold up nothing else."""

    def __init__(self) -> None:
        self._scanning, self._drawing = ThreadPoolExecutor(2, "index"), ThreadPoolExecutor(2, "thumbnail")
        self._updates: dict[Path, asyncio.Future[None]] = {}
        self._stop = threading.Event()

    async def images_among(self, folder: CrawlFolder, keys: Iterable[bytes]) -> tuple[set[bytes], bool]:
        """The keys that lead to an image, and whether the whole archive has been read. If not, reading goes on."""
        index = ImageIndex(folder)
        if (update := self._updates.get(folder.path)) is None:
            update = asyncio.get_running_loop().run_in_executor(self._scanning, index.update, self._stop)
            update.add_done_callback(lambda _: self._updates.pop(folder.path))
            self._updates[folder.path] = update
        done, _ = await asyncio.wait([update], timeout=WAIT_SECONDS)
        return set(await asyncio.to_thread(index.locate, keys)), bool(done)

    async def thumbnail(self, folder: CrawlFolder, key: bytes, side: int) -> bytes | None:
        def draw() -> bytes | None:
            place = ImageIndex(folder).locate([key]).get(key)
            return archived_thumbnail(*place, side) if place else None

        return await asyncio.get_running_loop().run_in_executor(self._drawing, draw)

    async def screenshot(self, folder: CrawlFolder, key: bytes) -> bytes | None:
        def read() -> bytes | None:
            place = ImageIndex(folder).locate([key]).get(key)
            return read_screenshot(*place) if place else None

        return await asyncio.get_running_loop().run_in_executor(self._drawing, read)

    async def close(self, app: web.Application) -> None:
        self._stop.set()
        for threads in (self._scanning, self._drawing):
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)
