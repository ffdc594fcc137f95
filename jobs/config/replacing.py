"""Keeps a job.yaml or an input that was changed in its crawl folder, as by the console, when a copy replaces it."""

import filecmp
import hashlib
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.changes import changed_settings, section_of
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.file_io import chunks_of, digest_of
from toecrawl.jobs.folder import CrawlFolder

_SHOWN_SECTIONS = ("scope", "seeds", "politeness", "limits", "toe_threads", "processes")
"""The others may hold a secret, or are too long for a line."""
_ADVICE = "to go on with a folder's own job, as the console changes it, name the folder"
log = logging.getLogger(__name__)


def _differences(old: bytes, new: bytes, folder: CrawlFolder) -> Iterator[str]:
    try:
        orders = [parse_job(content, folder.job_file.name, folder.path).order for content in (old, new)]
    except JobError:
        return
    for key, before, after in changed_settings(*orders):
        if section_of(key) not in _SHOWN_SECTIONS or key == "scope.rules":
            yield f"{key} changes"
        elif isinstance(before, list) and isinstance(after, list):
            lost = set(before) - set(after)
            yield f"{key} loses {shown(sorted(lost))}" if lost else f"{key} changes"
        else:
            yield f"{key} goes from {shown(before)} to {shown(after)}"


def _stamp(folder: CrawlFolder, path: Path) -> Path:
    """The file that holds the digest of what was last copied to `path`."""
    return folder.state / "copied" / hashlib.sha1(folder.name_of(path).encode()).hexdigest()


def _keep_if_changed_in_place(folder: CrawlFolder, path: Path, disk: Disk) -> Path | None:
    """Save a file that is about to be replaced, unless it is just the last copy. Returns where."""
    stamp, digest = _stamp(folder, path), digest_of(path)
    if stamp.exists() and stamp.read_text() == digest:
        return None
    names = (path.with_stem(f"{path.stem}.replaced-{number}") for number in itertools.count(1))
    kept = next(each for each in names if not each.exists() or digest_of(each) == digest)
    disk.replace(kept, chunks_of(path))
    return kept


def _note_copy(folder: CrawlFolder, path: Path, disk: Disk) -> None:
    stamp, digest = _stamp(folder, path), digest_of(path)
    if not (stamp.exists() and stamp.read_text() == digest):
        disk.replace(stamp, [digest.encode()])


def replace_job_file(folder: CrawlFolder, text: str, disk: Disk) -> None:
    """Write the copy of a job from elsewhere."""
    path, new = folder.job_file, text.encode()
    old = path.read_bytes() if path.exists() else None
    if old is not None and old != new and (kept := _keep_if_changed_in_place(folder, path, disk)):
        differences = "; ".join(_differences(old, new, folder)) or "its text changes"
        message = "the job that you named replaces %s: %s. The old file is kept as %s; %s"
        log.warning(message, path, differences, kept, _ADVICE)
    if old != new:
        disk.replace(path, [new])
    _note_copy(folder, path, disk)


def replace_input(folder: CrawlFolder, source: Path, path: Path, disk: Disk) -> None:
    """Write the copy of a file that a job names."""
    is_the_same = path.exists() and filecmp.cmp(source, path, shallow=False)
    if is_the_same and (_stamp(folder, path).exists() or source.samefile(path)):
        return
    if not is_the_same:
        if path.exists() and (kept := _keep_if_changed_in_place(folder, path, disk)):
            log.warning("%s replaces %s, which differs. The old file is kept as %s; %s", source, path, kept, _ADVICE)
        disk.replace(path, chunks_of(source))
    _note_copy(folder, path, disk)
