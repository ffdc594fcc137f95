"""`toecrawl checkpoint`."""

import asyncio
import logging
import shlex
import time
from pathlib import Path

from rich.cells import cell_len, set_cell_size

from toecrawl.cli.messages import show_messages
from toecrawl.engine.util.text import printable
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint
from toecrawl.jobs.state.checkpoints.restore_plan import finish_restore
from toecrawl.jobs.state.checkpoints.store import Checkpoint, delete_checkpoint, list_checkpoints, require_crawl

log = logging.getLogger(__name__)


def _open(path: Path) -> CrawlFolder:
    show_messages()
    folder = CrawlFolder(path)
    require_crawl(folder)
    finish_restore(folder)
    return folder


def _described(checkpoint: Checkpoint) -> str:
    return f"pass {checkpoint.pass_number}, {checkpoint.fetched:,} fetched, {checkpoint.queued:,} queued"


def make(path: Path, name: str) -> None:
    checkpoint = asyncio.run(make_checkpoint(_open(path), name))
    log.info("made a checkpoint at %s", _described(checkpoint))
    print(checkpoint.name)


def print_list(path: Path) -> None:
    if not (checkpoints := list_checkpoints(_open(path))):
        log.info("there are no checkpoints; make one with `toecrawl checkpoint make %s`", shlex.quote(str(path)))
    width = max((cell_len(each.name) for each in checkpoints), default=0)
    for each in checkpoints:
        made = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(each.made))
        print(printable(f"{set_cell_size(each.name, width)}  {made}  {_described(each)}"))


def restore(path: Path, name: str) -> None:
    done = restore_checkpoint(_open(path), name)
    for note in done.notes:
        log.warning("%s", note)
    aside = done.set_aside if done.set_aside.exists() else "nothing"
    print(printable(f"Restored {name}: {_described(done.checkpoint)}"))
    print(printable(f"  Set aside  {aside}"))
    print(printable(f"  To go on   toecrawl crawl {shlex.quote(str(path))}"))


def delete(path: Path, name: str) -> None:
    delete_checkpoint(_open(path), name)
    log.info("deleted the checkpoint %s", name)
