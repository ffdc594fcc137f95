"""Progress on stderr: a live line on a terminal, and a plain line now and then elsewhere."""

import asyncio
import contextlib
import logging
import os
import sys
import textwrap
import time
from collections import deque

from toecrawl.engine.order.units import format_duration, format_size
from toecrawl.engine.run.controller import CrawlController, CrawlState
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted

PLAIN_EVERY = 10.0
REMINDER_EVERY = 60.0
_LIVE_EVERY = 0.25
_RATE_WINDOW = 10.0
_STALLED_SECONDS = 2.0
log = logging.getLogger(__name__)


def _is_live() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def restore_cursor() -> None:
    """Show the cursor again, which the live line hides, before quitting without ending that line."""
    with contextlib.suppress(OSError):
        if _is_live():
            os.write(2, b"\x1b[?25h\n")


class _Meter:
    def __init__(self, controller: CrawlController) -> None:
        self._controller = controller
        self._samples = deque([(time.monotonic(), controller.statistics.fetched)])

    def line(self) -> str:
        controller, now = self._controller, time.monotonic()
        totals = controller.statistics
        while len(self._samples) > 1 and self._samples[1][0] <= now - _RATE_WINDOW:
            self._samples.popleft()
        then, fetched_then = self._samples[0]
        self._samples.append((now, totals.fetched))
        waiting = controller.waiting_for_hosts
        parts = [
            f"{totals.fetched:,} fetched",
            f"{totals.queued:,} queued",
            f"{(totals.fetched - fetched_then) / max(now - then, 0.001):,.1f}/s",
            f"{controller.busy_toes - waiting}/{controller.all_toes} toes",
            *([f"{waiting:,} waiting"] if waiting else []),
            counted(totals.errors, "error"),
            *([counted(totals.retries, "retry", "retries")] if totals.retries else []),
            format_size(totals.bytes),
            format_duration(round(totals.seconds)),
        ]
        return ("" if controller.state is CrawlState.RUNNING else f"{controller.state}: ") + ", ".join(parts)


class _StallNote:
    """Says what a crawl is waiting for, once it has had no response for a while."""

    def __init__(self, controller: CrawlController) -> None:
        self._controller = controller
        self._fetched = controller.statistics.fetched
        self._due = time.monotonic() + _STALLED_SECONDS
        self._text = ""

    def update(self) -> str:
        controller, now = self._controller, time.monotonic()
        if controller.statistics.fetched != self._fetched:
            self._fetched, self._due, self._text = controller.statistics.fetched, now + _STALLED_SECONDS, ""
        elif now >= self._due:
            self._due, self._text = now + 1, printable(controller.handlers["snapshot"](details=True).details.idle)
        return self._text


class _PauseNotes:
    """Says how to stop a crawl that has paused itself, and repeats it and the reason now and then."""

    def __init__(self, controller: CrawlController) -> None:
        self._controller = controller
        self._since: float | None = None
        self._noted = 0.0

    def update(self, remind: bool = False) -> bool:
        """Log any note that is due, and return whether the crawl has paused itself."""
        reason, now = self._controller.reason, time.monotonic()
        if not reason or self._controller.state not in (CrawlState.PAUSING, CrawlState.PAUSED):
            self._since = None
            return False
        if self._since is None:
            self._since = now
        elif remind and now - self._noted >= REMINDER_EVERY:
            log.warning("still paused after %s: %s", format_duration(round(now - self._since)), reason)
        else:
            return True
        self._noted = now
        log.info("to change anything, stop it with Ctrl-C or `kill %d`; the same command then resumes", os.getpid())
        return True


async def show_progress(controller: CrawlController) -> None:
    """Show the crawl's progress until this task is cancelled."""
    totals, name = controller.statistics, controller.crawl.order.name
    if totals.queued or not totals.fetched:
        verb = "resuming" if totals.queued else "crawling"
        log.info("%s %s in %s. Ctrl-C stops it; the same command goes on", verb, name, controller.crawl.folder)
    meter, pause, stall = _Meter(controller), _PauseNotes(controller), _StallNote(controller)
    if not _is_live():
        due = time.monotonic() + PLAIN_EVERY
        while True:
            await asyncio.sleep(min(_LIVE_EVERY, PLAIN_EVERY))
            waiting_for = stall.update()
            if not pause.update(remind=True) and time.monotonic() >= due:
                due = time.monotonic() + PLAIN_EVERY
                log.info("%s%s", meter.line(), waiting_for and f"; {waiting_for}")
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", style="green")
    console = Console(stderr=True, soft_wrap=True)
    # What a processor prints goes above the line, unless stdout leads elsewhere.
    live = Live(spinner, console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty())
    with live:
        while True:
            pause.update()
            lines = [*textwrap.wrap(meter.line(), console.width - 2), *textwrap.wrap(stall.update(), console.width - 2)]
            spinner.update(text=Text("\n  ".join(lines)))
            live.refresh()
            await asyncio.sleep(_LIVE_EVERY)
