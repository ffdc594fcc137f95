"""The Ray actor that runs a job's extract stage, and the form in which saved pages are sent to it."""

import asyncio
import logging
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple, Self

from multidict import CIMultiDict

from toecrawl.engine.link_requests import as_archived, take_archived
from toecrawl.engine.run.chain import ERROR_LOG
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warc.renderings import RENDERED, show_rendering
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.codings import read_at_most
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import CheckedJob, check_job
from toecrawl.jobs.file_io import by_size
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.launch.offline_extract import rerun
from toecrawl.jobs.output.saved_pages import SavedPage

MAX_PAYLOAD = 256 << 20
log = logging.getLogger(__name__)
Result = tuple[str | None, Staged]


class PackedPage(NamedTuple):
    source: str
    url: str
    hops: str
    via: str
    seed: str
    fetched: float | None
    status: int
    head: bytes
    headers: list[tuple[str, str]]
    payload: bytes
    rendered: str | None = None
    link_request: str = ""

    @classmethod
    def packed(cls, page: SavedPage) -> Self:
        source, curi = page
        assert curi.capture
        headers = [(str(name), value) for name, value in curi.headers.items()]
        payload, is_cut = read_at_most(curi.capture.payload, MAX_PAYLOAD)
        if is_cut:
            log.warning(
                "%s: only its first %d MiB are sent to the cluster; extract it without --ray",
                curi.url,
                MAX_PAYLOAD >> 20,
            )
        response = curi.status, curi.capture.head, headers, payload
        rendered = curi.text if RENDERED in curi.annotations else None
        way = curi.url, curi.hops, curi.via, curi.seed
        return cls(source, *way, curi.fetch_started, *response, rendered, as_archived(curi))

    def unpacked(self) -> SavedPage:
        curi = CrawlURI(self.url, self.hops, self.via, self.seed)
        curi.fetch_started = self.fetched
        take_archived(curi, self.link_request)
        capture = Capture.synthetic(self.status, {}, self.payload)
        capture.head, capture.headers = self.head, CIMultiDict(self.headers)  # they need not be UTF-8
        curi.receive(capture)
        show_rendering(curi, self.rendered)
        return SavedPage(self.source, curi)


def in_batches(pages: Iterable[SavedPage], most_pages: int, most_bytes: int) -> Iterator[list[PackedPage]]:
    return by_size(map(PackedPage.packed, pages), lambda page: len(page.payload), most_bytes, most_pages)


class Extractor:
    """The actor. It runs `rerun` in a thread, since `rerun` asks for its pages whereas an actor is given them."""

    def __init__(self) -> None:
        self._batches = SimpleQueue[list[PackedPage] | None]()
        self._done = SimpleQueue[Exception | None]()
        self._results: list[Result] = []

    def open(self, path: Path, name: str) -> None:
        checked = check_job(load_job(CrawlFolder(path).job_file), name, needs_secrets=False)
        threading.Thread(target=self._run, args=(checked, path), daemon=True).start()

    def take(self, batch: list[PackedPage] | None) -> list[Result]:
        """Process a batch and return its results. A batch of None says that there are no more pages."""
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
