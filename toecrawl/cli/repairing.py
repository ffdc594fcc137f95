"""`toecrawl repair`."""

import logging
import shlex
from pathlib import Path

from toecrawl.cli.messages import show_messages
from toecrawl.engine.util.text import printable
from toecrawl.jobs.launch.repair.repair import repair
from toecrawl.jobs.process import allow_many_files, keep_large_blocks_off_the_heap

_SHOWN = 10
log = logging.getLogger(__name__)


def _print_rows(label: str, rows: list[str]) -> None:
    more = [f"and {len(rows) - _SHOWN:,} more"] if len(rows) > _SHOWN else []
    for number, row in enumerate([*rows[:_SHOWN], *more]):
        print(printable(f"  {'' if number else label:<10} {row}"))


def run_repair(path: Path, warcs_moved: bool | None) -> None:
    show_messages()
    allow_many_files()
    keep_large_blocks_off_the_heap()
    result = repair(path, warcs_moved)
    for note in result.notes:
        log.warning("%s", note)
    if not result.faults:
        print(printable(f"Nothing to repair in {path}."))
        return
    totals = result.totals
    print(
        printable(f"Repaired {path}: pass {totals.pass_number}, {totals.fetched:,} fetched, {totals.queued:,} queued")
    )
    _print_rows("Found", result.faults)
    _print_rows("Done", result.done)
    _print_rows("Set aside", [str(result.set_aside or "nothing")])
    _print_rows("To go on", [f"toecrawl crawl {shlex.quote(str(path))}"])
