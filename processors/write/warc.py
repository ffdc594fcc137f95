"""The `warc` processor: builds each exchange's WARC records, and deduplicates payloads."""

import socket
from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic import Field

from toecrawl.engine.api import CrawlURI, Hop, Processor, Stage
from toecrawl.engine.link import MANY_LINKS
from toecrawl.engine.link_requests import FIELD, PACKED, as_archived
from toecrawl.engine.order.types import JobName
from toecrawl.engine.order.units import Size
from toecrawl.engine.request import REQUEST_NOTE
from toecrawl.engine.storage.history_entry import FullCapture, Revisit
from toecrawl.engine.storage.outputs import Series, Unpacked
from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.version import VERSION
from toecrawl.engine.warc import records
from toecrawl.engine.warc.renderings import BORROWED, RenderedPage
from toecrawl.engine.web.urls import split_url

_REQUEST = "application/http; msgtype=request"
_PACKED_LATER = 64 << 10
_LINKS_AT_ONCE = 500
_STANDARD = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"
# These two are several times as fast as formatting an enum and as `str.isprintable`.
_LETTERS = {hop: hop.value for hop in Hop}
_VISIBLE = bytes(range(0x20, 0x7F))


def _is_printable(text: str) -> bool:
    return not text.encode().translate(None, _VISIBLE) if text.isascii() else text.isprintable()


def _outlinks(links: Sequence[tuple[Any, ...]]) -> bytes:
    """A link that carries a request is left out, since whatever reads these would GET its URL."""
    lines = [
        f"outlink: {url} {_LETTERS[hop]} {context}"
        for url, hop, context, _, data in links
        if not (data and PACKED in data)
    ]
    if not _is_printable("".join(lines)):
        lines = [" ".join(line.split()) for line in lines]
    return "\r\n".join([*lines, ""]).encode(errors="replace")


def _metadata(curi: CrawlURI) -> bytes:
    origin = "seed: \r\n" if curi.is_seed else f"via: {curi.via}\r\nhopsFromSeed: {curi.hops}\r\n"
    if curi.askers or curi.custom_request:
        notes = (note for note in curi.annotations if note.startswith(("for:", REQUEST_NOTE)))
        origin += f"requestNotes: {','.join(notes)}\r\n"
    if curi.queued_data:
        origin += f"{FIELD}: {as_archived(curi)}\r\n"
    if curi.is_borrowed:
        origin += f"{BORROWED}: {curi.status}\r\n"
    if curi.capture and curi.capture.masked:
        origin += f"secretsMasked: {', '.join(curi.capture.masked)}\r\n"
    fields = f"{origin}sourceTag: {curi.seed}\r\nfetchTimeMs: {curi.fetch_seconds * 1000:.0f}\r\n"
    links = curi.checked_links  # reading `curi.links` would make the chain check them again
    outlinks = [_outlinks(links[start : start + _LINKS_AT_ONCE]) for start in range(0, len(links), _LINKS_AT_ONCE)]
    return b"".join([fields.encode(errors="replace"), *outlinks])


def _borrowed_records(curi: CrawlURI, page: RenderedPage | None) -> bytes:
    """The records of a page, such as a route in the fragment, whose response was archived for another URI."""
    url, identity = "".join(split_url(curi.url)), records.record_id()
    date = f"WARC-Date: {records.warc_date(curi.fetched_at)}\r\n"
    metadata = "metadata", identity, f"WARC-Target-URI: {url}\r\n{date}", records.FIELDS, _metadata(curi)
    return records.packed([metadata, *(page.drafts(url, f"{date}WARC-Concurrent-To: {identity}\r\n") if page else ())])


class Warc(Processor):
    """Archives each exchange in `warcs/` as a response (or a revisit), a request and a metadata record."""

    stage = Stage.WRITE
    critical = True
    sees_prerequisites = True

    class Settings(Processor.Settings):
        max_file_size: Size = Field(1_000_000_000, description="A new file is begun once one is this large.")
        prefix: JobName | None = Field(None, description="The start of the files' names. The default is the job's.")

    async def open(self) -> None:
        prefix = (self.settings.prefix or self.crawl.order.name or "crawl").encode()[:150].decode(errors="ignore")
        self._series = Series(f"warcs/{prefix}", ".warc.gz", self.settings.max_file_size, self._warcinfo)

    def _warcinfo(self, filename: str) -> bytes:
        order = self.crawl.order
        fields = {
            "software": f"toecrawl/{VERSION}",
            "hostname": socket.gethostname(),
            "format": "WARC File Format 1.1",
            "conformsTo": _STANDARD,
            "isPartOf": order.name,
            "pass": str(self.crawl.statistics.pass_number),
            "operator": order.contact,
            "robots": order.politeness.robots,
            "http-header-user-agent": order.user_agent,
        }
        headers = f"WARC-Date: {records.warc_date(self.crawl.clock())}\r\nWARC-Filename: {filename}\r\n"
        block = records.fields_block((name, value) for name, value in fields.items() if value)
        return records.record("warcinfo", records.record_id(), headers, records.FIELDS, block)

    async def process(self, curi: CrawlURI) -> None:
        page = curi.results.pop(RenderedPage, None)
        if curi.is_borrowed:
            curi.staged.records.append((self._series, await self.offload(curi, _borrowed_records, curi, page)))
        else:
            await self._archive(curi, page)
        if page:
            self.crawl.history.keep_rendering(curi)

    async def _archive(self, curi: CrawlURI, page: RenderedPage | None) -> None:
        capture = curi.capture
        assert capture
        now = curi.fetch_started or self.crawl.clock()
        url = "".join(split_url(curi.url))
        date = records.warc_date(now)
        own = FullCapture(url, date, records.record_id(), capture.payload_digest, capture.payload.size)
        own.is_chunked = capture.framed.size != capture.payload.size
        has_history = capture.status == 200 and not capture.truncated and not curi.is_prerequisite
        # pywb looks for a revisit's original among the GETs, so it could not replay a page's POST that was one.
        is_get = curi.custom_request is None or curi.custom_request.method == "GET"
        has_history &= is_get or curi.resource is None
        may_be_a_revisit = has_history and not curi.revisit and (is_get or curi.queued_data is None)
        earlier = self._earlier_capture(curi, own) if may_be_a_revisit else None
        # Replay puts a revisit's headers before the old body, whose chunks would then show as part of the page.
        if earlier and (own.is_chunked or not earlier.is_chunked):
            curi.revisit = Revisit("digest", earlier)
        is_heavy = len(curi.checked_links) > MANY_LINKS or page is not None
        built = await self.offload(curi, self._records, own, curi, page, heavy=is_heavy)
        curi.staged.records.append((self._series, built))
        if curi.revisit:
            curi.annotate(f"warcRevisit:{curi.revisit.kind}")
        elif has_history and is_get and self.crawl.order.deduplicate == "any_url":
            self.crawl.history.share(curi, own)
        if has_history and not curi.archived:
            self.crawl.history.keep(curi, curi.revisit.of if curi.revisit else own, now)
        if curi.is_shared and not curi.may_retry:
            self.crawl.history.hold(curi, curi.revisit.of if curi.revisit else own)

    def _earlier_capture(self, curi: CrawlURI, own: FullCapture) -> FullCapture | None:
        mode = self.crawl.order.deduplicate
        if mode != "never" and curi.history and curi.history.capture.payload_digest == own.payload_digest:
            return curi.history.capture
        return self.crawl.history.with_payload(own.payload_digest) if mode == "any_url" and own.size else None

    def _records(self, own: FullCapture, curi: CrawlURI, page: RenderedPage | None) -> bytes | Spool | Unpacked:
        """The exchange's records in one piece, so that a new file never begins between them."""
        capture = curi.capture
        assert capture
        shared = f"WARC-Target-URI: {own.url}\r\nWARC-Date: {own.date}\r\n"
        address = f"WARC-IP-Address: {capture.address}\r\n" if capture.address else ""
        response: records.Draft | Spool
        if curi.revisit:
            response = records.revisit_draft(own.record_id, shared + address, curi.revisit, capture.head)
        else:
            sniffed = "" if capture.head else curi.content_type
            response = records.response_record(own.record_id, shared + address, capture, self.crawl.scratch, sniffed)
        shared += f"WARC-Concurrent-To: {own.record_id}\r\n"
        others = [("metadata", records.record_id(), shared, records.FIELDS, _metadata(curi))]
        if capture.request:
            others.insert(0, ("request", records.record_id(), shared + address, _REQUEST, capture.request))
        if page:
            others += page.drafts(own.url, f"WARC-Date: {own.date}\r\nWARC-Concurrent-To: {own.record_id}\r\n")
        if isinstance(response, Spool):
            response.write(records.packed(others))
            return response
        drafts = [response, *others]
        size = sum([len(draft[-1]) for draft in drafts])
        return Unpacked(partial(records.packed, drafts), size) if size < _PACKED_LATER else records.packed(drafts)
