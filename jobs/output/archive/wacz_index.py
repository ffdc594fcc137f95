"""The index of a WACZ, in blocks that are compressed apart, so that a viewer loads only those that it needs.

It differs from `indexes/index.cdxj` for ReplayWeb.page's sake. Times have milliseconds, since a revisit's original is
taken to be the first capture from its WARC-Refers-To-Date on. A capture whose `viewer_key` differs from pywb's key has
a line under each.
"""

import contextlib
import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.web.mime import HTML_TYPES
from toecrawl.jobs.output.archive.captures import Archive
from toecrawl.jobs.output.archive.index import LINES_IN_MEMORY, digits_of, parse_entry
from toecrawl.jobs.output.archive.keys import viewer_key
from toecrawl.jobs.output.sorting import sorted_lines

LINES_A_BLOCK = 1000
_MOST_LINES_A_BLOCK = 32_000
_GARBLED_CODINGS = ("deflate", "zstd")


@dataclass
class IndexTotals:
    captures: int = 0
    garbled: int = 0
    """Captures in a Content-Encoding that ReplayWeb.page does not undo."""


def _lines(archive: Archive, totals: IndexTotals) -> Iterator[str]:
    for line in archive.index.lines():
        entry, facts = parse_entry(line), json.loads(line.split(" ", 2)[2])
        with archive.record(entry) as record:
            time = digits_of(record.fields.get("WARC-Date", ""))[:17].ljust(17, "0")
            head = record.head() if record.kind == "response" else None
        totals.captures += 1
        totals.garbled += bool(head and head.headers.get("Content-Encoding", "").lower() in _GARBLED_CODINGS)
        keys, url = {entry.key}, entry.url
        if entry.method:
            url += f"{'&' if '?' in url else '?'}__wb_method={entry.method}&{facts.get('requestBody', '')}"
        with contextlib.suppress(ValueError):  # a URN is its own key
            keys.add(viewer_key(url))
        facts["filename"] = entry.filename.removesuffix(OPEN)
        yield from (f"{key} {time} {json.dumps(facts)}\n" for key in keys)


def _path_of(line: str) -> str:
    return line.partition(" ")[0].partition("?")[0]


def _blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    """Blocks of lines. For anything but a page, the viewer loads only the first few blocks of a path, so those grow."""
    block: list[str] = []
    size = LINES_A_BLOCK
    for line in lines:
        if len(block) == size:
            yield block
            grows = _path_of(block[0]) == _path_of(line) and parse_entry(line).mime.lower() not in HTML_TYPES
            block, size = [], min(2 * size, _MOST_LINES_A_BLOCK) if grows else LINES_A_BLOCK
        block.append(line)
    if block:
        yield block


def index_blocks(archive: Archive, scratch: Path, totals: IndexTotals) -> Iterator[tuple[str, bytes]]:
    """Yield the key and time of each block's first line, and the compressed block."""
    rows = (([line], line) for line in _lines(archive, totals))
    for block in _blocks(sorted_lines(rows, scratch, LINES_IN_MEMORY)):
        yield block[0].partition(" {")[0], gzip.compress("".join(block).encode(), 6, mtime=0)
