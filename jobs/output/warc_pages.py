"""The responses in a WARC file, as the CrawlURIs that they were."""

import contextlib
import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime

from toecrawl.engine.uri import MAX_BODY, CrawlURI
from toecrawl.engine.warc.reader import PIECE, WarcRecord, records
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.urls import parse_url

_STATUS_LINE = re.compile(rb"HTTP/\S* +\d{3}")


def read_warc(stream: io.BufferedIOBase) -> Iterator[CrawlURI]:
    """`stream` is unpacked. Every response before any damage is given; then EOFError or DamagedWarc is raised."""
    held, identity = None, None
    try:
        for record in records(iter(lambda: stream.read1(PIECE), b"")):
            # A metadata record follows its response, and says how the crawl came to it.
            if record.kind == "metadata" and held and record.fields.get("WARC-Concurrent-To") == identity:
                _recall_the_way(held, record)
            elif record.kind in ("response", "resource"):
                fetched = _fetched(record)
                record.finish()
                if held:
                    yield held
                held, identity = fetched, record.fields.get("WARC-Record-ID")
    except Exception:
        if held:
            yield held
        raise
    if held:
        yield held


def _fetched(record: WarcRecord) -> CrawlURI | None:
    """None for what did not come over HTTP, such as a DNS answer."""
    try:
        curi = CrawlURI(parse_url(record.url))
    except ValueError:
        return None
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(record.fields.get("WARC-Date", ""))
        curi.fetch_started = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if record.kind == "resource":
        kind = record.fields.get("Content-Type", "").replace("\r", " ")
        curi.respond(200, {"Content-Type": kind}, read_at_most(record.block(), MAX_BODY)[0])
    elif _STATUS_LINE.match(record.peek(32)) and (capture := record.response(MAX_BODY)):
        curi.receive(capture)
    return curi if curi.capture else None


def _recall_the_way(curi: CrawlURI, record: WarcRecord) -> None:
    fields = {name: value for name, value in record.block_fields() if name in ("via", "hopsFromSeed", "sourceTag")}
    curi.via, curi.hops = fields.get("via", ""), fields.get("hopsFromSeed", "")
    curi.seed = fields.get("sourceTag", curi.seed)
