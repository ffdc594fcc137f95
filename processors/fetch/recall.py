"""Reads a response back from the crawl's own archive."""

import re
import zlib
from pathlib import Path

from toecrawl.engine.capture import Capture
from toecrawl.engine.history import FullCapture
from toecrawl.engine.outputs import OPEN
from toecrawl.engine.uri import MAX_BODY
from toecrawl.processors.fetch.response_reader import BadResponse, ResponseReader

_GZIP = 31
_BLOCK = 1 << 16
_MAX_RECORD = 4 * MAX_BODY
_LENGTH = re.compile(rb"\r\nContent-Length: (\d+)$")


def _record_at(path: Path, offset: int) -> bytes:
    inflater, record = zlib.decompressobj(_GZIP), bytearray()
    with path.open("rb") as file:
        file.seek(offset)
        while not inflater.eof and len(record) < _MAX_RECORD and (packed := file.read(_BLOCK)):
            record += inflater.decompress(packed)
    return bytes(record)


def can_recall(folder: Path, capture: FullCapture) -> bool:
    """Users may move closed WARC files away."""
    is_possible = bool(capture.file) and capture.size <= MAX_BODY
    return is_possible and any((folder / (capture.file + suffix)).exists() for suffix in (OPEN, ""))


def recall(folder: Path, wanted: FullCapture) -> Capture | None:
    """None if it is gone or damaged, or larger than processors are shown."""
    for suffix in (OPEN, "") if can_recall(folder, wanted) else ():
        try:
            header, _, block = _record_at(folder / (wanted.file + suffix), wanted.offset).partition(b"\r\n\r\n")
            if length := _LENGTH.search(header):
                reader = ResponseReader(_MAX_RECORD, folder / "state" / "scratch")
                reader.feed(block[: int(length[1])])
                reader.end("disconnect", clean_close=True)
                if (capture := reader.capture()) and capture.payload_digest == wanted.payload_digest:
                    return capture
        except (OSError, zlib.error, BadResponse):
            continue
    return None
