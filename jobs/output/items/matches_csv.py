"""Matches as CSV. Their columns are known, so unlike other items they are read only once and sent as they are read."""

from collections.abc import Iterable, Iterator

from toecrawl.jobs.output.items.columns import MAX_CELL
from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.items.to_csv import csv_chunks, inert, readable

_COLUMNS = ("date", "author", "terms", "attention", "snippet", "url", "change", "found", "pass", "id")
_LAST_COLUMNS = ("negativity", "thread_title", "thread_url", "board")
"""After the text. Add new ones here, since a user's program may know the others by their places."""
_CELL = MAX_CELL // 2  # a character may take two of Excel's units


def csv_pieces(matches: Iterable[tuple[Item, bool]], longest_text: int) -> Iterator[bytes]:
    """CSV for pairs of a match and its read mark. A text that is too long for a cell goes on in further columns."""
    starts = range(0, longest_text or 1, _CELL)
    header = [*_COLUMNS, "read", "text", *(f"text (part {part + 1})" for part in range(1, len(starts))), *_LAST_COLUMNS]

    def row(item: Item, read: bool) -> list[str]:
        text = text_of(item, "text")
        parts = [text[start : start + _CELL] for start in starts]
        cells = [*map(item.get, _COLUMNS), "true" if read else "false", *parts, *map(item.get, _LAST_COLUMNS)]
        return [inert((cell if type(cell) is str else readable(cell))[:_CELL]) for cell in cells]

    return csv_chunks(header, (row(item, read) for item, read in matches))
