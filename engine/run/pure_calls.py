"""Decides where a pure function runs: in the crawl's own process while such work is light, and else in a worker."""

import asyncio
import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from toecrawl.engine.run.offload import Offloader
from toecrawl.engine.run.workers.pickling import dump
from toecrawl.engine.run.workers.pool import WorkerPool
from toecrawl.engine.run.workers.shared import PageView, SharedFunction, SharedPage, ThePage, with_page
from toecrawl.engine.run.workers.worker import NoWorker, Task
from toecrawl.engine.uri import SMALL_BODY, CrawlURI
from toecrawl.engine.util.lru import LruCache

T = TypeVar("T")
WORTH_WORKERS_SECONDS = 0.5
"""After this much pure work, the rest goes to workers. It is about what starting one costs."""
MAX_WORKERS = 16
_DENSE_SECONDS_A_BYTE = 2e-6
"""What an extractor takes for markup that is all tags, which a page's size does not give away."""
_LIGHT_ARGUMENT_BYTES = 16 << 10
_KEPT_FUNCTIONS = 64
_START_AGAIN_SECONDS = 60
log = logging.getLogger(__name__)


class _DecideAgain(Exception):
    """The call has not been made, and the place that was chosen for it is no longer the right one."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__qualname__", type(function).__qualname__)


class PureCalls:
    """The pure calls of one shard. Each of the `shards` has an equal share of the cores for its workers."""

    def __init__(self, offloader: Offloader, shards: int, is_fetching: bool) -> None:
        cores = usable_cores()
        self._offloader, self._is_fetching = offloader, is_fetching
        self._pool = WorkerPool(min(math.ceil(cores / shards), MAX_WORKERS), offloader.note_backlog)
        self._has_a_spare_core = cores > shards
        self._functions = LruCache[SharedFunction](_KEPT_FUNCTIONS)
        self._pickling = asyncio.Lock()
        self._last_calls: dict[tuple[str, str], asyncio.Event] = {}
        self._seconds_here = 0.0
        self._tried: set[tuple[str, str]] = set()
        self._warned: set[str] = set()
        self._no_worker_until = 0.0

    def close(self) -> None:
        self._pool.close()

    async def run(
        self,
        processor: str,
        curi: CrawlURI | None,
        function: Callable[..., T],
        arguments: Sequence[Any],
        heavy: bool,
        seconds: float | None,
    ) -> T:
        shared = await self._shared(function)
        prepare = partial(_task, shared, curi, arguments, seconds)
        task = await asyncio.to_thread(prepare) if curi is None or curi.is_large else prepare()
        if seconds:  # this page will be parsed in a worker whatever happens, and so will the next
            self._seconds_here = math.inf
        if task.curi and task.page:
            arguments = with_page(arguments, curi, PageView(task.curi, task.page.results))
        while True:
            with contextlib.suppress(_DecideAgain):
                if self._goes_to_a_worker(task, heavy):
                    return cast(T, await self._in_a_worker(curi.host if curi else "", task))
                return await self._here((processor, shared.name), curi, task, partial(function, *arguments), heavy)

    async def _shared(self, function: Callable[..., Any]) -> SharedFunction:
        key = (id(function.__self__), id(function.__func__)) if isinstance(function, MethodType) else id(function)
        if shared := self._functions.get(key):
            return shared
        share = partial(SharedFunction, function, _name_of(function))
        if isinstance(function, FunctionType):
            return self._functions.put(key, share(), 1)
        async with self._pickling:  # much may be bound to it
            return self._functions.get(key) or self._functions.put(key, await asyncio.to_thread(share), 1)

    def _goes_to_a_worker(self, task: Task, heavy: bool) -> bool:
        if task.function.pickled.needs_main or task.arguments.needs_main:
            problem = f"{task.function.name} needs the script that was started, which a worker process cannot import"
            if task.seconds:
                raise TypeError(f"{problem}; move its code to a module")
            self._warn_once(f"{problem}, so it runs on one core; move its code to a module")
            return False
        if task.seconds:
            return True
        if time.monotonic() < self._no_worker_until:
            return False
        if task.curi and "dom" in vars(task.curi):  # only to spare the fetches is a page parsed a second time
            return heavy or (self._is_fetching and _is_large(task))
        has_a_worker = task.page is not None and task.page.was_sent
        return heavy or has_a_worker or _is_large(task) or self._seconds_here > WORTH_WORKERS_SECONDS

    async def _in_a_worker(self, host: str, task: Task) -> Any:
        """A host's calls of one function return in the order in which they were made, as they do from its thread."""
        if task.page:
            task.page.was_sent = True
        key = host, task.function.name
        earlier, returned = self._last_calls.get(key), asyncio.Event()
        self._last_calls[key] = returned
        try:
            answer = await self._pool.run(host, task)
            if earlier:
                await earlier.wait()
            for word in answer.reply.annotations:
                assert task.curi
                task.curi.annotate(word)
            return await answer.result()
        except NoWorker as error:
            if task.seconds:
                raise NoWorker(f"cannot start a worker process: {error}") from None
            self._no_worker_until = time.monotonic() + _START_AGAIN_SECONDS
            self._warn_once(f"cannot start a worker process: {error}. Pages are read on one core meanwhile")
            raise _DecideAgain from None
        finally:
            returned.set()
            if self._last_calls.get(key) is returned:
                del self._last_calls[key]

    async def _here(
        self, kind: tuple[str, str], curi: CrawlURI | None, task: Task, work: Callable[[], T], heavy: bool
    ) -> T:
        loop_thread = threading.get_ident()

        def counted() -> T:
            if self._goes_to_a_worker(task, heavy):  # it has waited behind much work
                raise _DecideAgain
            started = time.thread_time()
            result = work()
            # Without a spare core, a worker is better than a thread but no better than the loop.
            if self._has_a_spare_core or threading.get_ident() != loop_thread:
                self._seconds_here += time.thread_time() - started
            if kind not in self._tried:  # so that the fault shows on the first page, and in a test
                dump(result, "the function's result")
                self._tried.add(kind)
            return result

        if heavy or curi is None or len(task.arguments.data) > _LIGHT_ARGUMENT_BYTES:
            return await self._offloader.in_thread(curi.host if curi else "", counted)
        return await self._offloader.run(kind, curi, counted, _DENSE_SECONDS_A_BYTE)

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)


def _task(function: SharedFunction, curi: CrawlURI | None, arguments: Sequence[Any], seconds: float | None) -> Task:
    what = f"an argument of {function.name}"
    if curi is None or not any(argument is curi for argument in arguments):
        return Task(function, dump(arguments, what), None, None, seconds)
    return Task(function, dump(with_page(arguments, curi, ThePage), what), curi, SharedPage.of(curi), seconds)


def _is_large(task: Task) -> bool:
    """Whether one call into C may take too long on it, in which case a thread would stall the loop too."""
    return len(task.arguments.data) > SMALL_BODY or (task.curi is not None and task.curi.is_large)
