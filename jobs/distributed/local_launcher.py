"""The launcher that runs shards as child processes, and the transport that reaches them through their sockets."""

import asyncio
import contextlib
import logging
import pickle
import sys
from pathlib import Path

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.web.dns import Resolver
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.process import describe_exit
from toecrawl.jobs.rpc import exchange

_CHILD = (sys.executable, "-P", "-m", "toecrawl.jobs.distributed.shard_process")
log = logging.getLogger(__name__)


class SocketTransport:
    def __init__(self, path: Path, count: int) -> None:
        self._folders = CrawlFolder(path).divided(count)

    async def exchange(self, number: int, request: bytes) -> bytes:
        return await exchange(self._folders[number], request)


class ProcessLauncher(SocketTransport):
    def __init__(self, path: Path, count: int, resolver: Resolver) -> None:
        super().__init__(path.absolute(), count)
        self._resolver = resolver

    async def run_shard(self, number: int) -> str:
        """Run a shard in this process's group, so that whatever kills the group kills it at the same moment."""
        try:
            child = await asyncio.create_subprocess_exec(*_CHILD, stdin=asyncio.subprocess.PIPE)
        except OSError as error:
            raise CrawlError(f"cannot start a process for shard {number}: {error.strerror}") from error
        log.debug("shard %d is process %d", number, child.pid)
        assert child.stdin
        try:
            # The path comes first and alone, since the resolver can be imported only with it.
            child.stdin.write(pickle.dumps(sys.path) + pickle.dumps((self._folders[number], self._resolver)))
            return describe_exit(await child.wait())
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            child.stdin.close()
            await child.wait()
