"""Sets up a process that does nothing but crawl."""

import contextlib
import gc
import resource
from collections.abc import Coroutine
from typing import Any

import uvloop

_WANTED_FILES = 65_536


def calm_the_collector() -> None:
    """A crawl makes many short-lived objects and few cycles, so the collector's default pace is wasted work."""
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


def run_in_this_process(crawl: Coroutine[Any, Any, None]) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    calm_the_collector()
    uvloop.run(crawl)
