"""Keeps a job's job.yaml in step with the crawler-beans.cxml that clients upload."""

import asyncio
import hashlib
import io

from toecrawl.engine.errors import JobError
from toecrawl.engine.util.textfile import as_text
from toecrawl.jobs.config.editor_check import JOB_FILE, JobRefused
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.heritrix.importing import Imported, import_job
from toecrawl.jobs.heritrix.xml_tree import is_xml
from toecrawl.jobs.manager.manager import JobManager
from toecrawl.webui.errors import Refusal
from toecrawl.webui.heritrix.job_files import BEANS, is_input, write_privately
from toecrawl.webui.heritrix.metadata import HeritrixMetadata, log_to_job, update_metadata
from toecrawl.webui.heritrix.starter import STARTER_BEANS


class Configuration:
    def __init__(self, manager: JobManager, name: str) -> None:
        self._manager, self._name = manager, name
        self._folder = CrawlFolder(manager.folder(name))

    @property
    def primary(self) -> str:
        is_imported = HeritrixMetadata.load(self._folder).imported is not None
        return BEANS if is_imported and (self._folder.path / BEANS).is_file() else JOB_FILE

    async def upload(self, path: str, content: bytes) -> list[str]:
        """Store a file, and return warnings. Files come in any order, so only `build` refuses an incomplete job."""
        folder = self._folder
        if not is_input(folder.path, path):
            raise Refusal(403, "a file needs a name such as seeds.txt or action/more.seeds, outside the crawl's output")
        if path in (BEANS, JOB_FILE):  # a client sends either kind to primaryConfigUrl
            if not is_xml(content):
                text = await asyncio.to_thread(lambda: as_text(io.BytesIO(content), path).read())
                warnings = await self._manager.save(self._name, text)
                update_metadata(folder, imported=None)
                return warnings
            path = BEANS
            update_metadata(folder, imported="")
        await asyncio.to_thread(write_privately, folder.path / path, [content])
        if path.startswith("action/"):
            return []
        update_metadata(folder, uploads=sorted({*HeritrixMetadata.load(folder).uploads, path}))
        return await self.try_import()

    async def try_import(self) -> list[str]:
        """Import the beans now if that can be done, so that the console shows the job. Returns warnings."""
        if self.primary != BEANS:
            return []
        if "stop" in (await self._manager.status(self._name)).actions:
            return ["the job is active, so this takes effect at its next launch"]
        try:
            return await self._import()
        except JobError as error:
            return [f"the job cannot be built yet: {error}"]

    async def build(self) -> None:
        """Import the beans, if the job comes from them, and check the job. Raises JobError if it is wrong."""
        if self.primary == BEANS:
            await self._import()
        verdict = await self._manager.check(self._name, self._manager.source(self._name))
        if verdict.problems:
            raise JobRefused(verdict)

    async def pauses_at_start(self) -> bool:
        return self.primary == BEANS and (await self._read_beans()).pauses_at_start

    async def _read_beans(self) -> Imported:
        if (content := (self._folder.path / BEANS).read_bytes()) == STARTER_BEANS:
            raise JobError(f"{BEANS} has not been filled in; upload it with a contact URL and seeds")
        return await asyncio.to_thread(import_job, content, BEANS, self._folder.path, known_as="")

    async def _import(self) -> list[str]:
        """Write job.yaml from the beans if they have changed. Until then, edits made in the console last."""
        imported = await self._read_beans()
        digest = hashlib.sha256(imported.text.encode()).hexdigest()
        if digest == HeritrixMetadata.load(self._folder).imported:
            return []
        warnings = await self._manager.save(self._name, imported.text)
        update_metadata(self._folder, imported=digest)
        warnings += [f"not carried over: {each}" for each in imported.left_out]
        log_to_job(self._folder, "WARNING", "\n".join(warnings))
        log_to_job(self._folder, "INFO", f"imported {BEANS}; settings not carried over: {len(imported.left_out)}")
        return warnings
