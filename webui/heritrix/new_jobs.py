"""The ways in which Heritrix's API makes a job."""

import asyncio
import logging
import os
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.manager.job_store import check_name
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.webui.heritrix.configuration import Configuration
from toecrawl.webui.heritrix.job_files import BEANS, inputs, named_files, write_privately
from toecrawl.webui.heritrix.metadata import HeritrixMetadata, update_metadata
from toecrawl.webui.heritrix.starter import BLANK_JOB, STARTER_BEANS

log = logging.getLogger(__name__)
_CHUNK = 1 << 20


def _copy_files(source: Path, target: Path, paths: list[str]) -> None:
    for path in paths:
        with (source / path).open("rb") as file:
            write_privately(target / path, iter(lambda: file.read(_CHUNK), b""))


async def create(manager: JobManager, name: str) -> None:
    folder = CrawlFolder(await manager.create_blank(name, BLANK_JOB))
    Disk().replace(folder.path / BEANS, [STARTER_BEANS])
    update_metadata(folder, imported="")


async def add(manager: JobManager, path: str) -> list[str]:
    """Copy a Heritrix job's configuration from elsewhere on this machine. Returns warnings."""
    if not os.path.isfile(Path(path, BEANS)):  # noqa: PTH113 - Path's own raises on a name that is too long
        raise JobError(f"{shown(path)} is not a folder with a {BEANS}, on the console's machine")
    source = Path(path).resolve()
    if source.parent == manager.root.resolve() and source.name not in manager.names():
        return await _adopt(manager, source.name)
    paths = sorted(await asyncio.to_thread(named_files, source))
    folder = CrawlFolder(await manager.create_blank(source.name, BLANK_JOB))
    update_metadata(folder, imported="", uploads=paths)
    await asyncio.to_thread(_copy_files, source, folder.path, paths)
    return await Configuration(manager, source.name).try_import()


async def rescan(manager: JobManager) -> list[str]:
    """Make jobs of the Heritrix job folders that have been put among the console's. Returns warnings."""
    warnings = []
    for beans in sorted(manager.root.glob(f"[!.]*/{BEANS}")):
        name = beans.parent.name
        if not CrawlFolder(beans.parent).job_file.exists():
            try:
                warnings += [f"{name}: {warning}" for warning in await _adopt(manager, name)]
            except (JobError, OSError) as error:
                warnings.append(f"{name}: {error}")
                log.warning("%s", printable(warnings[-1]))
    return warnings


async def _adopt(manager: JobManager, name: str) -> list[str]:
    check_name(name)
    folder = CrawlFolder(manager.root / name)
    if folder.path.is_symlink():
        raise JobError("a job's folder cannot be a symbolic link; add the folder that it leads to")
    update_metadata(folder, imported="", uploads=sorted(named_files(folder.path)))
    Disk().replace(folder.job_file, [BLANK_JOB.encode()])
    return await Configuration(manager, name).try_import()


async def copy(manager: JobManager, name: str, new_name: str) -> None:
    source = CrawlFolder(manager.folder(name))
    await manager.copy(name, new_name)
    folder, metadata = CrawlFolder(manager.folder(new_name)), HeritrixMetadata.load(source)
    paths = [path for path in inputs(source) if not (folder.path / path).exists()]
    await asyncio.to_thread(_copy_files, source.path, folder.path, paths)
    update_metadata(folder, imported=metadata.imported, uploads=metadata.uploads)
