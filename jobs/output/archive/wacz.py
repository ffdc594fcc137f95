"""Packs an archive as WACZ 1.1.1: one zip file of its WARC files, an index and a list of its pages."""

import hashlib
import json
import re
import struct
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, BinaryIO

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.logs import utc
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.version import VERSION
from toecrawl.engine.warc.reader import PIECE
from toecrawl.jobs.output.archive.captures import Archive
from toecrawl.jobs.output.archive.extent import CommittedFile, open_part
from toecrawl.jobs.output.archive.pages import PageTotals, distinct_pages
from toecrawl.jobs.output.archive.wacz_index import IndexTotals, index_blocks

MAX_TEXT_INDEX = 1_000_000
"""ReplayWeb.page reads 1 MiB of a compressed list that says `hasText`, and its search fails if that cuts a line.
Without that flag it searches the text all the same."""
_EXTENDED_TIMESTAMP = 0x5455


@dataclass
class Packed(IndexTotals, PageTotals):
    pass


def _json_line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def _bytes_of(part: CommittedFile) -> Iterator[bytes]:
    left = part.length
    with open_part(part.path) as file:
        while left:
            if not (piece := file.read(min(left, PIECE))):
                raise CrawlError(f"{part.path} became shorter while it was read")
            left -= len(piece)
            yield piece


def _read_back(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    yield from iter(partial(file.read, PIECE), b"")


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip, self._now = archive, int(time.time())
        self._resources: list[dict[str, object]] = []

    def _entry(self, path: str, size: int) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(path, time.gmtime(self._now)[:6])
        info.external_attr, info.file_size = 0o100644 << 16, size
        # A viewer reads ranges of bytes out of what is compressed already.
        info.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
        # Near its limit, zipfile puts Zip64 fields in the local header alone. The viewer looks for them there only if
        # the central directory has some extra field too.
        if size > zipfile.ZIP64_LIMIT // 2:
            info.extra = struct.pack("<HHBL", _EXTENDED_TIMESTAMP, 5, 1, self._now)
        return info

    def add(self, path: str, size: int, pieces: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with self._zip.open(self._entry(path, size), "w") as member:
            for piece in pieces:
                digest.update(piece)
                member.write(piece)
        name = re.sub(r"[^a-z0-9._-]", lambda char: f"_{ord(char[0]):x}", path.partition("/")[2].lower())
        self._resources.append({"name": name, "path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": size})

    def add_manifest(self, title: str) -> None:
        facts = {"title": title, "created": f"{utc(self._now)}Z", "software": f"toecrawl/{VERSION}"}
        manifest = {"profile": "data-package", "wacz_version": "1.1.1", **facts, "resources": self._resources}
        text = json.dumps(manifest, indent=2).encode()
        digest = _json_line({"path": "datapackage.json", "hash": _sha256(text)})
        self._zip.writestr(self._entry("datapackage.json", len(text)), text)
        self._zip.writestr(self._entry("datapackage-digest.json", len(digest)), digest)


def _add_index(package: _Package, archive: Archive, scratch: Path, packed: Packed) -> None:
    summary = [b"!meta 0 " + _json_line({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"})]
    with tempfile.TemporaryFile(dir=scratch) as file:
        for start, block in index_blocks(archive, scratch, packed):
            place = {"offset": file.tell(), "length": len(block), "digest": _sha256(block)}
            summary.append(f"{start} ".encode() + _json_line(place))
            file.write(block)
        package.add("indexes/index.cdx.gz", file.tell(), _read_back(file))
    package.add("indexes/index.idx", sum(map(len, summary)), summary)


def _fits_the_text_index(pieces: Iterable[bytes]) -> bool:
    compressor, size = zlib.compressobj(), 0
    for piece in pieces:
        size += len(compressor.compress(piece))
        if size > MAX_TEXT_INDEX:
            return False
    return size + len(compressor.flush()) <= MAX_TEXT_INDEX


def _add_pages(package: _Package, archive: Archive, scratch: Path, packed: Packed) -> None:
    with tempfile.TemporaryFile(dir=scratch) as file:
        file.writelines(map(_json_line, distinct_pages(archive, packed)))
        size = file.tell()
        has_text = {"hasText": True} if _fits_the_text_index(_read_back(file)) else {}
        header = _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages", **has_text})
        package.add("pages/pages.jsonl", len(header) + size, chain([header], _read_back(file)))


def write_wacz(archive: Archive, title: str, file: BinaryIO, scratch: Path) -> Packed:
    packed = Packed()
    with zipfile.ZipFile(file, "w") as zip_file:
        package = _Package(zip_file)
        for part in archive.extent.warcs:
            package.add(f"archive/{part.path.name.removesuffix(OPEN)}", part.length, _bytes_of(part))
        _add_index(package, archive, scratch, packed)
        _add_pages(package, archive, scratch, packed)
        package.add_manifest(title)
    return packed
