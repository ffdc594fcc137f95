"""Finds the capture of a URL, and reads it back as the server sent it."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.warc.reader import DamagedWarc, GzipMember, WarcRecord, members
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.urls import canonical_key, parse_url
from toecrawl.jobs.output.archive.extent import Extent, OnFault, open_part
from toecrawl.jobs.output.archive.index import INDEXES, REVISIT, Index, IndexEntry, digits_of, open_index


class NotInArchive(CrawlError):
    pass


@dataclass(frozen=True)
class Archive:
    extent: Extent
    index: Index

    @contextlib.contextmanager
    def _file(self, filename: str, offset: int) -> Iterator[BinaryIO]:
        path = self.extent.folder.path / "warcs" / filename
        try:
            with open_part(path) as file:
                file.seek(offset)
                yield file
        except (DamagedWarc, EOFError) as error:
            cause = str(error) or "it is cut short"
            raise CrawlError(f"{path}, offset {offset}: the record is damaged: {cause}") from None

    @contextlib.contextmanager
    def record(self, entry: IndexEntry) -> Iterator[WarcRecord]:
        with self._file(entry.filename, int(entry.offset)) as file:
            yield GzipMember(file, file.tell()).record

    def _field(self, entry: IndexEntry, name: str) -> str:
        with self.record(entry) as record:
            return record.fields.get(name, "")

    def date(self, entry: IndexEntry) -> str:
        """The capture's WARC-Date, which has milliseconds."""
        return self._field(entry, "WARC-Date")

    def companion(self, entry: IndexEntry, kind: str, max_bytes: int) -> bytes:
        """The start of the block of the capture's `request` or `metadata` record. Empty if it cannot be read."""
        with contextlib.suppress(CrawlError), self._file(entry.filename, int(entry.offset) + int(entry.length)) as file:
            for member in islice(members(file, sys.maxsize), 2):
                if member.record.kind == kind and member.record.url == entry.url:
                    return read_at_most(member.record.block(), max_bytes)[0]
        return b""

    def pass_of(self, filename: str) -> int:
        """The pass that wrote a WARC file, or 0 if its warcinfo record does not say."""
        with contextlib.suppress(CrawlError, ValueError), self._file(filename, 0) as file:
            return int(dict(GzipMember(file, 0).record.block_fields()).get("pass", 0))
        return 0

    def latest(self, entries: Sequence[IndexEntry]) -> IndexEntry:
        """The newest of some entries in the index's order. The index has only whole seconds, so records break ties."""
        last = [entry for entry in entries if entry.time == entries[-1].time]
        return max(last, key=self.date) if len(last) > 1 else last[0]

    def find(self, url: str, until: str = "") -> IndexEntry:
        """The URL's latest capture up to `until`, a time's first digits. If it has none, another spelling will do."""
        entries = self.index.captures(url) or self.index.answers_to_posts(url)
        same = (entry for entry in entries if entry.is_rendering or canonical_key(entry.url) == canonical_key(url))
        entries = list(same) or entries
        if not entries:
            raise NotInArchive(f"{url} is not in {self.extent.folder.path / 'warcs'}; `toecrawl why` may say why")
        if not (early := [entry for entry in entries if entry.time[: len(until)] <= until]):
            raise NotInArchive(f"the first capture of {url} is later than that: {entries[0].time}")
        return self.latest(early)

    def original(self, entry: IndexEntry) -> IndexEntry:
        """The response that a revisit stands for."""
        if entry.mime != REVISIT:
            return entry
        url, date = (self._field(entry, f"WARC-Refers-To-{name}") for name in ("Target-URI", "Date"))
        with contextlib.suppress(ValueError):
            for look_up in (self.index.captures, self.index.answers_to_posts):
                if same := [e for e in look_up(parse_url(url)) if e.mime != REVISIT and e.digest == entry.digest]:
                    return max(same, key=lambda each: (each.url == url, each.time == digits_of(date)[:14]))
        raise NotInArchive(
            f"{entry.url} was the same as {url} of {date}, which is not in {self.extent.folder.path / 'warcs'}; "
            "put back the WARC file of that time"
        )

    def head(self, entry: IndexEntry) -> bytes:
        """The capture's status line and headers. The revisit of a 304 has none, and gives its original's."""
        if entry.is_rendering:
            return b""
        with self.record(entry if entry.status else self.original(entry)) as record:
            return head.head if (head := record.head()) else b""

    def response(self, entry: IndexEntry, max_bytes: int = sys.maxsize) -> Capture:
        """The captured response, or a revisit's original. If it is read whole, it is checked against its digest."""
        entry = self.original(entry)
        with self.record(entry) as record:
            if entry.is_rendering:
                body, kind = read_at_most(record.block(), max_bytes)[0], record.fields["Content-Type"]
                return Capture.synthetic(200, {"Content-Type": kind}, body)
            if (capture := record.response(max_bytes)) is None:
                raise DamagedWarc("it holds no HTTP response")
            if max_bytes == sys.maxsize and entry.digest.startswith("sha1:") and capture.payload_digest != entry.digest:
                raise DamagedWarc("its payload does not match its digest")
            if "WARC-Truncated" in record.fields:
                capture.truncated = capture.truncated or "unspecified"
        return capture


@contextlib.contextmanager
def open_archive(extent: Extent, on_fault: OnFault) -> Iterator[Archive]:
    """Open the archive with an up-to-date index. A folder that cannot be written to gets a temporary index."""
    own = extent.folder.path / INDEXES
    with contextlib.ExitStack() as resources:
        is_writable = os.access(own if own.exists() else own.parent, os.W_OK)
        home = own if is_writable else Path(resources.enter_context(tempfile.TemporaryDirectory()))
        yield Archive(extent, resources.enter_context(open_index(extent, on_fault, home)))
