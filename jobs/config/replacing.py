"""Guards a crawl folder's job.yaml that was changed in place, as by the console, when another job file replaces it."""

import hashlib
import itertools
import logging
from collections.abc import Iterator

from toecrawl.engine.errors import JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.changes import changed_settings, section_of
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder

_SHOWN_SECTIONS = ("scope", "seeds", "politeness", "limits", "toe_threads", "processes")
"""The others may hold a secret, or are too long for a line."""
log = logging.getLogger(__name__)


def _digest(content: bytes) -> bytes:
    return hashlib.sha1(content).hexdigest().encode()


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


def _keep(old: bytes, new: bytes, folder: CrawlFolder, disk: Disk) -> None:
    names = (folder.path / f"job.replaced-{number}.yaml" for number in itertools.count(1))
    kept = next(path for path in names if not path.exists() or path.read_bytes() == old)
    disk.replace(kept, [old])
    log.warning(
        "the job that you named replaces %s: %s. The old file is kept as %s; "
        "to go on with a folder's own job, as the console changes it, name the folder",
        *(folder.job_file, "; ".join(_differences(old, new, folder)) or "its text changes", kept),
    )


def replace_job_file(folder: CrawlFolder, text: str, disk: Disk) -> None:
    """Write the copy of a job from elsewhere. The old file is kept, unless it is just the last such copy."""
    new, stamp = text.encode(), folder.state / "job.copied"
    old = folder.job_file.read_bytes() if folder.job_file.exists() else None
    last_copied = stamp.read_bytes() if stamp.exists() else None
    if old is not None and old != new and _digest(old) != last_copied:
        _keep(old, new, folder, disk)
    if old != new:
        disk.replace(folder.job_file, [new])
    if last_copied != _digest(new):
        disk.replace(stamp, [_digest(new)])
