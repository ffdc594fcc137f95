""" "Try it": has a process of its own try a job's text on one page, before the job is saved."""

import asyncio
import contextlib
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.jobs.launch.trial_result import TRIAL_SECONDS, Trial
from toecrawl.jobs.manager.job_store import JobStore, Uploads
from toecrawl.jobs.process import describe_exit
from toecrawl.jobs.rpc import request_line, result_of

_SECONDS = TRIAL_SECONDS + 15
_slots = asyncio.Semaphore(2)  # nobody waits for it, so it belongs to no loop


async def try_job(root: Path, name: str, text: str, uploads: Uploads, url: str = "") -> Trial:
    """Try `url`, or else the first seed. `name` is the job in `root` whose files the text may name, or empty."""
    if _slots.locked():
        raise WrongState("other pages are being tried; try again in a moment")
    async with _slots:
        with JobStore(root).draft(name, text, uploads) as draft:
            line = await _ask(draft.path.absolute(), url)
    try:
        return result_of(line, Trial)
    except (JobError, CrawlError) as error:
        raise type(error)(str(error).replace(f"{draft.path.absolute()}/", "")) from None


async def _ask(draft: Path, url: str) -> bytes:
    command = (sys.executable, "-P", "-m", "toecrawl.jobs.launch.trial", draft)
    environment = {name: value for name, value in os.environ.items() if name != "TOECRAWL_TOKEN"}
    worker = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, start_new_session=True
    )
    try:
        line, _ = await asyncio.wait_for(worker.communicate(request_line("try", {"url": url})), _SECONDS)
    except TimeoutError:
        raise CrawlError(f"trying the page took over {_SECONDS} s") from None
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)  # with any processes that it started
        await worker.wait()
    if not line.endswith(b"\n"):
        raise CrawlError(f"the process that tried the page {describe_exit(worker.returncode or 0)}")
    return line
