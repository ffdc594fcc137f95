"""Kills a real process at each step of some work on a crawl folder."""

import asyncio
import importlib
import itertools
import os
import pickle
import shutil
import signal
import subprocess
import sys
import traceback
from pathlib import Path

from toecrawl.engine.storage.disk import Disk
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.checkpoints.create import make_checkpoint
from toecrawl.jobs.state.checkpoints.restore import restore_checkpoint
from toecrawl.processors.catalogue import BUILT_IN

CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.link"}
MOST_STEPS = 400


def killed_copies(folder, work):
    """Runs `work(copy)` on copies of the folder, and kills the Nth before its Nth change, until one gets through.

    Returns the killed copies in order, and the one that got through. `work` must be fit for pickle.
    """
    copies = folder.with_name(f"{folder.name}-killed")
    # A new process, since LevelDB's background thread does not survive a fork.
    paths = os.pathsep.join(sys.path)
    subprocess.run(
        [sys.executable, "-m", __name__, folder, copies],
        input=pickle.dumps(work),
        env=os.environ | {"PYTHONPATH": paths},
        check=True,
        timeout=400,
    )
    *killed, whole = sorted(copies.iterdir())
    return killed, whole


def restore(path, name):
    restore_checkpoint(CrawlFolder(path), name)


def checkpoint(path, name):
    asyncio.run(make_checkpoint(CrawlFolder(path), name))


def _die_at(step):
    """A change is a name that is given or taken, a cut, an append, or a write to a store."""
    steps = itertools.count()

    def before_a_change():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def fatal(function):
        def call(*arguments):
            before_a_change()
            return function(*arguments)

        return call

    def audit(event, arguments):
        if event in CHANGES and not _changes_nothing(event, arguments):
            before_a_change()

    sys.addaudithook(audit)
    LevelStore.write, Disk.append = fatal(LevelStore.write), fatal(Disk.append)


def _changes_nothing(event, arguments):
    path = str(arguments[0])
    return os.path.isabs(path) and os.path.lexists(path) == (event == "os.mkdir")  # noqa: PTH117


def _main(source, copies, work):
    for step in range(MOST_STEPS):
        copy = shutil.copytree(source, copies / f"{step:03}", symlinks=True)
        if not (child := os.fork()):
            try:
                _die_at(step)
                work(copy)
                os._exit(0)
            finally:
                traceback.print_exc()
                os._exit(1)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
    sys.exit("it never got through")


if __name__ == "__main__":
    for module in BUILT_IN.values():  # or every fork would import them
        importlib.import_module(module.partition(":")[0])
    _main(Path(sys.argv[1]), Path(sys.argv[2]), pickle.load(sys.stdin.buffer))
