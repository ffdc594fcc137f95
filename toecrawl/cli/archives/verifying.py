"""`toecrawl verify`."""

from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.cli.archives.faults import fault_line
from toecrawl.engine.units import format_size
from toecrawl.jobs.archive.extent import crawl_folder, measure
from toecrawl.jobs.archive.verifying import verify
from toecrawl.jobs.problems import counted


def run_verify(path: Path) -> int:
    extent = measure(crawl_folder(path))
    result = verify(extent, lambda *fault: print(fault_line(*fault)))
    print(
        f"{counted(result.faults, 'fault') if result.faults else 'No faults'} in {counted(result.records, 'record')} "
        f"({counted(result.revisits, 'revisit')}) of {counted(len(extent.warcs), 'WARC file')}, "
        f"and {counted(result.lines, 'log line')}."
    )
    if result.lines_elsewhere:
        targets = f" and {counted(result.targets_elsewhere, 'revisit target')}" if result.targets_elsewhere else ""
        print(f"Not checked: {counted(result.lines_elsewhere, 'log line')}{targets}, of WARC files that are not here.")
    if extent.uncommitted:
        why = "the crawl is running" if extent.folder.is_locked() else "the next run removes them"
        print(f"Not checked: {format_size(extent.uncommitted)} at the ends of files, which are not committed; {why}.")
    return FAILED if result.faults else 0
