"""Restores a checkpoint. All that can fail is prepared in a work folder, before the crawl is changed."""

import contextlib
import itertools
import logging
import shlex
import time
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.outputs import Outputs, committed_lengths
from toecrawl.engine.storage.recovery import SERIAL, SET_ASIDE, next_serial, place_in_series
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.file_io import chunks_of
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.state.action_inbox import action_of
from toecrawl.jobs.state.checkpoints.later_output import LaterOutput
from toecrawl.jobs.state.checkpoints.parts import CheckpointPart, read_part, unpack_part
from toecrawl.jobs.state.checkpoints.restore_plan import RestorePlan, carry_out, finish_restore, new_state
from toecrawl.jobs.state.checkpoints.store import FORMAT, Checkpoint, find_checkpoint, list_checkpoints, store_locked
from toecrawl.jobs.state.checkpoints.trees import copy, explained, remove
from toecrawl.jobs.state.seen import changes_to_restore_filter
from toecrawl.jobs.state.totals import merge_totals
from toecrawl.jobs.views import Snapshot

log = logging.getLogger(__name__)
_DERIVED_OUTPUT = ("reports", "indexes")
DISCARDED_STATE = ("leveldb", "seen-*", "shard-*", "shards", "*.v[0-9].sqlite*", "search.v[0-9]")
"""Patterns in `state/`. Those with a version in their names are indexes of the output, and are made again."""


@dataclass
class Restored:
    checkpoint: Checkpoint
    set_aside: Path
    """The folder of the later output. It does not exist if there was nothing to set aside."""
    notes: list[str] = field(default_factory=list)


def restore_checkpoint(folder: CrawlFolder, name: str, disk: Disk | None = None) -> Restored:
    """Restore a checkpoint. Raises JobError if the name is unknown, FolderInUse while crawling, or CrawlError."""
    disk = disk or Disk()
    finish_restore(folder)
    with explained("restore the checkpoint"), store_locked(folder), contextlib.ExitStack() as locks:
        folder.check_format()
        if (checkpoint := find_checkpoint(folder, name)).format != FORMAT:
            raise CrawlError(f"the checkpoint {name} has format {checkpoint.format}; upgrade toecrawl")
        try:
            locks.enter_context(folder.locked())
        except FolderInUse as error:
            raise FolderInUse(f"{error}; stop it before restoring a checkpoint") from None
        for shard in folder.shards():
            if shard.state.is_dir():
                locks.enter_context(shard.database_locked())
        work_folder = folder.restore_plan.parent
        remove(work_folder)
        planner = _Planner(folder, checkpoint, disk)
        try:
            plan = planner.prepare()
        except (OSError, CrawlError):
            remove(work_folder)
            raise
        disk.replace(folder.restore_plan, [msgspec.json.encode(plan)])
        carry_out(folder, disk)
    return planner.result


def unused_folder(folder: CrawlFolder, label: str) -> Path:
    """A path in `set-aside/` that nothing has yet."""
    stem = f"{time.strftime('%Y%m%d%H%M%S', time.gmtime())}-{label}"
    places = (folder.path / SET_ASIDE / (stem if count == 1 else f"{stem}-{count}") for count in itertools.count(1))
    return next(place for place in places if not place.exists())


class _Planner:
    def __init__(self, folder: CrawlFolder, checkpoint: Checkpoint, disk: Disk) -> None:
        self._folder, self._checkpoint, self._disk = folder, checkpoint, disk
        self._saved = folder.checkpoints / checkpoint.name
        self._parts = [read_part(self._saved, number) for number in range(checkpoint.shards)]
        self._later = LaterOutput(folder, self._parts)
        self._plan = RestorePlan(checkpoint.name, [], {}, [])
        self._known_now: set[str] = set()
        self._serials_now: list[int] = []
        self.result = Restored(checkpoint, unused_folder(folder, f"after-{checkpoint.name}"))

    def prepare(self) -> RestorePlan:
        self._recover_present_state()
        self._plan_output()
        self._plan_actions()
        self._plan_later_checkpoints()
        self._unpack_state()
        now, then = len(self._folder.shards()), len(self._parts)
        if now != then:
            self.result.notes.append(
                f"the crawl has {counted(then, 'shard')} again, as at the checkpoint; "
                f"for {now}, run: toecrawl reshard {shlex.quote(str(self._folder.path))} {now}"
            )
        replaced = {piece.name for piece in new_state(self._folder).iterdir()}
        old = (path for pattern in DISCARDED_STATE for path in self._folder.state.glob(pattern))
        self._plan.discards = [self._folder.name_of(path) for path in old if path.name not in replaced]
        return self._plan

    def _set_aside(self, name: str, source: str = "") -> None:
        self._plan.moves.append((source or name, self._folder.name_of(self.result.set_aside / name)))

    def _recover_present_state(self) -> None:
        """Drop what a killed run never committed. Damage is only noted, since it may be the reason for the restore."""
        for shard in self._folder.shards():
            try:
                if not shard.has_database:
                    raise CrawlError(f"{shard.database} is missing")
                with contextlib.closing(LevelStore(shard.database)) as store:
                    self._known_now.update(committed_lengths(store))
                    self._serials_now.append(next_serial(store))
                    Outputs(self._folder.path, store, self._disk, shard.shard).recover()
            except CrawlError:
                note = "the crawl was damaged, so a file that is set aside may end in half a record or line"
                self.result.notes.append(note)
                break

    def _plan_output(self) -> None:
        for name, length in self._later.appended(self._known_now).items():
            if length:
                tail = self._folder.restore_plan.with_name("tails") / name
                self._disk.replace(tail, chunks_of(self._folder.path / name, length))
                self._set_aside(name, self._folder.name_of(tail))
                self._plan.cuts[name] = length
            else:
                self._set_aside(name)
        for name in (*self._later.warcs(), *_DERIVED_OUTPUT):
            self._set_aside(name)
        self._note_warcs_away()

    def _note_warcs_away(self) -> None:
        """Count later WARC files that are gone. A reshard skips serials, so only those that no file has count."""
        begun = range(max(part.serial for part in self._parts), max(self._serials_now, default=0))
        if away := len(set(begun) - {place_in_series(path.name)[1] for path in self._all_warcs()}):
            some = "" if len(self._parts) == len(self._serials_now) == 1 else "at least "
            self.result.notes.append(
                f"not set aside: {some}{counted(away, 'later WARC file')} that had been moved away. "
                "The pages in there will be archived again"
            )

    def _all_warcs(self) -> list[Path]:
        return [*self._folder.path.glob("warcs/*"), *self._folder.path.glob(f"{SET_ASIDE}/*/warcs/*")]

    def _plan_actions(self) -> None:
        for name in self._later.added_seeds():
            self._set_aside(name)
        undone = 0
        for name, earlier in self._later.action_files():
            if earlier is None:
                self._set_aside(name)
                undone += action_of(Path(name)) is not None
            elif earlier != name:
                self._plan.moves.append((name, earlier))
        if undone:
            self.result.notes.append(f"undone and set aside: {counted(undone, 'later action file')}")

    def _plan_later_checkpoints(self) -> None:
        """Set the later checkpoints aside, since they depend on the output that is set aside."""
        later = [each.name for each in list_checkpoints(self._folder) if each.number > self._checkpoint.number]
        for name in later:
            self._set_aside(self._folder.name_of(self._folder.checkpoints / name))
        if later:
            self.result.notes.append(f"later checkpoints are set aside too: {', '.join(later)}")

    def _unpack_state(self) -> None:
        folder, disk, state = self._folder, self._disk, new_state(self._folder)
        log.debug("unpacking and checking %s in %s", self._saved, state)
        for shard, part in zip(folder.divided(len(self._parts)), self._parts, strict=True):
            target = state / shard.state.relative_to(folder.state)
            unpack_part(self._saved, shard.shard.number, part, target, disk)
            with contextlib.closing(LevelStore(target / shard.database.name)) as store:
                changes = changes_to_restore_filter(target / f"seen-{part.totals.pass_number}")
                store.write(changes | {SERIAL: b"%d" % self._next_serial(shard.shard.number, part)})
            disk.sync_folder(target / shard.database.name)
            if not shard.shard.is_alone:
                copy(folder.state / "format", target / "format", disk)
        if len(self._parts) > 1:
            disk.replace(state / folder.shards_file.name, [b"%d\n" % len(self._parts)])
        totals = merge_totals([part.totals for part in self._parts])
        disk.replace(state / "status.json", [msgspec.json.encode(Snapshot("stopped", totals=totals))])

    def _next_serial(self, number: int, part: CheckpointPart) -> int:
        """Choose a shard's next serial, so that no new WARC file takes the name of one that is set aside."""
        if len(self._serials_now) == len(self._parts):
            return max(part.serial, self._serials_now[number])
        after_the_files = (place_in_series(path.name)[1] + 1 for path in self._all_warcs())
        return max(part.serial, 0, *self._serials_now, *after_the_files)
