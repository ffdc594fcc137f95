import asyncio
from collections.abc import Callable
from typing import TypeVar

from toecrawl.engine.uri import CrawlURI

T = TypeVar("T")
_SMALL = 256 << 10
_SMALL_WHEN_COMPRESSED = 64 << 10


async def off_the_loop_if_large(curi: CrawlURI, work: Callable[[CrawlURI], T]) -> T:
    """Work on a large body runs in a thread, so that it stalls no other fetch. For a small one that costs more."""
    small = _SMALL_WHEN_COMPRESSED if "Content-Encoding" in curi.headers else _SMALL
    if curi.capture is None or curi.capture.payload.size <= small:
        return work(curi)
    return await asyncio.to_thread(work, curi)
