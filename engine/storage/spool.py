"""Bytes that stay in memory while they are few, and move to a temporary file when they are many."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from toecrawl.engine.errors import CrawlError

MEMORY_LIMIT = 1 << 20
_SLOW_TO_FREE = 32 << 20
WATCHERS: dict[Path | None, Callable[["Spool"], None]] = {}
"""For each folder, a callback that is told whenever a spool's temporary file there has grown."""


class Spool:
    __slots__ = ("__weakref__", "_descriptor", "_folder", "_interruptions", "_parts", "size")

    def __init__(self, folder: Path | None = None) -> None:
        self.size = 0
        self._folder = folder
        self._parts: list[bytes] = []
        self._descriptor: int | None = None
        self._interruptions = 0

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self._parts.append(data)
        if self.size > MEMORY_LIMIT:
            try:
                self._spill()
            except OSError as error:
                raise CrawlError(f"cannot write a temporary file in {self._folder}: {error.strerror}") from error

    def _spill(self) -> None:
        if self._descriptor is None:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, _close, self._descriptor).atexit = False
        write_all(self._descriptor, b"".join(self._parts))
        self._parts.clear()
        if watcher := WATCHERS.get(self._folder):
            watcher(self)

    def __iter__(self) -> Iterator[bytes]:
        if self._descriptor is None:
            yield b"".join(self._parts)
        else:
            interruptions = self._interruptions
            for offset in range(0, self.size, MEMORY_LIMIT):
                if self._interruptions != interruptions:
                    raise CrawlError("the crawl has ended")
                yield os.pread(self._descriptor, MEMORY_LIMIT, offset)

    def interrupt_readers(self) -> None:
        """Make the iterations under way raise CrawlError. A thread that reads cannot be cancelled any other way."""
        self._interruptions += 1

    def __len__(self) -> int:
        return self.size


def _close(descriptor: int) -> None:
    """Close a temporary file; a large one in a thread, since freeing gigabytes would stall the event loop."""
    if os.fstat(descriptor).st_size < _SLOW_TO_FREE:
        os.close(descriptor)
    else:
        threading.Thread(target=os.close, args=[descriptor], name="spool", daemon=True).start()


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
