"""Guesses which strings of a script or of JSON are URLs. A wrong guess is a request that no browser makes."""

import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS
from toecrawl.processors.extract.parsers.html_reader import read_markup

MAX_CODE = 8 << 20
"""In characters."""
# A match holds the interpreter's lock, so each repeat of a group is bounded, and a long text is searched in parts.
_SEARCHED_AT_ONCE = 256 << 10
_LONGEST_TAG_START = 2000

_REGEX_BODY = r"(?>[^/\\\[\n]|\\.|\[(?>[^\]\\\n]|\\.){0,100}+\]){1,300}+"
_IN_QUOTES = {
    '"': r'(?>[^"\\\n]++|\\.){0,50000}+',
    "'": r"(?>[^'\\\n]++|\\.){0,50000}+",
    "`": r"(?>[^`\\]++|\\.){0,50000}+",
}
_STRING = "|".join(quote + text for quote, text in _IN_QUOTES.items())
_MORE_OF_A_STRING = {quote: re.compile(text, re.DOTALL) for quote, text in _IN_QUOTES.items()}
_BEFORE_A_REGEX = r"(,=:\[!&|?;"
# A string that is left open is consumed all the same, so that nothing is scanned twice.
_TOKEN = re.compile(
    rf"""(?P<string>{_STRING})|//[^\n]*+|(?P<comment>/\*)|(?:[{_BEFORE_A_REGEX}]|return)[ ]?/(?!\*){_REGEX_BODY}/"""
    rf"""|(?>[^"'`/r{_BEFORE_A_REGEX}]++|[{_BEFORE_A_REGEX}](?![ ]?/)|r(?!eturn[ ]?/)){{1,1000}}+|.""",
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
    for start, end in _strings(code[:MAX_CODE], is_late):
        literal = code[start : end - 1]
        if not ("/" in literal or "." in literal or "\\" in literal):
            continue
        text = _unescaped(literal[1:])
        if _holds_markup(text):
            yield from (Guess(reference) for reference in _markup_references(text, is_late))
        elif len(text) <= MAX_REFERENCE_CHARACTERS:
            before = code[max(0, start - 20) : start]
            if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(code, end):
                continue
            if _IMPORTED.search(before):
                if _MODULE.match(text) and not _NOT_IN_A_URL.search(text):
                    yield Guess(text, is_import=True)
            elif looks_like_a_url(text):
                yield Guess(text)


def _strings(code: str, is_late: Callable[[], bool]) -> Iterator[tuple[int, int]]:
    """Where each closed string begins and ends, with its quotes."""
    position = 0
    for step in count(1):
        token = _TOKEN.match(code, position)
        if token is None or (not step & 255 and is_late()):
            return
        start, position = token.span()
        if token.lastgroup == "comment":
            end = code.find("*/", position)
            position = len(code) if end < 0 else end + 2
        elif token.lastgroup == "string":
            quote = code[start]
            while not code.startswith(quote, position):
                more = _MORE_OF_A_STRING[quote].match(code, position)
                if not (more and more[0]):
                    break
                position = more.end()
            else:
                position += 1
                yield start, position


def _holds_markup(text: str) -> bool:
    starts = range(0, len(text) if "<" in text else 0, _SEARCHED_AT_ONCE)
    return any(_MARKUP.search(text, start, start + _SEARCHED_AT_ONCE + _LONGEST_TAG_START) for start in starts)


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
