"""TLS over a plain connection.

The event loop's own does each handshake on the loop, keeps large buffers for each connection, and resumes no session.
"""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

_RECORD_BYTES = 16 << 10
_SLICE_BYTES = 4 << 10
"""A memory BIO never shrinks, so it is given only this much at once."""
_threads = ThreadPoolExecutor(2, "tls")


class TlsStream:
    """The client's end of one TLS connection. It writes through `send`, and is given what arrives."""

    def __init__(
        self, context: ssl.SSLContext, host: str, session: ssl.SSLSession | None, send: Callable[[bytes], None]
    ) -> None:
        self._incoming, self._outgoing, self._send = ssl.MemoryBIO(), ssl.MemoryBIO(), send
        name = host.strip("[]").rstrip(".")
        self.ssl = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name, session=session)
        self.is_new = True
        """True until its first exchange is over."""
        self.has_ended = self.is_broken = False

    async def shake_hands(self, receive: Callable[[], Awaitable[bytes]]) -> None:
        """Raises SSLError. A handshake takes milliseconds without the GIL, so it is done beside the loop."""
        while not await asyncio.get_running_loop().run_in_executor(_threads, self._advance_handshake):
            self._flush()
            if data := await receive():
                self._incoming.write(data)
            else:
                self._incoming.write_eof()
        self._flush()

    def _advance_handshake(self) -> bool:
        try:
            self.ssl.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def write(self, data: bytes) -> None:
        self.ssl.write(data)
        self._flush()

    def decrypt(self, data: bytes) -> bytes:
        """The content of all the records that are now whole. It may be followed by the end of the stream."""
        pieces, view = [], memoryview(data)
        for start in range(0, len(data) or 1, _SLICE_BYTES):
            self._incoming.write(view[start : start + _SLICE_BYTES])
            try:
                while piece := self.ssl.read(_RECORD_BYTES):
                    pieces.append(piece)
            except ssl.SSLWantReadError:
                continue
            except ssl.SSLError as error:
                self.is_broken = not isinstance(error, ssl.SSLZeroReturnError)
            self.has_ended = True
            break
        self._flush()
        return b"".join(pieces)

    def _flush(self) -> None:
        if self._outgoing.pending:
            self._send(self._outgoing.read())
