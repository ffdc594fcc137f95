"""Undoing a body's Content-Encoding, a bounded piece at a time."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Protocol

import brotli
from isal import igzip_lib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPT_ENCODING = "gzip"
"""The coding that requests ask for. The others are read too, but pywb or ReplayWeb.page would not replay them."""
MAX_CODINGS = 3
MAX_PIECE = 1024 * 1024

_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")
# isal's type stub declares its error class as an instance.
_ERRORS: tuple[type[Exception], ...] = (igzip_lib.IsalError, brotli.error, zstd.ZstdError)  # type: ignore[assignment]
_HEAD = 1024
_SLICE = 32 * 1024
_MAX_REPLAY = 4 * 1024 * 1024
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")

# Empty blocks and members decode to nothing, so a limit on output would never stop them, and a second coding can
# supply them without end. Decoding stops when input outruns output by this much; a new member counts as input too.
_MAX_IDLE_INPUT = 4 * 1024 * 1024
_INPUT_PER_OUTPUT = 4
_MEMBER_COST = 256


class _Decoder(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class _Brotli:
    unused_data = b""  # brotli takes whatever follows the stream for an error

    def __init__(self) -> None:
        self._decompressor = brotli.Decompressor()

    @property
    def eof(self) -> bool:
        return bool(self._decompressor.is_finished())

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        # Its buffer doubles until it has passed the limit.
        piece: bytes = self._decompressor.process(data, output_buffer_limit=max_length // 2)
        return piece


_gzip = partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_GZIP)
_zlib = partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_ZLIB)
_raw_deflate = partial(igzip_lib.IgzipDecompressor, igzip_lib.DECOMP_DEFLATE)


def decode_content(chunks: Iterable[bytes], content_encoding: str) -> Iterator[bytes]:
    """The decoded body, lazily, in pieces of at most `MAX_PIECE` bytes.

    Damaged or cut data gives what comes before the damage. An unknown coding, or one that the body plainly does not
    have, is passed over. A body with more than `MAX_CODINGS` codings is left as it is.
    """
    codings = [name for label in content_encoding.lower().split(",") if (name := label.strip()) in _CODINGS]
    if len(codings) <= MAX_CODINGS:
        for coding in reversed(codings):
            chunks = _undo(iter(chunks), coding)
    return _slices(chunks, MAX_PIECE)


def decodes_whole(packed: bytes, coding: str, limit: int) -> bool:
    """Whether the body's first stream ends, undamaged, within about `limit` decoded bytes. An unknown coding passes."""
    if coding not in _CODINGS:
        return True
    if new_decoder := _recognise(packed[:_HEAD], coding):
        decoder = new_decoder()
        with suppress(*_ERRORS):
            read_at_most(_drain(decoder, packed), limit)
            return decoder.eof
    return False


def read_at_most(chunks: Iterable[bytes], limit: int) -> tuple[bytes, bool]:
    """The first `limit` bytes, and whether there were more."""
    kept = []
    for chunk in chunks:
        kept.append(chunk[:limit])
        limit -= len(chunk)
        if limit < 0:
            break
    return b"".join(kept), limit < 0


def _slices(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), size):
            yield chunk[start : start + size]


def _undo(chunks: Iterator[bytes], coding: str) -> Iterator[bytes]:
    head = b""
    while len(head) < _HEAD and (chunk := next(chunks, None)) is not None:
        head += chunk
    new_decoder = _recognise(head[:_HEAD], coding)
    body = chain([head], chunks)
    yield from _decode(body, new_decoder) if new_decoder else body


def _recognise(head: bytes, coding: str) -> Callable[[], _Decoder] | None:
    """What makes a decoder for a body that starts with `head`; None if the body is not encoded after all."""
    if coding == "zstd":
        return zstd.ZstdDecompressor if _ZSTD_MAGIC.match(head) else None
    if coding == "br":
        return None if _is_plain_text(head, _Brotli()) else _Brotli
    if head.startswith(b"\x1f\x8b"):
        return _gzip
    if coding != "deflate":
        return None
    if len(head) >= 2 and head[0] & 0x8F == 0x08 and int.from_bytes(head[:2]) % 31 == 0:
        return _zlib
    return None if _is_plain_text(head, _raw_deflate()) else _raw_deflate


def _is_plain_text(head: bytes, decoder: _Decoder) -> bool:
    """Whether a body is not encoded, for codings with no magic number. All but tiny streams have control bytes."""
    if _BINARY.search(head):
        return False
    with suppress(*_ERRORS):
        decoder.decompress(head, MAX_PIECE)
        return not decoder.eof or bool(decoder.unused_data)
    return True


def _decode(chunks: Iterable[bytes], new_decoder: Callable[[], _Decoder]) -> Iterator[bytes]:
    member = _Member(new_decoder)
    allowance = _MAX_IDLE_INPUT
    for data in _slices(chunks, _SLICE):
        allowance -= len(data)
        while data:
            if allowance < 0:
                return
            for piece in member.feed(data):
                allowance += len(piece) * _INPUT_PER_OUTPUT
                yield piece
            if member.damaged:
                return
            if not member.decoder.eof:
                break
            if new_decoder not in (_gzip, zstd.ZstdDecompressor):
                return
            data = member.decoder.unused_data
            member = _Member(new_decoder)
            allowance -= _MEMBER_COST


class _Member:
    """One compressed stream. A gzip or zstd body may hold several, end to end."""

    def __init__(self, new_decoder: Callable[[], _Decoder]) -> None:
        self.decoder = new_decoder()
        self.damaged = False
        self._new_decoder = new_decoder
        self._input = bytearray()
        self._output_length = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            for piece in _drain(self.decoder, data):
                self._output_length += len(piece)
                yield piece
        except _ERRORS:
            self.damaged = True
        if len(self._input) < _MAX_REPLAY:
            if self.damaged:
                yield from self._salvage(data)
            else:
                self._input += data

    def _salvage(self, data: bytes) -> Iterator[bytes]:
        """Recover the output that a failing call lost, often the whole page, by feeding its input byte by byte."""
        decoder = self._new_decoder()
        already_given = self._output_length
        with suppress(*_ERRORS):
            for step in chain(_slices([bytes(self._input)], _SLICE), _slices([data], 1)):
                for piece in _drain(decoder, step):
                    if already_given < len(piece):
                        yield piece[max(already_given, 0) :]
                    already_given -= len(piece)


def _drain(decoder: _Decoder, data: bytes) -> Iterator[bytes]:
    while not decoder.eof and (piece := decoder.decompress(data, MAX_PIECE)):
        yield piece
        data = b""
