"""The URLs in a style sheet, tokenised as CSS Syntax Level 3 says."""

import re
from collections.abc import Callable, Iterator
from itertools import count

from toecrawl.processors.extract.parsers.collector import Sheet

MAX_SHEET = 8 << 20
"""In characters."""

# Repeats are possessive, which keeps the time linear. The atomic groups inside them
# work around a fault of possessive repeats before Python 3.11.5.
# A match holds the interpreter's lock, so each repeat of a group is bounded too.
_MANY = "{0,50000}+"
_NO_LETTERS = r"\0-\"$-,./:-@\[-^`{-\x7f"
"""All that cannot be in a name, but `#`. A range up to the last code point takes milliseconds to compile."""
_ESCAPE = r"\\(?:[0-9a-fA-F]{1,6}[ \t\n]?|[^\n]|\Z)"
_NAME = rf"(?>[^{_NO_LETTERS}#]++|{_ESCAPE}){{1,1000}}+"
_IN_QUOTES = {quote: rf"(?>[^{quote}\\\n]++|{_ESCAPE}|\\\n)" for quote in "\"'"}
_STRING = "|".join(f"{quote}{part}{_MANY}" for quote, part in _IN_QUOTES.items())
_SHORT_STRING = "|".join(f"{quote}{part}{{0,100}}+{quote}" for quote, part in _IN_QUOTES.items())
_SHORT_COMMENT = r"/\*(?>[^*]++|\*(?!/)){0,100}+\*/"
_FLAGS = re.ASCII | re.DOTALL

# Outside at-rules and image lists, a reference can only begin where _IRRELEVANT stops.
_PLAIN = r"[\0-!#-&)-.0-?A-\[\]-\x7f]"
"""ASCII without quotes and `(/@\\`. The matcher runs through this twice as fast as through a negated class."""
_OTHER_BRACKET = r"\((?<!(?i:url|src|set)\()"
_PLAIN_MEDIA_QUERY = r"""@media[^"'/\\@;{}]{0,4096}+\{"""
_WHOLE_TOKEN = (
    rf"""{_OTHER_BRACKET}|{_SHORT_STRING}|{_PLAIN_MEDIA_QUERY}|{_SHORT_COMMENT}|(?![("'@\\]|/\*)[{_NO_LETTERS}]"""
)
_OTHER_NAME = rf"(?!(?i:url|src|(?:-webkit-)?image-set)\()[^{_NO_LETTERS}]++(?!\\)"
_IRRELEVANT = re.compile(rf"(?>{_PLAIN}{{0,4096}}(?:{_WHOLE_TOKEN})|{_OTHER_NAME}|\(){{0,256}}+", _FLAGS)
_TOKEN = re.compile(
    rf"""(?P<comment>/\*)|(?P<string>{_STRING})"""
    rf"""|@(?P<rule>{_NAME})|\#{_NAME}|(?P<name>{_NAME})(?P<call>\()?|(?P<mark>[(){{}};])"""
    r"|[ \t\n]++|.",
    _FLAGS,
)
_MORE_OF_A_STRING = {quote: re.compile(part + _MANY, _FLAGS) for quote, part in _IN_QUOTES.items()}
_QUOTE_AHEAD = re.compile(r"""[ \t\n]*+["']""")
_BARE_URL = re.compile(rf"""[ \t\n]*+((?>[^"'()\\\x00-\x20\x7f]++|{_ESCAPE}){_MANY})[ \t\n]*+(?:\)|\Z)""", _FLAGS)
_BAD_URL = re.compile(rf"(?>[^)\\]++|\\.?){_MANY}", _FLAGS)
_ESCAPED = re.compile(r"\\(?:([0-9a-fA-F]{1,6})[ \t\n]?|\n|(.)|\Z)", _FLAGS)


def css_references(text: str, is_late: Callable[[], bool] = lambda: False) -> Iterator[str]:
    """What a sheet or a `style` attribute would load, with escapes undone but not yet resolved.

    It reads `MAX_SHEET` characters at most, and gives up once `is_late()`.
    """
    if "(" not in text and "@" not in text:
        return
    if len(text) > MAX_SHEET:
        text = text[: text.rfind("}", 0, MAX_SHEET) + 1]
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\f", "\n").replace("\0", "\ufffd")
    for escaped, is_import in _escaped_references(text, is_late):
        reference = _unescape(escaped).strip(" \t\n")
        if reference and not reference.startswith("#"):
            yield Sheet(reference) if is_import else reference


def _escaped_references(text: str, is_late: Callable[[], bool]) -> Iterator[tuple[str, bool]]:
    position = 0
    in_prelude = False  # Before an at-rule's block, as in @namespace or @supports, a url() loads nothing.
    url_is_next = False
    list_depth = 0  # Open brackets of an image-set(). Its own strings are URLs; those of its type() are not.
    for step in count(1):
        if not (in_prelude or url_is_next or list_depth):
            position = _end_of(_IRRELEVANT, text, position)
        token = _TOKEN.match(text, position)
        if token is None or (not step & 255 and is_late()):
            return
        position, kind = token.end(), token.lastgroup
        if kind == "comment":
            end = text.find("*/", position)
            position = len(text) if end < 0 else end + 2
            continue
        if kind is None and not token[0].startswith("#"):  # a space or lone character
            continue
        is_wanted, url_is_next = url_is_next, False
        if kind == "string":
            end = _end_of_repeats(_MORE_OF_A_STRING[token[0][0]], text, position)
            if text.startswith("\n", end):  # a string that is left open counts for nothing
                position = end
                continue
            position = end + 1
            if is_wanted or list_depth == 1:
                yield token[0][1:], in_prelude
        elif kind == "rule":
            in_prelude, url_is_next = True, _unescape(token["rule"]).lower() == "import"
        elif kind == "call":
            function = _unescape(token["name"]).lower()
            loads = is_wanted or not in_prelude
            if function == "url" and not _QUOTE_AHEAD.match(text, position):
                url = _BARE_URL.match(text, position)
                position = url.end() if url else _end_of_repeats(_BAD_URL, text, position) + 1
                if url and loads:
                    yield url[1], in_prelude
                continue
            url_is_next = loads and function in ("url", "src")
            if list_depth or (loads and function in ("image-set", "-webkit-image-set")):
                list_depth += 1
        elif kind == "mark":
            if token[0] in "{};":
                in_prelude, list_depth = False, 0
            elif list_depth:
                list_depth += 1 if token[0] == "(" else -1


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _end_of_repeats(pattern: re.Pattern[str], text: str, position: int) -> int:
    while (end := _end_of(pattern, text, position)) > position:
        position = end
    return position


def _unescape(text: str) -> str:
    return _ESCAPED.sub(_escaped_character, text) if "\\" in text else text


def _escaped_character(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
