"""The CrawlController: the states of a crawl and the actions between them, whether one process runs it or several."""

import asyncio
import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import Any

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import WrongState
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.chain import Chain, Step
from toecrawl.engine.run.service import Handlers, Service
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.store import Store

GRACE_SECONDS = 10.0
log = logging.getLogger(__name__)


class CrawlState(StrEnum):
    NEW = "new"
    RUNNING = "running"
    PAUSING = "pausing"
    PAUSED = "paused"
    STOPPING = "stopping"
    STOPPED = "stopped"
    FINISHED = "finished"
    FAILED = "failed"


ENDED = (CrawlState.STOPPED, CrawlState.FINISHED, CrawlState.FAILED)
ServiceFactory = Callable[[Any], Service]
"""Builds a service for the controller that it is given."""


class CrawlController(ABC):
    """Controls one run of a crawl. To go on with a stopped crawl, open its folder again.

    `pause`, `resume` and `stop` are called on the crawl's event loop and return at once; `state` follows.
    When `run` returns, `reason` says why if the crawl reached a limit or failed.
    """

    def __init__(
        self,
        crawl: CrawlContext,
        chain: Chain,
        store: Store,
        services: Sequence[ServiceFactory],
        resources: contextlib.ExitStack,
    ) -> None:
        """Build the services and take over `resources`. A subclass calls this last, as services get the controller."""
        self.crawl, self.chain, self.store = crawl, chain, store
        self.state = CrawlState.NEW
        self.reason = ""
        self.statistics = crawl.statistics
        self.nothing_to_do = False
        """Whether the crawl had already ended in an earlier run."""
        self._changed = asyncio.Event()
        self._started = False
        self._grace_ends = self._counted_until = 0.0
        self.services = [make(self) for make in services]
        self._resources = resources.pop_all()

    @property
    def handlers(self) -> Handlers:
        """The commands and queries that the services answer."""
        return {name: handler for service in self.services for name, handler in service.handlers.items()}

    @abstractmethod
    def report_lines(self, step: Step) -> Iterator[ReportLine] | None:
        """The lines of a processor's report from all the shards, in any order. None if they are not available."""

    @property
    @abstractmethod
    def busy_toes(self) -> int:
        """How many URIs are leased and not yet through the chain, those `waiting_for_hosts` included."""

    @property
    @abstractmethod
    def waiting_for_hosts(self) -> int:
        """How many URIs wait for DNS, a connection, a first response or a tab, without a toe."""

    @property
    def all_toes(self) -> int:
        return self.crawl.order.toe_threads

    def pause(self) -> None:
        """Stop leasing. Fetches under way have ten seconds to finish; then they go back to their queues."""
        self._require("pause", CrawlState.RUNNING)
        self._begin_grace_period(CrawlState.PAUSING)

    def resume(self) -> None:
        self._require("resume", CrawlState.PAUSING, CrawlState.PAUSED)
        self.crawl.holds.clear()
        self.reason = ""
        self._set_state(CrawlState.RUNNING)

    def stop(self) -> None:
        """Like `pause`, and then close the files. A second call does not wait for the fetches."""
        self._require("stop", *(state for state in CrawlState if state not in ENDED))
        if self.state is CrawlState.STOPPING:
            self._grace_ends = 0
        else:
            self.reason = ""
            self._begin_grace_period(CrawlState.STOPPING)

    async def wait_for(self, *states: CrawlState) -> CrawlState:
        """Wait until the crawl is in one of these states, or has ended."""
        while self.state not in (*states, *ENDED):
            await self._changed.wait()
        return self.state

    def close(self) -> None:
        """Release the folder without running."""
        self._release()
        self._resources.close()

    async def run(self) -> Statistics:
        """Crawl until nothing is left, a limit is reached or `stop` is called. Raises CrawlError if it fails."""
        if self._started:
            raise WrongState("a CrawlController runs only once; open the folder again to go on")
        self._started = True
        self._counted_until = self.crawl.clock()
        if self.state is CrawlState.NEW:
            self._set_state(CrawlState.RUNNING)
        try:
            async with contextlib.AsyncExitStack() as running:
                for service in self.services:
                    await running.enter_async_context(service.running())
                ending = await self._run()
        except BaseException as error:
            cancelled = isinstance(error, asyncio.CancelledError | KeyboardInterrupt)
            self.reason = "" if cancelled else str(error) or repr(error)
            self._end(CrawlState.STOPPED if cancelled else CrawlState.FAILED)
            raise
        self._end(ending)
        return self.statistics

    @abstractmethod
    async def _run(self) -> CrawlState: ...

    def _release(self) -> None:  # noqa: B027 - a coordinator has nothing to release
        """Called when nothing more will be committed. It must leave the committed totals in `statistics`."""

    def _end(self, state: CrawlState) -> None:
        try:
            self._release()
            self._set_state(state)
            for service in self.services:
                service.ended()
        finally:
            self._resources.close()

    def _follow_holds(self) -> None:
        """Pause while `crawl.holds` names a reason, and resume once it names none. An operator's pause stays."""
        reason = "; ".join(self.crawl.holds.values())
        if reason and self.state is CrawlState.RUNNING:
            self._log_hold(logging.WARNING, f"paused: {reason}")
            self.pause()
            self.reason = reason
        elif self.reason and self.state in (CrawlState.PAUSING, CrawlState.PAUSED):
            self.reason = reason
            if not reason:
                self._log_hold(logging.INFO, "going on")
                self._set_state(CrawlState.RUNNING)

    def _log_hold(self, level: int, message: str) -> None:
        log.log(level, "%s", message)

    def _require(self, action: str, *states: CrawlState) -> None:
        if self.state not in states:
            raise WrongState(f"cannot {action} a crawl that is {self.state}")

    def _begin_grace_period(self, state: CrawlState) -> None:
        self._grace_ends = self.crawl.clock() + GRACE_SECONDS
        self._set_state(state)

    def _grace_is_over(self) -> bool:
        return self.crawl.clock() >= self._grace_ends

    def _count_time(self) -> None:
        now = self.crawl.clock()
        if self.state is CrawlState.RUNNING and not self.nothing_to_do:
            self.statistics.seconds += now - self._counted_until
        self._counted_until = now

    def _set_state(self, state: CrawlState) -> None:
        if state not in ENDED:
            self._count_time()
        log.debug("the crawl is %s", state)
        self.state = state
        self._changed.set()
        self._changed = asyncio.Event()
