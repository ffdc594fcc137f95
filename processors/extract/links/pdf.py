"""The `pdf_links` processor, which reads each PDF in a child process that can be killed."""

import asyncio
import json
import signal
import tempfile
from pathlib import Path
from typing import Self

from pydantic import model_validator

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.processors.extract.links.stage_links import is_content, stage_links
from toecrawl.processors.extract.parsers import pdf_reader
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for
from toecrawl.processors.extract.text.pdf import can_read_pdfs, copy_body, is_pdf, run_reader

MAX_SECONDS = 2 * pdf_reader.MAX_SECONDS
_MAX_PROCESSES = 2
_CUT_BY_EXIT_STATUS = {0: "", pdf_reader.TOO_MANY: "links", -signal.SIGKILL: "time", -signal.SIGXCPU: "time"}


def _collect(output: bytes, status: int, url: str) -> PageLinks:
    collector = Collector(seconds_for(len(output)))
    collector.take_all(map(json.loads, output.split(b"\n")[:-1]), (Hop.LINK, "pdf"), url)
    collector.cut = collector.cut or _CUT_BY_EXIT_STATUS.get(status, "malformed")
    return collector.found()


class PdfLinks(Processor):
    """Finds the clickable links of a PDF. It needs `toecrawl[pdf]`."""

    stage = Stage.EXTRACT

    class Settings(Processor.Settings):
        @model_validator(mode="after")
        def _is_installed(self) -> Self:
            if not can_read_pdfs():
                raise ValueError("pdf_links needs pypdf; install it with: pip install 'toecrawl[pdf]'")
            return self

    async def open(self) -> None:
        self._process_limit = asyncio.Semaphore(_MAX_PROCESSES)

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and is_pdf(curi)

    async def process(self, curi: CrawlURI) -> None:
        async with self._process_limit:
            with tempfile.TemporaryDirectory(dir=self.crawl.scratch) as folder:
                path = Path(folder, "document.pdf")
                if await self.offload(curi, copy_body, curi, path, heavy=True):
                    output, status = await run_reader(pdf_reader.__file__, path, MAX_SECONDS)
                    found = await self.offload(curi, _collect, output, status, curi.url, heavy=True)
                else:
                    found = PageLinks(cut="size")
        await stage_links(self, curi, found)
