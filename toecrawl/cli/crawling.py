"""`toecrawl crawl`."""

import asyncio
import contextlib
import itertools
import logging
import os
from functools import partial
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.cli.interrupts import INTERRUPTED, on_interrupt, quit_at_once
from toecrawl.cli.messages import show_messages
from toecrawl.cli.progress import restore_cursor, show_progress
from toecrawl.cli.summary import Summary
from toecrawl.cli.targets import Flags, resolve_targets
from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.engine.run.controller import GRACE_SECONDS, CrawlController, CrawlState
from toecrawl.engine.run.service import in_background
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.process import run_in_this_process
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.processors.fetch.login.hold import WAITS_FOR_OPERATOR

log = logging.getLogger(__name__)
_CHECK_SECONDS = 0.2
_EXIT = {CrawlState.FINISHED: 0, CrawlState.STOPPED: INTERRUPTED, CrawlState.FAILED: FAILED}


def run_crawl(words: list[str], folder: Path | None, again: bool, flags: Flags, full: bool = False) -> int:
    show_messages()
    lines: list[str] = []
    checked, path = resolve_targets(words, folder, flags)
    environment = Environment(last_services=[partial(Summary, lines=lines)])
    controller = assemble(checked, path, environment, pass_number=None if again or full else 1, is_full=full)
    refusals: list[str] = []
    try:
        run_in_this_process(_run(controller, refusals))
    except CrawlError as error:
        log.error("%s", error)
    with contextlib.suppress(OSError):  # the exit status tells of the crawl, not of who reads stdout
        print(*lines, sep="\n")
    for refusal in refusals:
        log.error("%s. The crawl has stopped, as nobody is at a terminal; the same command goes on", refusal)
    return FAILED if refusals else _EXIT[controller.state]


def _stop(controller: CrawlController) -> None:
    if controller.state is not CrawlState.STOPPING and controller.busy_toes:
        log.info("stopping: fetches have %d s to finish. Interrupt again to drop them", GRACE_SECONDS)
    with contextlib.suppress(WrongState):
        controller.stop()


async def _stop_if_refused(controller: CrawlController, refusals: list[str]) -> None:
    """With nobody at a terminal, stop a crawl that a login has paused for good, and add the reasons to `refusals`."""
    if os.isatty(0) and os.isatty(2):
        return
    while not refusals:
        await asyncio.sleep(_CHECK_SECONDS)
        if controller.state in (CrawlState.PAUSING, CrawlState.PAUSED):
            lasting = (each for each in controller.crawl.holds.values() if each.endswith(WAITS_FOR_OPERATOR))
            refusals += (reason.removesuffix(WAITS_FOR_OPERATOR) for reason in lasting)
    controller.stop()


async def _run(controller: CrawlController, refusals: list[str]) -> None:
    loop, interrupts = asyncio.get_running_loop(), itertools.count(1)

    def interrupt() -> None:
        if next(interrupts) > 2:  # a processor hangs
            restore_cursor()
            quit_at_once()
        if not loop.is_closed():
            loop.call_soon_threadsafe(_stop, controller)

    on_interrupt(interrupt)
    async with in_background(show_progress(controller)), in_background(_stop_if_refused(controller, refusals)):
        await controller.run()
