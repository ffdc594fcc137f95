"""The output files of a repair: how far each can be read, and the plan that cuts, closes and replaces them."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.storage.recovery import OPEN, may_share_warcs, place_in_series, read_range, size_of, writer_of
from toecrawl.jobs.config.problems import counted
from toecrawl.jobs.file_io import restrict
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.repair.diagnosis import OldShard
from toecrawl.jobs.launch.repair.rewriting import Rewriter
from toecrawl.jobs.output.archive.extent import CommittedFile, warc_files, whole_length
from toecrawl.jobs.state.checkpoints.parts import read_part
from toecrawl.jobs.state.checkpoints.restore import DISCARDED_STATE, unused_folder
from toecrawl.jobs.state.checkpoints.restore_plan import RestorePlan, new_state
from toecrawl.jobs.state.checkpoints.store import list_checkpoints

_OF_ITEMS = re.compile(r"[a-z0-9_]+(-\d+)?\.jsonl")
_OF_A_CLUSTER = ("cluster.json", "collected.json")
_OLD_STATE = ("leveldb", "seen-*", "shard-*", *_OF_A_CLUSTER)


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _refuse_shared(folder: CrawlFolder, warcs: Sequence[Path]) -> None:
    """Other crawls' pages would be taken for this one's, and their open files would be closed."""
    if not may_share_warcs(folder.path):
        return
    names = {path.name.removesuffix(OPEN) for path in warcs if place_in_series(path.name)[1] >= 0}
    prefixes = {name.rpartition(f"-{place_in_series(name)[0]}-")[0] for name in names}
    numbers = {(writer_of(name), place_in_series(name)[1]) for name in names}
    if len(prefixes) > 1 or len(numbers) < len(names):
        raise CrawlError(
            f"{folder.path / 'warcs'} seems to hold the files of several crawls; "
            "put a plain folder in its place, move or link this crawl's files into that, and run this again"
        )


class FileChanges:
    def __init__(self, folder: CrawlFolder, shards: Sequence[OldShard]) -> None:
        self._folder, self._disk = folder, Disk()
        self._work, self._set_aside = folder.restore_plan.parent, unused_folder(folder, "repair")
        self._aside = self._work / "aside"
        """What is to be set aside, as copies, so that every step of the plan may be repeated."""
        self.plan = RestorePlan("", [], {}, [])
        committed = {name: length for old in shards for name, length in old.lengths.items()}
        warcs, logs = warc_files(folder), folder.parts_of(CRAWL_LOG)
        _refuse_shared(folder, warcs)
        items = [path for path in sorted(folder.path.glob("items/*")) if _OF_ITEMS.fullmatch(path.name)]
        if all(old.is_exact for old in shards):  # a file that no store knows is someone else's
            items = [path for path in items if folder.name_of(path) in committed]
        self.lengths: dict[str, int] = {}
        """How much of each file counts. After `prepare`, the new lengths of those that may grow."""
        for path in {*warcs, *logs, *items, *folder.parts_of(SCOPE_LOG), *(folder.path / name for name in committed)}:
            if path.is_file():
                self.lengths[folder.name_of(path)] = self._length_of(path, committed.get(folder.name_of(path)))
        self.warcs, self.logs, self.items = ([self._part(path) for path in paths] for paths in (warcs, logs, items))

    def _length_of(self, path: Path, committed: int | None) -> int:
        if path.suffix == OPEN and path.with_suffix("").exists():  # a copy of the folder caught it under both names
            return 0
        if committed is not None and committed <= size_of(path):
            return committed
        return whole_length(path) if path.parent.name in ("warcs", "logs", "items") else size_of(path)

    def _part(self, path: Path) -> CommittedFile:
        return CommittedFile(path, self.lengths.get(self._folder.name_of(path), 0))

    def prepare(self, rewriter: Rewriter, done: list[str], notes: list[str]) -> None:
        """Plan the changes to the output, and say what they are."""
        for name, length in sorted(self.lengths.items()):
            self._cut(name, length, done)
        for name in rewriter.changed_files():
            self._rewrite(name, rewriter)
            if rewriter.added[name]:
                done.append(f"rebuilt {counted(rewriter.added[name], 'line')} of {name}")
            if rewriter.dropped[name]:
                done.append(f"set aside {counted(rewriter.dropped[name], 'line')} of {name}")
        for name in [name for name in self.lengths if name.startswith("warcs/")]:
            length = self.lengths.pop(name)
            if name.endswith(OPEN) and length:
                self.plan.moves.append((name, name.removesuffix(OPEN)))
            elif name.endswith(OPEN):
                self.plan.discards.append(name)
        self._set_checkpoints_aside(rewriter.first_changes, notes)

    def _cut(self, name: str, length: int, done: list[str]) -> None:
        path = self._folder.path / name
        if (size := size_of(path)) > length:
            self._disk.replace(self._aside / f"{name}.cut", read_range(path, length, size))
            self.plan.cuts[name] = length
            done.append(f"set aside the unfinished end of {name}: {counted(size - length, 'byte')}")

    def _rewrite(self, name: str, rewriter: Rewriter) -> None:
        new, dropped = self._work / "new" / name, self._aside / f"{name}.dropped"
        self._disk.make_folder(dropped.parent)
        with dropped.open("wb") as file:
            self._disk.replace(new, rewriter.rewritten(name, self._part(self._folder.path / name), file))
            file.flush()
            self._disk.sync(file.fileno())
        if not size_of(dropped):
            dropped.unlink()
        self._disk.sync_folder(dropped.parent)
        self.plan.cuts.pop(name, None)
        self.plan.moves.append((self._folder.name_of(new), name))
        self.lengths[name] = size_of(new)

    def _set_checkpoints_aside(self, first_changes: dict[str, int], notes: list[str]) -> None:
        """A checkpoint holds the lengths that files had, so it is of no use once one has changed before its length."""
        for checkpoint in list_checkpoints(self._folder):
            path = self._folder.checkpoints / checkpoint.name
            try:
                parts = [read_part(path, number) for number in range(checkpoint.shards)]
            except CrawlError:
                continue
            if any(first_changes.get(name, length) < length for part in parts for name, length in part.lengths.items()):
                name = self._folder.name_of(path)
                self.plan.moves.append((name, self._folder.name_of(self._set_aside / name)))
                notes.append(
                    f"the checkpoint {checkpoint.name} no longer fits the output, and is set aside; make a new one"
                )

    def set_old_state_aside(self) -> None:
        target = self._aside / "state"
        for path in [path for pattern in _OLD_STATE for path in self._folder.state.glob(pattern)]:
            self._disk.make_folder(target)
            restrict(target, 0o700)  # it holds cookies
            if path.is_dir():
                shutil.copytree(path, target / path.name, copy_function=_link_or_copy)
            else:
                _link_or_copy(path, target / path.name)

    def finish_plan(self) -> Path | None:
        """Complete the plan once the new state is ready. Returns the folder of what is set aside, if anything is."""
        folder = self._folder
        replaced = {piece.name for piece in new_state(folder).iterdir()}
        old = (path for pattern in (*DISCARDED_STATE, *_OF_A_CLUSTER) for path in folder.state.glob(pattern))
        self.plan.discards += [folder.name_of(path) for path in old if path.name not in replaced]
        pieces = [piece for piece in self._aside.glob("*") if any(piece.iterdir())]
        self.plan.moves[:0] = [
            (folder.name_of(piece), folder.name_of(self._set_aside / piece.name)) for piece in pieces
        ]
        is_used = any(target.startswith(folder.name_of(self._set_aside)) for _, target in self.plan.moves)
        return self._set_aside if is_used else None
