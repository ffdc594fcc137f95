"""Reads one HTTP/1 response from bytes, as leniently as a browser, and keeps those bytes as they came."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from multidict import CIMultiDict

from toecrawl.engine.scope.rules.responses import ResponseWatch
from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.web.capture import Capture, Truncation, digest_label

MAX_HEAD_BYTES = 256 << 10
_MAX_CHUNK_LINE = 16 << 10
_FIRST_CHUNK_LINE = 64
_HEAD_START = re.compile(rb"[\r\n]*+.{0,4}?(?=HTTP)", re.IGNORECASE | re.DOTALL)
_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(r"HTTP(?:/(\d+(?:\.\d+)?))?\S*[ \t]*(\d{3}(?!\d))?", re.IGNORECASE | re.ASCII)
_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")


class BadResponse(Exception):
    """A response so malformed that not even a browser would show it."""


def parse_headers(lines: list[str]) -> CIMultiDict[str]:
    fields: list[tuple[str, str]] = []
    continued: dict[int, list[str]] = {}
    for line in lines:
        name, colon, value = line.partition(":")
        if name and name[0] not in " \t":
            if colon:
                fields.append((name.rstrip(" \t"), value.strip(" \t\r")))
        elif name and fields:
            continued.setdefault(len(fields) - 1, [fields[-1][1]]).append(line.strip(" \t\r"))
    for index, parts in continued.items():
        fields[index] = fields[index][0], " ".join(filter(None, parts))
    return CIMultiDict(fields)


def _tokens(headers: CIMultiDict[str], name: str) -> list[str]:
    if name not in headers:
        return []
    return list(map(str.strip, ",".join(headers.getall(name)).lower().split(",")))


def _content_length(headers: CIMultiDict[str]) -> int | None:
    length = None
    for text in _tokens(headers, "Content-Length"):
        if text.isascii() and text.isdigit() and len(text) < 20:
            if length not in (None, int(text)):
                raise BadResponse("its Content-Length headers disagree")
            length = int(text)
    return length


class ResponseReader:
    """Parses one response. Call `feed` until `done`, or `end` when no more will come. Then take `capture()`."""

    def __init__(self, max_bytes: int, scratch: Path | None = None, watch: ResponseWatch | None = None) -> None:
        self._watch = watch
        self.done = False
        self.reusable = False
        """Whether the connection can carry another request."""
        self.received = 0
        self._max_bytes, self._scratch = max_bytes, scratch
        self._read: Callable[[ResponseReader, bytes], None] = ResponseReader._read_head
        self._pending = b""
        self._head: bytes | None = None
        self._status = 0
        self._headers: CIMultiDict[str] = CIMultiDict()
        self._framed = self._payload = Spool(scratch)
        self._digest = hashlib.sha1()
        self._remaining = 0
        self._keep_alive = self._in_trailer = self._is_http_1_0 = False
        self._truncated: Truncation = ""

    def feed(self, data: bytes) -> None:
        self.received += len(data)
        if self.done:
            self.reusable = False
        else:
            self._read(self, data)
            if self._watch and self._head is not None:
                self._watch(self._status, self._headers, self._payload.size + self._remaining)

    def end(self, cause: Truncation, clean_close: bool = False) -> None:
        """Note that no more bytes will come. Only a clean close can end a body that has no stated length."""
        if self.done:
            return
        if self._head is None:
            self._end_within_head()
        elif self._read is ResponseReader._read_perhaps_chunked:
            self._choose_by_first_line()
        if self.done:
            return
        self._framed.write(self._pending if self._read is ResponseReader._read_chunked else b"")
        whole = self._in_trailer or (self._read is ResponseReader._read_until_close and clean_close)
        self._finish("" if whole else cause)
        self.reusable = False

    def _end_within_head(self) -> None:
        data, self._pending = self._pending, b""
        if start := _HEAD_START.match(data):
            if b"\n" in data[start.end() :]:
                self._take_head(data[start.end() :])
        elif data.strip() and not b"HTTP".startswith(data.strip().upper()):
            self._begin_without_head(data)

    def _begin_without_head(self, data: bytes) -> None:
        """Read the response as HTTP/0.9, which is all body."""
        self._head, self._status, self._read = b"", 200, ResponseReader._read_until_close
        self._headers, self._keep_alive = CIMultiDict(), False
        self._read_until_close(data)

    def capture(self) -> Capture | None:
        """The response as far as it was read; None if none began."""
        if self._head is None or (self._status < 200 and self._status != 101):
            return None
        digest = digest_label(self._digest.digest())
        return Capture(self._status, self._headers, self._head, self._framed, self._payload, digest, self._truncated)

    def _finish(self, truncated: Truncation = "", excess: bool = False) -> None:
        self.done, self._truncated = True, truncated
        self.reusable = self._keep_alive and not truncated and not excess

    def _read_head(self, data: bytes) -> None:
        searched = max(0, len(self._pending) - 2)
        data, self._pending = self._pending + data, b""
        position = 0
        while position < len(data):
            start = _HEAD_START.match(data, position)
            if start is None and len(data[position:].lstrip(b"\r\n")) >= 8:
                self._begin_without_head(data[position:])
                return
            end = start and _HEAD_END.search(data, max(start.end(), searched))
            if self.received - len(data) + (end.end() if end else len(data)) > MAX_HEAD_BYTES:
                raise BadResponse(f"its headers are longer than {MAX_HEAD_BYTES >> 10} KiB")
            if not (start and end):
                self._pending = data[position:]
                return
            self._take_head(data[start.end() : end.end()])
            position = end.end()
            if self._status >= 200 or self._status == 101:
                self._choose_framing()
                break
            self._head = None  # an interim response is left out: replay tools would take it for the real one
        if self._head is not None:
            self._read(self, data[position:])

    def _take_head(self, head: bytes) -> None:
        first, *lines = head.decode("latin-1").split("\n")
        match = _STATUS_LINE.match(first)
        assert match
        self._head, self._headers = head, parse_headers(lines)
        self._status = int(match[2]) if match[2] and match[2] >= "100" else 200
        self._is_http_1_0 = match[1] == "1.0"
        connection = _tokens(self._headers, "Connection")
        self._keep_alive = "close" not in connection and (match[1] == "1.1" or "keep-alive" in connection)

    def _choose_framing(self) -> None:
        self._read = ResponseReader._read_counted
        if self._status in (101, 204, 304):
            self._keep_alive &= self._status != 101 and self._headers.get("Content-Length", "0") == "0"
        elif "chunked" not in _tokens(self._headers, "Transfer-Encoding"):
            self._expect_plain()
        elif self._is_http_1_0:
            self._read, self._keep_alive = ResponseReader._read_perhaps_chunked, False
        else:
            self._expect_chunks()

    def _expect_plain(self) -> None:
        if (length := _content_length(self._headers)) is not None:
            self._read, self._remaining = ResponseReader._read_counted, length
        else:
            self._read, self._keep_alive = ResponseReader._read_until_close, False

    def _expect_chunks(self) -> None:
        self._read, self._payload = ResponseReader._read_chunked, Spool(self._scratch)

    def _read_perhaps_chunked(self, data: bytes) -> None:
        """See whether an HTTP/1.0 body has chunks. Old gateways leave the header on plain ones, which browsers show."""
        self._pending += data
        if len(self._pending) >= _FIRST_CHUNK_LINE or b"\n" in self._pending:
            self._choose_by_first_line()

    def _choose_by_first_line(self) -> None:
        data, self._pending = self._pending, b""
        if _CHUNK_SIZE.match(data, 0, _FIRST_CHUNK_LINE):
            self._expect_chunks()
        else:
            self._expect_plain()
        self._read(self, data)

    def _keep(self, data: bytes) -> None:
        self._payload.write(data)
        self._digest.update(data)

    def _read_until_close(self, data: bytes) -> None:
        room = self._max_bytes - self._payload.size
        self._keep(data[:room])
        if len(data) > room:
            self._finish("length")

    def _read_counted(self, data: bytes) -> None:
        wanted = data[: self._remaining]
        self._remaining -= len(wanted)
        self._read_until_close(wanted)
        if not self.done and not self._remaining:
            self._finish(excess=len(data) > len(wanted))

    def _read_chunked(self, data: bytes) -> None:
        data, position = self._pending + data, 0
        room = self._max_bytes - self._framed.size
        too_long, data, pieces = len(data) > room, data[:room], []
        while not self.done:
            if self._remaining:
                piece = data[position : position + self._remaining]
                if not piece:
                    break
                pieces.append(piece)
                position += len(piece)
                self._remaining -= len(piece)
            elif line_end := data.find(b"\n", position) + 1:
                self._read_chunk_line(data[position:line_end], too_long or line_end < len(data))
                position = line_end
            else:
                break
        self._keep(b"".join(pieces))
        if not self.done and (too_long or len(data) - position > _MAX_CHUNK_LINE):
            self._finish("length" if too_long else "unspecified")
        if self._truncated:
            position = len(data)
        self._framed.write(data[:position])
        self._pending = data[position:]

    def _read_chunk_line(self, line: bytes, more: bool) -> None:
        if len(line) - 1 > _MAX_CHUNK_LINE:
            self._finish("unspecified")
        elif line in (b"\r\n", b"\n"):
            if self._in_trailer:
                self._finish(excess=more)
        elif not self._in_trailer:
            if size := _CHUNK_SIZE.fullmatch(line):
                self._remaining = int(size[1], 16)
                self._in_trailer = not self._remaining
            else:
                self._finish("unspecified")
