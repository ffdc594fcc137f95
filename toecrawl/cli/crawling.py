"""`toecrawl crawl`."""

import asyncio
import contextlib
import logging
import signal
from pathlib import Path

from toecrawl.cli import FAILED, INTERRUPTED
from toecrawl.cli.progress import show_messages, show_progress
from toecrawl.cli.summary import summary
from toecrawl.cli.targets import resolve_targets
from toecrawl.engine.controller import GRACE_SECONDS, CrawlController, CrawlState
from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.jobs.assembly import assemble
from toecrawl.jobs.process import run_in_this_process

log = logging.getLogger("toecrawl")
_EXIT = {CrawlState.FINISHED: 0, CrawlState.STOPPED: INTERRUPTED, CrawlState.FAILED: FAILED}


def run_crawl(words: list[str], folder: Path | None) -> int:
    show_messages()
    controller = assemble(*resolve_targets(words, folder))
    lines: list[str] = []
    controller.on_end.append(lambda ended: lines.extend(summary(ended)))
    try:
        run_in_this_process(_run(controller))
    except CrawlError as error:
        log.error("%s", error)
    print("\n".join(lines))
    return _EXIT[controller.state]


async def _run(controller: CrawlController) -> None:
    def interrupt() -> None:
        if controller.state is not CrawlState.STOPPING and controller.busy_toes:
            log.info("stopping: fetches have %d s to finish. Interrupt again to drop them", GRACE_SECONDS)
        with contextlib.suppress(WrongState):
            controller.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    progress = asyncio.create_task(show_progress(controller))
    try:
        await controller.run()
    finally:
        progress.cancel()
        await asyncio.wait([progress])
