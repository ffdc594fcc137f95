"""Charsets as browsers understand them (WHATWG Encoding): finding a document's, decoding it, encoding its queries.

Python's codecs do the work. They are corrected where real pages would lose text; a few rare symbols still differ.
"""

import codecs
import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Literal

import webencodings

from toecrawl.engine.util.textfile import detect_encoding
from toecrawl.engine.web import charset_declared as declared
from toecrawl.engine.web.charset_guess import MULTI_BYTE_CODECS, PIECE_BYTES, guess_charset, in_pieces

_UNICODE = ("utf-8", "utf-16le", "utf-16be")
_MULTI_BYTE = MULTI_BYTE_CODECS | {"gb18030": "gb18030"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_NON_ASCII = re.compile(r"([^\x00-\x7f])")


def sniff_charset(
    body: bytes,
    content_type: str = "",
    *,
    kind: Literal["html", "css", "xml", "text"] = "html",
    guess: bool = True,
    inherited: str = "",
) -> str:
    """The lower-case WHATWG name, from the BOM, the header, the document's own declaration or, last, a guess.

    A style sheet that is not in UTF-8 has the `inherited` charset of its page in place of a guess.
    """
    charset = declared.split_bom(body)[0] or declared.header_charset(content_type)
    if charset is None:
        if kind == "html":
            charset = declared.meta_charset(body) or declared.xml_charset(body)
        elif kind == "xml":
            charset = declared.xml_charset(body)
        elif kind == "css":
            charset = declared.css_charset(body)
    if charset or not guess:
        return charset or "windows-1252"
    guessed = guess_charset(body)
    return guessed if guessed == "utf-8" or body.isascii() else declared.charset_named(inherited) or guessed


def decode(body: bytes, charset: str) -> str:
    """The text, with U+FFFD for bad bytes. A BOM is dropped and overrides `charset`; an unknown charset is UTF-8."""
    marked, bom_length = declared.split_bom(body)
    charset = marked or declared.charset_named(charset) or "utf-8"
    if charset in _UNICODE:
        return "".join(_pieces(body, charset, "replace", bom_length))
    if codec := _MULTI_BYTE.get(charset):
        pieces = _pieces(body, codec, f"toecrawl-{codec}")
        # Chinese pages indent with A3 A0, which Python reads as a private-use character.
        return "".join(piece.replace("\ue5e5", "\u3000") if codec == "gb18030" else piece for piece in pieces)
    if charset == "iso-2022-jp":
        return body.decode("iso2022_jp_ext", "replace")
    if charset == "replacement":
        return "\ufffd" if body else ""
    table = _single_byte_table(charset)
    return "".join(codecs.charmap_decode(piece, "replace", table)[0] for piece in in_pieces(body))


def _pieces(body: bytes, codec: str, errors: str, start: int = 0) -> Iterator[str]:
    """The text a piece at a time, since one call keeps the interpreter's lock from the event loop until it returns."""
    if len(body) <= PIECE_BYTES:
        yield body[start:].decode(codec, errors)
        return
    decoder = codecs.getincrementaldecoder(codec)(errors)
    for piece in in_pieces(body, start):
        yield decoder.decode(piece)
    yield decoder.getstate()[0].decode(codec, errors)  # its own last call would drop what follows a bad byte


def decode_saved_page(body: bytes) -> str:
    """The text of a page on disk. Editors save one in or out of Unicode, and leave its `meta` charset as it was."""
    encoding = detect_encoding(body)
    if encoding and encoding.startswith("utf"):
        return body.decode(encoding, "replace")
    charset = sniff_charset(body)
    return decode(body, guess_charset(body) if charset == "utf-8" else charset)


def encode_query(text: str, charset: str) -> bytes:
    """A URL's query as a page in `charset` sends it, before percent-encoding.

    A character that the charset lacks becomes its numeric reference, already escaped: `%26%23127861%3B`.
    """
    charset = declared.charset_named(charset) or "utf-8"
    text = _SURROGATE.sub("\ufffd", text)
    if charset in _UNICODE or charset == "replacement" or text.isascii():
        return text.encode()
    if charset == "iso-2022-jp":
        # This charset has shift states, and writes some characters with the byte that would start a fragment.
        known = _NON_ASCII.sub(lambda c: c[0] if c[0].encode("iso2022_jp", "ignore") else _reference(c[0]), text)
        return known.encode("iso2022_jp", "replace").replace(b"#", b"%23")
    return b"".join(
        part.encode() if part.isascii() else _encode_character(part, charset) or _reference(part).encode()
        for part in _NON_ASCII.split(text)
    )


def _reference(character: str) -> str:
    return f"%26%23{ord(character)}%3B"


def _encode_character(character: str, charset: str) -> bytes:
    """A character's bytes in `charset`, or none if the charset lacks it."""
    if charset not in _MULTI_BYTE:
        byte = _single_byte_table(charset).find(character)
        return b"" if byte < 0 or character == "\ufffd" else bytes([byte])
    if charset == "gbk" and character == "€":
        return b"\x80"
    # Browsers read Hong Kong's additions to Big5, GB18030's to GBK and JIS X 0212, but never write them.
    encoded = character.encode("cp950" if charset == "big5" else _MULTI_BYTE[charset], "ignore")
    return encoded if len(encoded) <= 2 or charset == "gb18030" else b""


@cache
def _single_byte_table(charset: str) -> str:
    """The characters of the bytes 0 to 255. The holes that Windows leaves below A0 are control characters."""
    encoding = webencodings.lookup(charset)
    assert encoding is not None
    table = encoding.codec_info.decode(bytes(range(256)), "replace")[0]
    return "".join(chr(byte) if found == "\ufffd" and byte < 0xA0 else found for byte, found in enumerate(table))


def _recover(codec: str, error: UnicodeError) -> tuple[str, int]:
    """Read what Python's codec lacks, or skip a whole bad character. An ASCII byte is never swallowed."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    if codec == "gb18030" and pair[0] == 0x80:
        return "€", error.start + 1
    if len(pair) < 2 or pair[0] in (0x80, 0xFF):
        return "\ufffd", error.start + 1
    if character := _windows_addition(codec, pair):
        return character, error.start + 2
    return "\ufffd", error.start + (1 if pair[1] < 0x80 else 2)


def _windows_addition(codec: str, pair: bytes) -> str | None:
    """What Windows added to Big5 (the euro) and to EUC-JP (circled numbers, the kanji of some names)."""
    try:
        if codec == "big5hkscs":
            return pair.decode("cp950")
        if codec == "euc_jp" and min(pair) >= 0xA1 and max(pair) <= 0xFE:
            lead, trail = divmod((pair[0] - 0xA1) * 94 + pair[1] - 0xA1, 188)
            shift_jis = bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])
            return shift_jis.decode("cp932")
    except UnicodeDecodeError:
        pass
    return None


for _codec in _MULTI_BYTE.values():
    codecs.register_error(f"toecrawl-{_codec}", partial(_recover, _codec))
