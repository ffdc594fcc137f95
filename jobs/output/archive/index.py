"""`indexes/index.cdxj`: a sorted line for each capture in `warcs/`. It is brought up to date whenever it is used."""

import contextlib
import heapq
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
import xxhash

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.warc.renderings import DOM, SCREENSHOT
from toecrawl.engine.web.urls import parse_url
from toecrawl.jobs.file_io import batched
from toecrawl.jobs.folder import hold_lock
from toecrawl.jobs.output.archive.extent import CommittedFile, Extent, OnFault, open_part
from toecrawl.jobs.output.archive.keys import index_key
from toecrawl.jobs.output.archive.request_queries import SentRequest, lookup_url, read_request, request_body_field
from toecrawl.jobs.output.sorting import sorted_lines

INDEXES = "indexes"
REVISIT = "warc/revisit"
LINES_IN_MEMORY = 200_000
_PATIENCE = 600
_HASHED_BYTES = 256
_VERSION = 1
"""An index whose lines were made by other rules is made anew."""


class IndexEntry(msgspec.Struct, kw_only=True):
    key: str = ""
    time: str = ""
    """The time of the capture, as fourteen digits."""
    url: str
    mime: str = ""
    status: str = ""
    digest: str = ""
    offset: str
    length: str = "0"
    filename: str
    method: str = ""
    """Empty for a GET."""

    @property
    def is_rendering(self) -> bool:
        return self.url.startswith((DOM, SCREENSHOT))


_decode = msgspec.json.Decoder(IndexEntry).decode


def parse_entry(line: str) -> IndexEntry:
    try:
        key, time, facts = line.split(" ", 2)
        entry = _decode(facts)
        int(entry.offset), int(entry.length)
    except (ValueError, msgspec.DecodeError):
        raise CrawlError(f"the index is damaged; delete the crawl's {INDEXES}/, and it is made again") from None
    entry.key, entry.time = key, time
    return entry


def digits_of(date: str) -> str:
    return re.sub("[^0-9]", "", date)


class _Covered(msgspec.Struct):
    """What the index holds. It is believed only if the index has this size, since a kill may come between the two."""

    size: int = -1
    files: dict[str, tuple[int, str]] = {}
    """How far each file was read, and a hash of the bytes just before that place."""
    version: int = 0


def _fingerprint(part: CommittedFile, length: int) -> tuple[int, str]:
    with open_part(part.path) as file:
        start = file.seek(max(0, length - _HASHED_BYTES))
        return length, xxhash.xxh3_64_hexdigest(file.read(min(length, part.length) - min(start, part.length)))


def _key_of(url: str) -> str:
    return url if url.startswith((DOM, SCREENSHOT)) else index_key(url)


class _Capture(NamedTuple):
    record_id: str
    url: str
    time: str
    facts: dict[str, str]
    """The fields of its index line that do not depend on its request, or on where the record lies."""


def _describe(record: WarcRecord) -> _Capture | tuple[str, SentRequest] | None:
    """Return a capture, or a request that is no GET after the id of its response."""
    fields, url, head = record.fields, record.url, None
    if record.kind == "request":
        request = read_request(record)
        return request and (fields.get("WARC-Concurrent-To", ""), request)
    if record.kind == "resource" and url.startswith((DOM, SCREENSHOT)):
        content_type = fields.get("Content-Type", "")
    elif record.kind in ("response", "revisit"):
        try:
            url = parse_url(url)
        except ValueError:
            return None
        head = record.head()
        content_type = head.headers.get("Content-Type", "") if head else ""
        if record.is_headless:
            content_type = fields.get("Content-Type", "")
    else:
        return None
    facts = {
        "url": record.url,
        "mime": REVISIT if record.kind == "revisit" else re.split(r"[;\s]", content_type)[0],
        "status": str(head.status) if head else "",
        "digest": fields.get("WARC-Payload-Digest", ""),
    }
    time = digits_of(fields.get("WARC-Date", ""))[:14].ljust(14, "0")
    return _Capture(fields.get("WARC-Record-ID", ""), url, time, {name: fact for name, fact in facts.items() if fact})


def _lines_of(part: CommittedFile, start: int, on_fault: OnFault) -> Iterator[str]:
    described = chain(part.read(_describe, on_fault, start), [(0, 0, None)])
    for (offset, end, found), (_, _, following) in pairwise(described):
        if not isinstance(found, _Capture):
            continue
        url = found.url
        facts = found.facts | {"length": str(end - offset), "offset": str(offset), "filename": part.path.name}
        if following and not isinstance(following, _Capture) and following[0] == found.record_id:
            request = following[1]
            url = lookup_url(url, request)
            facts = {"requestBody": request_body_field(request), "method": request.method} | facts
        yield f"{_key_of(url)} {found.time} {json.dumps(facts)}\n"


def _old_lines(path: Path, names: set[str], is_all: bool) -> Iterator[str]:
    if names:
        with path.open(encoding="ascii", errors="replace") as file:
            yield from file if is_all else (line for line in file if parse_entry(line).filename in names)


def _update(extent: Extent, path: Path, on_fault: OnFault) -> None:
    note, old = path.with_name(".covered.json"), _Covered()
    with contextlib.suppress(OSError, msgspec.DecodeError):
        stored = msgspec.json.decode(note.read_bytes(), type=_Covered)
        if (stored.size, stored.version) == (path.stat().st_size, _VERSION):
            old = stored
    parts = {part.path.name: part for part in extent.warcs}
    now = {name: _fingerprint(part, part.length) for name, part in parts.items()}
    if old.size >= 0 and old.files == now:
        return
    starts = {
        name: was[0] for name, was in old.files.items() if name in parts and _fingerprint(parts[name], was[0]) == was
    }

    def note_damage(file: Path, offset: int, cause: str) -> None:
        now[file.name] = 0, "damaged"  # so it is read again, in case a sound copy has been put back
        on_fault(file, offset, cause)

    for draft in path.parent.glob(".*.tmp"):
        draft.unlink()
    new = (line for name, part in parts.items() for line in _lines_of(part, starts.get(name, 0), note_damage))
    in_order = sorted_lines((([line], line) for line in new), path.parent, LINES_IN_MEMORY)
    kept = _old_lines(path, set(starts), len(starts) == len(old.files))
    Disk().replace(path, batched(heapq.merge(kept, in_order)))
    Disk().replace(note, [msgspec.json.encode(_Covered(path.stat().st_size, now, _VERSION))])


@dataclass(frozen=True)
class Index:
    """An open index. It stays as it is, even if another process brings the file up to date."""

    path: Path
    file: BinaryIO

    def lines(self, start: int = 0) -> Iterator[str]:
        """Yield the lines from this offset. Other methods may be called between one line and the next."""
        while True:
            self.file.seek(start)
            if not (some := self.file.readlines(1 << 13)):
                return
            start = self.file.tell()
            yield from (line.decode(errors="replace") for line in some)

    def captures(self, url: str) -> list[IndexEntry]:
        """Return the captures of all the URLs that share this URL's key, the oldest first."""
        return list(self.beginning_with(_key_of(url) + " "))

    def answers_to_posts(self, url: str) -> list[IndexEntry]:
        """Return this URL's captures of other methods than GET, whatever the body, the oldest first."""
        entries = self.beginning_with(_key_of(url).partition("?")[0] + "?")
        return sorted((entry for entry in entries if entry.method and entry.url == url), key=lambda entry: entry.time)

    def beginning_with(self, prefix: str) -> Iterator[IndexEntry]:
        """Yield the entries whose lines begin with this."""
        low, high = 0, self.file.seek(0, 2)
        while low < high:
            middle = (low + high) // 2
            self._seek_line(middle)
            low, high = (middle + 1, high) if b"" < self.file.readline() < prefix.encode() else (low, middle)
        lines = takewhile(lambda line: line.startswith(prefix), self.lines(self._seek_line(low)))
        return map(parse_entry, lines)

    def _seek_line(self, offset: int) -> int:
        """Seek to the first line that begins at this offset or later, and return its offset."""
        self.file.seek(max(0, offset - 1))
        if offset:
            self.file.readline()
        return self.file.tell()


@contextlib.contextmanager
def open_index(extent: Extent, on_fault: OnFault, home: Path | None = None) -> Iterator[Index]:
    """Update the index and open it. Only new records are read, and the lines of files that are gone are dropped."""
    path = (home or extent.folder.path / INDEXES) / "index.cdxj"
    extent.report_losses(on_fault, of_warcs_only=True)
    Disk().make_folder(path.parent)
    with hold_lock(path.with_name(".lock"), f"{path} is being written by another command", _PATIENCE):
        _update(extent, path, on_fault)
        file = path.open("rb")
    with file:
        yield Index(path, file)
