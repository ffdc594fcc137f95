"""What earlier passes know of each URL: its last full capture, its validators, and when it last changed."""

import re
from collections.abc import Callable, Iterator

import msgspec

from toecrawl.engine.request import IDENTITY_MARK
from toecrawl.engine.storage.history_entry import FullCapture, Holding, UrlHistory
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.urls import canonical_key, host_of, partition_of

HISTORY_VERSION = 1
_VALIDATOR = re.compile(r"[ -~\x80-\xff]{1,300}")
_decode_history = msgspec.msgpack.Decoder(UrlHistory).decode
_decode_holding = msgspec.msgpack.Decoder(Holding).decode
_decode_capture = msgspec.msgpack.Decoder(FullCapture).decode


def _key(url: str, kind: str = "") -> bytes:
    return Table.HISTORY.key(kind + canonical_key(url), partition_of(host_of(url)))


def _validators(capture: Capture) -> tuple[str, str]:
    etag, modified = (capture.headers.get(name, "") for name in ("ETag", "Last-Modified"))
    # A page that was written in the second in which it was sent may be written again within that second.
    is_safe = _VALIDATOR.fullmatch(modified) and modified != capture.headers.get("Date")
    return etag if _VALIDATOR.fullmatch(etag) else "", modified if is_safe else ""


class History:
    """The history of the URLs that gave a whole 200 response. Without `read`, nothing is known or kept."""

    def __init__(self, read: Callable[[bytes], bytes | None] | None = None, store: Store | None = None) -> None:
        self._read, self._store = read, store

    def urls(self) -> Iterator[str]:
        """The URLs whose history `store` has committed. Other rows have a space or a mark in their names."""
        names = Table.HISTORY.rows(self._store) if self._store else ()
        return (name for name, _ in names if " " not in name and IDENTITY_MARK not in name)

    def of(self, url: str) -> UrlHistory | None:
        value = self._read(_key(url)) if self._read else None
        return _decode_history(value) if value else None

    def holding(self, url: str, pass_number: int) -> Holding | None:
        """The committed response that this pass has for the URL, if `hold` was called for it."""
        value = self._read(_key(url, "held ")) if self._read else None
        holding = _decode_holding(value) if value else None
        return holding if holding and holding.pass_number == pass_number else None

    def hold(self, curi: CrawlURI, capture: FullCapture) -> None:
        """Offer a response to `holding`. Call it after `keep`, and as that says."""
        key, is_new, earlier = _key(curi.history_url, "held "), curi.revisit is None, curi.staged.on_placed
        entry = Holding(HISTORY_VERSION, capture, "", "", False, 0, curi.staged.pass_number, curi.status, curi.redirect)
        entry.is_resource, entry.is_hidden = curi.resource is not None, curi.is_hidden

        def placed(file: str, offset: int, changes: Changes) -> None:
            if earlier:
                earlier[1](file, offset, changes)
            if is_new:
                capture.file, capture.offset = file, offset
            changes[key] = msgspec.msgpack.encode(entry)

        curi.staged.on_placed = len(curi.staged.records) - 1, placed

    def keep_rendering(self, curi: CrawlURI) -> None:
        """Note where the records that were just staged lie, since they hold the rendered page. Call it last."""
        key, digest, earlier = _key(curi.url, "rendered "), curi.payload_digest, curi.staged.on_placed

        def placed(file: str, offset: int, changes: Changes) -> None:
            if earlier:
                earlier[1](file, offset, changes)
            changes[key] = msgspec.msgpack.encode((digest, file, offset))

        curi.staged.on_placed = len(curi.staged.records) - 1, placed

    def rendering(self, url: str, payload_digest: str) -> tuple[str, int] | None:
        """The file and offset of the URL's last records with a rendered page, if that was made from this payload."""
        value = self._read(_key(url, "rendered ")) if self._read else None
        digest, file, offset = msgspec.msgpack.decode(value) if value else (None, "", 0)
        return (file, offset) if digest == payload_digest else None

    def with_payload(self, digest: str) -> FullCapture | None:
        """The first capture of this payload at any URL, if `share` was called for it."""
        if not (self._read and (value := self._read(Table.PAYLOADS.key(digest)))):
            return None
        first = _decode_capture(value)
        placed = self.of(first.url)
        return placed.capture if placed and placed.capture.record_id == first.record_id else first

    def share(self, curi: CrawlURI, capture: FullCapture) -> None:
        """Offer a capture to `with_payload`. It is staged like state, so no revisit of it can be committed first."""
        curi.staged.rows[Table.PAYLOADS.key(capture.payload_digest)] = msgspec.msgpack.encode(capture)

    def keep(self, curi: CrawlURI, capture: FullCapture, now: float) -> None:
        """Stage the history of a URI whose records were just staged. They begin with `capture`, except in a revisit."""
        if self._read is None or curi.capture is None:
            return
        is_same = curi.history is not None and curi.history.capture.payload_digest == capture.payload_digest
        changed_at = curi.history.changed_at if curi.history and is_same else now
        etag, last_modified = _validators(curi.capture)
        holds_links = curi.is_html or bool(curi.links)
        entry = UrlHistory(HISTORY_VERSION, capture, etag, last_modified, holds_links, changed_at)
        key, is_new = _key(curi.history_url), curi.revisit is None

        def placed(file: str, offset: int, changes: Changes) -> None:
            if is_new:
                capture.file, capture.offset = file, offset
            changes[key] = msgspec.msgpack.encode(entry)

        curi.staged.on_placed = len(curi.staged.records) - 1, placed
