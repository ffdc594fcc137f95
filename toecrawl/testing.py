"""Test a Processor on a page of bytes, without a crawl or a network.

result = run_processor(WordCount(minimum=1), b"<p>two words</p>")
assert result.items["words"][0]["words"] == 2
"""

import asyncio
import contextlib
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.link import Link
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.processor import Batch, Processor, Stage
from toecrawl.engine.run.chain import await_if_needed
from toecrawl.engine.run.hook_check import has_hook
from toecrawl.engine.run.link_check import check_links
from toecrawl.engine.scope.scope import Scope
from toecrawl.engine.storage.staging import current_staged, items_by_name
from toecrawl.engine.storage.state import Overlay, ProcessorState
from toecrawl.engine.storage.store import Store
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warnings import StandingWarning, take_warnings
from toecrawl.engine.web.urls import parse_url
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.chain import default_name
from toecrawl.processors.extract.links.css import CssLinks
from toecrawl.processors.extract.links.headers import HeaderLinks
from toecrawl.processors.extract.links.html import HtmlLinks

__all__ = ["Result", "run_processor"]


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
