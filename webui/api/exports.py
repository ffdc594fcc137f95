"""An export as a download. The command line makes it in a process of its own, so it does not slow the console."""

import asyncio
import contextlib
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

from aiohttp import hdrs, web

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.duplicates import count_duplicates
from toecrawl.jobs.output.items.files import item_file
from toecrawl.jobs.process import describe_exit
from toecrawl.webui.api.routing import BYTES

_PIECE = 1 << 16
_BAD_USAGE = 2


async def _end(process: Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
    await process.communicate()


async def _raise_if_failed(process: Process) -> None:
    _, errors = await process.communicate()
    if status := process.returncode:
        message = errors.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("error: ")
        raise (JobError if status == _BAD_USAGE else CrawlError)(message or describe_exit(status))


class _Output(web.StreamResponse):
    def __init__(self, process: Process, first: bytes, filename: str) -> None:
        disposition = f'attachment; filename="{filename}"'
        super().__init__(headers={hdrs.CONTENT_TYPE: BYTES, hdrs.CONTENT_DISPOSITION: disposition})
        self._process, self._first = process, first

    async def prepare(self, request: web.BaseRequest) -> None:
        assert self._process.stdout
        try:
            await super().prepare(request)
            await self.write(self._first)
            while piece := await self._process.stdout.read(_PIECE):
                await self.write(piece)
            await _raise_if_failed(self._process)
        except (JobError, CrawlError) as error:
            # The connection is dropped, so that half a file cannot pass for a whole one.
            if request.transport:
                request.transport.abort()
            raise ConnectionResetError from error
        finally:
            await _end(self._process)


async def _start(module: str, arguments: list[str]) -> Process:
    command = [sys.executable, "-P", "-m", module, *(argument.replace("\0", " ") for argument in arguments)]
    return await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)


async def run_module(module: str, arguments: list[str]) -> None:
    """Run a module in a process of its own, and raise its error if it fails."""
    process = await _start(module, arguments)
    try:
        await _raise_if_failed(process)
    finally:
        await _end(process)


async def download_of(arguments: list[str], filename: str) -> web.StreamResponse:
    """Start a command, and return its output once the first bytes have come: any refusal comes before those."""
    process = await _start("toecrawl", arguments)
    assert process.stdout
    try:
        if not (first := await process.stdout.read(_PIECE)):
            await _raise_if_failed(process)
    except BaseException:
        await _end(process)
        raise
    return _Output(process, first, filename)


async def export_response(
    folder: Path, kind: str, format_name: str, pass_number: int | None, duplicates: bool
) -> web.StreamResponse:
    items = await item_file(CrawlFolder(folder), kind)
    left_out = 0 if duplicates else await asyncio.to_thread(count_duplicates, items, pass_number)
    options = [f"--format={format_name}", *([f"--pass={pass_number}"] if pass_number else [])]
    options += ["--duplicates"] if duplicates else []
    response = await download_of(["export", *options, "--", str(folder), kind], f"{kind}.{format_name}")
    response.headers["Duplicates-Left-Out"] = str(left_out)
    return response
