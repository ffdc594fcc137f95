"""Packs a job with the files that it names, and sends them to the nodes."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

from toecrawl.engine.order.secrets import KEPT, REFERENCE
from toecrawl.engine.storage.disk import Disk
from toecrawl.jobs.config.copying import copy_job
from toecrawl.jobs.config.validate import CheckedJob
from toecrawl.jobs.distributed.ray.node_disk import outdated_files, write_piece
from toecrawl.jobs.distributed.ray.nodes import Node
from toecrawl.jobs.file_io import digest_of
from toecrawl.jobs.folder import CrawlFolder

PIECE = 8 << 20


class JobBundle:
    """A self-contained copy of a job, which no edit changes while it is sent."""

    def __init__(self, checked: CheckedJob, scratch: Path, seeds_survey: Path | None = None) -> None:
        copy = CrawlFolder(Path(tempfile.mkdtemp(dir=scratch)))
        weakref.finalize(self, shutil.rmtree, copy.path, ignore_errors=True)
        copy_job(checked, copy, Disk())
        if seeds_survey and seeds_survey.exists():
            copy.state.mkdir(exist_ok=True)
            shutil.copyfile(seeds_survey, copy.seeds_survey)
        # The job goes last, so that it never names a file that is not there.
        paths = sorted(filter(Path.is_file, copy.path.rglob("*")), key=lambda path: path == copy.job_file)
        self._path = copy.path
        self._digests = {str(path.relative_to(copy.path)): digest_of(path) for path in paths}
        named = REFERENCE.findall(repr(checked.job.document.data)) if checked.job.document else []
        named += [KEPT + name for name in named]
        self.secrets = {name: os.environ[name] for name in named if name in os.environ}
        """The environment variables that the job names. They go to a shard's memory, and are not among the files."""

    async def send(self, node: Node, folder: Path) -> None:
        for name in await node.run(outdated_files, folder, self._digests):
            with (self._path / name).open("rb") as file:
                for offset in range(0, os.fstat(file.fileno()).st_size + 1, PIECE):
                    data = file.read(PIECE)
                    await node.run(write_piece, folder / name, offset, data, len(data) < PIECE)
