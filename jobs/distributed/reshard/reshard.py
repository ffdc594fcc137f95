"""Changes the number of a crawl's shards.

The new shards are built beside the old ones. One change of `state/shards` switches over, so a kill leaves the crawl
whole in either layout, and the next reshard deletes what is left of the other.
"""

import contextlib
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.shard.partition import MAX_SHARDS
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.editing import with_values
from toecrawl.jobs.config.job import Job, load_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.distributed.reshard.drain import settle
from toecrawl.jobs.distributed.reshard.migrate import Division
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.state.placement import is_on_a_cluster

_LOCK_SECONDS = 30
"""For the shards of a killed run to be gone."""
_SHARD_FOLDER = re.compile(r"shard-\d+-of-(\d+)")


@dataclass
class Resharded:
    before: int
    notes: list[str] = field(default_factory=list)


def reshard(path: Path, count: int) -> Resharded:
    """Raises JobError for a wrong folder, number or job, and CrawlError if the crawl runs or cannot be divided."""
    folder = CrawlFolder(path)
    if not 1 <= count <= MAX_SHARDS:
        raise JobError(f"the number of shards must be from 1 to {MAX_SHARDS}, not {count}")
    if not folder.has_crawl:
        raise JobError(f"{path} holds no crawl; before a crawl begins, just set `processes` in its job file")
    with naming_the_file(folder), folder.locked():
        folder.check_format()
        with folder.database_locked():
            return _reshard(folder, count)


def _reshard(folder: CrawlFolder, count: int) -> Resharded:
    job, old = load_job(folder.job_file), folder.shards()
    if job.order.cluster or is_on_a_cluster(folder):
        raise CrawlError(
            f"{folder.path} is a crawl on a cluster, whose shards lie on the disks of its nodes; "
            "for another number of them, crawl into a new folder"
        )
    if not any((shard.database / "CURRENT").exists() for shard in old):
        raise JobError(f"{folder.path} has no shards yet; just set `processes` in {folder.job_file}")
    done = Resharded(len(old))
    try:
        if count == len(old):
            _set_processes(job, folder, count)
            return done
        _wait_for(old)
        _sweep(folder)
        checked = check_job(job, needs_secrets=False)
        division = Division(settle(old, checked, count), folder.divided(count), checked)
        division.run()
        # First, so that after a kill the next run tells of the number that was wanted, and how to get it.
        _set_processes(job, folder, count)
        _switch(folder, count)
    finally:
        _sweep(folder)
    done.notes += division.notes()
    return done


def _wait_for(shards: list[CrawlFolder]) -> None:
    """None can start while the whole folder is locked."""
    for shard in shards:
        with contextlib.nullcontext() if shard.shard.is_alone else shard.locked(_LOCK_SECONDS):
            if shard.has_crawl:
                shard.check_format()


def _set_processes(job: Job, folder: CrawlFolder, count: int) -> None:
    if job.document and job.order.processes != count:
        Disk().replace(folder.job_file, [with_values(job.document.text, {"processes": count}).encode()])


def _switch(folder: CrawlFolder, count: int) -> None:
    if count > 1:
        Disk().replace(folder.shards_file, [b"%d\n" % count])
    else:
        folder.shards_file.unlink()
        Disk().sync_folder(folder.state)


def _sweep(folder: CrawlFolder) -> None:
    """Delete every layout but the present one."""
    count = len(folder.shards())
    for name in [path.name for path in folder.state.iterdir()]:
        found = _SHARD_FOLDER.fullmatch(name)
        is_of_one = name == folder.database.name or name.startswith("seen-")
        if int(found[1]) != count if found else is_of_one and count > 1:
            shutil.rmtree(folder.state / name)
