"""The `pdf_links` processor, which reads each PDF in a child process that can be killed."""

import asyncio
import importlib.util
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from pydantic import model_validator

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.processors.extract.links.stage_links import is_content, stage_links
from toecrawl.processors.extract.parsers import pdf_reader
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, seconds_for

MAX_BYTES = 256 << 20
MAX_SECONDS = 2 * pdf_reader.MAX_SECONDS
_MAX_PROCESSES = 2
_CUT_BY_EXIT_STATUS = {0: "", pdf_reader.TOO_MANY: "links", -signal.SIGKILL: "time", -signal.SIGXCPU: "time"}


def _copy(curi: CrawlURI, path: Path) -> bool:
    """Copy the body to a file, since a PDF is read from its end. Returns False if it is too large."""
    with path.open("wb") as file:
        for piece in curi.stream():
            file.write(piece)
            if file.tell() > MAX_BYTES:
                return False
    return True


async def _read(path: Path) -> tuple[bytes, int]:
    """Run `pdf_reader` for its output and exit status. `-P` keeps its folder, with html.py, off its import path."""
    output = path.with_suffix(".links")
    with path.open("rb") as source, output.open("wb") as sink:
        reader = await asyncio.create_subprocess_exec(
            sys.executable, "-P", pdf_reader.__file__, stdin=source, stdout=sink, stderr=subprocess.DEVNULL
        )
    try:
        status = await asyncio.wait_for(reader.wait(), MAX_SECONDS)
    except TimeoutError:
        status = -signal.SIGKILL
    finally:
        if reader.returncode is None:
            reader.kill()
            await reader.wait()
    return output.read_bytes(), status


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
            if importlib.util.find_spec("pypdf") is None:
                raise ValueError("pdf_links needs pypdf; install it with: pip install 'toecrawl[pdf]'")
            return self

    async def open(self) -> None:
        self._process_limit = asyncio.Semaphore(_MAX_PROCESSES)

    def should_process(self, curi: CrawlURI) -> bool:
        return is_content(curi) and (curi.content_type == "application/pdf" or curi.body_start.startswith(b"%PDF-"))

    async def process(self, curi: CrawlURI) -> None:
        async with self._process_limit:
            with tempfile.TemporaryDirectory(dir=self.crawl.scratch) as folder:
                path = Path(folder, "document.pdf")
                if await self.offload(curi, _copy, curi, path, heavy=True):
                    output, status = await _read(path)
                    found = await self.offload(curi, _collect, output, status, curi.url, heavy=True)
                else:
                    found = PageLinks(cut="size")
        await stage_links(self, curi, found)
