"""Finds the string literals of JavaScript or JSON, past its comments and regular expressions."""

import re
from collections.abc import Callable, Iterator
from itertools import count

# A match holds the interpreter's lock, so each repeat of a group is bounded.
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


def string_spans(code: str, is_late: Callable[[], bool]) -> Iterator[tuple[int, int]]:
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


def unescaped(literal: str) -> str:
    if "\\" not in literal:
        return literal
    # The round trip joins the two escapes of a character beyond the basic plane.
    return _ESCAPE.sub(_character, literal).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _character(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _CONTROLS.get(escape[4], escape[4])
