"""Opens a user's file as text, in the encoding that chardet finds: UTF-8, UTF-16, UTF-32, GBK, Big5 or Windows-1252."""

import io
import logging
import re
from pathlib import Path
from typing import BinaryIO, TextIO

from toecrawl.engine.errors import JobError

log = logging.getLogger(__name__)

_SAMPLE = 1 << 20
# With more candidates, a file that holds only a word or two of Chinese is misread more often.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "gb18030", "big5hkscs", "cp1252")
_GZIP = b"\x1f\x8b"
# Bytes that chardet is not shown, since they tell nothing of the encoding. Bytes below \a are signs of a binary file.
_FILLER = re.compile(
    rb"""(?<=\A\xef\xbb\xbf).*  # what follows UTF-8's BOM: one bad byte there would overrule it
    | \A[\a-\x7f]{5}[\0-\x7f]*\Z  # a file of ASCII: for an empty sample, 25 MB of models stay unloaded
    | (?<=[\a-\x7f])(?:[\a-\x7f]{2}){1,999}(?=[\a-\x7f])  # runs of ASCII, which drown a Chinese URL; by twos for UTF-16
    """,
    re.DOTALL | re.VERBOSE,
)


def detect_encoding(content: bytes) -> str | None:
    """Python's name for the encoding of a file, from its first MiB. None if the file is binary."""
    import chardet  # a crawl that reads no file never loads it

    return chardet.detect(
        _FILLER.sub(b"", content[:_SAMPLE].rstrip(b"\x1a")),  # DOS ends a file with Ctrl-Z
        include_encodings=_ENCODINGS,
        compat_names=False,
        empty_input_encoding="ascii",
        no_match_encoding="gb18030",  # chardet does not recognise GBK's traditional characters
    )["encoding"]


def as_text(file: BinaryIO, name: str) -> TextIO:
    """Streams a seekable file as text. Any line ending reads as a newline, and an undecodable byte as U+FFFD."""
    start = file.read(_SAMPLE)
    encoding = detect_encoding(start)
    if encoding is None or start.startswith(_GZIP):  # a small gzip file passes for UTF-16
        raise JobError(f"{name}: this is a spreadsheet, ZIP, gzip or other binary file; save it as plain text or CSV")
    log.debug("reading %s as %s", name, encoding)
    file.seek(0)
    return io.TextIOWrapper(file, "utf-8" if encoding == "ascii" else encoding, errors="replace")


def open_text(path: Path) -> TextIO:
    """Opens a file or a pipe for `as_text`. Raises JobError if it cannot be read or is binary."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None
    try:
        return as_text(file if file.seekable() else io.BytesIO(file.read()), str(path))
    except JobError:
        file.close()
        raise
