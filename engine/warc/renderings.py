"""What a browser made of a page, as `resource` records that follow the page's metadata record.

Their URIs are URNs, so no replay tool takes one for the page's response.
"""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.uri import MAX_BODY, CrawlURI
from toecrawl.engine.warc.reader import DamagedWarc, GzipMember, WarcRecord, members
from toecrawl.engine.warc.records import Draft, record_id
from toecrawl.engine.web.capture import sha1_label
from toecrawl.engine.web.codings import read_at_most

DOM, SCREENSHOT = "urn:dom:", "urn:fullPage:"
DOM_TYPE = "text/html; charset=utf-8"
RENDERED = "rendered"
BORROWED = "fromArchive"
"""The annotation of a page that shares another URI's document. In its metadata record, the field with its status."""


@dataclass(frozen=True)
class RenderedPage:
    """In `curi.results`, from the browser until the page's records are built."""

    html: str = field(repr=False)
    screenshot: bytes | None = field(repr=False)

    def drafts(self, url: str, headers: str) -> Iterator[Draft]:
        blocks = (DOM, DOM_TYPE, self.html.encode(errors="replace")), (SCREENSHOT, "image/png", self.screenshot)
        for prefix, kind, block in blocks:
            if block is not None:
                own = f"WARC-Target-URI: {prefix}{url}\r\nWARC-Payload-Digest: {sha1_label([block])}\r\n"
                yield "resource", record_id(), own + headers, kind, block


def html_in(record: WarcRecord) -> str | None:
    """The rendered page, if the record holds one."""
    if record.kind != "resource" or not record.url.startswith(DOM):
        return None
    return read_at_most(record.block(), MAX_BODY)[0].decode(errors="replace")


def read_rendering(path: Path, offset: int) -> str | None:
    """The rendered HTML of the page whose records begin here. None if it has none, or that cannot be read."""
    for name in (f"{path}{OPEN}", path):
        with contextlib.suppress(OSError, EOFError, DamagedWarc), Path(name).open("rb") as file:
            file.seek(offset)
            following = members(file, sys.maxsize)
            member = next(after for before, after in pairwise(following) if before.record.kind == "metadata")
            html = html_in(member.record)
            return html if html is not None and member.end() else None
    return None


def read_screenshot(path: Path, offset: int) -> bytes | None:
    """The PNG in the record that begins here, if it is a screenshot."""
    with contextlib.suppress(OSError, EOFError, DamagedWarc), path.open("rb") as file:
        record = GzipMember(file, offset).record
        if record.kind == "resource" and record.url.startswith(SCREENSHOT):
            return b"".join(record.block())
    return None


def show_rendering(curi: CrawlURI, html: str | None) -> None:
    """Give a page that was read back the text that processors saw in the crawl."""
    if html is not None:
        curi.replace_text(html)
        curi.annotate(RENDERED)
