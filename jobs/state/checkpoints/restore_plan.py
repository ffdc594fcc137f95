"""Carries out a planned restore or repair. Every step may be repeated, so whoever comes next can finish it.

`state/returning/` holds the new state in `state/`, and the later ends of appended files in `tails/`. Until
`plan.json` is there too, the crawl is as it was, and the rest can be deleted.
"""

import logging
import os
from pathlib import Path

import msgspec

from toecrawl.engine.errors import Damaged
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.checkpoints.trees import explained, move, remove

log = logging.getLogger(__name__)


class RestorePlan(msgspec.Struct):
    """What a restore moves, truncates and deletes, by paths within the crawl folder."""

    checkpoint: str
    """Empty in a repair."""
    moves: list[tuple[str, str]]
    cuts: dict[str, int]
    discards: list[str]


def new_state(folder: CrawlFolder) -> Path:
    return folder.restore_plan.with_name("state")


def finish_restore(folder: CrawlFolder) -> None:
    """Complete a restore or repair that was interrupted, if there is one. Call it without the folder's lock."""
    if os.path.isfile(folder.restore_plan):  # noqa: PTH113 - Path's own raises on a name that is too long
        with explained("finish the restore or repair that was interrupted"), folder.locked():
            if folder.restore_plan.exists():
                name = carry_out(folder, Disk()).checkpoint
                log.info("finished %s", f"restoring the checkpoint {name}" if name else "a repair that was interrupted")


def carry_out(folder: CrawlFolder, disk: Disk) -> RestorePlan:
    try:
        plan = msgspec.json.decode(folder.restore_plan.read_bytes(), type=RestorePlan)
    except msgspec.DecodeError as error:
        raise Damaged.at(folder.path, f"{folder.restore_plan} is damaged: {error}") from None
    log.debug("restoring %s: %d moves and %d truncations", plan.checkpoint, len(plan.moves), len(plan.cuts))
    for name, length in plan.cuts.items():
        disk.cut(folder.path / name, length)
    for source, target in plan.moves:
        if (folder.path / source).exists():
            move(folder.path / source, folder.path / target, disk)
    for name in plan.discards:
        remove(folder.path / name)
    for piece in sorted(new_state(folder).iterdir()):
        remove(folder.state / piece.name)
        move(piece, folder.state / piece.name, disk)
    folder.restore_plan.unlink()
    disk.sync_folder(folder.restore_plan.parent)
    remove(folder.restore_plan.parent)
    return plan
