"""Helpers for files: reading and writing in chunks, digests and modes."""

import contextlib
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

import xxhash

T = TypeVar("T")
_CHUNK = 1 << 20


def batched(lines: Iterable[str], count: int = 5000) -> Iterator[bytes]:
    lines = iter(lines)
    while some := "".join(islice(lines, count)):
        yield some.encode()


def by_size(values: Iterable[T], size_of: Callable[[T], int], full: int, most: float = math.inf) -> Iterator[list[T]]:
    """Group the values into batches. A batch ends once its size is over `full`, or it has `most` values."""
    batch, size = [], 0
    for value in values:
        batch.append(value)
        size += size_of(value)
        if size > full or len(batch) >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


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
