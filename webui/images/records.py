"""Reads single responses out of a WARC file in which each record is a gzip member."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from isal import igzip_lib

from toecrawl.engine.codings import decode_content, read_at_most

_PIECE = 1 << 20
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_STATUS = re.compile(rb"HTTP/\S+ +(\d{3})")
_CHUNK = re.compile(rb"\s*([0-9A-Fa-f]{1,8})[^\n]*\n")


def members(file: BinaryIO, keep: int, stop: threading.Event | None = None) -> Iterator[tuple[int, int, bytes]]:
    """From the file's position on: each member's start, end and first `keep` bytes. A torn or damaged one ends it."""
    start, data = file.tell(), b""
    while True:
        inflater, head = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP), bytearray()
        while not inflater.eof:
            if (stop and stop.is_set()) or (inflater.needs_input and not (data := data or file.read(1 << 14))):
                return
            try:
                head += inflater.decompress(data, _PIECE)[: keep - len(head)]
            except igzip_lib.IsalError:  # type: ignore[misc]
                return
            data = b""
        data = inflater.unused_data
        end = file.tell() - len(data)
        yield start, end, bytes(head)
        start = end


def _field(head: bytes, name: bytes) -> bytes:
    return b",".join([value.strip() for value in re.findall(rb"(?i)\n" + name + rb":([^\n]*)", head)])


@dataclass
class Response:
    url: str
    status: int
    head: bytes
    body: bytes
    """As it came, and perhaps only its start."""

    def header(self, name: bytes) -> bytes:
        return _field(self.head, name)

    def content(self, limit: int) -> tuple[bytes, bool]:
        """Without chunks and compression: the first `limit` bytes, and whether there were more."""
        chunks = self._chunks() if b"chunked" in self.header(b"transfer-encoding").lower() else [self.body]
        return read_at_most(decode_content(chunks, self.header(b"content-encoding").decode("latin-1")), limit)

    def _chunks(self) -> Iterator[bytes]:
        position = 0
        while (found := _CHUNK.match(self.body, position)) and (size := int(found[1], 16)):
            position = found.end() + size
            yield self.body[found.end() : position]


def response_in(record: bytes) -> Response | None:
    """None for other records, and for a response that was cut short."""
    if not record.startswith(b"WARC-Type: response\r\n", len(b"WARC/1.1\r\n")):
        return None
    fields, _, block = record.partition(b"\r\n\r\n")
    status, blank, length = _STATUS.match(block), _BLANK_LINE.search(block), _field(fields, b"content-length")
    if not (status and blank and length.isdigit()) or b"\nWARC-Truncated:" in fields:
        return None
    url = _field(fields, b"warc-target-uri").decode(errors="replace")
    return Response(url, int(status[1]), block[: blank.start()], block[blank.end() : int(length)])
