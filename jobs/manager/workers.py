"""The manager's worker processes. Users' code runs only in these, so it cannot take the manager down."""

import asyncio
import contextlib
import logging
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path
from typing import Any, TypeVar

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.process import describe_exit
from toecrawl.jobs.rpc import request_line, result_of

T = TypeVar("T")
log = logging.getLogger(__name__)
RUN_LOG = "logs/run.log"
QUERY_SECONDS = 60
_COMMANDS = ("check", "change", "reshard")
# -P keeps the working folder, which may hold anything, off the module path.
_WORKER = (sys.executable, "-P", "-u", "-m", "toecrawl.jobs.launch.worker")


async def _start_worker(*arguments: str | Path, stdout: Any, stderr: Any) -> asyncio.subprocess.Process:
    environment = {name: value for name, value in os.environ.items() if name != "TOECRAWL_TOKEN"}
    return await asyncio.create_subprocess_exec(
        *_WORKER, *arguments, stdin=PIPE, stdout=stdout, stderr=stderr, env=environment, start_new_session=True
    )


async def start_crawl(
    folder: CrawlFolder, pass_number: int, paused: bool, is_full: bool = False
) -> asyncio.subprocess.Process:
    """Start a worker that runs a pass. It stops when its standard input closes, so it cannot outlive the manager."""
    path = folder.path / RUN_LOG
    path.parent.mkdir(exist_ok=True)
    flags = ["paused"] * paused + ["full"] * is_full
    if log.isEnabledFor(logging.DEBUG):
        flags.append("verbose")
    with path.open("ab") as file:
        return await _start_worker("crawl", folder.path.absolute(), str(pass_number), *flags, stdout=file, stderr=file)


async def ask_worker(path: Path, name: str, kind: type[T], /, **arguments: Any) -> T:
    """Answer an offline query, about a folder in which no crawl runs, in a short-lived worker."""
    log.debug("%s: starting a worker for the query %s", path.name, name)
    worker = await _start_worker(name if name in _COMMANDS else "answer", path.absolute(), stdout=PIPE, stderr=DEVNULL)
    seconds = None if name == "reshard" else QUERY_SECONDS
    try:
        line, _ = await asyncio.wait_for(worker.communicate(request_line(name, arguments)), seconds)
    except TimeoutError:
        raise CrawlError(f"loading the job and its plugins took over {QUERY_SECONDS} s") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()
    if not line.endswith(b"\n"):
        raise CrawlError(f"the process that loaded the job's plugins {describe_exit(worker.returncode or 0)}")
    return result_of(line, kind)
