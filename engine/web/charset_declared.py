"""The charset that a response declares: in a BOM, a header, a meta element, an XML declaration or @charset.

Each function returns a lower-case WHATWG name, or None if nothing it knows is declared.
"""

import re
from functools import lru_cache

from webencodings.labels import LABELS

# Browsers prescan 1024 bytes, then start again if the parser meets a later declaration.
MAX_PRESCAN = 128 * 1024

_BOMS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe": "utf-16le", b"\xfe\xff": "utf-16be"}
_UTF16_XML = {b"<\0?\0x\0": "utf-16le", b"\0<\0?\0x": "utf-16be"}
_HEADER = re.compile(r"""[;,\s]charset\s*=[\s"']*([^\s"';,]*)""", re.IGNORECASE)
_XML = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([^"'>]*)["']""")
_CSS = re.compile(rb"""@charset ["']([^"']*)["'];""")
_CONTENT = re.compile(rb"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]*))""")

# Whatever is left open runs to the end of the input, so a match never fails late and nothing is scanned twice.
_ATTRIBUTE = re.compile(rb"""([^\s/>][^\s/>=]*)(?:\s*=\s*(?:"([^"]*)"?|'([^']*)'?|([^\s>]*)))?""")
_ATTRIBUTES = rb"(?:[\s/]+|%b)*" % _ATTRIBUTE.pattern
_MARKUP = re.compile(
    rb"<(?:!(?=--).*?(?:-->|\Z)|meta[\s/](?P<meta>%b)(?P<closed>>)?|/?[a-z][^\s>]*%b|[!/?][^>]*)"
    % (_ATTRIBUTES, _ATTRIBUTES),
    re.DOTALL,
)


def charset_named(label: str) -> str | None:
    """What a label means on the web: `GB2312` is `gbk`, and `latin1` is `windows-1252`."""
    return LABELS.get(label.strip("\t\n\f\r ").lower())


def split_bom(body: bytes) -> tuple[str | None, int]:
    """The charset of the byte order mark, and the mark's length."""
    if body >= b"\xef":
        for bom, charset in _BOMS.items():
            if body.startswith(bom):
                return charset, len(bom)
    return None, 0


def header_charset(content_type: str) -> str | None:
    return (_named_in_a_short_header if len(content_type) < 100 else _named_in_a_header)(content_type)


def _named_in_a_header(content_type: str) -> str | None:
    return next(filter(None, map(charset_named, _HEADER.findall(content_type))), None)


_named_in_a_short_header = lru_cache(256)(_named_in_a_header)


def xml_charset(body: bytes) -> str | None:
    found = _XML.match(body, 0, 1024)
    return _named_in_ascii(found[1]) if found else _UTF16_XML.get(body[:6])


def css_charset(body: bytes) -> str | None:
    found = _CSS.match(body, 0, 1024)
    return _named_in_ascii(found[1]) if found else None


def meta_charset(body: bytes) -> str | None:
    """HTML's prescan, carried on to `MAX_PRESCAN` bytes."""
    head = body[:1024].lower()
    opening = head[: head.find(b">", head.find(b"charset")) + 1]
    return _prescan_opening(opening) or _prescan(head) or _prescan(body[:MAX_PRESCAN].lower())


def _prescan(head: bytes) -> str | None:
    last_mention = head.rfind(b"charset")
    for markup in _MARKUP.finditer(head):
        if markup.start() > last_mention:
            break
        if markup["closed"] and (charset := _charset_of_meta(markup["meta"])):
            return "windows-1252" if charset == "x-user-defined" else charset
    return None


# Up to their declaration, the pages of a site tend to be alike.
_prescan_opening = lru_cache(256)(_prescan)


def _charset_of_meta(source: bytes) -> str | None:
    attributes: dict[bytes, bytes] = {}
    for name, *value in _ATTRIBUTE.findall(source):
        attributes.setdefault(name, b"".join(value))
    if b"charset" in attributes:
        return _named_in_ascii(attributes[b"charset"])
    if attributes.get(b"http-equiv") == b"content-type" and (found := _CONTENT.search(attributes.get(b"content", b""))):
        return _named_in_ascii(b"".join(found.groups(b"")))
    return None


def _named_in_ascii(label: bytes) -> str | None:
    """The charset of a label inside a document. One that could be read as ASCII is not UTF-16, whatever it says."""
    charset = charset_named(label.decode("latin-1"))
    return "utf-8" if charset in ("utf-16le", "utf-16be") else charset
