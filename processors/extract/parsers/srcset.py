"""The URLs in a `srcset` value, split as the HTML standard says."""

import re
from collections.abc import Iterator

_URL = re.compile(r"[^ \t\n\f\r,][^ \t\n\f\r]*")
_DESCRIPTORS = re.compile(r"(?>[^,(]++|\([^)]*+\)?)*+")
_VALID_DESCRIPTORS = re.compile(r"\s*+(?>(?:\d++[wh]|[\d.]++(?:[eE][-+]?\d++)?x)(?:\s++|\Z)){0,2}", re.ASCII)


def srcset_references(value: str) -> Iterator[str]:
    """Only white space ends a URL, so one may hold commas. Like browsers, skips a candidate with bad descriptors."""
    position = 0
    while url := _URL.search(value, position):
        position = url.end()
        if url[0].endswith(","):
            yield url[0].rstrip(",")
        elif descriptors := _DESCRIPTORS.match(value, position):
            position = descriptors.end()
            if _VALID_DESCRIPTORS.fullmatch(descriptors[0]):
                yield url[0]
