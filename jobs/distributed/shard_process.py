"""The entry point of a shard's process. It reads its folder from standard input, and ends when that closes."""

import contextlib
import ctypes
import io
import os
import pickle
import signal
import sys
import threading
from typing import BinaryIO

from toecrawl.engine.util.start_up import only_to_crawl

_PR_SET_PDEATHSIG = 1


def _end_with_the_parent(pipe: BinaryIO) -> None:
    def wait() -> None:
        pipe.read()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
    with contextlib.suppress(AttributeError):  # on Linux, also while a plugin holds the interpreter's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # they reach the whole group, and the parent then stops the crawl
        signal.signal(number, lambda number, frame: None)
    if isinstance(sys.stdout, io.TextIOWrapper):  # it is killed at the end, so a plugin's prints must not wait
        sys.stdout.reconfigure(line_buffering=True)
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    only_to_crawl()
    try:
        sys.path[:] = pickle.load(pipe)
        folder, resolver = pickle.load(pipe)
    except EOFError:
        return
    _end_with_the_parent(pipe)

    import asyncio

    from toecrawl.engine.errors import CrawlError
    from toecrawl.jobs.distributed.local_launcher import SocketTransport
    from toecrawl.jobs.distributed.shard_server import ShardServer
    from toecrawl.jobs.process import run_in_this_process
    from toecrawl.jobs.rpc import serving

    async def serve() -> None:
        server = ShardServer(folder, SocketTransport(folder.path, folder.shard.count).exchange, resolver)
        async with serving(folder, server.handlers, is_needed=True):
            await asyncio.Event().wait()

    try:
        run_in_this_process(serve())
    except CrawlError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
