"""What a processor can know of the crawl that it runs in."""

import asyncio
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from toecrawl.engine.frontier import HostControl
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.run.offload import Offloader
from toecrawl.engine.run.pure_calls import PureCalls
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.shard.partition import ONLY_SHARD, Shard
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.history import History
from toecrawl.engine.storage.staging import current_staged
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.clock import Clock, steady_clock
from toecrawl.engine.warc.read_back import read_back
from toecrawl.engine.warc.renderings import read_rendering, show_rendering
from toecrawl.engine.web.dns import DnsCache
from toecrawl.engine.web.urls import parse_url

COORDINATORS_HOLD = "the coordinator"
"""The hold that a shard has while the whole crawl is paused."""


class _NoHosts:
    def hold_host(self, host: str, until: float) -> None:
        pass

    def set_crawl_delay(self, origin: str, seconds: float, now: float) -> None:
        pass

    def set_refusals(self, is_refused: Callable[[str], bool]) -> None:
        pass

    def reserve_host(self, host: str) -> None:
        pass

    def release_host(self, host: str, now: float) -> None:
        pass


async def _no_dns(host: str) -> list[str]:
    raise OSError("there is no DNS outside a crawl")


@dataclass
class CrawlContext:
    """A processor's `self.crawl`. docs/python.md says which members are public.

    With the defaults it belongs to no shard and can fetch nothing, as when processors run on saved pages.
    """

    order: CrawlOrder
    folder: Path
    scope: Scope
    clock: Clock = field(default_factory=steady_clock)
    statistics: Statistics = field(default_factory=Statistics)
    """This shard's counters for the pass, to be read only."""
    shard: Shard = ONLY_SHARD
    hosts: HostControl = field(default_factory=_NoHosts)
    included: Container[str] = frozenset()
    dns: DnsCache = field(default_factory=lambda: DnsCache(_no_dns, steady_clock(), 1))
    disk: Disk = field(default_factory=Disk)
    history: History = field(default_factory=History)
    job_folder: Path = Path()
    """The folder that the job's paths are relative to."""

    def __post_init__(self) -> None:
        self.scratch = self.shard.scratch_in(self.folder)
        """A folder for temporary files, which is emptied at each start."""
        self.offloader = Offloader(self.hosts, self.clock)
        self.pure_calls = PureCalls(self.offloader, self.shard.count, not isinstance(self.hosts, _NoHosts))
        self.holds: dict[str, str] = {}
        """While there is any, the crawl is paused, with the values as its reason. An operator's resume clears them."""
        self.active_shards = 1
        """How many shards have URLs queued. They share `max_bandwidth` equally."""
        self.bandwidth_waits: dict[str, float] = {}
        """When each bandwidth cap last held a fetch, by its key in `politeness`."""
        self.total_statistics = self.statistics
        """In `pass_ended`: the counters of all the shards, added up."""
        self.cookies: Any = None
        """The `http` processor's cookies, as the browser shares them. None until that processor is open."""
        self.failure = ""
        """In `close`: why the run has failed, if it has."""

    @property
    def pass_number(self) -> int:
        """The pass that the URI or hook in hand belongs to. In `pass_ended`, that is the one that has ended."""
        return current_staged.get(self.statistics).pass_number

    @property
    def is_full_pass(self) -> bool:
        """Whether this pass asks for every known URL. In adaptive mode, only one that was begun as a full pass does."""
        return self.statistics.is_full or not self.order.is_adaptive

    @property
    def shard_number(self) -> int:
        return self.shard.number

    @property
    def shard_count(self) -> int:
        return self.shard.count

    @property
    def pause_reasons(self) -> dict[str, str]:
        """Why this shard has paused the crawl, by a name for each cause."""
        return {name: reason for name, reason in self.holds.items() if name != COORDINATORS_HOLD}

    def is_known(self, url: str) -> bool:
        """True if this pass has queued or fetched the URL. Only recent ones are remembered, so False proves nothing."""
        return url in self.included

    def archived_urls(self) -> Iterator[str]:
        """The URLs of this shard that have had a whole 200 response, in any pass. `read_back` gives the last."""
        return self.history.urls()

    async def read_back(self, url: str) -> CrawlURI | None:
        """The URL's last whole 200 response that is committed. None if there is none, or it cannot be read."""
        curi = CrawlURI(parse_url(url))
        known = self.history.of(curi.url)
        if known is None:
            return None
        capture = await asyncio.to_thread(read_back, self.folder, known.capture, self.scratch)
        if capture is None:
            return None
        curi.receive(capture)
        if place := self.history.rendering(curi.url, capture.payload_digest):
            show_rendering(curi, await asyncio.to_thread(read_rendering, self.folder / place[0], place[1]))
        return curi

    async def save_file(self, path: Path, pieces: Iterable[bytes]) -> None:
        """Write a whole file in the crawl folder, in a thread. After a crash it is the old file or the new one."""
        await asyncio.to_thread(self.disk.replace, self.folder / path, pieces, self.scratch)
