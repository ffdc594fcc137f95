"""`toecrawl completeness` and `toecrawl patch`."""

import asyncio
from pathlib import Path

from toecrawl.cli.archives.faults import Warnings, note
from toecrawl.cli.interrupts import INTERRUPTED, on_interrupt, quit_at_once
from toecrawl.cli.messages import show_messages
from toecrawl.cli.progress import PLAIN_EVERY
from toecrawl.engine.errors import JobError
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.launch.patch import Patch
from toecrawl.jobs.output.archive.completeness import REPORT, in_words, write_completeness
from toecrawl.jobs.output.archive.extent import crawl_folder, measure
from toecrawl.jobs.output.archive.gaps import Gaps, find_gaps
from toecrawl.jobs.process import run_in_this_process
from toecrawl.jobs.state.snapshots import read_snapshot


def _report(folder: CrawlFolder, gaps: Gaps) -> None:
    totals = write_completeness(folder, gaps)
    lines = [f"{counted(totals.seeds, 'seed')}: {in_words(totals.gaps)}.", *(f"  {each}" for each in totals.headlines)]
    if more := totals.incomplete - len(totals.headlines):
        lines.append(f"  and {counted(more, 'more seed')} with gaps")
    if gaps.unread:
        lines.append(f"Not looked at: the links of {counted(gaps.unread, 'URL')} whose records are not here.")
    if queued := read_snapshot(folder).totals.queued:
        lines.append(f"Still queued, for `toecrawl crawl {folder.path}`: {counted(queued, 'URL')}.")
    print(*map(printable, [*lines, f"The report is {folder.path / REPORT}"]), sep="\n")


def run_completeness(path: Path) -> int:
    folder, warnings = crawl_folder(path), Warnings()
    with find_gaps(measure(folder), warnings) as gaps:
        _report(folder, gaps)
    return warnings.exit_status


def _progress(patch: Patch) -> str:
    return f"got {patch.tries[True]:,} of the {counted(patch.tries.total(), 'URL')} tried"


async def _run(patch: Patch) -> None:
    loop = asyncio.get_running_loop()

    def interrupt() -> None:
        on_interrupt(quit_at_once)
        loop.call_soon_threadsafe(patch.stop)

    on_interrupt(interrupt)
    running = asyncio.create_task(patch.run())
    while not (await asyncio.wait([running], timeout=PLAIN_EVERY))[0]:
        note(f"patching: {_progress(patch)} so far")
    on_interrupt(quit_at_once)
    await running


def run_patch(path: Path) -> int:
    if not (folder := CrawlFolder(path)).has_crawl:
        raise JobError(f"{path} is not a crawl folder")
    if folder.is_locked():
        raise FolderInUse(f"{path} is in use by another crawl")
    show_messages()
    with find_gaps(extent := measure(folder), Warnings()) as gaps:
        run_in_this_process(_run(patch := Patch(extent, gaps)))
        if patch.is_stopped:
            print(f"Stopped: {_progress(patch)}. The same command goes on from here.")
            return INTERRUPTED
        if not patch.tries:
            print("Nothing to fetch.")
            _report(folder, gaps)
            return 0
    print(f"Patched: {_progress(patch)}.")
    with find_gaps(measure(folder), lambda *fault: None) as gaps:
        _report(folder, gaps)
    return 0
