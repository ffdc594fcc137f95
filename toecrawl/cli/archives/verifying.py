"""`toecrawl verify`."""

from pathlib import Path

from toecrawl.cli import FAILED
from toecrawl.cli.archives.faults import fault_line
from toecrawl.engine.order.units import format_size
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.output.archive.extent import crawl_folder, measure
from toecrawl.jobs.output.archive.verify import verify

INCOMPLETE = 3


def run_verify(path: Path) -> int:
    extent = measure(crawl_folder(path))
    result = verify(extent, lambda *fault: print(fault_line(*fault)))
    verdict = "No faults"
    if result.lines_elsewhere:
        targets = f" and {counted(result.targets_elsewhere, 'revisit target')}" if result.targets_elsewhere else ""
        print(
            f"INCOMPLETE: the records of {counted(result.lines_elsewhere, 'log line')}{targets} are not in "
            f"{printable(str(path / 'warcs'))}. Unless you have moved WARC files away, they are lost."
        )
        verdict = "Otherwise no faults"
    print(
        f"{counted(result.faults, 'fault') if result.faults else verdict} in {counted(result.records, 'record')} "
        f"({counted(result.revisits, 'revisit')}) of {counted(len(extent.warcs), 'WARC file')}, "
        f"and {counted(result.lines, 'log line')}."
    )
    if left_out := result.lines_left_out:
        print(f"Not checked: {counted(left_out, 'log line')} without a record; the job archives only some URLs.")
    if extent.uncommitted:
        why = "the crawl is running" if extent.folder.is_locked() else "the next run removes them"
        print(f"Not checked: {format_size(extent.uncommitted)} at the ends of files, which are not committed; {why}.")
    return FAILED if result.faults else INCOMPLETE if result.lines_elsewhere else 0
