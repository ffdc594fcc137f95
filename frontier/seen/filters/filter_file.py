"""The file in which a filter is saved: a first line with the version, and then frames.

A frame is a length, a checksum and that many bytes. The first holds the header as JSON, and the last is empty.
Each checksum is seeded with the one before, so frames cannot be lost or change places unnoticed.
"""

import itertools
import json
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import xxhash

from toecrawl.engine.errors import Damaged

NEW_PASS = "A new pass (--again) would not need it"
_TITLE = b"toecrawl seen filter "
_FIRST_LINE = _TITLE + b"1\n"
_FRAME = struct.Struct("<QQ")


def unusable(path: Path, cause: str) -> Damaged:
    return Damaged.within(path, f"cannot load the seen filter {path}: {cause}. {NEW_PASS}")


def require_match(path: Path, found: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for name, value in wanted.items():
        if found.get(name) != value:
            raise unusable(path, f"it does not match this crawl: its {name} is {found.get(name)!r}, not {value!r}")


def framed(header: Mapping[str, Any], chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield _FIRST_LINE
    checksum = 0
    for chunk in itertools.chain([json.dumps(header).encode()], filter(None, chunks), [b""]):
        checksum = xxhash.xxh3_64_intdigest(chunk, checksum)
        yield _FRAME.pack(len(chunk), checksum)
        yield chunk


def unframed(file: BinaryIO, path: Path) -> tuple[dict[str, Any], Iterator[bytes]]:
    """Read a filter's file as its header and its chunks. No chunk is given out before it is checked."""
    line = file.readline(100)
    if line != _FIRST_LINE:
        if _FIRST_LINE.startswith(line):
            raise unusable(path, "it is truncated")
        known = line.startswith(_TITLE)
        raise unusable(path, "another version of toecrawl wrote it" if known else "it is not a seen filter's file")
    chunks = _checked_chunks(file, path)
    return json.loads(next(chunks, b"{}")), chunks


def _checked_chunks(file: BinaryIO, path: Path) -> Iterator[bytes]:
    size, checksum = os.fstat(file.fileno()).st_size, 0
    while len(frame := file.read(_FRAME.size)) == _FRAME.size:
        length, expected = _FRAME.unpack(frame)
        start = file.tell()
        if length > size - start:
            break
        chunk = file.read(length)
        checksum = xxhash.xxh3_64_intdigest(chunk, checksum)
        if checksum != expected:
            raise unusable(path, f"it is damaged: the checksum of the part at byte {start:,} is wrong")
        if not chunk:
            if start < size:
                raise unusable(path, "it is damaged: there are bytes after its end")
            return
        yield chunk
    raise unusable(path, "it is truncated")
