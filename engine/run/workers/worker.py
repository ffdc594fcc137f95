"""The crawl's handle on one worker process."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import weakref
from dataclasses import dataclass
from typing import Any

import msgspec

from toecrawl.engine.run.workers.messages import LENGTH_BYTES, Call, Define, Reply, framed
from toecrawl.engine.run.workers.pickling import Pickled, dump, load
from toecrawl.engine.run.workers.shared import SharedFunction, SharedPage, facts_of
from toecrawl.engine.uri import SMALL_BODY, CrawlURI

_PROGRAM = "from toecrawl.engine.run.workers.child import main; main()"
_BUFFER_BYTES = 1 << 20
_READ_BYTES, _READS_AT_ONCE = 1 << 18, 16
_decode_reply = msgspec.msgpack.Decoder(Reply).decode


class WorkerDied(Exception):
    """A worker process ended while it had work."""


class NoWorker(Exception):
    """A worker process could not be started."""


class WorkerTraceback(Exception):
    """The cause that is given to an exception from a worker, so that the error log shows where it was raised."""


@dataclass(slots=True)
class Task:
    """One call of a pure function. `curi` and `page` are None if the function is not given the page."""

    function: SharedFunction
    arguments: Pickled
    curi: CrawlURI | None
    page: SharedPage | None
    seconds: float | None


@dataclass(slots=True)
class Answer:
    reply: Reply
    data: bytes

    async def result(self) -> Any:
        """What the function returned, or else raise what it raised."""
        if self.reply.traceback:
            raise load(self.data) from WorkerTraceback("\n" + self.reply.traceback.rstrip())
        return await asyncio.to_thread(load, self.data) if len(self.data) > SMALL_BODY else load(self.data)


def _end(process: "subprocess.Popen[bytes]", channel: socket.socket) -> None:
    process.kill()
    process.wait()
    channel.close()


class Worker:
    """A child process. It is started by a fresh interpreter, so the user's script is not run again."""

    def __init__(self) -> None:
        self._functions = weakref.WeakSet[SharedFunction]()
        self._pages = weakref.WeakSet[SharedPage]()
        self.has_started = False
        self.running_since: float | None = None
        """When the function in hand was called. The time for imports is left out."""
        self._received = b""
        self._channel, theirs = socket.socketpair()
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is for the crawl
            )
        except OSError:
            self._channel.close()
            raise
        finally:
            theirs.close()
        self.close = weakref.finalize(self, _end, self._process, self._channel)
        self._channel.setblocking(False)
        with contextlib.suppress(OSError):  # with room for a page, it is sent in one call
            self._channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def pages(self) -> list[SharedPage]:
        """The unfinished pages that the process has a copy of."""
        return [page for page in self._pages if page.is_wanted]

    def forget(self, page: SharedPage) -> None:
        self._pages.discard(page)

    def kill(self) -> None:
        """End the process, without waiting for it."""
        self._process.kill()

    async def run(self, task: Task) -> Answer:
        """Raises NoWorker, WorkerDied or TimeoutError. After any exception the worker is of no more use."""
        try:
            return await self._run(task)
        except ConnectionError:
            self.kill()
            status = await asyncio.to_thread(self._process.wait)
        if status == -signal.SIGPROF and task.seconds:
            raise TimeoutError(f"{task.function.name} took more than {task.seconds:g} s of processor time")
        ending = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        raise WorkerDied(ending) if self.has_started else NoWorker(f"it {ending}")

    async def _run(self, task: Task) -> Answer:
        function, page = task.function, task.page
        if not self.has_started:
            await self._exchange([])
            self.has_started = True
        if function not in self._functions:
            define = Define(function.number, function.pickled.files)
            answer = await self._exchange(framed(define, function.pickled.data))
            if answer.reply.traceback:
                return answer
            self._functions.add(function)
        parts = [task.arguments.data]
        if task.curi and page and page not in self._pages:
            parts += [dump(facts_of(task.curi), "the page").data, task.curi.body]
            self._pages.add(page)
        keep = {each.number for each in self._functions} | {each.number for each in self.pages}
        call = Call(
            function.number, task.arguments.files, page.number if page else 0, len(parts) > 1, task.seconds, keep
        )
        self.running_since = time.monotonic()
        try:
            return await self._exchange(framed(call, *parts))
        finally:
            self.running_since = None

    async def _exchange(self, pieces: list[bytes]) -> Answer:
        for piece in pieces:
            await asyncio.get_running_loop().sock_sendall(self._channel, piece)
        return Answer(_decode_reply(await self._read_part()), await self._read_part())

    async def _read_part(self) -> bytes:
        return await self._read(int.from_bytes(await self._read(LENGTH_BYTES)))

    async def _read(self, size: int) -> bytes:
        pieces = []
        while size:
            if not self._received:
                self._received = await asyncio.get_running_loop().sock_recv(self._channel, _READ_BYTES)
                if not self._received:
                    raise ConnectionError
            pieces.append(self._received[:size])
            self._received = self._received[size:]
            size -= len(pieces[-1])
            if len(pieces) % _READS_AT_ONCE == 0:
                await asyncio.sleep(0)
        return await asyncio.to_thread(b"".join, pieces) if len(pieces) > _READS_AT_ONCE else b"".join(pieces)
