"""A process that does nothing but crawl: how it is set up, and how it ended."""

import contextlib
import ctypes
import gc
import resource
import signal
from collections.abc import Coroutine
from typing import Any

import uvloop

_WANTED_FILES = 65_536
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def tune_garbage_collector() -> None:
    """Collect garbage less often: a crawl makes many short-lived objects and few cycles."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


def keep_large_blocks_off_the_heap() -> None:
    """Have glibc map large blocks, or it keeps the holes that a commit's buffers leave among long-lived blocks."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by {signal.Signals(-status).name if -status in set(signal.Signals) else -status}"


def allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def run_in_this_process(crawl: Coroutine[Any, Any, None]) -> None:
    allow_many_files()
    tune_garbage_collector()
    keep_large_blocks_off_the_heap()
    uvloop.run(crawl)
