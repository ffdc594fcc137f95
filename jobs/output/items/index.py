"""`state/NAME.v1.sqlite`: where each item of one name lies, and what it is filtered by. It is only a cache.

An item's `start` is one number for its file's slot and its offset there.
"""

import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.files import Item, ItemPart, item_file, item_names, parse_item
from toecrawl.jobs.output.shard_files import Cursor, files_of

SLOT = 1 << 42
"""The span of `start` for each file: 4 TiB. So every `start` stays a number that JavaScript holds exactly."""
_LOCK_WAIT_SECONDS = 60
_TAIL = 1000
_PROGRESS = (
    "CREATE TABLE IF NOT EXISTS progress (slot INTEGER PRIMARY KEY, scanned INTEGER, tail BLOB, skipped INTEGER);"
)


def text_of(item: Item, key: str) -> str:
    """A field's text, or else "". Any plugin may emit items of these names, so no field is taken on trust."""
    return value if isinstance(value := item.get(key), str) else ""


def conditions(tests: dict[str, object]) -> tuple[str, list[object]]:
    """SQL that asks for each test whose value is given, and its parameters."""
    given = {test: value for test, value in tests.items() if value not in ("", None)}
    return " AND ".join(given) or "1", list(given.values())


def tail_in(file: BinaryIO, end: int) -> bytes:
    """The last bytes before `end`, by which a file is known again."""
    return file.read(end - file.seek(max(0, end - _TAIL)))


def tail_of(path: Path, end: int) -> bytes:
    with path.open("rb") as file:
        return tail_in(file, end)


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@dataclass(frozen=True)
class IndexLayout:
    name: str
    schema: str
    tables: tuple[str, ...]
    add: Callable[[sqlite3.Connection, int, bytes, Item], None]
    """Indexes one item. It takes the database, the item's `start`, its line and the item."""


class ItemIndex:
    """The SQLite index of the items of one name. The methods block, and may be called from any thread."""

    def __init__(self, folder: CrawlFolder, layout: IndexLayout, parts: Mapping[int, ItemPart]) -> None:
        self._layout, self._parts = layout, parts
        self._items_path = folder.path / "items" / f"{layout.name}.jsonl"
        self._path = folder.state / f"{layout.name}.v1.sqlite"

    @classmethod
    async def of(cls, folder: CrawlFolder, layout: IndexLayout) -> "ItemIndex":
        """The index of the items that are committed by now, which may be none."""
        exists = layout.name in item_names(folder)
        return cls(folder, layout, (await item_file(folder, layout.name)).parts if exists else {})

    @property
    def is_empty(self) -> bool:
        return not self._parts

    @contextlib.contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """Open the database and bring it up to date. A damaged one is made again."""
        try:
            try:
                database = self._updated()
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._path.unlink(missing_ok=True)
                database = self._updated()
            with contextlib.closing(database):
                yield database
        except sqlite3.Error as error:
            if is_damage(error):
                self._path.unlink(missing_ok=True)
            raise CrawlError(f"cannot look up the {self._layout.name} in {self._path.parent}: {error}") from error

    def _updated(self) -> sqlite3.Connection:
        if not self.is_empty:
            self._path.parent.mkdir(exist_ok=True)
        database = sqlite3.connect(":memory:" if self.is_empty else self._path, timeout=_LOCK_WAIT_SECONDS)
        try:
            database.executescript("PRAGMA cache_size=-32000;" + _PROGRESS + self._layout.schema)
            if not self.is_empty:
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    self._scan(database)
        except BaseException:
            database.close()
            raise
        return database

    def _scan(self, database: sqlite3.Connection) -> None:
        known = {slot: rest for slot, *rest in database.execute("SELECT * FROM progress")}
        files = files_of(self._items_path)  # another request may have indexed a file that began after `_parts`
        if any(slot not in files or tail_of(files[slot], end) != tail for slot, (end, tail, _) in known.items()):
            known = {}  # they are other files now
            for table in ("progress", *self._layout.tables):
                database.execute(f"DELETE FROM {table}")
        for slot, part in self._parts.items():
            offset, _, skipped = known.get(slot, (0, b"", 0))
            if offset >= part.length:
                continue
            for line in part.lines(offset):
                try:
                    item = parse_item(line)
                except ValueError:
                    skipped += not line.isspace()
                else:
                    self._layout.add(database, slot * SLOT + offset, line, item)
                offset += len(line)
            row = slot, offset, tail_of(part.path, offset), skipped
            database.execute("REPLACE INTO progress VALUES (?, ?, ?, ?)", row)

    def read(self, starts: Iterable[int]) -> Iterator[Item]:
        files = files_of(self._items_path)
        for slot, run in groupby(starts, lambda start: start // SLOT):
            with files[slot].open("rb") as file:
                for start in run:
                    file.seek(start % SLOT)
                    yield parse_item(file.readline())


def progress(database: sqlite3.Connection) -> tuple[Cursor, int]:
    """How far the files have been read, and how many of those lines were no item."""
    rows = database.execute("SELECT slot, scanned, skipped FROM progress").fetchall()
    return Cursor({slot: scanned for slot, scanned, _ in rows}), sum(skipped for _, _, skipped in rows)
