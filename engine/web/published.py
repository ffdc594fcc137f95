"""Tells a compressed file that is also labelled with Content-Encoding from a body that was compressed on the way."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from multidict import CIMultiDict

from toecrawl.engine.web.codings import decode_content, read_at_most
from toecrawl.engine.web.mime import HTML_TYPES, declared_type


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    media_type: re.Pattern[str]
    magic: bytes


_GZIP = _Format(
    (".gz", ".tgz", ".gzip", ".svgz", ".emz", ".wmz"),
    re.compile(r"application/(?:.*g(?:un)?zip.*|x-(?:tgz|tar-gz|compressed-tar|gtar-compressed))"),
    b"\x1f\x8b",
)
_FORMATS = {
    "gzip": _GZIP,
    "x-gzip": _GZIP,
    "zstd": _Format((".zst", ".tzst"), re.compile(r"application/(?:x-)?zstd.*"), b"\x28\xb5\x2f\xfd"),
    "br": _Format((".br",), re.compile(r"application/(?:x-)?brotli"), b""),
}
_FILE_NAME = re.compile(r"""filename\*?\s*=\s*(?:"([^"]*)"|([^;\s]*))""", re.IGNORECASE)


def published_file(url: str, headers: CIMultiDict[str], raw: Callable[[], Iterable[bytes]]) -> Iterator[bytes] | None:
    """The file, if the response's first coding belongs to it, as with `kit.tar.gz`. None for any other response.

    `raw` gives the payload, anew at each call.
    """
    first, _, later = ",".join(headers.getall("Content-Encoding", ())).lower().partition(",")
    packing = _FORMATS.get(first.strip())
    if packing is None or not _is_named_so(url, headers, packing):
        return None
    unpacked_start = read_at_most(decode_content(raw(), f"{first},{later}"), 4)[0]
    if packing.magic and unpacked_start.startswith(packing.magic):  # the server did compress it once more
        return None
    return decode_content(raw(), later)


def _is_named_so(url: str, headers: CIMultiDict[str], packing: _Format) -> bool:
    media_type = declared_type(headers)
    if packing.media_type.fullmatch(media_type):
        return True
    given = _FILE_NAME.search(headers.get("Content-Disposition", ""))
    name = unquote((given[1] or given[2] or "") if given else url.partition("?")[0]).lower()
    if media_type in HTML_TYPES and not given and ".htm" not in name.rpartition("/")[2]:
        return False  # a page about the file, as code hosts have
    return name.endswith(packing.suffixes)
