"""Helpers for files: reading and writing in chunks, digests and modes."""

import contextlib
import hashlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import xxhash

_CHUNK = 1 << 20


def batched(lines: Iterable[str], count: int = 5000) -> Iterator[bytes]:
    lines = iter(lines)
    while some := "".join(islice(lines, count)):
        yield some.encode()


def chunks_of(path: Path, start: int = 0) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(_CHUNK):
            yield chunk


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def restrict(path: Path, mode: int) -> None:
    with contextlib.suppress(PermissionError):  # some file systems have no modes
        path.chmod(mode)
