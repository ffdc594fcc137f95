"""WARC 1.1 records, each a gzip member of its own."""

import hashlib
import os
import random
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from isal import isal_zlib

from toecrawl.engine.storage.history_entry import Revisit
from toecrawl.engine.storage.logs import utc
from toecrawl.engine.storage.spool import MEMORY_LIMIT, Spool
from toecrawl.engine.util.text import printable
from toecrawl.engine.warc.reader import HEADLESS
from toecrawl.engine.web.capture import Capture, digest_label, sha1_label

FIELDS = "application/warc-fields"
_RESPONSE = "application/http; msgtype=response"
_PROFILES = {
    "digest": "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest",
    "notModified": "http://netpreserve.org/warc/1.1/revisit/server-not-modified",
}
_GZIP, _LEVEL = 31, 1
_END = b"\r\n\r\n"
Draft = tuple[str, str, str, str, bytes]
"""A record that is not yet compressed: the arguments of `record`."""
# Seeded by the system. Asking that for each id would hand the interpreter's lock to another thread each time.
_random = random.Random()
os.register_at_fork(after_in_child=_random.seed)


def record_id() -> str:
    """A version 4 UUID; the uuid module takes five times as long."""
    digits = _random.randbytes(16).hex()
    return f"<urn:uuid:{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}>"


def warc_date(time: float) -> str:
    return f"{utc(int(time))}.{int(time % 1 * 1000):03}Z"


def fields_block(fields: Iterable[tuple[str, str]]) -> bytes:
    return "".join([f"{name}: {printable(value)}\r\n" for name, value in fields]).encode()


def _header(kind: str, identity: str, shared: str, content_type: str, digest: str, length: int) -> bytes:
    return (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {identity}\r\n{shared}"
        f"WARC-Block-Digest: {digest}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def record(kind: str, identity: str, headers: str, content_type: str, block: bytes) -> bytes:
    """One compressed record. `headers` are further header lines, each with its line end."""
    header = _header(kind, identity, headers, content_type, digest_label(hashlib.sha1(block).digest()), len(block))
    return isal_zlib.compress(b"".join((header, block, _END)), _LEVEL, _GZIP)


def packed(drafts: Iterable[Draft]) -> bytes:
    return b"".join([record(*draft) for draft in drafts])


def revisit_draft(identity: str, headers: str, revisit: Revisit, head: bytes) -> Draft:
    """A revisit record. As in Heritrix, a 304 leaves the block empty: replay tools would otherwise answer with it."""
    headers += (
        f"WARC-Profile: {_PROFILES[revisit.kind]}\r\nWARC-Payload-Digest: {revisit.of.payload_digest}\r\n"
        f"WARC-Refers-To: {revisit.of.record_id}\r\nWARC-Refers-To-Target-URI: {revisit.of.url}\r\n"
        f"WARC-Refers-To-Date: {revisit.of.date}\r\n"
    )
    if revisit.kind == "digest":
        return "revisit", identity, headers + "WARC-Truncated: length\r\n", _RESPONSE, head
    return "revisit", identity, headers, _RESPONSE, b""


def response_record(identity: str, headers: str, capture: Capture, scratch: Path, media_type: str) -> Draft | Spool:
    """A response record: a Draft or, if the body does not fit in memory, a spool that is compressed at once.

    An HTTP/0.9 response has no head, which other readers demand. So it is a resource record of `media_type`.
    """
    if capture.head:
        kind, content_type = "response", _RESPONSE
        headers += f"WARC-Payload-Digest: {capture.payload_digest}\r\n"
    else:  # its block digest is its payload's, and some validators refuse a payload digest without a head
        kind, content_type = "resource", media_type or "application/octet-stream"
        headers += f"WARC-Protocol: {HEADLESS}\r\n"
    if capture.truncated:
        headers += f"WARC-Truncated: {capture.truncated}\r\n"
    if capture.framed.size <= MEMORY_LIMIT:
        return kind, identity, headers, content_type, b"".join([capture.head, *capture.framed])
    digest = sha1_label(chain([capture.head], capture.framed))
    length = len(capture.head) + capture.framed.size
    header = _header(kind, identity, headers, content_type, digest, length)
    compressor, spool = isal_zlib.compressobj(_LEVEL, wbits=_GZIP), Spool(scratch)
    for chunk in chain([header, capture.head], capture.framed, [_END]):
        spool.write(compressor.compress(chunk))
    spool.write(compressor.flush())
    return spool
