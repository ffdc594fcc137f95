"""Guesses which strings of a script or of JSON are URLs. A wrong guess is a request that no browser makes."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS
from toecrawl.processors.extract.parsers.html_reader import read_markup
from toecrawl.processors.extract.parsers.script_strings import string_spans, unescaped

MAX_CODE = 8 << 20
"""In characters."""
# A match holds the interpreter's lock, so a long text is searched in parts.
_SEARCHED_AT_ONCE = 256 << 10
_LONGEST_TAG_START = 2000

_JOINED_BEFORE = re.compile(r"\+=?\s*\Z")
_JOINED_AFTER = re.compile(r"\s{0,20}(?:\+|\.concat\b)")
_IMPORTED = re.compile(r"\b(?:from|import)\s*\(?\s*\Z")
_OPENED = re.compile(r"(?:\blocation(?:\.href)?\s?=|\b(?:location\.(?:assign|replace)|window\.open)\s?\()\s?\Z")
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


def may_be_a_url(text: str) -> bool:
    """For a text that is known to be used as an address."""
    return bool(text) and not text.startswith("#") and not _NOT_IN_A_URL.search(text)


def looks_like_a_url(text: str) -> bool:
    if _NOT_IN_A_URL.search(text):
        return False
    path = text.removeprefix("./")
    while path.startswith("../"):
        path = path[3:]
    return bool(_ABSOLUTE.match(text) or _ROOTED.match(text) or _FILE.match(path) or _CODE_FILE.match(text))


def guesses(code: str, is_late: Callable[[], bool] = lambda: False) -> Iterator[Guess]:
    """The likely URLs among the strings of JavaScript or JSON. A string joined to another is only part of a URL."""
    for start, end in string_spans(code[:MAX_CODE], is_late):
        literal = code[start : end - 1]
        before = code[max(0, start - 24) : start]
        is_opened = ("location" in before or "open" in before) and _OPENED.search(before)
        if not ("/" in literal or "." in literal or "\\" in literal or is_opened):
            continue
        text = unescaped(literal[1:])
        if _holds_markup(text):
            yield from (Guess(reference) for reference in _markup_references(text, is_late))
        elif len(text) <= MAX_REFERENCE_CHARACTERS:
            if _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(code, end):
                continue
            if _IMPORTED.search(before):
                if _MODULE.match(text) and not _NOT_IN_A_URL.search(text):
                    yield Guess(text, is_import=True)
            elif looks_like_a_url(text) or (is_opened and may_be_a_url(text)):
                yield Guess(text)


def _holds_markup(text: str) -> bool:
    starts = range(0, len(text) if "<" in text else 0, _SEARCHED_AT_ONCE)
    return any(_MARKUP.search(text, start, start + _SEARCHED_AT_ONCE + _LONGEST_TAG_START) for start in starts)


def _markup_references(text: str, is_late: Callable[[], bool]) -> Iterator[str]:
    for reference, (hop, _) in read_markup(text.encode(), is_late).references.items():
        if hop and not _NOT_IN_A_URL.search(reference):
            yield reference
