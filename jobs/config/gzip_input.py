"""Reads a file that may be gzipped, and as much as there is of one that is cut short."""

import contextlib
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO


class _ReaderUntilDamage(io.RawIOBase):
    def __init__(self, packed: gzip.GzipFile) -> None:
        self._packed = packed
        self.damage = ""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET:
            self.damage = ""
        return self._packed.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        try:
            return 0 if self.damage else self._packed.readinto1(buffer)
        except EOFError:
            self.damage = "it is cut short"
        except (zlib.error, gzip.BadGzipFile):
            self.damage = "it is damaged"
        return 0


class MaybeGzipped:
    """A file that may be gzipped. Its first bytes tell, since browsers unpack a download and keep its name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self.is_gzip = file.read(2) == b"\x1f\x8b"
        self.damage = ""
        """What is wrong with the gzip stream, if anything. Known once the file has been read to its end."""

    @contextlib.contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if not self.is_gzip:
            with self._path.open("rb") as file:
                yield file
            return
        with gzip.GzipFile(self._path) as packed, io.BufferedReader(raw := _ReaderUntilDamage(packed)) as unpacked:
            yield unpacked
            self.damage = raw.damage
