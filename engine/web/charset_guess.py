"""Guessing the charset of a document that declares none."""

import codecs
import re
from collections.abc import Iterator

MAX_SAMPLE = 4096
PIECE_BYTES = 1 << 20

# No multi-byte charset uses these ASCII bytes inside a character.
_NON_ASCII_TEXT = re.compile(rb'[\x80-\xff][^<>"\r\n]{0,%d}' % MAX_SAMPLE)
_NON_ASCII = re.compile(rb"[\x80-\xff]")
_WORD = re.compile(rb"[^\0-/<>]*[\0-/<>]*")
_ASCII = bytes(range(0x80))
_LETTERS_BEFORE = 8
MULTI_BYTE_CODECS = {"gbk": "gb18030", "big5": "big5hkscs", "shift_jis": "cp932", "euc-kr": "cp949", "euc-jp": "euc_jp"}
# The legacy charsets that browsers guess among: the WHATWG name of each, under chardet's name.
_CANDIDATES = {
    "gb18030": "gbk",
    "big5hkscs": "big5",
    "cp932": "shift_jis",
    "cp949": "euc-kr",
    "euc_jis_2004": "euc-jp",
    "cp874": "windows-874",
    "cp866": "ibm866",
    "koi8-r": "koi8-r",
    "koi8-u": "koi8-u",
    **{f"cp{number}": f"windows-{number}" for number in range(1250, 1259)},
    **{f"iso8859-{number}": f"iso-8859-{number}" for number in (2, 4, 5, 6, 7, 8, 13)},
}


def guess_charset(body: bytes) -> str:
    """The likeliest lower-case WHATWG name. A character cut short at the end of `body` does not count against it."""
    if body.isascii() or _is_utf8(body):
        return "utf-8"
    sample = _sample(body)
    if _is_mostly_utf8(sample):
        return "utf-8"
    charset = _detect(sample)
    # One bad byte rules a charset out for the detector, and forums often cut a title in mid-character.
    for candidate, codec in MULTI_BYTE_CODECS.items():
        repaired = None if candidate == charset else _without_bad_words(sample, codec)
        if repaired and _detect(repaired) == candidate:
            return candidate
    return charset


def in_pieces(body: bytes, start: int = 0) -> Iterator[bytes]:
    return (body[offset : offset + PIECE_BYTES] for offset in range(start, len(body), PIECE_BYTES))


def _is_utf8(body: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for piece in in_pieces(body):
            decoder.decode(piece)
    except UnicodeDecodeError:
        return False
    return True


def _stretches(body: bytes) -> Iterator[re.Match[bytes]]:
    """The stretches of non-ASCII text. No one search covers more than a piece, so that other threads can run."""
    position = 0
    while position < len(body):
        first = _NON_ASCII.search(body, position, position + PIECE_BYTES)
        if first and (stretch := _NON_ASCII_TEXT.match(body, first.start())):
            yield stretch
            position = stretch.end()
        else:
            position += PIECE_BYTES


def _sample(body: bytes) -> bytes:
    """The first stretches of non-ASCII text, without the markup and scripts between them."""
    sample = bytearray()
    end = 0
    for text in _stretches(body):
        # The byte that ends a stretch is kept, so that half a character cannot pair up with the next stretch.
        sample += body[max(end, text.start() - _LETTERS_BEFORE) : min(text.end() + 1, text.start() + MAX_SAMPLE)]
        end = text.end() + 1
        if len(sample) >= MAX_SAMPLE:
            break
    return bytes(sample[:MAX_SAMPLE])


def _is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode("utf-8", "replace")
    return text.count("\ufffd") * 10 <= len(text) - len(text.encode("ascii", "ignore"))


def _without_bad_words(sample: bytes, codec: str) -> bytes | None:
    """The sample less the words that `codec` refuses, if there are some and most of the text is left.

    Dropping single bytes instead would break the characters of other charsets, and so favour this one.
    """
    kept = b"".join(word for word in _WORD.findall(sample) if "\ufffd" not in word.decode(codec, "replace"))
    enough = len(kept.translate(None, _ASCII)) * 3 >= len(sample.translate(None, _ASCII)) * 2
    return kept if enough and kept != sample else None


def _detect(sample: bytes) -> str:
    import chardet  # most crawls never need to load it

    found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)
    return _CANDIDATES.get(found["encoding"] or "", "windows-1252")
