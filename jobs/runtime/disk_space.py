"""Pauses a crawl before its disk is full, and lets it go on when there is room."""

import asyncio
import contextlib
import gc
import logging
import shutil
import threading
from collections.abc import AsyncIterator
from weakref import WeakSet

from toecrawl.engine.order.units import format_size
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Service
from toecrawl.engine.storage.spool import WATCHERS, Spool

log = logging.getLogger(__name__)
DEFAULT_RESERVE = 256_000_000
_SHARE_OF_A_SMALL_DISK = 0.05
_COPIES = 3
"""A large body is on disk as it came, as a compressed record, and in the WARC file, all at one moment."""
_NEAR = 2_000_000_000
_EVERY = 0.2
_HOLD = "disk"


class DiskSpace(Service):
    def __init__(self, controller: LocalController) -> None:
        self._controller, self._crawl = controller, controller.crawl
        self._downloads: WeakSet[Spool] = WeakSet()
        self._wanted = 0
        """Room above the reserve for the downloads that had to be aborted."""
        self._spare = 0
        self._thread = 0

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._thread = threading.get_ident()
        self._check()
        WATCHERS[self._crawl.scratch] = self._download_grew
        checking = asyncio.create_task(self._keep_checking())
        try:
            yield
        finally:
            checking.cancel()
            del WATCHERS[self._crawl.scratch]

    async def _keep_checking(self) -> None:
        while True:
            await asyncio.sleep(_EVERY)
            if self._wanted and self._downloads and not self._controller.busy_toes:
                gc.collect()  # a cancelled fetch leaves its temporary file in a reference cycle
            self._check()

    def before_fetch(self) -> None:
        if self._spare < _NEAR:
            self._check()

    def _measure(self) -> int:
        """Set `_spare`, and return the reserve. With no reserve, or on a disk that gives no figures, there is room."""
        reserve = self._crawl.order.limits.min_free_disk
        self._spare = 1 << 62
        with contextlib.suppress(OSError):
            total, _, free = shutil.disk_usage(self._crawl.folder)
            if reserve is None:
                reserve = min(DEFAULT_RESERVE, int(total * _SHARE_OF_A_SMALL_DISK))
            if reserve:
                self._spare = free - reserve - self._controller.uncommitted_bytes
        return reserve or 0

    def _check(self) -> None:
        reserve, controller = self._measure(), self._controller
        has_ended = controller.statistics.started and not controller.frontier.queued
        if self._spare >= self._wanted or has_ended or (controller.limit and not controller.busy_toes):
            self._wanted = 0
            if self._crawl.holds.pop(_HOLD, None):
                log.debug("no longer waiting for disk space")
            return
        purpose = f", and {format_size(self._wanted)} more for large downloads" if self._wanted else ""
        self._crawl.holds[_HOLD] = (
            f"low disk space in {self._crawl.folder}: it needs {format_size(reserve)} free (limits.min_free_disk)"
            f"{purpose}. The crawl goes on when there is room"
        )

    def _download_grew(self, spool: Spool) -> None:
        """Abort the fetches if their downloads may not fit, since they could fill a disk in a pause's grace period."""
        if threading.get_ident() != self._thread:  # a record being packed, for which room was kept
            return
        self._downloads.add(spool)
        size = sum(each.size for each in self._downloads)
        self._measure()
        if self._spare < (_COPIES - 1) * size:
            # More than it had, or the same download would be begun and aborted for ever.
            self._wanted = max(self._wanted, (_COPIES + 1) * size)
            self._check()
            log.debug("aborting downloads of %d bytes, with %d bytes free above the reserve", size, self._spare)
            self._controller.interrupt_fetches()
