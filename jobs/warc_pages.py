"""The responses in a WARC file, as the CrawlURIs that they were."""

import contextlib
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from multidict import CIMultiDict
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeadersParser

from toecrawl.engine.uri import MAX_BODY, CrawlURI
from toecrawl.engine.urls import parse_url

_MAX_LINE = 1 << 16
_PIECE = 1 << 20


class DamagedWarc(Exception):
    pass


def read_warc(stream: io.BufferedIOBase) -> Iterator[CrawlURI]:
    """`stream` is unpacked. Every response before any damage is given; then EOFError or DamagedWarc is raised."""
    held, identity = None, None
    try:
        for headers, block in _records(stream):
            kind = headers.get_header("WARC-Type")
            if kind == "metadata":
                # It follows its response, and says how the crawl came to it.
                if held and headers.get_header("WARC-Concurrent-To") == identity:
                    _recall_the_way(held, block)
                continue
            if held:
                yield held
            held, identity = _fetched(headers, block), headers.get_header("WARC-Record-ID")
    except Exception:
        if held:
            yield held
        raise
    if held:
        yield held


def _records(stream: io.BufferedIOBase) -> Iterator[tuple[Any, bytes]]:
    """warcio's own iterator would pass over a cut or damaged record in silence."""
    loader, number = ArcWarcRecordLoader(), 0
    while line := stream.readline(_MAX_LINE):
        if line.isspace():
            continue
        number += 1
        try:
            record = loader.parse_record_stream(stream, line, known_format="warc", no_record_parse=True)
        except ArchiveLoadFailed:
            raise DamagedWarc(f"record {number} does not begin as a WARC record") from None
        if not record.rec_headers.get_header("Content-Length", "").isdecimal():
            raise DamagedWarc(f"record {number} has no length") if stream.read(1) else EOFError
        is_wanted = record.rec_type in ("response", "resource", "metadata")
        block = record.raw_stream.read(MAX_BODY) if is_wanted else b""
        length = len(block) + sum(map(len, iter(lambda: record.raw_stream.read(_PIECE), b"")))  # noqa: B023
        if length < record.length:
            raise EOFError
        if is_wanted:
            yield record.rec_headers, block


def _fetched(headers: Any, block: bytes) -> CrawlURI | None:
    """None for what did not come over HTTP, such as a DNS answer."""
    try:
        curi = CrawlURI(parse_url(headers.get_header("WARC-Target-URI", "")))
    except ValueError:
        return None
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(headers.get_header("WARC-Date", ""))
        curi.fetch_started = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if headers.get_header("WARC-Type") == "resource":
        curi.respond(200, {"Content-Type": _one_line(headers.get_header("Content-Type", ""))}, block)
        return curi
    if not block.startswith(b"HTTP/"):
        return None
    message = io.BytesIO(block)
    head = StatusAndHeadersParser([], verify=False).parse(message)
    if not (status := head.get_statuscode()[:3]).isdecimal():
        return None
    fields = CIMultiDict((_one_line(name), _one_line(value)) for name, value in head.headers)
    is_chunked = "chunked" in fields.get("Transfer-Encoding", "").lower()
    curi.respond(int(status), fields, (ChunkedDataReader(message) if is_chunked else message).read())
    return curi


def _one_line(text: str) -> str:
    return text.replace("\r", " ").replace("\n", " ")


def _recall_the_way(curi: CrawlURI, block: bytes) -> None:
    lines = (line.partition(":") for line in block.decode(errors="replace").splitlines())
    fields = {name: value.strip() for name, _, value in lines}
    curi.via, curi.hops = fields.get("via", ""), fields.get("hopsFromSeed", "")
    curi.seed = fields.get("sourceTag", curi.seed)
