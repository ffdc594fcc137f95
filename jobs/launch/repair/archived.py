"""Reads a capture back from the archive as the CrawlURI that it was after its fetch."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.link_requests import take_archived
from toecrawl.engine.request import METHODS, REQUEST_NOTE, Request, Resource
from toecrawl.engine.storage.history_entry import FullCapture, Revisit
from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warc.reader import GzipMember
from toecrawl.engine.warc.renderings import BORROWED, read_rendering, show_rendering
from toecrawl.engine.web.capture import Capture
from toecrawl.jobs.launch.repair.inventory import ArchivedFetch, Inventory, LoggedFetch, key_of

_LINK_HOPS = {hop.value: hop for hop in Hop if hop is not Hop.PREREQUISITE}


def seconds_of(digits: str) -> float:
    """The time that `time_digits` stand for, or 0. Half a millisecond more keeps it from being rounded down."""
    try:
        return datetime.strptime(digits[:17], "%Y%m%d%H%M%S%f").replace(tzinfo=UTC).timestamp() + 0.0005
    except ValueError:
        return 0.0


def bare_uri(fetch: ArchivedFetch | LoggedFetch) -> CrawlURI:
    """The URI without its response."""
    curi = CrawlURI(fetch.url, fetch.hops, fetch.via, fetch.seed)
    curi.status = fetch.status
    if isinstance(fetch, ArchivedFetch) and fetch.request_notes:
        curi.annotations = fetch.request_notes.split(",")
    notes = curi.annotations or (fetch.notes or "").split(",")
    curi.askers = tuple(note.removeprefix("for:") for note in notes if note.startswith("for:"))
    method = fetch.method if isinstance(fetch, ArchivedFetch) and fetch.method in METHODS else "GET"
    if isinstance(fetch, ArchivedFetch):
        take_archived(curi, fetch.link_request)
    if not curi.custom_request and (method != "GET" or any(note.startswith(REQUEST_NOTE) for note in notes)):
        curi.custom_request, curi.askers = Request(method, {}, b""), curi.askers or ("",)
    if curi.askers == ("browser",):
        curi.resource = Resource(curi.url, curi.custom_request)
    if curi.is_prerequisite and curi.url.endswith("/robots.txt"):
        curi.asked_by = "robots"
    return curi


@dataclass
class Exchange:
    curi: CrawlURI
    response: FullCapture | None = None
    """The record that holds its payload. None for a revisit whose response is not here."""
    outlinks: list[Link] = field(default_factory=list)


class ArchiveReader:
    def __init__(self, folder: Path, inventory: Inventory, scratch: Path) -> None:
        self._folder, self._inventory, self._scratch = folder, inventory, scratch

    def read(self, fetch: ArchivedFetch) -> Exchange:
        """A revisit gets the response that it stands for."""
        exchange = Exchange(bare_uri(fetch))
        curi = exchange.curi
        curi.fetch_started = seconds_of(fetch.began)
        place = (fetch.file, fetch.offset) if fetch.target is None else self._inventory.place_of(fetch.target)
        if fetch.is_borrowed:
            place, curi.is_borrowed = self._inventory.place_of_document(fetch), True
            curi.annotate(BORROWED)
        capture = self._read_response(exchange, *place) if place else None
        curi.receive(capture or Capture.synthetic(fetch.status, {}, b""))
        if fetch.target is not None:
            earlier = exchange.response or FullCapture(fetch.url, "", fetch.target, "", 0)
            curi.revisit = Revisit("notModified" if fetch.status == 304 else "digest", earlier)
        if fetch.metadata is not None:
            self._read_metadata(exchange, fetch.file, fetch.metadata)
            if curi.is_html:
                show_rendering(curi, read_rendering(self._folder / fetch.file, fetch.metadata))
        return exchange

    def _read_response(self, exchange: Exchange, name: str, offset: int) -> Capture | None:
        with (self._folder / name).open("rb") as file:
            record = GzipMember(file, offset).record
            capture = record.response(scratch=self._scratch)
        if capture:
            fields, size = record.fields, capture.payload.size
            if "WARC-Truncated" in fields:
                capture.truncated = capture.truncated or "unspecified"
            identity = record.url, fields.get("WARC-Date", ""), fields.get("WARC-Record-ID", "")
            place = name.removesuffix(OPEN), offset
            exchange.response = FullCapture(
                *identity, capture.payload_digest, size, *place, capture.framed.size != size
            )
        return capture

    def _read_metadata(self, exchange: Exchange, name: str, offset: int) -> None:
        with (self._folder / name).open("rb") as file:
            for field_name, value in GzipMember(file, offset).record.block_fields():
                url, hop, context = [*value.split(" ", 2), "", ""][:3]
                if field_name == "outlink" and hop in _LINK_HOPS:
                    exchange.outlinks.append(Link(url, _LINK_HOPS[hop], context))
                elif field_name == "fetchTimeMs" and value.isdecimal():
                    exchange.curi.fetch_seconds = int(value) / 1000


def add_outlinks(exchange: Exchange) -> None:
    """Add the archived links that the extractors have not found again, such as those of further requests."""
    found = {link.url for link in exchange.curi.links if link.method == "GET"}
    exchange.curi.links += [link for link in exchange.outlinks if link.url not in found and key_of(link.url)]
