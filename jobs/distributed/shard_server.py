"""The shard server: starts one shard in its process, and answers RPC before, during and after the shard's run."""

import asyncio
import contextlib
import logging
from collections import ChainMap
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, cast

import msgspec

from toecrawl.engine.errors import WrongState
from toecrawl.engine.processor import ReportLine
from toecrawl.engine.run.controller import CrawlState
from toecrawl.engine.shard.controller import DesiredShardState, ShardController, ShardStatus
from toecrawl.engine.shard.outbox import LinkOutbox
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import committed_lengths
from toecrawl.engine.storage.store import Store, Table
from toecrawl.engine.web.dns import Resolver
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.distributed.link_sender import LinkSender
from toecrawl.jobs.distributed.log_relay import LogBuffer
from toecrawl.jobs.distributed.protocol import HeartbeatReply, RpcTransport, ShardStart
from toecrawl.jobs.folder import CrawlFolder, file_errors
from toecrawl.jobs.process import keep_large_blocks_off_the_heap, tune_garbage_collector
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.state.committed import require_database
from toecrawl.jobs.state.passes import reach_pass
from toecrawl.jobs.state.reconcile import stored_name
from toecrawl.jobs.state.snapshots import read_snapshot

_LOCK_SECONDS = 30
"""How long to wait for the same shard of a killed run to be gone."""
_ROWS_AT_ONCE = 5000
log = logging.getLogger(__name__)


class _OnlyWhileRunning(ChainMap[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise WrongState("the crawl is just beginning or ending; ask again")


class ShardServer:
    """Holds the shard's folder and the process's log until the process ends. Raises CrawlError if it cannot."""

    def __init__(self, folder: CrawlFolder, transport: RpcTransport, resolver: Resolver) -> None:
        self._folder, self._transport, self._resolver = folder, transport, resolver
        self._held = contextlib.ExitStack()
        with file_errors(folder):
            folder.lock_and_prepare(self._held, Disk(), _LOCK_SECONDS)
            require_database(folder)
            Disk().make_folder(folder.database)
        self._store: Store = LevelStore(folder.database)
        reach_pass(self._store, 1)  # completes a change of pass that was cut short, before the barrier sees it
        self._controller: ShardController | None = None
        self._running: asyncio.Task[None] | None = None
        self._log_buffer = LogBuffer()
        root = logging.getLogger("toecrawl")
        root.handlers, root.propagate = [self._log_buffer], False
        root.setLevel(logging.INFO)
        self._unsent_lines: Iterator[ReportLine] = iter(())
        self.handlers = _OnlyWhileRunning(
            {
                "heartbeat": self._heartbeat,
                "deliver": self._deliver,
                "rows": self._rows,
                "values": self._values,
                "report_lines": self._report_lines,
                "committed_lengths": lambda: committed_lengths(self._store),
            }
        )

    def _heartbeat(self, desired: object, start: object, details: bool) -> HeartbeatReply:
        if start and not self._controller:
            self._start(msgspec.convert(start, ShardStart))
        if controller := self._controller:
            controller.apply(msgspec.convert(desired, DesiredShardState, str_keys=True))
            reply = HeartbeatReply(controller.status())
            if self._running and self._running.done():
                reply.details = read_snapshot(self._folder).details
            elif details:
                reply.details = self.handlers["snapshot"](details=True).details
        else:
            status = ShardStatus(CrawlState.NEW, Statistics.load(self._store))
            sequences = LinkOutbox(self._store, self._folder.shard).sequences()
            reply = HeartbeatReply(status, stored_name(self._store) or "", sequences)
        unsent = self._log_buffer.unsent
        reply.messages = [unsent.popleft() for _ in range(len(unsent))]
        return reply

    def _start(self, start: ShardStart) -> None:
        folder = self._folder
        logging.getLogger("toecrawl").setLevel(logging.DEBUG if start.is_verbose else logging.INFO)
        log.debug("starting pass %d in %s", start.pass_number, folder.state)
        checked = check_job(load_job(folder.job_file))
        checked.job.order.name = start.name
        checked.load_seeds(folder)
        reach_pass(self._store, start.pass_number, start.is_full)
        totals = start.good_documents, start.queued
        if Statistics.load(self._store).processed != start.processed:
            totals = 1, 1  # this shard has been restarted, and failed seeds are tried anew only once in a run
        environment = Environment(self._resolver, last_services=[partial(LinkSender, transport=self._transport)])
        with file_errors(folder):
            opened = open_shard(
                Mode.COORDINATED, checked, folder, self._store, environment, contextlib.ExitStack(), crawl_totals=totals
            )
        controller = cast(ShardController, opened)
        self.handlers.maps.append(dict(controller.handlers))
        tune_garbage_collector()
        keep_large_blocks_off_the_heap()
        self._controller, self._running = controller, asyncio.create_task(self._run(controller))

    async def _run(self, controller: ShardController) -> None:
        with contextlib.suppress(Exception):  # the controller keeps it as its reason, for the next heartbeat
            await controller.run()
        self.handlers.maps.pop()

    async def _deliver(self, source: int, pass_number: int, first: int, batches: object) -> int:
        if not self._controller or self._controller.statistics.pass_number != pass_number:
            raise WrongState("the shard has not begun this pass")
        return await self._controller.receive(source, first, msgspec.convert(batches, list[bytes]))

    def _rows(self, table: str, name: str, start: object) -> list[tuple[bytes, bytes]]:
        """A page of a table's rows from the key `start` on. With a `name`, only the rows whose names begin with it."""
        first = msgspec.convert(start, bytes)
        rows = self._store.scan(Table[table].key(name), first) if name else Table[table].scan(self._store, first)
        with contextlib.closing(rows):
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
