"""Test Processors without a network: one on a page of bytes, or several in a crawl of a fake site.

result = run_processor(WordCount(minimum=1), b"<p>two words</p>")
assert result.items["words"][0]["words"] == 2

result = run_crawl([WordCount()], {"/": "<a href=/next>two words</a>", "/next": "<p>one"})
assert [item["words"] for item in result.items["words"]] == [2, 1]
"""

import asyncio
import contextlib
import json
import logging
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.link import Link
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.processor import Batch, Processor, Stage
from toecrawl.engine.run.chain import Chain, await_if_needed
from toecrawl.engine.run.hook_check import has_hook
from toecrawl.engine.run.link_check import check_links
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.storage.staging import current_staged, items_by_name
from toecrawl.engine.storage.state import Overlay, ProcessorState
from toecrawl.engine.storage.store import Store
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warnings import StandingWarning, take_warnings
from toecrawl.engine.web.urls import parse_url
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.chain import default_name
from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.launch.fake_site import FakeSite, SentRequest
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.output.log_lines import parse_log_line
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.processors.extract.links.css import CssLinks
from toecrawl.processors.extract.links.headers import HeaderLinks
from toecrawl.processors.extract.links.html import HtmlLinks
from toecrawl.processors.fetch.http import Http
from toecrawl.processors.fetch.transport.client import HttpClient

__all__ = ["CrawlResult", "Result", "SentRequest", "run_crawl", "run_processor"]
_QUICK: dict[str, dict[str, Any]] = {
    "politeness": {"delay_factor": 0, "min_delay": 0},
    "fetch": {"retry_delay": 0.01, "allow_private": ["127.0.0.0/8"]},
    "limits": {"max_documents": 1000},
}


@dataclass
class Result:
    curi: CrawlURI
    items: dict[str, list[dict[str, Any]]]
    """By name, as they would stand in `items/NAME.jsonl`. A name that was not emitted gives an empty list."""
    links: list[Link]
    state: dict[str, Any]
    warnings: list[str]
    """The messages that stand at the end."""


def run_processor(
    processor: Processor,
    body: bytes | str = b"",
    *,
    url: str = "https://example.org/",
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    state: Mapping[str, Any] | None = None,
    data: dict[str, Any] | None = None,
) -> Result:
    """Run a one-page pass: `process`, and the hooks around it from `open` to `close`. What they raise is raised.

    The page is HTML unless `headers` say otherwise, and its links are found first, as in a crawl. A prefetch processor
    sees no response. Pass one result's `state` to the next call to test several pages. It works in async tests too.
    """
    curi = CrawlURI(parse_url(url), data=data)
    if processor.stage != Stage.PREFETCH:
        given = dict(headers or {})
        if "content-type" not in map(str.lower, given):
            given["Content-Type"] = "text/html; charset=utf-8" if isinstance(body, str) else "text/html"
        curi.respond(status, given, body.encode() if isinstance(body, str) else body)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        store = LevelStore(Path(scratch, "state"))
        try:
            return thread.submit(asyncio.run, _run(processor, curi, state or {}, store, Path(scratch))).result()
        finally:
            store.close()


def _context(url: str, folder: Path) -> CrawlContext:
    order = CrawlOrder(name="test", seeds=[url])
    crawl = CrawlContext(order, folder, Scope(order.scope))
    crawl.scope.add_seed(url)
    crawl.scratch.mkdir()
    return crawl


async def _deliver(processor: Processor, batch: Batch) -> None:
    await await_if_needed(processor.committed(batch))


async def _run(processor: Processor, curi: CrawlURI, state: Mapping[str, Any], store: Store, folder: Path) -> Result:
    crawl = _context(curi.url, folder)
    with contextlib.closing(crawl.pure_calls):
        return await _run_in(crawl, processor, curi, state, store)


async def _run_in(
    crawl: CrawlContext, processor: Processor, curi: CrawlURI, state: Mapping[str, Any], store: Store
) -> Result:
    current_staged.set(curi.staged)
    finders = [cls() for cls in (HeaderLinks, HtmlLinks, CssLinks) if not isinstance(processor, cls)]
    steps = [*(finders if processor.stage >= Stage.EXTRACT else []), processor]
    for step in steps:
        step.name = default_name(step)
        step._join_shard(crawl, ProcessorState(Overlay(store), step.name))
    processor.state.update(state)
    await await_if_needed(processor.open())
    try:
        if has_hook(processor, "before_fetch"):
            processor.before_fetch(curi)
        curi.chain_stage = processor.stage
        for step in steps if not curi.finished else ():
            if step.should_process(curi):
                await await_if_needed(step.process(curi))
        if has_hook(processor, "uri_finished"):
            processor.uri_finished(curi)
        check_links(curi, processor.name)
        batch = Batch(1, {curi.url: curi.status}, items_by_name(curi.staged.items))
        # As in a crawl, nothing can be staged from this hook.
        await asyncio.create_task(_deliver(processor, batch), context=Context())
        await await_if_needed(processor.pass_ended(True))
    finally:
        await await_if_needed(processor.close())
    active: dict[str, StandingWarning] = {}
    take_warnings(curi.staged.rows, active)
    links, warnings = [] if curi.finished else curi.links, [warning.message for warning in active.values()]
    return Result(curi, defaultdict(list, items_by_name(curi.staged.items)), links, dict(processor.state), warnings)


class _FakeHttp(Http):
    """The `http` processor with its cookies, logins and masking, but with no socket."""

    site: FakeSite

    def _open_client(self) -> HttpClient:
        return cast(HttpClient, self.site)


@dataclass
class CrawlResult:
    items: dict[str, list[dict[str, Any]]]
    """By name. A name that was not emitted gives an empty list."""
    requests: list[SentRequest]
    """What the site was asked, in order, robots.txt included."""
    statuses: list[tuple[str, int]]
    """The URL and the status of each line of crawl.log."""
    warnings: list[str]


def run_crawl(
    processors: Sequence[Processor | str | Mapping[str, Any]],
    routes: Mapping[str, Any],
    *,
    url: str = "https://example.org/",
    job: Mapping[str, Any] | None = None,
) -> CrawlResult:
    """Crawl a fake site from the seed `url`, with the default chain and these processors. What they raise is raised.

    A processor is an instance, or an entry as in a job's `processors`. `routes` maps a path or a URL to a page, or to
    a function of the SentRequest that gives one. A page is HTML, a dict or list for JSON, or (status, headers, body).
    `job` has more keys of a job file. No socket is opened, and it works in async tests too.
    """
    site = FakeSite(routes, url)
    checked = _checked_job(processors, site, url, job or {})
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        folder = Path(scratch, "crawl")
        warnings = thread.submit(asyncio.run, _crawl(checked, folder)).result()
        items = {path.stem: list(map(json.loads, _lines(path))) for path in folder.glob("items/*.jsonl")}
        logged = [parse_log_line(line.decode(), 0) for line in _lines(folder / CRAWL_LOG)]
    return CrawlResult(defaultdict(list, items), site.requests, [(line.url, line.status) for line in logged], warnings)


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.exists() else []


def _checked_job(
    processors: Sequence[Processor | str | Mapping[str, Any]], site: FakeSite, url: str, job: Mapping[str, Any]
) -> CheckedJob:
    if "processors" in job or job.get("processes", 1) != 1:
        raise JobError("run_crawl runs in one process, and takes its processors as the first argument")
    entries: list[Mapping[str, Any]] = [{"use": _FakeHttp, "name": "http"}]
    instances: dict[str, Processor] = {}
    for each in processors:
        if isinstance(each, Processor):
            # A job names classes, so an empty one keeps the instance's place in the chain.
            name = default_name(each)
            name += f"_{len(instances) + 1}" if name in instances else ""
            instances[name] = each
            place = {"before": "http"} if each.stage == Stage.FETCH else {}
            entries.append({"use": type(name, (Processor,), {"stage": each.stage}), "name": name, **place})
        else:
            entries.append(each if isinstance(each, Mapping) else {"use": each})
    settings = {"name": "test", "contact": "https://example.org/", "seeds": [url], "toe_threads": 1, **job}
    settings |= {section: keys | job.get(section, {}) for section, keys in _QUICK.items()}
    checked = check_job(Job(CrawlOrder(**settings, processors=entries), Path()))
    for step in checked.chain.steps:
        step.processor = instances.get(step.name, step.processor)
        step.processor.name = step.name
        if isinstance(step.processor, _FakeHttp):
            step.processor.site = site
    checked.chain = Chain(checked.chain.steps)
    return checked


class _FirstError(logging.Handler):
    """Keeps the first exception that this thread's crawl logs in order to go on, and stops the crawl."""

    def __init__(self, stop: Callable[[], None]) -> None:
        super().__init__(logging.ERROR)
        self.error: BaseException | None = None
        self._stop, self._thread = stop, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if self.error is None and threading.get_ident() == self._thread and (error := sys.exception()):
            self.error = error
            with contextlib.suppress(WrongState):
                self._stop()


async def _resolve(host: str) -> list[str]:
    return ["127.0.0.1"]


async def _crawl(checked: CheckedJob, folder: Path) -> list[str]:
    """Run the crawl, and return its warnings."""
    controller = assemble(checked, folder, Environment(_resolve))
    first, logger = _FirstError(controller.stop), logging.getLogger("toecrawl")
    logger.addHandler(first)
    try:
        statistics = await controller.run()
    except CrawlError as error:
        first.error = first.error or error
    finally:
        logger.removeHandler(first)
    if first.error:
        raise (isinstance(first.error, CrawlError) and first.error.__cause__) or first.error
    warnings = [warning.message for warning in statistics.warnings.values()]
    if statistics.queued:
        warnings.append(f"a limit ended the crawl after {statistics.documents:,} documents, with more still queued")
    return warnings
