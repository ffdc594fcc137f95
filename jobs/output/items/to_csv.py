"""Items as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from toecrawl.jobs.output.items.columns import MAX_CELL, MAX_DEPTH, Column, Table, as_text, distinct_names
from toecrawl.jobs.output.items.files import Items

MAX_COLUMNS = 16_384
_CHUNK = 1 << 16
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\u200b\ufeff]*[-=+@－＝＋＠]|(?i:sep=)")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def inert(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def readable(value: object, depth: int = 0) -> str:
    """A value as a cell's text: `a | b` for a list, and `name: a, size: 2` for a mapping in one."""
    if isinstance(value, list) and depth < MAX_DEPTH:
        text = " | ".join([readable(element, depth + 1) for element in value])
        return f"[{text}]" if depth else text
    if isinstance(value, dict) and depth < MAX_DEPTH:
        text = ", ".join([f"{key}: {readable(inner, depth + 1)}" for key, inner in value.items() if inner is not None])
        return f"({text})" if depth > 1 else text
    return "" if value is None else as_text(value)


def csv_chunks(header: list[str], rows: Iterable[list[str]]) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    buffer.write("\ufeff")  # without it, Excel reads UTF-8 as the system's legacy charset
    writer.writerow(header)
    for row in rows:
        writer.writerow(row)
        if buffer.tell() > _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _pieces(text: str) -> list[str]:
    if len(text) <= MAX_CELL // 2:
        return [text]
    size = MAX_CELL if len(text.encode("utf-16-le")) == 2 * len(text) else MAX_CELL // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def write_csv(items: Items, pass_number: int | None, out: BinaryIO) -> None:
    """Write the items as CSV. A text that is too long for a cell goes on in further columns."""
    widths: dict[Column, int] = {}

    def measure(column: Column, value: object) -> None:
        if (width := len(_pieces(readable(value)))) > widths.get(column, 1):
            widths[column] = width

    table = Table(items.read(pass_number), MAX_COLUMNS, "csv", measure)
    names = [
        column.name[:1000] + (f" (part {part + 1})" if part else "")
        for column in table.columns
        for part in range(widths.get(column, 1))
    ]
    table.check_width(len(names))
    wide = sorted([(column.index, width) for column, width in widths.items()], reverse=True)

    def rows() -> Iterator[list[str]]:
        for _, item in items.read(pass_number):
            cells = [cell if type(cell) is str else "" if cell is None else readable(cell) for cell in table.row(item)]
            for index, width in wide:
                cells[index : index + 1] = (_pieces(cells[index]) + [""] * width)[:width]
            yield [cell and inert(cell) for cell in cells]

    for chunk in csv_chunks(distinct_names([inert(name) for name in names]), rows()):
        out.write(chunk)
