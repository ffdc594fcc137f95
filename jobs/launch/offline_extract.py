"""A job's extract stage, topic and keywords, run on saved pages. Nothing is fetched, and no crawl folder is touched."""

import contextlib
from collections.abc import Callable, Iterable
from pathlib import Path

from toecrawl.engine.context import CrawlContext
from toecrawl.engine.errors import CrawlError
from toecrawl.engine.processor import Processor, Stage
from toecrawl.engine.run.chain import FAULTS, Chain, await_if_needed
from toecrawl.engine.storage.staging import Staged, current_staged
from toecrawl.engine.storage.state import Overlay
from toecrawl.engine.storage.store import Changes, Store
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.output.saved_pages import SavedPage
from toecrawl.processors.catalogue import BUILT_IN

_ROWS_IN_MEMORY = 10_000

Receiver = Callable[[str | None, Staged], None]
"""A callback for a page's source and what the page staged, or for None and what a hook staged."""


async def rerun(checked: CheckedJob, pages: Iterable[SavedPage], scratch: Path, receive: Receiver) -> None:
    """Run the processors on the pages, from empty state in `scratch`. `committed`, for side effects, is not called."""
    scorer = "topic" if checked.job.order.topic else None
    chain = Chain([step for step in checked.chain.steps if _finds_items(step.processor) or step.name == scorer])
    processors = [step.processor for step in chain.steps]
    with contextlib.closing(LevelStore(scratch / "leveldb")) as store:
        run = _Run(store, receive)
        crawl = CrawlContext(checked.job.order, scratch, checked.scope)
        crawl.scratch.mkdir(parents=True)
        chain.attach(crawl, run.overlay)
        async with contextlib.AsyncExitStack() as opened:
            opened.callback(crawl.pure_calls.close)
            for processor in processors:
                await run.hook(processor, "open")
                opened.push_async_callback(run.hook, processor, "close")
            for source, curi in pages:
                current_staged.set(curi.staged)
                await chain.run(Stage.EXTRACT, curi)
                await chain.run(Stage.POSTPROCESS, curi)
                run.keep(source, curi.staged)
            for processor in processors:
                await run.hook(processor, "pass_ended", True)


def _finds_items(processor: Processor) -> bool:
    kinds = (f"{kind.__module__}:{kind.__name__}" for kind in type(processor).mro())
    return processor.stage == Stage.EXTRACT or BUILT_IN["keywords"] in kinds


class _Run:
    def __init__(self, store: Store, receive: Receiver) -> None:
        self._store, self._receive = store, receive
        self.overlay = Overlay(store)
        self._unwritten: Changes = {}

    def keep(self, source: str | None, staged: Staged) -> None:
        self.overlay.publish(staged.rows)
        self._unwritten |= staged.rows
        if len(self._unwritten) > _ROWS_IN_MEMORY:
            self._store.write(self._unwritten)
            self._unwritten = {}
            self.overlay.clear()
        self._receive(source, staged)

    async def hook(self, processor: Processor, name: str, *arguments: object) -> None:
        staged = Staged()
        current_staged.set(staged)
        try:
            await await_if_needed(getattr(processor, name)(*arguments))
        except FAULTS as error:
            raise CrawlError(f"{processor.name} failed in {name}: {type(error).__name__}: {error}") from error
        self.keep(None, staged)
