"""Searches for the API and the pages. A large update of an index runs in a process of its own."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Annotated, TypeVar
from weakref import WeakKeyDictionary

from aiohttp import web
from msgspec import Meta

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.jobs.output.items.exporting import Format
from toecrawl.jobs.output.search.finding import Need, Results, Search, needs_of, opened
from toecrawl.jobs.output.search.query import FILTERS, Request
from toecrawl.jobs.output.search.store import BrokenIndex, IndexStore
from toecrawl.jobs.output.search.updating import update
from toecrawl.webui.api.exports import download_of, run_module
from toecrawl.webui.api.messages import Limit

T = TypeVar("T")
API_WAIT_SECONDS = 30.0
_SMALL_BACKLOG = 1 << 20
_AT_ONCE = 2


class JobSearch(Request):
    job: Annotated[str, Meta(description="A job's name. By default all are searched.")] = ""


class SearchQuery(JobSearch):
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    limit: Limit = 20


class SearchExportQuery(JobSearch):
    format: Format = "csv"


def _give_up() -> None:
    raise BlockingIOError


class _Updates:
    """The updates that are under way. Each goes on when the request that began it has been answered."""

    def __init__(self) -> None:
        self._tasks: dict[tuple[IndexStore, tuple[str, ...]], asyncio.Task[CrawlError | None]] = {}
        self._threads, self._processes = asyncio.Semaphore(_AT_ONCE), asyncio.Semaphore(_AT_ONCE)

    def begin(self, need: Need) -> asyncio.Task[CrawlError | None]:
        key = need.store, tuple(need.text_kinds)
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._update(need.store, need.text_kinds))
            self._tasks[key].add_done_callback(lambda _: self._tasks.pop(key))
        return self._tasks[key]

    async def _update(self, store: IndexStore, kinds: list[str]) -> CrawlError | None:
        try:
            backlog = await asyncio.to_thread(store.backlog, kinds)
            if 0 < backlog <= _SMALL_BACKLOG:
                async with self._threads:
                    with contextlib.suppress(BlockingIOError):  # no thread waits for another's long update
                        await asyncio.to_thread(update, store, kinds, _give_up)
                        return None
            if backlog:
                async with self._processes:
                    await run_module("toecrawl.jobs.output.search", [str(store.folder.path), store.view, *kinds])
        except CrawlError as error:
            return error
        return None


_updates: WeakKeyDictionary[JobManager, _Updates] = WeakKeyDictionary()


def _folders(manager: JobManager, job: str) -> dict[str, CrawlFolder]:
    return {name: CrawlFolder(manager.folder(name)) for name in ([job] if job else manager.names())}


async def run_search(
    manager: JobManager, request: JobSearch, seconds: float, look: Callable[[Search], tuple[Results, T]]
) -> tuple[Results, T]:
    """Wait some seconds for the indexes to be up to date, and then call `look` in a thread."""
    needs = await asyncio.to_thread(needs_of, _folders(manager, request.job), request)
    try:
        return await _run(manager, request, needs, seconds, look)
    except BrokenIndex as error:
        error.store.discard()
        return await _run(manager, request, needs, seconds, look)


async def _run(
    manager: JobManager,
    request: JobSearch,
    needs: list[Need],
    seconds: float,
    look: Callable[[Search], tuple[Results, T]],
) -> tuple[Results, T]:
    tasks = [_updates.setdefault(manager, _Updates()).begin(need) for need in needs]
    if tasks:
        await asyncio.wait(tasks, timeout=seconds)
    failures = {
        need.job: task.result() for need, task in zip(needs, tasks, strict=True) if task.done() and task.result()
    }
    if failure := failures.get(request.job):
        raise failure
    is_indexing = not all(task.done() for task in tasks)

    def search() -> tuple[Results, T]:
        with opened([need for need in needs if need.job not in failures], request, is_indexing) as found:
            return look(found)

    results, more = await asyncio.to_thread(search)
    results.notes += [f"not searched: {job}, since {error}" for job, error in failures.items()]
    return results, more


async def search(manager: JobManager, query: SearchQuery) -> Results:
    """Search the records of one job or of all, best first."""

    def look(found: Search) -> tuple[Results, None]:
        return found.results(query.offset, query.limit), None

    return (await run_search(manager, query, API_WAIT_SECONDS, look))[0]


async def export_search(manager: JobManager, query: SearchExportQuery) -> web.StreamResponse:
    """Download all that a search finds as CSV, JSON lines, Parquet or SQLite."""
    needs = await asyncio.to_thread(needs_of, _folders(manager, query.job), query)
    kinds = {kind for need in needs for kind in need.kinds}
    options = [f"--{name}={getattr(query, name)}" for name in (*FILTERS, "format")]
    options += [f"--pass={query.pass_name}", *(["--duplicates"] if query.duplicates else [])]
    folder = manager.folder(query.job) if query.job else manager.root
    arguments = ["search", *options, "--", str(folder), query.q]
    return await download_of(arguments, f"{kinds.pop() if len(kinds) == 1 else 'results'}.{query.format}")
