"""An export as a download. `toecrawl export` makes it in a process of its own, so it does not slow the console."""

import asyncio
import contextlib
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

from aiohttp import hdrs, web

from toecrawl.engine.errors import CrawlError, JobError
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


async def export_response(folder: Path, kind: str, format_name: str, pass_number: int | None) -> web.StreamResponse:
    """Start an export, and return its download once the first bytes have come: any refusal comes before those."""
    options = [f"--format={format_name}", *([f"--pass={pass_number}"] if pass_number else [])]
    command = [sys.executable, "-P", "-m", "toecrawl", "export", *options, "--", str(folder), kind]
    process = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    assert process.stdout
    try:
        if not (first := await process.stdout.read(_PIECE)):
            await _raise_if_failed(process)
    except BaseException:
        await _end(process)
        raise
    return _Output(process, first, f"{kind}.{format_name}")
