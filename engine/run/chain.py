"""The chain: processors in their order, and what happens when one raises."""

import asyncio
import inspect
import logging
import re
import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from types import CoroutineType
from typing import Any

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import encode_value
from toecrawl.engine.storage.store import Changes
from toecrawl.engine.uri import CrawlURI, Results
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.urls import parse_url

ERROR_LOG = "logs/errors.log"
FAULTS = (Exception, SystemExit, asyncio.CancelledError)
"""What is caught around a processor. Call `pass_on_cancellation` first."""
_SHOWN_ERRORS = 3
_FETCH = Stage.FETCH
_decode_data = msgspec.msgpack.Decoder(dict[str, Any]).decode
_Savepoint = tuple[
    list[Link], int, int, int, Changes | None, dict[type, Any] | None, tuple[int, str, bool, Link | None]
]
log = logging.getLogger(__name__)


@dataclass(slots=True)
class Step:
    name: str
    processor: Processor
    when: re.Pattern[str] | None = None

    def __post_init__(self) -> None:
        self.processor.name = self.name


async def settled(result: Awaitable[None] | None) -> None:
    """A method that its author wrote without `async` works too."""
    if inspect.isawaitable(result):
        await result


def pass_on_cancellation(error: BaseException) -> None:
    """A CancelledError in a task that nobody cancelled came from something the processor awaited: it is a fault."""
    if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
        raise error


def _savepoint(curi: CrawlURI, copy_links: bool) -> _Savepoint:
    """What a URI had staged before one processor ran. It is a bare tuple, since each URI takes ten."""
    staged = curi.staged
    return (
        [link.copy() for link in curi.links] if copy_links else curi.links.copy(),
        len(staged.items),
        len(staged.records),
        len(curi.annotations),
        staged.rows.copy() if staged.rows else None,
        curi.results.copy() if curi.results else None,
        (curi.status, curi.reason, curi.finished, curi.prerequisite),
    )


def _restore(curi: CrawlURI, savepoint: _Savepoint) -> None:
    staged = curi.staged
    curi.links, items, records, annotations, rows, results, status = savepoint
    del staged.items[items:], staged.records[records:], curi.annotations[annotations:]
    staged.rows, curi.results = rows or {}, Results(results or {})
    curi.status, curi.reason, curi.finished, curi.prerequisite = status


def _links_gone(curi: CrawlURI, savepoint: _Savepoint) -> list[Link]:
    kept = set() if curi.finished else {link.url for link in curi.links}
    return [link for link in savepoint[0] if link.url not in kept]


def check_links(curi: CrawlURI) -> None:
    """A plugin's bad link must be that plugin's error, not the commit's."""
    curi.links = list(curi.links)
    for link in curi.links:
        if not isinstance(link, Link) or not isinstance(link.priority, int | float):
            raise TypeError(f"curi.links holds {link!r}; it takes Links with a number for a priority")
        link.url, link.hop = parse_url(link.url), Hop(link.hop)
        if link.hop is Hop.PREREQUISITE:
            raise ValueError("a link cannot be a prerequisite; use curi.require")
        if link.data is not None:
            link.data = _decode_data(encode_value({**link.data}))  # as the queue will read it back


class Chain:
    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = sorted(steps, key=lambda step: step.processor.stage)
        self._by_stage = {stage: [step for step in self.steps if step.processor.stage == stage] for stage in Stage}
        self._plugins = {step.name for step in steps if not type(step.processor).__module__.startswith("toecrawl.")}
        self._errors: Counter[str] = Counter()

    async def run(self, stage: Stage, curi: CrawlURI, after_step: Callable[[CrawlURI], None] | None = None) -> None:
        hidden = stage > _FETCH and curi.is_prerequisite
        for step in self._by_stage[stage]:
            if curi.finished:
                return
            processor = step.processor
            if (hidden and not processor.sees_prerequisites) or (step.when and not step.when.search(curi.url)):
                continue
            savepoint = None
            try:
                if processor.should_process(curi):
                    is_plugin = step.name in self._plugins
                    savepoint = _savepoint(curi, is_plugin)
                    work = processor.process(curi)
                    await (work if type(work) is CoroutineType else settled(work))
                    if is_plugin:
                        check_links(curi)
                        curi.staged.rejected += [(step.name, link) for link in _links_gone(curi, savepoint)]
                    if curi.prerequisite:
                        if stage != Stage.PREFETCH:
                            raise RuntimeError("require works only in the prefetch stage")
                        curi.prerequisite_for = step.name
            except FAULTS as error:
                self._failed(step, curi, error, savepoint)
                if stage <= Stage.FETCH:
                    curi.capture = None
                    curi.finish(Status.PROCESSOR_FAILED, f"{step.name} raised {error!r}")
            if after_step and curi.staged.rows:
                after_step(curi)

    async def deliver_prerequisite(self, curi: CrawlURI) -> None:
        """Show a prerequisite that has had its last try to the processor that asked for it."""
        step = next(step for step in self.steps if step.name == curi.asked_by)
        savepoint = _savepoint(curi, step.name in self._plugins)
        try:
            await settled(step.processor.prerequisite_fetched(curi))
            check_links(curi)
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
        curi.write(ERROR_LOG, f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {message}\n{trace}".encode())
        self._errors[step.name] += 1
        if self._errors[step.name] <= _SHOWN_ERRORS:
            log.error("%s (see %s)", message, ERROR_LOG)
