"""`toecrawl crawl`."""

import asyncio
import contextlib
import itertools
import logging
from functools import partial
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.cli.interrupts import INTERRUPTED, on_interrupt, quit_at_once
from toecrawl.cli.messages import show_messages
from toecrawl.cli.progress import restore_cursor, show_progress
from toecrawl.cli.summary import Summary
from toecrawl.cli.targets import resolve_targets
from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.run.controller import GRACE_SECONDS, CrawlController, CrawlState
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.process import run_in_this_process
from toecrawl.jobs.runtime.open_shard import Environment

log = logging.getLogger(__name__)
_EXIT = {CrawlState.FINISHED: 0, CrawlState.STOPPED: INTERRUPTED, CrawlState.FAILED: FAILED}


def run_crawl(words: list[str], folder: Path | None, again: bool) -> int:
    show_messages()
    lines: list[str] = []
    checked, path = resolve_targets(words, folder)
    environment = Environment(last_services=[partial(Summary, lines=lines)])
    controller = assemble(checked, path, environment, pass_number=None if again else 1)
    try:
        run_in_this_process(_run(controller))
    except CrawlError as error:
        log.error("%s", error)
    with contextlib.suppress(OSError):  # the exit status tells of the crawl, not of who reads stdout
        print(*lines, sep="\n")
    return _EXIT[controller.state]


def _stop(controller: CrawlController) -> None:
    if controller.state is not CrawlState.STOPPING and controller.busy_toes:
        log.info("stopping: fetches have %d s to finish. Interrupt again to drop them", GRACE_SECONDS)
    with contextlib.suppress(WrongState):
        controller.stop()


async def _run(controller: CrawlController) -> None:
    loop, interrupts = asyncio.get_running_loop(), itertools.count(1)

    def interrupt() -> None:
        if next(interrupts) > 2:  # a processor hangs
            restore_cursor()
            quit_at_once()
        if not loop.is_closed():
            loop.call_soon_threadsafe(_stop, controller)

    on_interrupt(interrupt)
    progress = asyncio.create_task(show_progress(controller))
    try:
        await controller.run()
    finally:
        progress.cancel()
        await asyncio.wait([progress])
