"""Items as a table in a new SQLite database."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.output.items.columns import Table, as_text, distinct_names
from toecrawl.jobs.output.items.files import Items

MAX_COLUMNS = 2000
"""The most that a usual build of SQLite reads."""
_TYPES = {bool: "BOOLEAN", int: "INTEGER", float: "REAL", list: "TEXT", str: "TEXT"}


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def write_sqlite(items: Items, pass_number: int | None, path: Path) -> None:
    """Write the items into the empty file `path`, as a table with their name. A list becomes JSON."""
    table = Table(items.read(pass_number), MAX_COLUMNS, "sqlite")
    names = distinct_names([column.name for column in table.columns], str.lower)
    types = [_TYPES[column.cell_type] for column in table.columns]
    to_convert = [column.index for column in table.columns if types[column.index] == "TEXT" and column.kinds - {str}]

    def rows() -> Iterator[list[Any]]:
        for _, item in items.read(pass_number):
            cells = table.row(item)
            for index in to_convert:
                if cells[index] is not None:
                    cells[index] = as_text(cells[index])
            yield cells

    name = items.name
    name = _quoted(f"_{name}" if name.lower().startswith("sqlite_") else name)  # SQLite keeps such names for itself
    columns = ", ".join(f"{_quoted(column)} {kind}" for column, kind in zip(names, types, strict=True))
    try:
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.executescript(f"PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; CREATE TABLE {name} ({columns})")
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})", rows())
    except sqlite3.Error as error:
        raise CrawlError(f"cannot write the database in {path.parent}: {error}") from None
