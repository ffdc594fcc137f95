"""The DevTools protocol on Chromium's pipe: JSON messages, each ended by a NUL."""

import asyncio
import itertools
import json
from collections.abc import Callable
from typing import Any, cast

import msgspec

Message = dict[str, Any]
Listener = Callable[[str, Message], None]


class DevToolsError(Exception):
    """The browser has refused a command."""


class BrowserGone(DevToolsError):
    """The browser has ended, so no command will be answered."""


def _decode(raw: bytes) -> Any:
    try:
        return msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeError):  # a page's strings may hold half of a surrogate pair
        return json.loads(
            json.dumps(json.loads(raw.decode(errors="replace")), ensure_ascii=False).encode(errors="replace")
        )


class DevTools(asyncio.Protocol):
    def __init__(self) -> None:
        self.is_closed = False
        self.listeners: dict[str, Listener] = {}
        """For each session, the callback for its events. It is told `gone` when the session or the browser ends."""
        self._numbers = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}
        self._pieces: list[bytes] = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            raw, self._pieces = b"".join([*self._pieces, end]), []
            self._receive(_decode(raw))
        self._pieces.append(rest)

    def _receive(self, message: Message) -> None:
        if "id" in message:
            reply = self._replies.get(message["id"])
            if reply and not reply.done() and "error" in message:
                reply.set_exception(DevToolsError(message["error"].get("message", "")))
            elif reply and not reply.done():
                reply.set_result(message["result"])
        elif message["method"] == "Target.detachedFromTarget":
            if listener := self.listeners.pop(message["params"]["sessionId"], None):
                listener("gone", {})
        elif listener := self.listeners.get(message.get("sessionId", "")):
            listener(message["method"], message["params"])

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_closed = True
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(BrowserGone("the browser has ended"))
        while self.listeners:
            self.listeners.popitem()[1]("gone", {})

    def tell(self, method: str, session: str = "", /, **params: Any) -> int:
        """Send a command whose reply does not matter. Returns its number."""
        message: Message = {"id": next(self._numbers), "method": method, "params": params}
        if session:
            message["sessionId"] = session
        if not self._transport.is_closing():
            self._transport.write(msgspec.json.encode(message) + b"\0")
        return int(message["id"])

    async def ask(self, method: str, session: str = "", /, **params: Any) -> Message:
        """Send a command and return its result. A page that hangs never answers, so the caller limits the time."""
        if self.is_closed:
            raise BrowserGone("the browser has ended")
        number = self.tell(method, session, **params)
        self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            return await self._replies[number]
        finally:
            del self._replies[number]

    def close(self) -> None:
        self._transport.abort()
