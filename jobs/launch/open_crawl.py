"""Opens a crawl folder for a run: the whole crawl, or for a patch one shard alone."""

import contextlib
import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.frontier import Frontier
from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.run.controller import CrawlController
from toecrawl.engine.run.local_controller import LocalController
from toecrawl.engine.run.service import Service
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.recovery import Recovery
from toecrawl.engine.web.dns import Resolver
from toecrawl.engine.web.resolver import system_resolver
from toecrawl.jobs.config.copying import copy_job
from toecrawl.jobs.config.job import Job, load_job, parse_job
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.folder import CrawlFolder, file_errors
from toecrawl.jobs.rpc import serving
from toecrawl.jobs.runtime.open_shard import Environment, Mode, open_shard
from toecrawl.jobs.state.checkpoints.restore_plan import finish_restore
from toecrawl.jobs.state.committed import offline_store, require_database
from toecrawl.jobs.state.placement import check_placement
from toecrawl.jobs.state.reconcile import stored_name
from toecrawl.jobs.state.snapshots import read_snapshot, write_snapshot
from toecrawl.jobs.state.totals import merge_totals

DEFAULT_ROOT = Path("crawls")
log = logging.getLogger(__name__)
_PATIENCE = 30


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
    return path == home.job_file and home.was_crawled


def check_job_file(path: Path, edited: Job | None = None) -> CheckedJob:
    return check_job(edited or load_job(path), path.parent.resolve().name if _is_a_copy(path) else path.stem)


def assemble(
    checked: CheckedJob,
    path: Path | None,
    environment: Environment,
    *,
    pass_number: int | None = 1,
    is_full: bool = False,
) -> CrawlController:
    """Lock the crawl folder, copy the job into it, and open its one shard or the coordinator of its shards.

    A new pass begins if the crawl is not yet at `pass_number`, or if that is None. With `is_full`, it skips nothing.
    """
    order, disk = checked.job.order, environment.disk
    folder = CrawlFolder(path or DEFAULT_ROOT / str(order.name))
    finish_restore(folder)
    checked.load_seeds(folder)
    warnings = checked.warnings
    with contextlib.ExitStack() as resources:
        with file_errors(folder):
            folder.require_state()
            _refuse_foreign_job(checked.job, folder)
            folder.lock_and_prepare(resources, disk)
            count = count_shards(order, folder)
            if count == 1:
                disk.make_folder(folder.database)
                store = resources.enter_context(contextlib.closing(environment.open_store(folder.database)))
                Recovery(folder.path, store, folder.shard).check()
                if checked.has_default_name:
                    order.name = stored_name(store) or order.name
            elif environment.wrap_frontier:
                raise JobError("a crawl in several processes cannot be given a frontier")
            text = copy_job(checked, folder, disk)
            checked.seeds.save_survey(folder, disk)
        for warning in warnings:
            log.warning("%s", warning)
        if count == 1:
            copy = _stored_job(checked, text, folder)
            return open_shard(
                Mode.SINGLE,
                checked,
                folder,
                store,
                environment,
                resources,
                pass_number=pass_number,
                is_full=is_full,
                stored_job=copy,
            )
        from toecrawl.jobs.distributed.open_coordinator import open_coordinator  # slow, and most crawls have one shard

        with file_errors(folder):
            return open_coordinator(checked, folder, count, pass_number, is_full, environment, resources)


def _stored_job(checked: CheckedJob, text: str, folder: CrawlFolder) -> Job:
    """The job as the folder has it, with paths that mean the same from one run to the next."""
    if checked.job.document and checked.job.document.text == text:
        return Job(checked.job.order, folder.path)
    return parse_job(text, str(folder.job_file), folder.path)


def _refuse_foreign_job(job: Job, folder: CrawlFolder) -> None:
    """Refuse a folder that has a job.yaml but no crawl: that is someone's own file, and must not be replaced."""
    if folder.job_file.exists() and not folder.has_crawl:
        source = Path(job.document.name) if job.document else None
        if not (source and source.exists() and source.samefile(folder.job_file)):
            raise JobError(f"{folder.path} is not a crawl folder, but has a job.yaml of its own; choose another")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_shards(order: CrawlOrder, folder: CrawlFolder) -> int:
    """How many shards to run. A crawl that has begun keeps its number, which decided where each site's URLs lie."""
    wanted = order.cluster.shards if order.cluster else order.processes
    if not folder.shards_file.exists():
        require_database(folder)
    has_begun = folder.shards_file.exists() or folder.has_database
    check_placement(folder, order.cluster is not None, has_begun)
    if not has_begun:
        return _cores() if wanted == "auto" else wanted
    count = len(folder.shards())
    if order.cluster and wanted != count:
        log.warning("not applied: cluster.shards stays %d, not %d, as long as the crawl folder lasts", count, wanted)
    elif wanted not in ("auto", count):
        log.warning(
            "not applied: processes stays %d, not %d; to change it, stop the crawl and run: toecrawl reshard %s %d",
            *(count, wanted, folder.path, wanted),
        )
    return count


def open_alone(checked: CheckedJob, shard: CrawlFolder, environment: Environment) -> LocalController:
    """Open one shard in this process, while no other runs. Links for the others wait in its outbox."""
    whole = CrawlFolder(shard.path)
    with contextlib.ExitStack() as resources, file_errors(shard):
        for folder in (whole, shard):
            if shard not in whole.shards():
                raise CrawlError(f"the shards of {whole.path} have just been changed; run this again")
            folder.lock_and_prepare(resources, environment.disk)
        store = resources.enter_context(contextlib.closing(environment.open_store(shard.database)))
        checked.job.order.name = stored_name(store) or checked.job.order.name
        checked.load_seeds(shard)
        environment = replace(environment, last_services=[_CoordinatorStandIn, *environment.last_services])
        return open_shard(Mode.ALONE, checked, shard, store, environment, resources)


class _CoordinatorStandIn(Service):
    """Does what the missing shard server and coordinator would: answers readers, and saves the crawl's totals."""

    def __init__(self, controller: LocalController) -> None:
        self._controller = controller
        self._own = CrawlFolder(controller.crawl.folder, controller.crawl.shard)

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        return serving(self._own, {"committed_lengths": self._controller.handlers["committed_lengths"]})

    def ended(self) -> None:
        # From the stores, since a shard that was killed, restored or newly made has no true snapshot.
        whole, parts = CrawlFolder(self._own.path), [self._controller.statistics]
        for shard in whole.shards():
            if shard != self._own and shard.database.exists():
                with offline_store(shard, _PATIENCE) as store:
                    parts.append(Statistics.load(store))
        snapshot = read_snapshot(whole)
        snapshot.totals = merge_totals(parts)
        write_snapshot(whole, snapshot)
