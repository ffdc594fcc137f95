"""From a job and a folder to a CrawlController that is ready to run."""

import contextlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.web.dns import Resolver, system_resolver
from toecrawl.jobs.config.copying import copy_job
from toecrawl.jobs.config.job import Job, load_job, parse_job
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.distributed.shard_count import count_shards
from toecrawl.jobs.folder import CrawlFolder, naming_the_file
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.state.checkpoints.restore_plan import finish_restore
from toecrawl.jobs.state.reconcile import stored_name

DEFAULT_ROOT = Path("crawls")
log = logging.getLogger(__name__)


def open_crawl(
    job: CrawlOrder | str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    again: bool = False,
    resolver: Resolver = system_resolver,
    frontier: Callable[[Frontier], Frontier] | None = None,
) -> CrawlController:
    """Open a crawl of an order, a job file or a crawl folder, in `folder` or else `crawls/NAME`. An old one resumes.

    `again` begins a new pass. `resolver` replaces DNS.
    `frontier` is given the standard Frontier and returns the one to use.
    Raises JobError if the job is wrong, and CrawlError if the folder is in use or damaged.
    """
    path = None if folder is None else Path(folder)
    if isinstance(job, CrawlOrder):
        checked = check_job(Job(job.model_copy(), Path()))
    else:
        job_file, path = locate(Path(job), path)
        checked = check_job_file(job_file)
    return assemble(checked, path, Environment(resolver, wrap_frontier=frontier), pass_number=None if again else 1)


def locate(path: Path, folder: Path | None) -> tuple[Path, Path | None]:
    """The job file and crawl folder that are meant. A crawl folder, or the job.yaml in one, goes on where it is."""
    if os.path.isdir(path):  # noqa: PTH112
        if not os.path.isfile(CrawlFolder(path).job_file):  # noqa: PTH113
            raise JobError(f"{path} is a folder without a job.yaml; name a job file or a crawl folder")
        path = CrawlFolder(path).job_file
    return path, folder or (path.parent if _is_a_copy(path) else None)


def _is_a_copy(path: Path) -> bool:
    home = CrawlFolder(path.parent)
    return path == home.job_file and home.has_crawl


def check_job_file(path: Path) -> CheckedJob:
    return check_job(load_job(path), path.parent.resolve().name if _is_a_copy(path) else path.stem)


def assemble(
    checked: CheckedJob, path: Path | None, environment: Environment, *, pass_number: int | None = 1
) -> CrawlController:
    """Lock the crawl folder, copy the job into it, and open its one shard or the coordinator of its shards.

    A new pass begins if the crawl is not yet at `pass_number`, or if that is None.
    """
    order, disk = checked.job.order, environment.disk
    folder = CrawlFolder(path or DEFAULT_ROOT / str(order.name))
    finish_restore(folder)
    checked.load_seeds(folder)
    warnings = checked.warnings
    with contextlib.ExitStack() as resources:
        with naming_the_file(folder):
            _refuse_foreign_job(checked.job, folder)
            folder.take_over(resources, disk)
            count = count_shards(order, folder)
            if count == 1:
                disk.make_folder(folder.database)
                store = resources.enter_context(contextlib.closing(environment.open_store(folder.database)))
                if checked.has_default_name:
                    order.name = stored_name(store) or order.name
            elif environment.wrap_frontier:
                raise JobError("a crawl in several processes cannot be given a frontier")
            text = copy_job(checked, folder, disk)
            checked.seeds.save_survey(folder, disk)
        for warning in warnings:
            log.warning("%s", warning)
        if count == 1:
            copy = _the_copy(checked, text, folder)
            return open_shard(
                Mode.SINGLE, checked, folder, store, environment, resources, pass_number=pass_number, stored_job=copy
            )
        from toecrawl.jobs.distributed.open_coordinator import open_coordinator  # slow, and most crawls have one shard

        with naming_the_file(folder):
            return open_coordinator(checked, folder, count, pass_number, environment, resources)


def _the_copy(checked: CheckedJob, text: str, folder: CrawlFolder) -> Job:
    """The job as the folder has it, with paths that mean the same from one run to the next."""
    if checked.job.document and checked.job.document.text == text:
        return Job(checked.job.order, folder.path)
    return parse_job(text, str(folder.job_file), folder.path)


def _refuse_foreign_job(job: Job, folder: CrawlFolder) -> None:
    """A job.yaml in a folder without a crawl is someone's own file, which the copy must not replace."""
    if folder.job_file.exists() and not folder.has_crawl:
        source = Path(job.document.name) if job.document else None
        if not (source and source.exists() and source.samefile(folder.job_file)):
            raise JobError(f"{folder.path} is not a crawl folder, but has a job.yaml of its own; choose another")
