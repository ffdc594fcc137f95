"""Matches as CSV. Their columns are known, so unlike other items they are read only once and sent as they are read."""

import csv
import io
from collections.abc import Iterable, Iterator

from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.items.to_csv import MAX_CELL, inert, readable

_COLUMNS = ("date", "author", "terms", "attention", "snippet", "url", "change", "found", "pass", "id")
_CELL = MAX_CELL // 2  # a character may take two of Excel's units
_PIECE = 1 << 18


def csv_pieces(matches: Iterable[tuple[Item, bool]], longest_text: int) -> Iterator[bytes]:
    """CSV for pairs of a match and its read mark. A text that is too long for a cell goes on in further columns."""
    starts, buffer = range(0, longest_text or 1, _CELL), io.StringIO()
    writer = csv.writer(buffer)
    buffer.write("\ufeff")  # without it, Excel reads UTF-8 as the system's legacy charset
    writer.writerow([*_COLUMNS, "read", "text", *(f"text (part {part + 1})" for part in range(1, len(starts)))])
    for item, read in matches:
        cells = [cell if type(cell) is str else readable(cell) for cell in map(item.get, _COLUMNS)]
        text = text_of(item, "text")
        cells += ["true" if read else "false", *[text[start : start + _CELL] for start in starts]]
        writer.writerow([inert(cell[:_CELL]) for cell in cells])
        if buffer.tell() > _PIECE:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()
