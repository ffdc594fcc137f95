"""Notices a compressed body that broke off while it was decoded, and whose later links are therefore lost."""

import sys
import zlib

import brotli

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.uri import MAX_BODY

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_USUAL_ENDINGS = (b"</html>", b"</HTML>", b"</svg>", b"}", b"*/")


def note_damage(curi: CrawlURI) -> None:
    """Annotate `badCoding` if decoding broke off. Only a body with an unusual ending is decoded again to check."""
    coding = curi.headers.get("Content-Encoding", "").strip().lower()
    if not coding or curi.truncated or max(curi.payload_size, len(curi.body)) >= MAX_BODY:
        return
    if not curi.body[-200:].rstrip().endswith(_USUAL_ENDINGS):
        packed = b"".join(curi.stream(raw=True))
        if packed != curi.body and not _decodes_whole(packed, coding):
            curi.annotate("badCoding")


def _decodes_whole(packed: bytes, coding: str) -> bool:
    try:
        if coding == "br":
            unpacker = brotli.Decompressor()
            unpacker.process(packed, output_buffer_limit=MAX_BODY)
            return bool(unpacker.is_finished())
        if coding == "zstd":
            frame = zstd.ZstdDecompressor()
            frame.decompress(packed, MAX_BODY)
            return frame.eof
        if coding in ("gzip", "x-gzip", "deflate"):
            is_gzip = packed.startswith(b"\x1f\x8b")
            is_zlib = packed[0] & 0x8F == 8 and int.from_bytes(packed[:2]) % 31 == 0
            stream = zlib.decompressobj(zlib.MAX_WBITS | 32 if is_gzip or is_zlib else -zlib.MAX_WBITS)
            stream.decompress(packed, MAX_BODY)
            return stream.eof
    except (zlib.error, brotli.error, zstd.ZstdError):
        return False
    return True
