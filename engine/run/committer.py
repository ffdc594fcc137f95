"""The commit: results reach the files, the queues and the counters together, or not at all."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError, Unavailable
from toecrawl.engine.frontier import QueueUpdates
from toecrawl.engine.outcome import Fate, Outcome
from toecrawl.engine.run.chain import Chain
from toecrawl.engine.run.hook_journal import HookJournal, journal_entry
from toecrawl.engine.run.quotas import Quotas, seed_usage_key
from toecrawl.engine.shard.outbox import LinkOutbox
from toecrawl.engine.statistics import tally_hosts
from toecrawl.engine.storage.link_details import keep_details
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG, ScopeLog, log_line, scope_lines
from toecrawl.engine.storage.outputs import OnPlaced, Output, Outputs, Unpacked
from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.storage.state import Overlay
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.util.pacing import Steps, in_slices, step_by_step
from toecrawl.engine.warnings import take_warnings

MAX_UNCOMMITTED_BYTES = 64 << 20
MAX_UNCOMMITTED_LINKS = 20_000
RETRY_SECONDS = 0.5
GATHER_SECONDS = 0.05
_Prepared = tuple[list[tuple[Output, bytes | Spool]], Changes, dict[int, OnPlaced]]
T = TypeVar("T")
_HOLD = "seen filter"
log = logging.getLogger(__name__)


def _weight(outcome: Outcome) -> float:
    """The outcome's share of the memory that uncommitted work may take."""
    size = sum(len(data) for _, data in outcome.staged.records) + sum(len(line) for _, line in outcome.staged.items)
    links = len(outcome.curi.links) if outcome.curi else 0
    return size / MAX_UNCOMMITTED_BYTES + links / MAX_UNCOMMITTED_LINKS + sum(map(_weight, outcome.exchanges))


class CommitListener(Protocol):
    """What the committer asks and tells its controller."""

    def can_wait(self) -> bool:
        """Whether the toes have other work than what a commit would give them."""

    def after_commit(self) -> None:
        """Called once a commit is on disk."""

    def on_stall(self) -> bool:
        """Called again and again while a commit waits for a seen filter's server. False gives the commit up."""


class Committer:
    """Commits in a thread of its own. Each commit takes all the work that has finished since the one before.

    Writes to processor state are committed in the order in which they became visible to others, and URIs whose writes
    interleave are committed together. So whatever moment a crash picks, the state that survives was computed only
    from URIs that survive.
    """

    def __init__(
        self,
        crawl: CrawlContext,
        chain: Chain,
        store: Store,
        overlay: Overlay,
        frontier: QueueUpdates,
        listener: CommitListener,
    ) -> None:
        self.quotas = Quotas(crawl.order, store, crawl.shard)
        shared = [Table.PROCESSOR_STATE.key(f"{s.name}\0") for s in chain.steps if s.processor._shares_state]
        self.outbox = LinkOutbox(store, crawl.shard, (seed_usage_key(crawl.shard.number), *shared))
        self.hook_journals = [
            HookJournal(step, store, self.submit_rows, self._in_thread) for step in chain.with_hook("committed")
        ]
        self._crawl, self._store, self._overlay = crawl, store, overlay
        self._frontier, self._listener = frontier, listener
        self._statistics = crawl.statistics
        self._last_began = 0.0
        self._outputs = Outputs(crawl.folder, store, crawl.disk, crawl.shard)
        self._scope_log = ScopeLog()
        self._thread = ThreadPoolExecutor(1, "commit")
        self._finished: list[Outcome] = []
        self._pending_writes: list[tuple[Staged, Changes]] = []
        """Uncommitted writes to state, each with its owner, in the order in which they became visible."""
        self._last_writes: dict[Staged, Changes] = {}
        self._writes_taken: list[Changes] = []
        self._finished_with_writes: dict[Staged, Outcome] = {}
        self._uncommitted: dict[Outcome, float] = {}
        self._weight = 0.0
        self._work = asyncio.Event()
        self._progress = asyncio.Event()
        self._writing = False
        self._failure: BaseException | None = None

    @property
    def idle(self) -> bool:
        return not self._uncommitted

    def publish(self, staged: Staged, owner: Staged) -> None:
        """Let other URIs see the state written so far. From here on `owner` must be committed, or the run must end.

        The owner is `staged` itself, or for a further exchange what its page has staged.
        """
        rows, staged.rows = staged.rows, {}
        self._pending_writes.append((owner, rows))
        self._last_writes[owner] = rows
        self._overlay.publish(rows)

    def has_writes(self, owner: Staged) -> bool:
        """Whether it has uncommitted writes, so that its commit may have to wait for that of others."""
        return owner in self._last_writes

    def submit(self, outcome: Outcome) -> None:
        """Hand in finished work. The next commit takes it, unless an unfinished URI wrote to state before it."""
        staged = outcome.staged
        if outcome.curi:
            self._frontier.drop_known_links(outcome.curi)
        if staged.rows:
            self.publish(staged, staged)
        if staged in self._last_writes:
            self._finished_with_writes[staged] = outcome
        else:
            self._finished.append(outcome)
        self._uncommitted[outcome] = weight = _weight(outcome)
        self._weight += weight
        self._work.set()

    def submit_rows(self, rows: Changes) -> None:
        self.submit(Outcome(Staged(rows=rows)))

    def drop_unfinished(self) -> None:
        """Once the toes are stopped, forget the writes of the URIs that they did not finish, and all later writes."""
        del self._pending_writes[self._committable() :]
        kept = {staged for staged, _ in self._pending_writes}
        for staged in self._last_writes.keys() - kept:
            del self._last_writes[staged]
            if outcome := self._finished_with_writes.pop(staged, None):
                del self._uncommitted[outcome]
        self._overlay.clear()
        for rows in [*self._writes_taken, *(rows for _, rows in self._pending_writes)]:
            self._overlay.publish(rows)

    async def wait_for_room(self) -> None:
        """Back-pressure: wait until little enough is uncommitted."""
        while len(self._uncommitted) > 2 * self._crawl.order.toe_threads or self._weight > 1:
            await self._next_commit()

    async def flush(self) -> None:
        """Wait until everything that can be committed is on disk."""
        while self._writing or self._work.is_set():
            await self._next_commit()

    async def next_flush(self) -> None:
        """Like `flush`, for what has been submitted so far: in a busy crawl there is always more."""
        await asyncio.sleep(0)
        for _ in range(2):  # the commit under way, and then the one that takes it
            if self._writing or self._work.is_set():
                await self._next_commit()

    async def _next_commit(self) -> None:
        if self._failure is None:
            self._progress.clear()
            await self._progress.wait()
        if self._failure is not None:
            raise self._failure

    async def run(self) -> None:
        """Commit until cancelled. A failed write is not retried: a second sync may succeed with the data gone."""
        try:
            while True:
                await self._work.wait()
                await self._let_work_gather()
                self._work.clear()
                if batch := self._take():
                    self._writing = True
                    await self._commit(batch)
                    self._writing = False
                self._progress.set()
        except BaseException as error:  # if it is cancelled, too, nobody must be left waiting for it
            self._failure = error
            self._progress.set()
            raise

    async def _let_work_gather(self) -> None:
        """Space out the commits of a crawl at full speed, since each costs as much processor time as a page."""
        loop = asyncio.get_running_loop()
        is_little = len(self._uncommitted) < self._crawl.order.toe_threads and self._weight < 0.5
        delay = self._last_began + GATHER_SECONDS - loop.time()
        if is_little and self._listener.can_wait() and delay > 0:
            await asyncio.sleep(delay)
        self._last_began = loop.time()

    def _take(self) -> list[Outcome]:
        batch, self._finished = self._finished, []
        count = self._committable()
        for staged, rows in self._pending_writes[:count]:
            self._writes_taken.append(rows)
            if self._last_writes[staged] is rows:
                del self._last_writes[staged]
                batch.append(self._finished_with_writes.pop(staged))
        del self._pending_writes[:count]
        return batch

    def _committable(self) -> int:
        """The length of the longest prefix of the pending writes that holds only finished URIs, each one whole."""
        count, with_more_writes = 0, set()
        for length, (staged, rows) in enumerate(self._pending_writes, 1):
            if staged not in self._finished_with_writes:
                break
            with_more_writes.add(staged)
            if self._last_writes[staged] is rows:
                with_more_writes.remove(staged)
            if not with_more_writes:
                count = length
        return count

    async def _commit(self, submitted: list[Outcome]) -> None:
        # Exchanges come first, so that their page's links to them are no longer new.
        batch = [each for outcome in submitted for each in (*outcome.exchanges, outcome)]
        await self._look_up_seen(batch)
        await self._in_thread(self._outputs.commit, *await in_slices(self._prepare(batch)))
        follow_up = await in_slices(self._frontier.committed(self._crawl.clock()))
        self.outbox.committed()
        while self._writes_taken:
            self._overlay.committed(self._writes_taken.pop())
        log.debug("commit %d: %d results, %d queued", self._statistics.commits, len(batch), self._statistics.queued)
        for outcome in submitted:
            del self._uncommitted[outcome]
            if outcome.on_committed:
                outcome.on_committed()
        for outcome in batch:
            self.quotas.release(outcome.curi)
        self._weight = sum(self._uncommitted.values())
        for journal in self.hook_journals:
            journal.wake()
        self._listener.after_commit()
        if follow_up:
            await self._in_thread(follow_up)

    async def _look_up_seen(self, batch: list[Outcome]) -> None:
        while work := await in_slices(self._frontier.before_plan(batch)):
            try:
                await self._in_thread(work)
                break
            except Unavailable as error:
                self._crawl.holds[_HOLD] = str(error)
                if not self._listener.on_stall():
                    raise
                await asyncio.sleep(RETRY_SECONDS)
        self._crawl.holds.pop(_HOLD, None)

    def _prepare(self, batch: list[Outcome]) -> Steps[_Prepared]:
        """Plan a commit on the event loop. Returns the arguments of `Outputs.commit`."""
        changes: Changes = {}
        records: list[tuple[Output, bytes | Spool]] = []
        items: list[tuple[str, bytes]] = []
        callbacks: dict[int, OnPlaced] = {}
        statistics, now = self._statistics, self._crawl.clock()
        for outcome in batch:
            statistics.count(outcome)
            if on_placed := outcome.staged.on_placed:
                callbacks[len(records) + on_placed[0]] = on_placed[1]
            records += [
                (to, data.pack() if isinstance(data, Unpacked) else data) for to, data in outcome.staged.records
            ]
            items += outcome.staged.items
            yield
        for rows in self._writes_taken:
            changes |= rows
        take_warnings(changes, statistics.warnings)
        finished = [outcome.curi for outcome in batch if outcome.curi and outcome.fate is Fate.DONE]
        records += [(f"items/{name}.jsonl", line) for name, line in items]
        if finished:
            records.append((CRAWL_LOG, b"".join([log_line(curi, now) for curi in finished])))
            statistics.updated = now
        rejected = bytearray()
        for curi in finished:
            for some in step_by_step(curi.staged.rejected):
                unlogged = self._scope_log.unlogged(some)
                rejected += scope_lines(curi, unlogged)
                keep_details(unlogged, curi.url, changes)
                yield
        if rejected:
            records.append((SCOPE_LOG, bytes(rejected)))
        statistics.started = statistics.started or now
        queued = yield from self._frontier.plan(batch, changes, now)
        self.quotas.plan(finished, changes)
        yield from self.outbox.plan(self._frontier.for_other_shards(), changes)
        self._frontier.report(statistics)
        yield from tally_hosts(self._store, finished, queued, changes)
        statistics.queued += queued.total()
        statistics.commits += 1
        while self._outputs.rotated:  # the pass's lines now begin at the top of the log
            statistics.log_offsets.pop(self._outputs.rotated.pop(), None)
        statistics.save(changes)
        if self.hook_journals and (finished or items):
            entry = journal_entry(statistics.commits, finished, items)
            for journal in self.hook_journals:
                journal.add(statistics.commits, entry, changes)
        prepared = self._store.prepare({})
        for pairs in step_by_step(changes.items()):
            for key, value in pairs:
                prepared[key] = value
            yield
        return records, prepared, callbacks

    async def _in_thread(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
        except OSError as error:
            raise CrawlError(f"cannot write {self._outputs.last_path}: {error.strerror or error}") from error

    async def recover(self) -> None:
        await self._in_thread(self._outputs.recover)

    async def finish_files(self) -> None:
        await self._in_thread(self._outputs.finish)

    async def between_commits(self, work: Callable[[], None]) -> None:
        def close_files_and_work() -> None:
            self._outputs.finish()
            work()

        await self._in_thread(close_files_and_work)

    async def finish_frontier(self) -> None:
        if work := self._frontier.at_end():
            await self._in_thread(work)

    def close(self) -> None:
        self._thread.shutdown()
        self._outputs.close()
