"""RPC over a Unix socket, for the queries and control commands of a running crawl: one JSON line each way."""

import asyncio
import contextlib
import inspect
import logging
import os
import stat
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from toecrawl.engine.errors import CrawlError, JobError, WrongState
from toecrawl.engine.run.service import Handlers
from toecrawl.jobs.folder import CrawlFolder

T = TypeVar("T")

_LINE_LIMIT = 64 << 20
_ERRORS: dict[str, type[Exception]] = {"job": JobError, "state": WrongState, "crawl": CrawlError}
log = logging.getLogger(__name__)


class NotListening(Exception):
    """No crawl is running in the folder, or it has only just begun or ended."""


class _Request(msgspec.Struct):
    name: str
    arguments: dict[str, Any]


class _Reply(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: str = ""
    message: str = ""


def request_line(name: str, arguments: dict[str, Any]) -> bytes:
    return msgspec.json.encode(_Request(name, arguments)) + b"\n"


async def answer(handlers: Handlers, line: bytes) -> bytes:
    try:
        request = msgspec.json.decode(line, type=_Request)
        result = handlers[request.name](**request.arguments)
        if inspect.isawaitable(result):
            result = await result
        reply = _Reply(msgspec.Raw(msgspec.json.encode(result)))
    except Exception as error:
        return error_line(error)
    return msgspec.json.encode(reply) + b"\n"


def error_line(error: Exception) -> bytes:
    kind = next((kind for kind, cls in _ERRORS.items() if isinstance(error, cls)), None)
    return msgspec.json.encode(_Reply(error=kind or "crawl", message=str(error) if kind else repr(error))) + b"\n"


def result_of(line: bytes, kind: type[T]) -> T:
    """Decode a reply line, or raise the error that the handler raised."""
    reply = msgspec.json.decode(line, type=_Reply)
    if reply.error:
        raise _ERRORS[reply.error](reply.message)
    return msgspec.json.decode(reply.result, type=kind)


def _address(folder: CrawlFolder) -> Path:
    """The socket's path. It is outside the crawl folder, as it must be short, and trips up tools that copy folders."""
    home = Path(f"/tmp/toecrawl-{os.getuid()}")
    home.mkdir(mode=0o700, exist_ok=True)
    found, state = home.lstat(), folder.state.stat()
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise PermissionError(f"{home} is not a folder that only this user can open")
    return home / f"{state.st_dev}-{state.st_ino}"


@contextlib.asynccontextmanager
async def serving(folder: CrawlFolder, handlers: Handlers, is_needed: bool = False) -> AsyncIterator[None]:
    """Answer on the socket of a folder whose lock is held. Failing to listen is only a warning, unless `is_needed`."""
    calls: set[asyncio.Task[None]] = set()

    async def serve_call(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError):
            writer.write(await answer(handlers, await reader.readline()))
            await writer.drain()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(serve_call(reader, writer))
        calls.add(task)
        task.add_done_callback(calls.discard)

    try:
        address = _address(folder)
        address.unlink(missing_ok=True)
        server = await asyncio.start_unix_server(accept, address, limit=_LINE_LIMIT)
    except OSError as error:
        if is_needed:
            raise CrawlError(f"cannot make the socket through which shards talk: {error}") from error
        log.warning("the console and `toecrawl why` cannot reach this crawl while it runs: %s", error)
        yield
        return
    try:
        yield
    finally:
        server.close()
        for task in calls:
            task.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        address.unlink(missing_ok=True)


async def exchange(folder: CrawlFolder, request: bytes) -> bytes:
    try:
        reader, writer = await asyncio.open_unix_connection(_address(folder), limit=_LINE_LIMIT)
        with contextlib.closing(writer):
            writer.write(request)
            line = await reader.readline()
    except OSError:
        raise NotListening from None
    if not line.endswith(b"\n"):
        raise NotListening
    return line


async def ask(folder: CrawlFolder, name: str, kind: type[T], seconds: float = 30, /, **arguments: Any) -> T:
    """Call a handler of a running crawl. Raises NotListening, or TimeoutError if the crawl is too busy to answer."""
    async with asyncio.timeout(seconds):
        return result_of(await exchange(folder, request_line(name, arguments)), kind)
