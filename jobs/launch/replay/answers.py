"""Turns a browser's request into the archive's reply to it."""

import asyncio
import threading
from collections.abc import Iterable
from typing import NamedTuple

from multidict import CIMultiDict

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.status import describe
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.urls import parse_url, without_userinfo
from toecrawl.jobs.launch.replay.busters import callback_in
from toecrawl.jobs.launch.replay.lookup import Asked, Lookup, has_failed
from toecrawl.jobs.output.archive.index import IndexEntry
from toecrawl.processors.fetch.browser.devtools import Message
from toecrawl.processors.fetch.browser.messages import (
    asked_range,
    body_of,
    given_headers,
    range_status,
    reply_of,
)

MAX_REPLY = 48 << 20
"""Chromium takes no message of over 100 MB, and a body goes as base 64."""
_MAX_RANGE = 8 << 20
_MAX_DECODED = 4 << 30
NOT_ARCHIVED = "not in the archive"


class Answer(NamedTuple):
    url: str
    reply: Message | None
    """The parameters of `Fetch.fulfillRequest`, or None if the request must fail."""
    lack: str = ""
    """Why the archive has no whole answer, if it has none."""
    capture: IndexEntry | None = None


def _size(response: Capture) -> int:
    if "Content-Encoding" not in response.headers and "Transfer-Encoding" not in response.headers:
        return response.payload.size
    size = 0
    for piece in response.content():
        size += len(piece)
        if size > _MAX_DECODED:
            break
    return size


def _cut_out(pieces: Iterable[bytes], part: range) -> bytes:
    kept, position = [], 0
    for piece in pieces:
        if position >= part.stop:
            break
        kept.append(piece[max(0, part.start - position) : part.stop - position])
        position += len(piece)
    return b"".join(kept)


def _permission(asked: Asked, request: Message) -> Message:
    """The answer to a preflight that the archive lacks. The request that follows it is still looked up."""
    headers = [
        ("Access-Control-Allow-Origin", asked.headers.get("Origin", "*")),
        ("Access-Control-Allow-Credentials", "true"),
        ("Access-Control-Allow-Methods", asked.headers["Access-Control-Request-Method"]),
        ("Access-Control-Allow-Headers", asked.headers.get("Access-Control-Request-Headers", "")),
    ]
    return reply_of(204, headers, b"", request)


def _reply(asked: Asked, request: Message, entry: IndexEntry, response: Capture) -> Message:
    page = CrawlURI(entry.url)
    page.receive(response)
    status, headers = response.status, given_headers(response.headers, "" if response.head else page.content_type)
    headers += [("Set-Cookie", cookie) for cookie in response.headers.getall("Set-Cookie", ())]
    size = _size(response) if status == 200 and "Range" in asked.headers else None
    if size is not None and (part := asked_range(request, size)) is not None:
        part = part[: MAX_REPLY if part.stop < size else _MAX_RANGE]  # the browser asks again for the rest
        status, content_range = range_status(part, size)
        return reply_of(status, [*headers, content_range], _cut_out(response.content(), part), request)
    body, has_more = read_at_most(response.content(), MAX_REPLY)
    if has_more:
        raise CrawlError(f"archived, but over {MAX_REPLY >> 20} MiB; `toecrawl cat` prints it")
    if (wanted := callback_in(asked.url)) and (archived := callback_in(entry.url)):
        body = body.replace(archived.encode(), wanted.encode(), 2)  # `typeof f === "function" && f(...)`
    return reply_of(status, headers, body, request)


class Answers:
    """The archive is read in a thread, for one request at a time."""

    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._lock = lookup, threading.Lock()

    async def to(self, request: Message, is_page: bool) -> Answer:
        return await asyncio.to_thread(self._to, request, is_page)

    def _to(self, request: Message, is_page: bool) -> Answer:
        try:
            url, method = without_userinfo(parse_url(request["url"])), request["method"]
            asked = Asked(url, method.replace("HEAD", "GET"), CIMultiDict(request["headers"]), body_of(request))
        except ValueError as error:
            return Answer(request["url"], None, str(error))
        try:
            with self._lock:
                return self._answer(asked, request, is_page)
        except CrawlError as error:
            return Answer(url, None, str(error))

    def _answer(self, asked: Asked, request: Message, is_page: bool) -> Answer:
        entry = self._lookup.page(asked) if is_page else self._lookup.find(asked)
        if entry is None and asked.method == "OPTIONS" and "Access-Control-Request-Method" in asked.headers:
            return Answer(asked.url, _permission(asked, request))
        if entry is None:
            return Answer(asked.url, None, NOT_ARCHIVED)
        response, lack = self._lookup.response(entry), ""
        if has_failed(entry):
            lack = f"archived only as {describe(response.status)}"
        elif response.truncated and entry.mime != "text/event-stream":
            lack = "cut short when it was fetched"
        return Answer(asked.url, _reply(asked, request, entry, response), lack, entry)
