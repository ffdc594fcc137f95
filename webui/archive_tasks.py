"""Work on a job's archive. Each task is a `toecrawl` command in its own process, so it cannot hold the console."""

import asyncio
import contextlib
import os
import sys
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from toecrawl.engine.errors import CrawlError, WrongState
from toecrawl.jobs.process import describe_exit

COMMANDS = {
    "check": ("completeness",),
    "render": ("completeness", "--render"),
    "patch": ("patch",),
    "pack": ("pack",),
}
_TASKS_AT_ONCE, _PICTURES_AT_ONCE = 2, 2
_PICTURE_SECONDS = 120
_ENDING_SECONDS = 20
_KEPT_LINES, _MAX_LINE = 100, 2000


@dataclass
class Run:
    """A command, and the last lines that it has printed."""

    kind: str
    lines: deque[str] = field(default_factory=lambda: deque(maxlen=_KEPT_LINES))
    status: int | None = None
    is_waiting: bool = True
    ended: float = 0.0

    async def follow(self, places: asyncio.Semaphore, *arguments: str) -> None:
        """Run the command once it has a place. Cancelling this ends it."""
        command = [sys.executable, "-P", "-u", "-m", "toecrawl", *arguments]
        environment = {name: value for name, value in os.environ.items() if name != "TOECRAWL_TOKEN"}
        async with places:
            self.is_waiting = False
            process = await asyncio.create_subprocess_exec(
                *command, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, env=environment, start_new_session=True
            )
            try:
                await self._read(process)
                self.status = await process.wait()
            finally:
                await _end(process)
        if self.status < 0:
            self.lines.append(f"error: its process {describe_exit(self.status)}")

    async def _read(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        rest = b""
        while piece := await process.stdout.read(1 << 16):
            *lines, rest = (rest[:_MAX_LINE] + piece).split(b"\n")
            self.lines.extend(line[:_MAX_LINE].decode(errors="replace") for line in lines)


async def _end(process: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
        try:
            await asyncio.wait_for(process.communicate(), _ENDING_SECONDS)
        except TimeoutError:
            process.kill()
    await process.wait()


class ArchiveTasks:
    """Each job's latest task, of which it has one at a time. They end with the console, and may all be run again."""

    def __init__(self) -> None:
        self.latest: dict[Path, Run] = {}
        self._running: dict[Path, asyncio.Task[None]] = {}
        self._places, self._browsers = asyncio.Semaphore(_TASKS_AT_ONCE), asyncio.Semaphore(_PICTURES_AT_ONCE)

    def start(self, folder: Path, kind: str) -> None:
        if folder in self._running:
            raise WrongState(f"the archive of {folder.name} is being worked on; wait for that, or cancel it")
        run = self.latest[folder] = Run(kind)
        self._running[folder] = asyncio.create_task(self._run(folder, run))
        self._running[folder].add_done_callback(lambda _: self._finish(folder, run))

    async def _run(self, folder: Path, run: Run) -> None:
        try:
            await run.follow(self._places, *COMMANDS[run.kind], "--", str(folder))
        except OSError as error:
            run.status = 1
            run.lines.append(f"error: its process could not start: {error.strerror}")

    def _finish(self, folder: Path, run: Run) -> None:
        del self._running[folder]
        run.ended = time.time()

    async def cancel(self, folder: Path) -> None:
        if task := self._running.get(folder):
            if not task.cancelling():
                task.cancel()
            await asyncio.wait([task])

    async def close(self, app: web.Application) -> None:
        await asyncio.gather(*map(self.cancel, list(self._running)))

    async def picture(self, folder: Path, url: str, at: str) -> tuple[bytes, list[str]]:
        """A PNG of an archived page, and what `replay` said of it. Raises CrawlError if there is none."""
        run = Run("picture")
        with tempfile.TemporaryDirectory(prefix="toecrawl-") as scratch:
            file = Path(scratch, "page.png")
            options = [f"--screenshot={file}", *([f"--at={at}"] if at else [])]
            try:
                async with asyncio.timeout(_PICTURE_SECONDS):
                    await run.follow(self._browsers, "replay", *options, "--", str(folder), *filter(None, [url]))
            except TimeoutError:
                advice = "if the archive is large, run `toecrawl index` on it first"
                raise CrawlError(f"the picture took over {_PICTURE_SECONDS} s; {advice}") from None
            if not file.exists():
                raise CrawlError(run.lines[-1].removeprefix("error: ") if run.lines else "no picture was taken")
            return await asyncio.to_thread(file.read_bytes), [line.removeprefix(f"{file}: ") for line in run.lines]
