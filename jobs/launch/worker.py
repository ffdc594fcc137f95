"""The worker process that the manager starts for a job.

`crawl DIR PASS [paused] [full] [verbose]` runs the job, `check DIR` checks it, `change DIR` applies a saved change
to its queues, `reshard DIR` reshards it, and `answer DIR` answers a query offline.
"""

import asyncio
import contextlib
import logging
import os
import signal
import sys
import threading
import time
from functools import partial
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.run.controller import GRACE_SECONDS, CrawlController, CrawlState
from toecrawl.engine.run.service import Handlers, Service
from toecrawl.engine.util.text import printable
from toecrawl.jobs.config.editor_check import check_with_plugins
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.folder import CrawlFolder, FolderInUse
from toecrawl.jobs.launch.offline_change import change_offline
from toecrawl.jobs.launch.offline_query import answer_offline
from toecrawl.jobs.launch.open_crawl import assemble
from toecrawl.jobs.process import run_in_this_process
from toecrawl.jobs.rpc import answer, error_line
from toecrawl.jobs.runtime.open_shard import Environment
from toecrawl.jobs.state.snapshots import read_snapshot, write_snapshot

_ORPHAN_SECONDS = GRACE_SECONDS + 10
log = logging.getLogger(__name__)


def _end_with_the_manager(pipe: int) -> None:
    while os.read(pipe, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHAN_SECONDS)
    os._exit(1)


class _StartPaused(Service):
    def __init__(self, controller: CrawlController) -> None:
        self._controller = controller

    def running(self) -> contextlib.AbstractAsyncContextManager[None]:
        self._controller.pause()
        return super().running()


async def _run(controller: CrawlController) -> None:
    def stop() -> None:
        with contextlib.suppress(WrongState):
            if controller.state is not CrawlState.STOPPING:
                controller.stop()

    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop)
    await controller.run()


def _crawl(folder: CrawlFolder, pass_number: int, flags: list[str]) -> int:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.INFO)
    if "verbose" in flags:
        logging.getLogger("toecrawl").setLevel(logging.DEBUG)
    threading.Thread(target=_end_with_the_manager, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        checked = check_job(load_job(folder.job_file), folder.path.name)
        environment = Environment(first_services=[_StartPaused] if "paused" in flags else [])
        controller = assemble(checked, folder.path, environment, pass_number=pass_number, is_full="full" in flags)
    except (JobError, CrawlError) as error:
        log.error("%s", printable(str(error)))
        if not isinstance(error, FolderInUse):
            snapshot = read_snapshot(folder)
            snapshot.state, snapshot.reason = "failed", str(error).replace(f"{folder.path}/", "")
            write_snapshot(folder, snapshot)
        return 1
    log.info("running pass %d", controller.statistics.pass_number)
    with contextlib.suppress(CrawlError):
        run_in_this_process(_run(controller))
    log.info("%s", printable(": ".join(filter(None, [controller.state, controller.reason]))))
    return int(controller.state is CrawlState.FAILED)


def _reshard(folder: CrawlFolder, count: int) -> list[str]:
    from toecrawl.jobs.distributed.reshard.reshard import reshard  # slow to import, and seldom wanted

    return reshard(folder.path, count).notes


def _answer(folder: CrawlFolder, command: str) -> int:
    request, replies = sys.stdin.buffer.readline(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a plugin may print
    if command != "reshard":  # which may take long, and is safe to kill
        signal.alarm(120)  # in case the manager, which would kill a stuck child, is gone
    commands: Handlers = {
        "check": partial(check_with_plugins, folder),
        "change": partial(change_offline, folder),
        "reshard": lambda count: asyncio.to_thread(_reshard, folder, count),
    }
    try:
        if command in commands:
            reply = asyncio.run(answer(commands, request))
        else:
            reply = asyncio.run(answer_offline(folder, request))
    except (JobError, CrawlError, WrongState) as error:
        reply = error_line(error)
    with replies:
        replies.write(reply)
    return 0


if __name__ == "__main__":
    home = CrawlFolder(Path(sys.argv[2]))
    command = sys.argv[1]
    # Not sys.exit, which would wait for any thread that a plugin has left running.
    os._exit(_crawl(home, int(sys.argv[3]), sys.argv[4:]) if command == "crawl" else _answer(home, command))
