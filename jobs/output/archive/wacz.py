"""Packs an archive as WACZ 1.1.1: one zip file of its WARC files, an index and a list of its pages."""

import contextlib
import gzip
import hashlib
import json
import re
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import BinaryIO

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.logs import utc
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.version import VERSION
from toecrawl.engine.warc.reader import PIECE
from toecrawl.engine.warc.renderings import DOM
from toecrawl.engine.web.mime import HTML_TYPES
from toecrawl.jobs.file_io import batched
from toecrawl.jobs.output.archive.captures import Archive, NotInArchive
from toecrawl.jobs.output.archive.extent import CommittedFile, open_part
from toecrawl.jobs.output.archive.index import IndexEntry, parse_entry

_LINES_A_BLOCK = 1000
_BYTES_FOR_A_TITLE = 128 << 10
_MAX_TITLE = 500


@dataclass
class Packed:
    captures: int = 0
    pages: int = 0
    unresolved: int = 0
    """URLs whose latest capture is a revisit of something that is not in the package."""


def _json_line(value: object) -> str:
    return json.dumps(value) + "\n"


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


def _index_blocks(archive: Archive, packed: Packed, summary: list[str]) -> Iterator[bytes]:
    """The index in blocks that are compressed apart. `summary` gains their places, so a viewer need not load all."""
    offset = 0
    lines = (re.sub(r'\.open"}\n$', '"}\n', line) for line in archive.index.lines())
    for text in batched(lines, _LINES_A_BLOCK):
        block = gzip.compress(text, 6, mtime=0)
        key, stamp, _ = text.decode().split(" ", 2)
        place = {"offset": offset, "length": len(block), "digest": _sha256(block)}
        summary.append(f"{key} {stamp} {_json_line(place)}")
        packed.captures += text.count(b"\n")
        offset += len(block)
        yield block


def _latest_captures(archive: Archive) -> Iterator[IndexEntry]:
    for _, entries in groupby(map(parse_entry, archive.index.lines()), lambda entry: entry.key):
        by_url: dict[str, list[IndexEntry]] = {}
        for entry in entries:
            is_route = entry.url.startswith(DOM) and "#" in entry.url
            if is_route or (entry.status in ("200", "") and not (entry.method or entry.is_rendering)):
                by_url.setdefault(entry.url, []).append(entry)
        yield from map(archive.latest, by_url.values())


def _title(archive: Archive, entry: IndexEntry) -> str:
    page = CrawlURI(entry.url.removeprefix(DOM))
    page.receive(archive.response(entry, _BYTES_FOR_A_TITLE))
    titles = page.dom.xpath("//title[not(ancestor::svg)]")
    return " ".join(titles[0].text_content().split())[:_MAX_TITLE] if titles else ""


def _pages(archive: Archive, packed: Packed) -> Iterator[str]:
    yield _json_line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
    for entry in _latest_captures(archive):
        try:
            original = archive.original(entry)
        except NotInArchive:
            packed.unresolved += 1
            continue
        if original.mime.lower() in HTML_TYPES:
            packed.pages += 1
            url, rendered = entry.url.removeprefix(DOM), archive.index.captures(DOM + entry.url)
            title = _title(archive, rendered[-1] if rendered and rendered[-1].time == entry.time else original)
            page = {"id": str(packed.pages), "url": url, "title": title or url}
            with contextlib.suppress(ValueError):
                page["ts"] = datetime.strptime(entry.time, "%Y%m%d%H%M%S").isoformat() + "Z"
            yield _json_line(page)


def write_wacz(archive: Archive, title: str, file: BinaryIO) -> Packed:
    packed, now = Packed(), time.time()
    resources: list[dict[str, object]] = []
    with zipfile.ZipFile(file, "w") as package:

        def entry(path: str) -> zipfile.ZipInfo:
            info = zipfile.ZipInfo(path, time.gmtime(now)[:6])
            info.external_attr = 0o100644 << 16
            # A viewer reads ranges of bytes out of what is compressed already.
            info.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
            return info

        def add(path: str, pieces: Iterable[bytes]) -> None:
            digest, size = hashlib.sha256(), 0
            with package.open(entry(path), "w", force_zip64=True) as member:
                for piece in pieces:
                    digest.update(piece)
                    size += member.write(piece)
            name = re.sub(r"[^a-z0-9._-]", lambda char: f"_{ord(char[0]):x}", path.partition("/")[2].lower())
            resources.append({"name": name, "path": path, "hash": f"sha256:{digest.hexdigest()}", "bytes": size})

        for part in archive.extent.warcs:
            add(f"archive/{part.path.name.removesuffix(OPEN)}", _bytes_of(part))
        summary = ["!meta 0 " + _json_line({"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"})]
        add("indexes/index.cdx.gz", _index_blocks(archive, packed, summary))
        add("indexes/index.idx", batched(summary))
        add("pages/pages.jsonl", batched(_pages(archive, packed)))
        facts = {"title": title, "created": f"{utc(int(now))}Z", "software": f"toecrawl/{VERSION}"}
        manifest = {"profile": "data-package", "wacz_version": "1.1.1", **facts, "resources": resources}
        package.writestr(entry("datapackage.json"), text := json.dumps(manifest, indent=2).encode())
        digest = {"path": "datapackage.json", "hash": _sha256(text)}
        package.writestr(entry("datapackage-digest.json"), _json_line(digest))
    return packed
