"""One HTTP exchange as it crossed the wire."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from multidict import CIMultiDict

from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.web.codings import decode_content

Truncation = Literal["", "length", "time", "disconnect", "unspecified"]


def _spreading_steps() -> Iterator[tuple[int, int, int]]:
    """The masks and shifts that spread 160 bits over 32 bytes, five bits to a byte. Each step halves the groups."""
    for fives in (16, 8, 4, 2, 1):
        low = sum((1 << 5 * fives) - 1 << 16 * fives * group for group in range(16 // fives))
        yield low, low << 5 * fives, 3 * fives


_STEPS = tuple(_spreading_steps())
_BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567" * 8


def digest_label(sha1: bytes) -> str:
    """A digest as `sha1:` and base 32. Every page needs four, and the base64 module takes four times as long."""
    bits = int.from_bytes(sha1)
    for low, high, shift in _STEPS:
        bits = bits & low | (bits & high) << shift
    return "sha1:" + bits.to_bytes(32).translate(_BASE32).decode()


def sha1_label(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha1()
    for chunk in chunks:
        digest.update(chunk)
    return digest_label(digest.digest())


@dataclass(slots=True)
class Capture:
    """An HTTP exchange. The response is `head` and then `framed`; `payload` is `framed` without its chunk framing.

    Header values are read as Latin-1, so `.encode("latin-1")` gives their bytes back.
    """

    status: int
    headers: CIMultiDict[str]
    head: bytes
    framed: Spool
    payload: Spool
    payload_digest: str
    truncated: Truncation = ""
    request: bytes = b""
    address: str = ""
    masked: tuple[str, ...] = ()
    """The parts in which secrets were replaced: `request`, `response-headers` and `response-body`."""

    @classmethod
    def synthetic(cls, status: int, headers: Mapping[str, str], body: bytes | Iterable[bytes]) -> Self:
        """A response that did not come over HTTP. A large body may be given in pieces."""
        lines = [f"HTTP/1.1 {status} ", *(f"{name}: {value}" for name, value in headers.items())]
        if any("\n" in line or "\r" in line for line in lines):
            raise ValueError("a header cannot hold a line break")
        spool = Spool()
        for piece in [body] if isinstance(body, bytes | bytearray | memoryview) else body:
            spool.write(bytes(piece))
        head = "\r\n".join([*lines, "", ""]).encode()
        as_sent = CIMultiDict((name, str(value).encode().decode("latin-1")) for name, value in headers.items())
        return cls(status, as_sent, head, spool, spool, sha1_label(spool))

    def content(self) -> Iterator[bytes]:
        """The payload in pieces, with its Content-Encoding undone, and any Transfer-Encoding but chunked."""
        codings = self.headers.getall("Content-Encoding", [])
        if (transfer := self.headers.get("Transfer-Encoding", "chunked").lower()) != "chunked":
            codings = [*codings, transfer.replace("chunked", "")]
        return decode_content(self.payload, ",".join(codings)) if codings else iter(self.payload)
