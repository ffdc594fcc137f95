"""Reads a response back from the crawl's own archive."""

import contextlib
from pathlib import Path

from toecrawl.engine.storage.history_entry import FullCapture
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.uri import MAX_BODY
from toecrawl.engine.warc.reader import DamagedWarc, GzipMember
from toecrawl.engine.web.capture import Capture

_MAX_FRAMED = 4 * MAX_BODY


def can_read_back(folder: Path, capture: FullCapture) -> bool:
    """Whether the capture's file is here. Users may move closed WARC files away."""
    is_possible = bool(capture.file) and capture.size <= MAX_BODY
    return is_possible and any((folder / (capture.file + suffix)).exists() for suffix in (OPEN, ""))


def read_back(folder: Path, wanted: FullCapture, scratch: Path) -> Capture | None:
    """The archived response. None if it is gone or damaged, or larger than processors are shown."""
    if not can_read_back(folder, wanted):
        return None
    for suffix in (OPEN, ""):
        with contextlib.suppress(OSError, EOFError, DamagedWarc), (folder / (wanted.file + suffix)).open("rb") as file:
            member = GzipMember(file, wanted.offset)
            capture = member.record.response(_MAX_FRAMED, scratch)
            if capture and capture.payload_digest == wanted.payload_digest and member.end():
                return capture
    return None
