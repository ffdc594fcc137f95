"""The Ray actor that runs a job's extract stage on the pages that it is handed."""

import asyncio
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue

from toecrawl.engine.run.chain import ERROR_LOG
from toecrawl.engine.storage.staging import Staged
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.offline_extract import rerun
from toecrawl.jobs.launch.ray_extract.pages import Page
from toecrawl.jobs.output.saved_pages import SavedPage

Result = tuple[str | None, Staged]


class Extractor:
    """`rerun` asks for pages, whereas an actor is given them, so it runs in a thread."""

    def __init__(self) -> None:
        self._batches = SimpleQueue[list[Page] | None]()
        self._done = SimpleQueue[Exception | None]()
        self._results: list[Result] = []

    def open(self, path: Path, name: str) -> None:
        checked = check_job(load_job(CrawlFolder(path).job_file), name, needs_secrets=False)
        threading.Thread(target=self._run, args=(checked, path), daemon=True).start()

    def take(self, batch: list[Page] | None) -> list[Result]:
        """None says that there are no more."""
        self._batches.put(batch)
        if error := self._done.get():
            self._done.put(error)  # for the batches that are already on their way
            raise error
        results, self._results = self._results, []
        return results

    def _pages(self) -> Iterator[SavedPage]:
        while batch := self._batches.get():
            yield from (page.unpacked() for page in batch)
            self._done.put(None)

    def _receive(self, source: str | None, staged: Staged) -> None:
        shown = Staged(items=staged.items, rows=staged.rows, failed_processors=staged.failed_processors)
        shown.records = [record for record in staged.records if record[0] == ERROR_LOG]
        self._results.append((source, shown))

    def _run(self, checked: CheckedJob, path: Path) -> None:
        try:
            asyncio.run(rerun(checked, self._pages(), path, self._receive))
        except Exception as error:
            self._done.put(error)
        else:
            self._done.put(None)
