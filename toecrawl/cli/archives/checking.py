"""`toecrawl verify` and `completeness`, which check an archive, and `toecrawl patch`, which fills its gaps."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.cli.archives.reading import measured
from toecrawl.cli.archives.replaying import render_sample
from toecrawl.cli.interrupts import INTERRUPTED, on_interrupt, quit_on_the_next_interrupt
from toecrawl.cli.messages import FaultWarnings, fault_line, note, show_messages
from toecrawl.cli.progress import PLAIN_EVERY
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.units import format_size
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.launch.patch import Patch
from toecrawl.jobs.output.archive.completeness import (
    REPORT,
    in_words,
    of_left_out,
    of_lost_lines,
    of_the_queue,
    write_completeness,
)
from toecrawl.jobs.output.archive.extent import crawl_folder, measure
from toecrawl.jobs.output.archive.gaps import GapKind, Gaps, find_gaps
from toecrawl.jobs.output.archive.verify import verify
from toecrawl.jobs.process import run_in_this_process
from toecrawl.jobs.runtime.actions.reader import ActionFile
from toecrawl.jobs.state.action_inbox import action_of
from toecrawl.processors.postprocess.left_out.causes import ASKED_FOR

INCOMPLETE = 3
_ONLY_A_CRAWL_GETS_THEM = (
    "Nothing to fetch: a patch gets only failures and missing embeds. What is left out or queued takes a crawl."
)


def _forced_urls(folder: CrawlFolder) -> Iterator[str]:
    for path in [*folder.actions.glob("done/*"), *folder.actions.glob("working/*")]:
        action = action_of(path)
        if action and action.kind == "force":
            with contextlib.suppress(JobError, OSError):
                yield from (step.url for step in ActionFile(path, path.name).urls(action.kind) if step)


def run_verify(path: Path) -> int:
    extent = measured(crawl_folder(path))
    result = verify(extent, lambda *fault: print(fault_line(*fault)), _forced_urls(extent.folder))
    no_faults = "No faults"
    if result.lines_elsewhere:
        targets = f" and {counted(result.targets_elsewhere, 'revisit target')}" if result.targets_elsewhere else ""
        print(
            f"INCOMPLETE: the records of {counted(result.lines_elsewhere, 'log line')}{targets} are not in "
            f"{printable(str(path / 'warcs'))}. Unless you have moved WARC files away, they are lost, "
            "and `toecrawl repair --warcs-lost` queues the latest pass's pages again."
        )
        no_faults = "Otherwise no faults"
    print(
        f"{counted(result.faults, 'fault') if result.faults else no_faults} in {counted(result.records, 'record')} "
        f"({counted(result.revisits, 'revisit')}) of {counted(len(extent.warcs), 'WARC file')}, "
        f"and {counted(result.lines, 'log line')}."
    )
    if left_out := result.lines_left_out:
        print(f"Not checked: {counted(left_out, 'log line')} without a record; the job archives only some URLs.")
    if not_logged := result.records_not_logged:
        print(f"Not checked: {counted(not_logged, 'record')}, whose log lines were rotated away or not yet written.")
    if extent.uncommitted:
        why = "the crawl is running" if extent.folder.is_locked() else "the next run sets them aside"
        print(f"Not checked: {format_size(extent.uncommitted)} at the ends of files, which are not committed; {why}.")
    if result.faults:
        note("`toecrawl repair` rebuilds lost lines and queues lost pages again; it changes no closed WARC file")
    return FAILED if result.faults else INCOMPLETE if result.lines_elsewhere else 0


def _report(folder: CrawlFolder, gaps: Gaps) -> None:
    totals = write_completeness(folder, gaps)
    verdict = in_words(totals.gaps, gaps)
    if queued := gaps.totals.queued:
        verdict = f"a partial crawl, with {counted(queued, 'URL')} still queued; in the rest, {verdict}"
    lines = [f"{counted(totals.seeds, 'seed')}: {verdict}.", *(f"  {each}" for each in totals.headlines)]
    if more := totals.incomplete - len(totals.headlines):
        lines.append(f"  and {counted(more, 'more seed')} with gaps")
    if totals.gaps[GapKind.SHELL]:
        lines.append("Empty shells need their scripts: set browser.mode to auto, or give --browser, and crawl --again.")
    lines += of_left_out(gaps) + of_lost_lines(folder, gaps)
    if gaps.unread:
        lines.append(f"Not looked at: the links of {counted(gaps.unread, 'URL')} whose records are not here.")
    lines += of_the_queue(gaps)
    print(*map(printable, [*lines, f"The report is {folder.path / REPORT}"]), sep="\n")


def run_completeness(path: Path, sample_size: int = 0) -> int:
    folder, warnings = crawl_folder(path), FaultWarnings()
    extent = measured(folder)
    if sample_size:
        render_sample(extent, sample_size)
    with find_gaps(extent, warnings) as gaps:
        _report(folder, gaps)
    return FAILED if gaps.lost_lines else warnings.exit_status


def _progress(patch: Patch) -> str:
    return f"got {patch.tries[True]:,} of the {counted(patch.tries.total(), 'URL')} tried"


async def _run(patch: Patch) -> None:
    loop = asyncio.get_running_loop()
    on_interrupt(quit_on_the_next_interrupt, lambda: loop.call_soon_threadsafe(patch.stop))
    running = asyncio.create_task(patch.run())
    while not (await asyncio.wait([running], timeout=PLAIN_EVERY))[0]:
        outlook = patch.outlook()
        note(f"patching: {_progress(patch)} so far" + (f", {outlook}" if outlook else ""))
    quit_on_the_next_interrupt()
    await running


def run_patch(path: Path) -> int:
    folder = CrawlFolder(path)
    folder.require_state()
    if not folder.has_crawl:
        raise JobError(f"{path} is not a crawl folder")
    if folder.is_locked():
        raise FolderInUse(f"{path} is in use by another crawl")
    show_messages()
    extent = measure(folder)
    if extent.damage:
        raise extent.damage
    with find_gaps(extent, FaultWarnings()) as gaps:
        patch = Patch(extent, gaps)
        run_in_this_process(_run(patch))
        if patch.is_stopped:
            print(f"Stopped: {_progress(patch)}. The same command goes on from here.")
            return INTERRUPTED
        if not patch.tries:
            has_more = gaps.left_out.keys() - ASKED_FOR or gaps.now_allowed or gaps.totals.queued
            print(_ONLY_A_CRAWL_GETS_THEM if has_more else "Nothing to fetch.")
            _report(folder, gaps)
            return 0
    print(f"Patched: {_progress(patch)}.")
    with find_gaps(measure(folder), lambda *fault: None) as gaps:
        _report(folder, gaps)
    return 0
