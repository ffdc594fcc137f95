"""Reads the responses in a WARC file back into CrawlURIs."""

import contextlib
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from toecrawl.engine.link_requests import FIELD, take_archived
from toecrawl.engine.request import REQUEST_NOTE
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warc.reader import PIECE, WarcRecord, records
from toecrawl.engine.warc.renderings import DOM, RENDERED, html_in, show_rendering
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import parse_route, parse_url

_STATUS_LINE = re.compile(rb"HTTP/\S* +\d{3}")
_WAY = ("via", "hopsFromSeed", "sourceTag", "requestNotes", FIELD)


def read_warc(stream: io.BufferedIOBase) -> Iterator[CrawlURI]:
    """Yield the responses of a decompressed WARC stream, up to any damage. Then raise EOFError or DamagedWarc."""
    pending, record_id = None, None
    last_way: tuple[str, dict[str, str]] = "", {}
    try:
        for record in records(iter(lambda: stream.read1(PIECE), b"")):
            is_of_pending = record.fields.get("WARC-Concurrent-To") == record_id
            # A metadata record follows its response, and says how the crawl came to it.
            if record.kind == "metadata":
                last_way = record.url, {name: value for name, value in record.block_fields() if name in _WAY}
                if pending and is_of_pending:
                    _set_discovery_path(pending, last_way[1])
                    if last_way[1].get("requestNotes", "").startswith(f"for:browser,{REQUEST_NOTE}"):
                        pending = None  # what a script asked for is not the page at that URL
            elif pending and is_of_pending and record.url.startswith(DOM):
                show_rendering(pending, html_in(record))
            elif record.kind in ("response", "resource"):
                fetched = fetched_in(record)
                record.finish()
                if fetched and record.url == DOM + last_way[0]:
                    _set_discovery_path(fetched, last_way[1])
                if pending:
                    yield pending
                pending, record_id = fetched, record.fields.get("WARC-Record-ID")
    except Exception:
        if pending:
            yield pending
        raise
    if pending:
        yield pending


def fetched_in(record: WarcRecord) -> CrawlURI | None:
    """Make a record's CrawlURI. Returns None for what did not come over HTTP, such as a DNS answer.

    A rendered page stands by itself if it is of a route in the fragment, or of a revisit.
    """
    is_rendered = record.url.startswith(DOM)
    try:
        curi = CrawlURI(parse_route(record.url.removeprefix(DOM)) if is_rendered else parse_url(record.url))
    except ValueError:
        return None
    curi.fetch_started = moment_of(record) or curi.fetch_started
    if record.kind == "resource":
        kind = record.fields.get("Content-Type", "").replace("\r", " ")
        curi.receive(Capture.synthetic(200, {"Content-Type": kind}, record.block()))
        curi.annotations += [RENDERED] if is_rendered else []
    elif (record.is_headless or _STATUS_LINE.match(record.peek(32))) and (response := record.response()):
        curi.receive(response)
    return curi if curi.capture else None


def moment_of(record: WarcRecord) -> float | None:
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(record.fields.get("WARC-Date", ""))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _set_discovery_path(curi: CrawlURI, fields: dict[str, str]) -> None:
    curi.via, curi.hops = fields.get("via", ""), fields.get("hopsFromSeed", "")
    curi.seed = fields.get("sourceTag", curi.seed)
    take_archived(curi, fields.get(FIELD, ""))
