"""Java's properties format, in which overrides and placeholders are written."""

import re
from collections.abc import Iterator

_PAIR = re.compile(r"((?:\\.|[^\\=:\s])*+)\s*[=:]?\s*(.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.|\Z)", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _CONTROLS.get(found[1], found[1])

    # Java writes a character past U+FFFF as two halves.
    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def read_properties(text: str) -> Iterator[tuple[int, str, str]]:
    """Each key and value, after the number of lines that come before it."""
    parts: list[str] = []
    for index, line in enumerate([*text.split("\n"), ""]):
        line = line.lstrip()
        if not parts and (not line or line[0] in "#!"):
            continue
        goes_on = (len(line) - len(line.rstrip("\\"))) % 2
        parts.append(line[:-1] if goes_on else line)
        if not goes_on:
            pair = _PAIR.match("".join(parts))
            assert pair
            yield index + 1 - len(parts), _unescaped(pair[1]), _unescaped(pair[2])
            parts = []
