"""Reshards copies of a crawl folder, and kills the Nth before its Nth change to the disk, until one gets through."""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from toecrawl.engine.storage.disk import Disk
from toecrawl.frontier.leveldb import LevelStore
from toecrawl.jobs.distributed.reshard.reshard import reshard


def die_at(step):
    steps = itertools.count()

    def fatal(function):
        def call(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)

        return call

    for owner, name in ((LevelStore, "write"), (Disk, "rename"), (Path, "unlink"), (os, "rmdir")):
        setattr(owner, name, fatal(getattr(owner, name)))


if __name__ == "__main__":
    source, copies, count = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    for step in range(200):
        copy = shutil.copytree(source, copies / f"{step:03}")
        if not (child := os.fork()):
            die_at(step)
            reshard(copy, count)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
    sys.exit("it never got through")
