"""The chain: processors in their order, and what happens when one raises."""

import asyncio
import contextlib
import inspect
import logging
import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from types import CoroutineType
from typing import Any

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.link import Link
from toecrawl.engine.patterns.user_pattern import UserPattern
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.run.hook_check import has_hook
from toecrawl.engine.run.link_check import check_links, needs_a_thread, restore_links
from toecrawl.engine.status import Status
from toecrawl.engine.storage.state import Overlay, ProcessorState
from toecrawl.engine.storage.store import Changes
from toecrawl.engine.uri import CrawlURI, Results
from toecrawl.engine.util.text import printable

ERROR_LOG = "logs/errors.log"
FAULTS = (Exception, SystemExit, asyncio.CancelledError)
"""The exceptions that are caught around a processor. A handler calls `pass_on_cancellation` first."""
_SHOWN_ERRORS = 3
_FETCH = Stage.FETCH
_Savepoint = tuple[int, int, int, int, Changes | None, dict[type, Any] | None, tuple[int, str, bool, Link | None]]
log = logging.getLogger(__name__)


@dataclass(slots=True)
class Step:
    name: str
    processor: Processor
    when: UserPattern | None = None

    def __post_init__(self) -> None:
        self.processor.name = self.name


async def await_if_needed(result: Awaitable[None] | None) -> None:
    """Await what a processor's method returned, so that one written without `async` works too."""
    if inspect.isawaitable(result):
        await result


def pass_on_cancellation(error: BaseException) -> None:
    """A CancelledError in a task that nobody cancelled came from something the processor awaited: it is a fault."""
    if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
        raise error


def _savepoint(curi: CrawlURI) -> _Savepoint:
    """What a URI has staged before a processor runs, apart from its links. A bare tuple, since each URI takes ten."""
    staged = curi.staged
    curi.links_touched = False
    return (
        len(staged.items),
        len(staged.records),
        len(staged.rejected),
        len(curi.annotations),
        staged.rows.copy() if staged.rows else None,
        curi.results.copy() if curi.results else None,
        (curi.status, curi.reason, curi.finished, curi.prerequisite),
    )


def _restore(curi: CrawlURI, savepoint: _Savepoint) -> None:
    staged = curi.staged
    items, records, rejected, annotations, rows, results, status = savepoint
    del staged.items[items:], staged.records[records:], staged.rejected[rejected:], curi.annotations[annotations:]
    staged.rows, curi.results = rows or {}, Results(results or {})
    curi.status, curi.reason, curi.finished, curi.prerequisite = status
    restore_links(curi)


def _refuse(curi: CrawlURI, step: Step, error: BaseException) -> None:
    """End a URI whose guard or fetcher has raised, so that a broken guard lets nothing through."""
    curi.capture = None
    curi.finish(Status.PROCESSOR_FAILED, f"{step.name} raised {error!r}")


@contextlib.contextmanager
def hook_errors(step: Step, hook: str) -> Iterator[None]:
    """Turn whatever a processor's hook raises into a CrawlError that names it."""
    try:
        yield
    except CrawlError:
        raise
    except FAULTS as error:
        pass_on_cancellation(error)
        raise CrawlError(printable(f"{step.name}.{hook} failed: {type(error).__name__}: {error}")) from error


class Chain:
    """Built-in processors and users' own take the same path through it."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = sorted(steps, key=lambda step: step.processor.stage)
        self._by_stage = {stage: [step for step in self.steps if step.processor.stage == stage] for stage in Stage}
        self._before_fetch = self.with_hook("before_fetch")
        self._uri_finished = self.with_hook("uri_finished")
        self._recrawl_priority = self.with_hook("recrawl_priority")
        self._errors: Counter[str] = Counter()

    def with_hook(self, hook: str) -> list[Step]:
        """The steps whose processors define this hook."""
        return [step for step in self.steps if has_hook(step.processor, hook)]

    def attach(self, crawl: CrawlContext, overlay: Overlay) -> None:
        """Give each processor its `crawl` and `state`."""
        for step in self.steps:
            step.processor._join_shard(crawl, ProcessorState(overlay, step.name))

    async def run(self, stage: Stage, curi: CrawlURI, after_step: Callable[[CrawlURI], None] | None = None) -> None:
        """Run one stage. `after_step` is called after each processor that leaves state staged."""
        curi.chain_stage = stage
        is_hidden = stage > _FETCH and curi.is_hidden
        askers = curi.askers
        for step in self._by_stage[stage]:
            if curi.finished:
                return
            processor = step.processor
            if is_hidden and not processor.sees_prerequisites:
                continue
            if step.when and step.when.test(curi.url, curi.url) is False:
                continue
            if askers and step.name in askers:
                continue
            savepoint = None
            try:
                if processor.should_process(curi):
                    savepoint = _savepoint(curi)
                    work = processor.process(curi)
                    await (work if type(work) is CoroutineType else await_if_needed(work))
                    if curi.links_touched or curi.finished:
                        if needs_a_thread(curi):
                            await asyncio.to_thread(check_links, curi, step.name)
                        else:
                            check_links(curi, step.name, processor.crawl.included)
                    if curi.prerequisite:
                        if stage != Stage.PREFETCH:
                            raise RuntimeError("require works only in the prefetch stage")
                        curi.prerequisite_for = step.name
            except FAULTS as error:
                self._failed(step, curi, error, savepoint)
                if stage <= _FETCH:
                    _refuse(curi, step, error)
            if after_step and curi.staged.rows:
                after_step(curi)

    def before_fetch(self, curi: CrawlURI) -> None:
        for step in self._before_fetch:
            if not curi.finished and (error := self._call(step, step.processor.before_fetch, curi)):
                _refuse(curi, step, error)

    def uri_finished(self, curi: CrawlURI) -> None:
        for step in self._uri_finished:
            self._call(step, step.processor.uri_finished, curi)
        # A link may have been changed through a reference that a processor kept.
        if curi.checked_links and not (curi.links_touched or curi.finished):
            self._call(self.steps[-1], attrgetter("links"), curi)

    def _call(self, step: Step, hook: Callable[[CrawlURI], object], curi: CrawlURI) -> BaseException | None:
        """Call a hook that takes a URI. If it raises, undo what it staged and return the error."""
        savepoint = _savepoint(curi)
        try:
            hook(curi)
            if curi.prerequisite is not savepoint[-1][-1]:
                raise RuntimeError("require works only in the prefetch stage")
            if curi.links_touched:
                check_links(curi, step.name)
        except FAULTS as error:
            self._failed(step, curi, error, savepoint)
            return error
        return None

    def recrawl_priority(self, url: str, last_status: int | None) -> int | None:
        """The sum of the processors' priorities for a URL of an earlier pass, or None if one leaves it out."""
        total = 0
        for step in self._recrawl_priority:
            with hook_errors(step, "recrawl_priority"):
                if (priority := step.processor.recrawl_priority(url, last_status)) is None:
                    return None
                total += round(priority)
        return total

    async def deliver_prerequisite(self, curi: CrawlURI) -> None:
        """Show a prerequisite that has had its last try to the processor that asked for it."""
        step = next(step for step in self.steps if step.name == curi.asked_by)
        savepoint = _savepoint(curi)
        try:
            await await_if_needed(step.processor.prerequisite_fetched(curi))
            if curi.links_touched:
                check_links(curi, step.name)
        except FAULTS as error:
            self._failed(step, curi, error, savepoint)
        curi.prerequisite_for = step.name

    def _failed(self, step: Step, curi: CrawlURI, error: BaseException, savepoint: _Savepoint | None) -> None:
        pass_on_cancellation(error)
        if isinstance(error, CrawlError):
            raise error
        message = printable(f"{step.name} failed on {curi.url}: {type(error).__name__}: {error}")
        if step.processor.critical:
            raise CrawlError(message) from error
        if savepoint:
            _restore(curi, savepoint)
        curi.annotate(f"err={type(error).__name__}")
        curi.staged.failed_processors.append(step.name)
        trace = "".join(f"    {printable(line)}\n" for line in "".join(traceback.format_exception(error)).splitlines())
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        curi.staged.records.append((ERROR_LOG, f"{now} {message}\n{trace}".encode()))
        self._errors[step.name] += 1
        if self._errors[step.name] <= _SHOWN_ERRORS:
            log.error("%s (see %s)", message, ERROR_LOG)
