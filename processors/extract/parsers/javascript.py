"""Guesses which strings of a script or of JSON are URLs. A wrong guess is a request that no browser makes."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS
from toecrawl.processors.extract.parsers.html_reader import read_markup

MAX_CODE = 8 << 20
"""In characters. One match of a pattern holds the interpreter's lock, so its length has to be bounded."""

_REGEX_BODY = r"(?>[^/\\\[\n]|\\.|\[(?>[^\]\\\n]|\\.){0,100}+\]){1,300}+"
# A string that is left open is consumed all the same, so that nothing is scanned twice.
_TOKEN = re.compile(
    r"""(?P<string>"(?>[^"\\\n]++|\\.)*+|'(?>[^'\\\n]++|\\.)*+|`(?>[^`\\]++|\\.)*+)(?P<closed>["'`])?"""
    rf"|//[^\n]*+|/\*(?>[^*]++|\*(?!/))*+(?:\*/)?|(?:[(,=:\[!&|?;]|return)[ ]?/(?!\*){_REGEX_BODY}/"
    r"""|[^"'`/(,=:\[!&|?;r]{1,4096}+""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_JOINED_BEFORE = re.compile(r"\+=?\s*\Z")
_JOINED_AFTER = re.compile(r"\s{0,20}(?:\+|\.concat\b)")
_IMPORTED = re.compile(r"\b(?:from|import)\s*\(?\s*\Z")
_MARKUP = re.compile(r"<[a-zA-Z][^<>]{0,1000}?\b(?:href|src)\s*=", re.IGNORECASE)

_NOT_IN_A_URL = re.compile(r"""[\x00-\x20<>{}"'`\\^|*$\[\]]|%[sd]\b|/:\w|[=?&]\Z""")
_ABSOLUTE = re.compile(r"(?:https?:)?//(?:[\w-]+\.)+[\w-]+(?::\d+)?(?:[/?#]|\Z)|https?://\w", re.IGNORECASE)
_ROOTED = re.compile(r"/[\w~%.-]{2}")
_DOCUMENT = r"a?png|avif|gif|ico|jpe?g|svg|webp|mp[34]|webm|pdf|txt|s?html?|php|aspx?|jsp"
_FILE = re.compile(rf"[\w~%-][^?#:@]*\.(?:{_DOCUMENT})(?:[?#]|\Z)", re.IGNORECASE)
# "Node.js" is a name, and a bundle's "./util.js" is a module inside it: code needs a folder and no leading dot.
_CODE_FILE = re.compile(r"[\w~%-]+/[^?#:@]*\.(?:m?js|css|json|xml)(?:[?#]|\Z)", re.IGNORECASE)
_MODULE = re.compile(r"(?:\.{0,2}/|https?://).*\.m?js(?:\?|\Z)")


class Guess(NamedTuple):
    reference: str
    is_import: bool = False
    """An import is relative to its script, and anything else to the page that runs it."""


def looks_like_a_url(text: str) -> bool:
    if _NOT_IN_A_URL.search(text):
        return False
    path = text.removeprefix("./")
    while path.startswith("../"):
        path = path[3:]
    return bool(_ABSOLUTE.match(text) or _ROOTED.match(text) or _FILE.match(path) or _CODE_FILE.match(text))


def guesses(code: str, is_late: Callable[[], bool] = lambda: False) -> Iterator[Guess]:
    """The likely URLs among the strings of JavaScript or JSON. A string joined to another is only part of a URL."""
    for count, token in enumerate(_TOKEN.finditer(code, 0, MAX_CODE), 1):
        if not count & 1023 and is_late():
            return
        if not token["closed"] or not ("/" in (literal := token["string"]) or "." in literal or "\\" in literal):
            continue
        text = _unescaped(literal[1:])
        if _MARKUP.search(text):
            yield from (Guess(reference) for reference in _markup_references(text, is_late))
        elif len(text) <= MAX_REFERENCE_CHARACTERS:
            before = code[max(0, token.start() - 20) : token.start()]
            if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(code, token.end()):
                continue
            if _IMPORTED.search(before):
                if _MODULE.match(text) and not _NOT_IN_A_URL.search(text):
                    yield Guess(text, is_import=True)
            elif looks_like_a_url(text):
                yield Guess(text)


def _markup_references(text: str, is_late: Callable[[], bool]) -> Iterator[str]:
    for reference, (hop, _) in read_markup(text.encode(), is_late).references.items():
        if hop and not _NOT_IN_A_URL.search(reference):
            yield reference


def _unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal
    # The round trip joins the two escapes of a character beyond the basic plane.
    return _ESCAPE.sub(_character, literal).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _character(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _CONTROLS.get(escape[4], escape[4])
