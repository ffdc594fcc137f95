"""Shares the worker processes among pages and hosts."""

import asyncio
import contextvars
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.run.workers.shared import SharedPage
from toecrawl.engine.run.workers.worker import Answer, NoWorker, Task, Worker, WorkerDied

TRIES = 3
SLOW_SECONDS = 0.5
"""Other hosts' pages do not wait for a call that has run for this long."""
SPARE_WORKERS = 4
"""How many more workers may be started to get round slow calls."""
IDLE_SECONDS = 20.0
TICK_SECONDS = 0.1
log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class _Request:
    """A call's wait for a worker, and then its hold on that worker."""

    host: str
    page: SharedPage | None
    granted: asyncio.Future[Worker]
    granted_at: float = 0.0


@dataclass(slots=True)
class _HostCalls:
    count: int = 0
    last_seconds: float = 0.0
    """How long the last one took."""


class WorkerPool:
    """Starts up to `size` workers as calls wait for them, and stops those that stay idle.

    A page's calls go to the worker that has parsed it, ahead of new pages. One host gets at most `size` workers.
    """

    def __init__(self, size: int, on_backlog: Callable[[str, float], None]) -> None:
        """`on_backlog` is told again and again how many seconds of work a host has waiting."""
        self.size, self._on_backlog = size, on_backlog
        self._workers: list[Worker] = []
        self._busy: dict[Worker, _Request] = {}
        self._idle_since: dict[Worker, float] = {}
        self._dying: list[Worker] = []
        self._by_host: dict[str, _HostCalls] = {}
        self._waiting: list[_Request] = []
        self._timer: asyncio.TimerHandle | None = None
        self._is_closed = False

    async def run(self, host: str, task: Task) -> Answer:
        """Run the task, and again in another worker if its own dies."""
        calls = self._by_host.setdefault(host, _HostCalls())
        calls.count += 1
        try:
            self._report_backlog(host)
            for _ in range(TRIES):
                try:
                    return await self._try(host, task)
                except WorkerDied as error:
                    ending = str(error)
                    log.debug("a worker %s in %s", ending, task.function.name)
            raise WorkerDied(f"{TRIES} worker processes died in {task.function.name} on this page; the last {ending}")
        finally:
            calls.count -= 1
            if not calls.count:
                del self._by_host[host]

    def close(self) -> None:
        self._is_closed = True
        if self._timer:
            self._timer.cancel()
        self._fail_waiting(CrawlError("the crawl has ended"))
        for worker in self._workers:
            worker.kill()
        for worker in [*self._workers, *self._dying]:
            if worker not in self._busy:  # or else its caller still reads from it
                worker.close()

    async def _try(self, host: str, task: Task) -> Answer:
        if self._is_closed:
            raise CrawlError("the crawl has ended")
        loop = asyncio.get_running_loop()
        request = _Request(host, task.page, loop.create_future())
        self._waiting.append(request)
        self._dispatch()
        try:
            worker = await request.granted
            started = time.monotonic()
            try:
                answer = await worker.run(task)
            except BaseException:
                self._stop(worker)
                raise
            self._by_host[host].last_seconds = time.monotonic() - started
            return answer
        finally:
            self._release(request)
            # Not at once, so that the page's next call finds its worker free.
            loop.call_soon(self._dispatch)

    def _release(self, request: _Request) -> None:
        if request in self._waiting:
            self._waiting.remove(request)
        for worker in [worker for worker, holder in self._busy.items() if holder is request]:
            del self._busy[worker]
            self._idle_since[worker] = time.monotonic()
            if self._is_closed:
                worker.close()

    def _stop(self, worker: Worker) -> None:
        worker.kill()
        self._workers.remove(worker)
        self._dying.append(worker)  # freeing its memory may take a while

    def _dispatch(self) -> None:
        """Give workers to the calls that can have one."""
        if self._is_closed or not self._waiting:
            return
        for dead in [each for each in self._workers if each not in self._busy and not each.is_alive]:
            self._stop(dead)
        running = Counter(request.host for request in self._busy.values())
        homes = {page: worker for worker in self._workers for page in worker.pages}
        self._waiting = [request for request in self._waiting if not request.granted.done()]
        for request in sorted(self._waiting, key=lambda each: (each.page not in homes, running[each.host])):
            home = homes.get(request.page) if request.page else None
            if home and home not in self._busy:
                self._grant(request, home)
            elif (home and self._is_worth_waiting(request, home)) or running[request.host] >= self.size:
                continue
            elif worker := self._free_worker():
                if home and request.page:
                    home.forget(request.page)
                self._grant(request, worker)
            elif home:
                continue
            else:
                break
            running[request.host] += 1
        if self._workers and not self._timer:
            self._set_timer()

    def _is_worth_waiting(self, request: _Request, home: Worker) -> bool:
        """Whether to wait for the busy worker that has the page, rather than parse it again in another."""
        return self._busy[home].host == request.host or not self._is_slow(home)

    def _grant(self, request: _Request, worker: Worker) -> None:
        self._waiting.remove(request)
        self._busy[worker] = request
        request.granted_at = time.monotonic()
        request.granted.set_result(worker)

    def _is_slow(self, worker: Worker) -> bool:
        return worker.running_since is not None and time.monotonic() - worker.running_since > SLOW_SECONDS

    def _free_worker(self) -> Worker | None:
        """An idle worker or a new one, if a core is free. The oldest comes first, so that spare ones fall idle."""
        if sum(not self._is_slow(worker) for worker in self._busy) >= self.size:
            return None
        if idle := [worker for worker in self._workers if worker not in self._busy]:
            return idle[0]
        if len(self._workers) >= self.size + SPARE_WORKERS or not all(each.has_started for each in self._workers):
            return None
        try:
            self._workers.append(Worker())
        except OSError as error:
            if not self._workers:
                self._fail_waiting(NoWorker(error.strerror))
            return None
        return self._workers[-1]

    def _fail_waiting(self, error: Exception) -> None:
        for request in self._waiting:
            if not request.granted.done():
                request.granted.set_exception(error)

    def _report_backlog(self, host: str) -> None:
        calls = self._by_host[host]
        if calls.count > 2 * self.size:
            now = time.monotonic()
            ages = [now - request.granted_at for request in self._busy.values() if request.host == host]
            self._on_backlog(host, calls.count * max([calls.last_seconds, *ages]) / self.size)

    def _set_timer(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick, context=contextvars.Context())

    def _tick(self) -> None:
        self._dispatch()
        for host in self._by_host:
            self._report_backlog(host)
        for worker in [each for each in self._workers if self._is_unwanted(each)]:
            self._stop(worker)
        for worker in [each for each in self._dying if each not in self._busy and not each.is_alive]:
            self._dying.remove(worker)
            self._idle_since.pop(worker, None)
            worker.close()
        self._timer = None
        if self._workers or self._dying:
            self._set_timer()

    def _is_unwanted(self, worker: Worker) -> bool:
        if worker in self._busy or worker.pages:
            return False
        return time.monotonic() - self._idle_since[worker] >= IDLE_SECONDS
