"""One shard, in a process of its own. It answers before its run, during it and after it."""

import asyncio
import contextlib
import logging
from collections import ChainMap, deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, cast

import msgspec

from toecrawl.engine.errors import WrongState
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.run.service import Handlers
from toecrawl.engine.shard.controller import Orders, ShardController, Standing
from toecrawl.engine.shard.outbox import Mail
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.store import Store, Table
from toecrawl.engine.web.dns import Resolver
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.distributed.link_sender import Post
from toecrawl.jobs.distributed.protocol import Beginning, Report, Switchboard
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.process import calm_the_collector, keep_large_blocks_off_the_heap
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.state.passes import reach_pass
from toecrawl.jobs.state.reconcile import stored_name
from toecrawl.jobs.state.snapshots import read_snapshot

_LOCK_SECONDS = 30
"""For the shard of a killed run to be gone."""
_ROWS_AT_ONCE = 5000
_KEPT_MESSAGES = 1000
log = logging.getLogger(__name__)


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.unsent: deque[tuple[int, str, str]] = deque(maxlen=_KEPT_MESSAGES)

    def emit(self, record: logging.LogRecord) -> None:
        self.unsent.append((record.levelno, record.name, record.getMessage()))


class _OnlyWhileRunning(ChainMap[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise WrongState("the crawl is just beginning or ending; ask again")


class ShardHost:
    """It holds the shard's folder and the process's log until the process ends. Raises CrawlError if it cannot."""

    def __init__(self, folder: CrawlFolder, others: Switchboard, resolver: Resolver) -> None:
        self._folder, self._others, self._resolver = folder, others, resolver
        self._held = contextlib.ExitStack()
        with naming_the_file(folder):
            folder.take_over(self._held, Disk(), _LOCK_SECONDS)
            Disk().make_folder(folder.database)
        self._store: Store = LevelStore(folder.database)
        reach_pass(self._store, 1)  # if a new one was cut short, the coordinator must not take it for the old one
        self._controller: ShardController | None = None
        self._running: asyncio.Task[None] | None = None
        self._messages = _Messages()
        root = logging.getLogger("toecrawl")
        root.handlers, root.propagate = [self._messages], False
        root.setLevel(logging.INFO)
        self._handlers = _OnlyWhileRunning(
            {"report": self._report, "deliver": self._deliver, "rows": self._rows, "values": self._values}
        )
        self._handlers["committed_lengths"] = lambda: committed_lengths(self._store)
        self._handlers["report_lines"] = self._report_lines
        self._unsent_lines: Iterator[ReportLine] = iter(())
        self.handlers: Handlers = self._handlers

    def _report(self, orders: object, beginning: object, details: bool) -> Report:
        if beginning and not self._controller:
            self._begin(msgspec.convert(beginning, Beginning))
        if controller := self._controller:
            controller.obey(msgspec.convert(orders, Orders, str_keys=True))
            report = Report(controller.standing())
            if self._running and self._running.done():
                report.details = read_snapshot(self._folder).details
            elif details:
                report.details = self.handlers["snapshot"](details=True).details
        else:
            report = Report(Standing(CrawlState.NEW, Statistics.load(self._store)), stored_name(self._store) or "")
            report.ledger = Mail(self._store, self._folder.shard).ledger()
        unsent = self._messages.unsent
        report.messages = [unsent.popleft() for _ in range(len(unsent))]
        return report

    def _begin(self, beginning: Beginning) -> None:
        folder = self._folder
        logging.getLogger("toecrawl").setLevel(logging.DEBUG if beginning.is_verbose else logging.INFO)
        checked = check_job(load_job(folder.job_file))
        checked.job.order.name = beginning.name
        checked.load_seeds(folder)
        reach_pass(self._store, beginning.pass_number)
        totals = beginning.good_documents, beginning.queued
        if Statistics.load(self._store).processed != beginning.processed:
            totals = 1, 1  # this shard has been restarted, and failed seeds are tried anew only once in a run
        environment = Environment(self._resolver, last_services=[partial(Post, others=self._others)])
        with naming_the_file(folder):
            opened = open_shard(
                Mode.COORDINATED, checked, folder, self._store, environment, contextlib.ExitStack(), crawl_totals=totals
            )
        controller = cast(ShardController, opened)
        self._handlers.maps.append(dict(controller.handlers))
        calm_the_collector()
        keep_large_blocks_off_the_heap()
        self._controller, self._running = controller, asyncio.create_task(self._run(controller))

    async def _run(self, controller: ShardController) -> None:
        with contextlib.suppress(Exception):  # the controller keeps it as its reason, for the next report
            await controller.run()
        self._handlers.maps.pop()

    async def _deliver(self, source: int, pass_number: int, first: int, parcels: object) -> int:
        if not self._controller or self._controller.statistics.pass_number != pass_number:
            raise WrongState("the shard has not begun this pass")
        return await self._controller.receive(source, first, msgspec.convert(parcels, list[bytes]))

    def _rows(self, table: str, name: str, start: object) -> list[tuple[bytes, bytes]]:
        """Some of the table's rows, or of those among them whose names begin so."""
        store, kind, first = self._store, Table[table], msgspec.convert(start, bytes)
        with contextlib.closing(store.scan(kind.key(name), first) if name else kind.scan(store, first)) as rows:
            return list(islice(rows, _ROWS_AT_ONCE))

    def _report_lines(self, processor: str, is_first: bool) -> list[ReportLine]:
        """The next lines of a processor's report. An empty list is the end."""
        if is_first:
            steps = self._controller.chain.steps if self._controller else []
            step = next((step for step in steps if step.name == processor), None)
            if self._controller is None or step is None:
                raise WrongState(f"the shard has not opened {processor}")
            self._unsent_lines = self._controller.report_lines(step)
        return list(islice(self._unsent_lines, _ROWS_AT_ONCE))

    def _values(self, keys: object) -> list[bytes | None]:
        return [self._store.get(key) for key in msgspec.convert(keys, list[bytes])]
