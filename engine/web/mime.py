"""What kind of thing a response holds: what it declares, and what its first bytes show (WHATWG MIME Sniffing)."""

import re
from typing import Literal

from multidict import CIMultiDict

from toecrawl.engine.web.charset_declared import split_bom

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
CSS = "text/css"
SVG = "image/svg+xml"
WEB_MANIFEST = "application/manifest+json"
BINARY = "application/octet-stream"
EXPECTED = "expected_type"
"""The key, in a link's data, of the type that the page wants it to have."""
INHERITED_CHARSET = "inherited_charset"
"""The key, in the data of a link to a style sheet, of the charset of what loads it."""
HEAD_BYTES = 16_384

_TYPE = re.compile(r"\s*([\w!#$%&'*+.^`|~-]{1,60}/[\w!#$%&'*+.^`|~-]{1,100})", re.ASCII)
_UNKNOWN = frozenset({"", "unknown/unknown", "application/unknown", "*/*"})
_VAGUE = frozenset({"text/plain", BINARY, "binary/octet-stream"})
_XML = frozenset({"text/xml", "application/xml"})
_DOUBTFUL = _UNKNOWN | _VAGUE | _XML | {"text/html"}

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBPVP",
    "image/avif": rb"\0...ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/x-icon": rb"\0\0[\x01\x02]\0[^\0]\0",
    "audio/mpeg": rb"ID3[\x02-\x04]\0",
    "audio/wave": rb"RIFF....WAVE",
    "application/ogg": rb"OggS\0",
    "video/avi": rb"RIFF....AVI ",
    "video/mp4": rb"\0...ftyp",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    "font/woff": rb"wOFF[\0O]",
    "font/woff2": rb"wOF2[\0O]",
    "application/pdf": rb"%PDF-",
    "application/postscript": rb"%!PS-Adobe-",
    "application/gzip": rb"\x1f\x8b\x08",
    "application/zip": rb"PK\x03\x04",
    "application/x-rar-compressed": rb"Rar!\x1a\x07",
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % pattern for pattern in _SIGNATURES.values()), re.DOTALL)
_SIGNED_TYPES = list(_SIGNATURES)
_CONTROL_BYTES = bytes([*range(1, 9), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_RESOURCE_HEADER = 1445

_XHTML_PROLOG = rb"\?xml [ -=?-~]{0,99}>\s{0,9}<(?:!doctype [ -=?-Z\\-~]{0,200}>\s{0,9}<)?"
_USUAL_PAGE = re.compile(rb"\s{0,256}<(?:!doctype html|(?:%b)?html)[\s>]" % _XHTML_PROLOG, re.IGNORECASE)
_CLEAR_HTML = re.compile(r"\s*+(?><(?:\?xml[^>]*+|!--.*?--)>\s*+)*+<(?:!doctype\s+html|html)[\s>]", re.I | re.DOTALL)
_LIKELY_HTML = re.compile(
    r"\s*+<(?:(?:head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p|meta|link|img|frameset)[\s/>]|!--)",
    re.IGNORECASE,
)
_DOCTYPE = r"""<!(?i:doctype)(?>[^\[>]++|\[(?>[^\]"']++|"[^"]*+"|'[^']*+')*+\])*+>"""
_ROOT = re.compile(rf"(?>[\s\ufeff]++|<\?.*?>|<!--.*?-->|{_DOCTYPE})*+(<(?:[\w.-]++:)?([\w.-]++))", re.DOTALL)
_ROOT_TYPES = {
    "urlset": "application/xml",
    "sitemapindex": "application/xml",
    "rss": "application/rss+xml",
    "rdf": "application/rdf+xml",
    "feed": "application/atom+xml",
}
LISTING_ROOTS = frozenset(_ROOT_TYPES)
"""The root elements of sitemaps and feeds."""


def declared_type(headers: CIMultiDict[str]) -> str:
    """The type in Content-Type. Of several, in one header or more, the last valid one counts, as in browsers."""
    for value in reversed(headers.getall("Content-Type", ())):
        for part in reversed(value.split(",")) if "," in value and '"' not in value else (value,):
            if (match := _TYPE.match(part)) and match[1] != "*/*":
                return match[1].lower()
    return ""


def is_doubtful(declared: str, expected: str = "") -> bool:
    """Whether the content could overrule this type."""
    return declared in _DOUBTFUL or (expected == WEB_MANIFEST and declared.endswith("json"))


def sniff_type(declared: str, head: bytes, expected: str = "", *, nosniff: bool = False) -> str:
    """The type to read a body as. `nosniff` keeps what is served as plain text or a download from becoming a page."""
    if not head or not is_doubtful(declared, expected) or (declared == "text/html" and _USUAL_PAGE.match(head)):
        return declared
    if signature := _SIGNATURE.match(head):
        return _SIGNED_TYPES[(signature.lastindex or 1) - 1]
    if _is_binary(head[:_RESOURCE_HEADER], is_page=declared == "text/html"):
        return BINARY
    text = leading_text(head)
    if expected and not text.lstrip().startswith("<"):
        return expected
    root = xml_root(text)[0]
    if root in _ROOT_TYPES:
        return _ROOT_TYPES[root]
    if declared == "text/html" or (nosniff and declared in _VAGUE):
        return declared
    if root == "svg":
        return SVG
    if declared in _XML:
        return "application/xhtml+xml" if root == "html" else declared
    if _CLEAR_HTML.match(text) or (declared in _UNKNOWN and _LIKELY_HTML.match(text)):
        return "text/html"
    if declared in _UNKNOWN:
        return "text/xml" if text.lstrip().startswith("<?xml") else "text/plain"
    return declared


def _is_binary(head: bytes, is_page: bool) -> bool:
    """Whether a body is binary. One control byte is enough, but browsers show a page with a few, so it takes many."""
    if split_bom(head)[0]:
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    if is_page:
        return controls > 16 and controls * 20 > len(head) and b"<\0" not in head[:4]
    return controls > 0 or b"\0" in head


def leading_text(head: bytes) -> str:
    """The start of a body, decoded well enough to read its markup."""
    charset, length = split_bom(head)
    return head[length:HEAD_BYTES].decode(charset or "utf-8", "replace")


def xml_root(text: str) -> tuple[str, int]:
    """The first element's name, in lower case and without its prefix, and where it begins. Empty after text."""
    root = _ROOT.match(text)
    return (root[2].lower(), root.start(1)) if root else ("", 0)


def text_kind(content_type: str) -> Literal["html", "css", "xml", "text"]:
    if content_type in HTML_TYPES:
        return "html"
    if content_type == CSS:
        return "css"
    return "xml" if content_type.endswith(("/xml", "+xml")) else "text"
