"""What the crawl and a worker say to each other. Each message is its length and then its parts."""

import msgspec

LENGTH_BYTES = 8
Files = dict[str, str]


class Define(msgspec.Struct, tag=True):
    """Load a function. It is followed by the function's pickle."""

    function: int
    files: Files


class Call(msgspec.Struct, tag=True):
    """Call a function. It is followed by the pickled arguments, and for a new page by its pickled facts and body."""

    function: int
    files: Files
    page: int
    """The page's number, or 0 if the function is not given one."""
    is_new_page: bool
    seconds: float | None
    keep: set[int]
    """The numbers of the functions and pages that may be needed again."""


class Reply(msgspec.Struct):
    """It is followed by the pickle of the result, or of the exception."""

    traceback: str = ""
    """Empty unless the function raised."""
    annotations: list[str] = []


def framed(message: Define | Call | Reply, *parts: bytes) -> list[bytes]:
    """The pieces to send. Large parts are not copied."""
    pieces = [b""]
    for part in (msgspec.msgpack.encode(message), *parts):
        pieces[-1] += len(part).to_bytes(LENGTH_BYTES)
        if len(part) < 1 << 16:
            pieces[-1] += part
        else:
            pieces += [part, b""]
    return [piece for piece in pieces if piece]
