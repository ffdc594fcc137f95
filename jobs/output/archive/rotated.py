"""Reads the files that a log was rotated to, compressed or not."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from toecrawl.engine.storage.rotation import rotated_files
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import CommittedFile, OnFault

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}


@dataclass(frozen=True)
class RotatedLog(CommittedFile):
    on_fault: OnFault

    def _open(self) -> BinaryIO:
        return cast(BinaryIO, _OPENERS.get(self.path.suffix, open)(self.path, "rb"))

    def lines(self) -> Iterator[tuple[int, str]]:
        offset = 0
        try:
            for offset, text in super().lines():
                yield offset, text
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            self.on_fault(self.path, offset, f"the rest cannot be read: {error}")


def rotated_logs(folder: CrawlFolder, name: str, on_fault: OnFault) -> list[CommittedFile]:
    return [RotatedLog(path, sys.maxsize, on_fault) for path in rotated_files(folder.path, name)]
