"""A web site on loopback that sends exact bytes and records what it was asked."""

import asyncio
import threading
import time
from dataclasses import dataclass, field


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    raw: bytes
    body: bytes
    connection: int
    started: float
    answered: float = 0.0


@dataclass
class Reply:
    """`parts` are sent `gap` seconds apart, after `delay`. Then the connection is kept, closed or reset."""

    parts: list = field(default_factory=list)
    then: str = "keep"
    delay: float = 0.0
    gap: float = 0.01


def raw(*parts, then="close", **options):
    return Reply(list(parts), then, **options)


def reply(body=b"", kind="text/html; charset=utf-8", status=200, headers=None, **options):
    body = body.encode() if isinstance(body, str) else body
    fields = {**({"Content-Type": kind} if kind else {}), "Content-Length": len(body), **(headers or {})}
    head = f"HTTP/1.1 {status} X\r\n" + "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return Reply([head.encode("latin-1") + b"\r\n" + body], **options)


def text(body, **options):
    return reply(body, "text/plain", **options)


def links(*targets, **options):
    return reply("".join(f'<a href="{target}">x</a>' for target in targets), **options)


def redirect(target, status=302, headers=None):
    return reply(status=status, headers={"Location": target, **(headers or {})})


def in_turn(*replies):
    """Each reply once, and then the last for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


NOT_FOUND = text("missing", status=404)


class Site:
    """`routes` maps a target to a Reply, HTML, or a function (plain or async) of the Request that gives one.

    The route `*` answers for everything else but robots.txt. The site runs in a thread of its own.
    """

    def __init__(self, routes=None, *, address="127.0.0.1", host=None, tls=None):
        self.routes = dict(routes or {})
        self.requests = []
        self._address, self._tls, self._connections = address, tls, 0
        self.host = host or (f"[{address}]" if ":" in address else address)
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        assert self._ready.wait(10), "the site did not start"

    def url(self, target="/", host=None):
        return f"{'https' if self._tls else 'http'}://{host or self.host}:{self.port}{target}"

    @property
    def pages(self):
        """The targets that were asked for, in order, without robots.txt."""
        return [request.target for request in self.requests if request.target != "/robots.txt"]

    def asked(self, target):
        return [request for request in self.requests if request.target == target]

    def close(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()

    async def _serve(self):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._talk, self._address, 0, ssl=self._tls, backlog=1024, limit=1 << 20)
        self.port = server.sockets[0].getsockname()[1]
        self._ready.set()
        await self._closing.wait()
        server.close()

    async def _talk(self, reader, writer):
        self._connections += 1
        connection = self._connections
        try:
            while await self._answer(await self._read(reader, connection), writer):
                pass
        except (OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            writer.transport.abort()
        finally:
            writer.close()

    async def _read(self, reader, connection):
        head = await reader.readuntil(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").split("\r\n")[:-2]
        method, target, _ = first.split(" ")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        self.requests.append(Request(method, target, headers, head + body, body, connection, time.monotonic()))
        return self.requests[-1]

    async def _answer(self, request, writer):
        fallback = NOT_FOUND if request.target == "/robots.txt" else self.routes.get("*", NOT_FOUND)
        answer = self.routes.get(request.target, fallback)
        if callable(answer):
            answer = answer(request)
        if asyncio.iscoroutine(answer):
            answer = await answer
        if not isinstance(answer, Reply):
            answer = reply(answer)
        await asyncio.sleep(answer.delay)
        request.answered = time.monotonic()
        for index, part in enumerate(answer.parts):
            if index:
                await asyncio.sleep(answer.gap)
            writer.write(part)
            await writer.drain()
        if answer.then == "reset":
            writer.transport.abort()
        return answer.then == "keep"
