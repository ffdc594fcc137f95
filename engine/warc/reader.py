"""Reads WARC records, a piece at a time, and the HTTP responses in them.

What is cut short raises EOFError, and what is otherwise wrong raises DamagedWarc.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from isal import igzip_lib

from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.web.capture import Capture, sha1_label
from toecrawl.engine.web.http1 import MAX_HEAD_BYTES, BadResponse, ResponseReader, parse_headers

PIECE = 1 << 18
HEADLESS = "http/0.9"
_COMPRESSED_PIECE = 1 << 14
_MAX_HEADER = 1 << 20
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIRST_CHUNK = re.compile(rb"\s*[0-9a-fA-F]+[ \t]*[;\r\n]")


class DamagedWarc(Exception):
    pass


class _Source:
    """A buffered stream of decompressed bytes, which can be looked at before they are taken."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.buffer, self._pieces = b"", iter(pieces)

    def fill(self) -> bool:
        piece = next(self._pieces, b"")
        self.buffer += piece
        return bool(piece)

    def take(self, size: int) -> bytes:
        taken, self.buffer = self.buffer[:size], self.buffer[size:]
        return taken

    def is_at_end(self) -> bool:
        """Skip the blank lines between records, and return whether nothing follows."""
        self.buffer = self.buffer.lstrip()
        while not self.buffer and self.fill():
            self.buffer = self.buffer.lstrip()
        return not self.buffer


class WarcRecord:
    """A record being read. `block`, `payload` or `response` reads its block once, and only before the next record."""

    def __init__(self, source: _Source, name: str) -> None:
        while not (blank := _BLANK_LINE.search(source.buffer)) and len(source.buffer) < _MAX_HEADER:
            if not b"WARC/".startswith(source.buffer[:5]):
                break
            if not source.fill():
                raise EOFError
        if not (blank and source.buffer.startswith(b"WARC/")):
            raise DamagedWarc(f"{name} does not begin as a WARC record")
        self.fields = parse_headers(source.take(blank.end()).decode(errors="replace").split("\n")[1:])
        if not re.fullmatch("[0-9]{1,18}", length := self.fields.get("Content-Length", "")):
            raise DamagedWarc(f"{name} has no length")
        self.kind = self.fields.get("WARC-Type", "")
        self.is_headless = self.kind == "resource" and self.fields.get("WARC-Protocol") == HEADLESS
        """Whether it is an HTTP/0.9 response. That is stored as a resource, and read as any other response."""
        if self.is_headless:
            self.kind = "response"
            self.fields.setdefault("WARC-Payload-Digest", self.fields.get("WARC-Block-Digest", ""))
        self.url = self.fields.get("WARC-Target-URI", "").removeprefix("<").removesuffix(">")
        self.on_read: Callable[[bytes], object] = len
        """A callback that is given each piece of the block as it is read."""
        self._source, self._left = source, int(length)

    def peek(self, size: int) -> bytes:
        size = min(size, self._left)
        while len(self._source.buffer) < size and self._source.fill():
            pass
        return self._source.buffer[:size]

    def block(self, skip: int = 0) -> Iterator[bytes]:
        """The unread part of the block, less its first `skip` bytes."""
        while self._left:
            if not (self._source.buffer or self._source.fill()):
                raise EOFError
            piece = self._source.take(self._left)
            self._left -= len(piece)
            self.on_read(piece)
            if skip < len(piece):
                yield piece[skip:]
            skip = max(0, skip - len(piece))

    def finish(self) -> None:
        for _ in self.block():
            pass

    def head(self) -> Capture | None:
        """The status and headers of the response in the block, which stays unread."""
        return _parsed([self.peek(MAX_HEAD_BYTES + 1)], 0, None)

    def _is_chunked(self, head: Capture) -> bool:
        """Whether the stored body has chunk framing. Some tools remove it and leave the header, so the bytes decide."""
        if "chunked" not in ",".join(head.headers.getall("Transfer-Encoding", ())).lower():
            return False
        return "WARC-Truncated" in self.fields or bool(_FIRST_CHUNK.match(self.peek(PIECE * 2), len(head.head)))

    def payload(self, head: Capture) -> Iterator[bytes]:
        """The body without its chunk framing."""
        if not self._is_chunked(head):
            return self.block(skip=len(head.head))
        whole = _parsed(self.block(), sys.maxsize, None)
        return iter(whole.payload if whole else ())

    def response(self, max_bytes: int = sys.maxsize, scratch: Path | None = None) -> Capture | None:
        """The response in the block, or None. A body longer than `max_bytes` is cut there, and marked as truncated."""
        if (capture := self.head()) is None or self._is_chunked(capture):
            return capture and _parsed(self.block(), max_bytes, scratch)
        body = Spool(scratch)
        capture.truncated = ""
        for piece in self.block(skip=len(capture.head)):
            room = max_bytes - body.size
            body.write(piece[:room])
            if len(piece) > room:
                capture.truncated = "length"
                break
        capture.framed, capture.payload, capture.payload_digest = body, body, sha1_label(body)
        return capture

    def block_fields(self) -> Iterator[tuple[str, str]]:
        """The names and values in a block of fields, such as a metadata record's."""
        rest = b""
        for piece in self.block():
            whole, _, rest = (rest[-_MAX_HEADER:] + piece).rpartition(b"\n")
            yield from _fields(whole)
        yield from _fields(rest)


def _fields(lines: bytes) -> list[tuple[str, str]]:
    parts = (line.partition(":") for line in lines.decode(errors="replace").split("\n"))
    return [(name, value.strip()) for name, colon, value in parts if colon]


def _parsed(pieces: Iterable[bytes], max_bytes: int, scratch: Path | None) -> Capture | None:
    reader = ResponseReader(max_bytes, scratch)
    try:
        for piece in pieces:
            reader.feed(piece)
            if reader.done:
                break
        reader.end("disconnect", clean_close=True)
    except BadResponse:
        return None
    return reader.capture()


def records(decompressed: Iterable[bytes]) -> Iterator[WarcRecord]:
    """The records in the decompressed bytes of any WARC file, however it was compressed."""
    source, number = _Source(decompressed), 0
    while not source.is_at_end():
        number += 1
        record = WarcRecord(source, f"record {number}")
        yield record
        record.finish()


class GzipMember:
    """The gzip member at an offset. In a crawl's own files each is one record."""

    def __init__(self, file: BinaryIO, start: int, limit: int = sys.maxsize) -> None:
        self.start = self._position = start
        self._source = _Source(self._inflate(file, limit))
        self.record = WarcRecord(self._source, "it")

    def _inflate(self, file: BinaryIO, limit: int) -> Iterator[bytes]:
        inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
        while not inflater.eof:
            compressed = b""
            if inflater.needs_input:
                file.seek(self._position)
                if not (compressed := file.read(max(0, min(_COMPRESSED_PIECE, limit - self._position)))):
                    raise EOFError
                self._position += len(compressed)
            try:
                piece = inflater.decompress(compressed, PIECE)
            except igzip_lib.IsalError:  # type: ignore[misc]
                raise DamagedWarc("it does not unpack as gzip") from None
            if piece:
                yield piece
        self._position -= len(inflater.unused_data)

    def end(self) -> int:
        """The offset of the next member. Finding it reads the rest of this one, and so checks gzip's own checksum."""
        self.record.finish()
        if not self._source.is_at_end():
            raise DamagedWarc("it holds more than its Content-Length says")
        return self._position


def members(file: BinaryIO, limit: int) -> Iterator[GzipMember]:
    """The gzip members from the file's position up to the offset `limit`."""
    start = file.tell()
    while start < limit:
        member = GzipMember(file, start, limit)
        yield member
        start = member.end()
