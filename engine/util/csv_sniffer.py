"""Finds the delimiter of a user's CSV file. `csv.Sniffer` wants rows of one length, which title rows break."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_SEP_LINE = re.compile(r'"?sep=([^"])"?')
_QUOTED = re.compile(r'"[^"]*"')


def stated_delimiter(first_line: str) -> str | None:
    """The delimiter that Excel's `sep=;` line names, if this is such a line."""
    stated = _SEP_LINE.fullmatch(first_line)
    return stated[1] if stated else None


def sniff_delimiter(lines: Sequence[str], candidates: Iterable[str]) -> str | None:
    """The candidate that splits the most lines, then the most evenly, then the first. None if none splits any."""
    unquoted = [_QUOTED.sub("", line) for line in lines]

    def score(delimiter: str) -> tuple[int, int]:
        widths = Counter(line.count(delimiter) for line in unquoted if delimiter in line)
        return widths.total(), max(widths.values())

    found = [delimiter for delimiter in candidates if any(delimiter in line for line in unquoted)]
    return max(found, key=score, default=None)
