"""Text files as people save them: UTF-8 with or without a BOM, UTF-16, or a legacy charset such as GBK."""

import codecs
import io
from pathlib import Path
from typing import BinaryIO, TextIO

from toecrawl.engine.errors import JobError
from toecrawl.engine.web.charset_guess import guess_charset

_SAMPLE = 1 << 20
_BOMS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_TRADITIONAL = {"gbk": "gb18030", "big5": "big5hkscs"}
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or ZIP file",
    b"\xd0\xcf\x11\xe0": "an Office file",
    b"\x1f\x8b": "a gzip file",
}


def _decoded(sample: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(sample, final=len(sample) < _SAMPLE)
    except UnicodeDecodeError:
        return None


def _looks_chinese(text: str) -> bool:
    """Western text read as GBK gives rare characters: an accented letter swallows the plain one after it."""
    wide = [char for char in text if not char.isascii()]
    return 2 * len("".join(wide).encode("gb2312", "ignore")) > 3 * len(wide)


def _encoding(sample: bytes, name: str) -> str:
    for bom, encoding in _BOMS:
        if sample.startswith(bom):
            return encoding
    for magic, kind in _NOT_TEXT.items():
        if sample.startswith(magic):
            raise JobError(f"{name}: this is {kind}; save it as plain text or CSV")
    if sample.count(0) > len(sample) / 10:
        return "utf-16-be" if sample[0::2].count(0) > sample[1::2].count(0) else "utf-16-le"
    if _decoded(sample, "utf-8") is not None:
        return "utf-8"
    as_utf8 = sample.decode(errors="replace")
    if sum(not char.isascii() for char in as_utf8) > 10 * as_utf8.count("\ufffd"):  # UTF-8 with a damaged spot
        return "utf-8"
    if (text := _decoded(sample, "gb18030")) and _looks_chinese(text):
        return "gb18030"
    return _TRADITIONAL.get(guess_charset(sample), "cp1252")


def as_text(file: BinaryIO, name: str) -> TextIO:
    """Any line ending reads as a newline, and an undecodable byte as U+FFFD."""
    encoding = _encoding(file.read(_SAMPLE), name)
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors="replace")


def open_text(path: Path) -> TextIO:
    try:
        file = path.open("rb")
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None
    try:
        return as_text(file if file.seekable() else io.BytesIO(file.read()), str(path))
    except JobError:
        file.close()
        raise
