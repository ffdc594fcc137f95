"""`state/NAME.v1.sqlite`: where each item of one name lies, and what it is filtered by. It is only a cache."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.items.files import Item, item_file, item_names, parse_item

_PATIENCE = 60
_TAIL = 1000
_PROGRESS = "CREATE TABLE IF NOT EXISTS progress (scanned INTEGER, tail BLOB, skipped INTEGER);"


def text_of(item: Item, key: str) -> str:
    """Any plugin may emit items of these names, so no field is taken on trust."""
    return value if isinstance(value := item.get(key), str) else ""


def pass_of(item: Item) -> int:
    return number if isinstance(number := item.get("pass"), int) and 0 <= number < 2**62 else 0


def conditions(tests: dict[str, object]) -> tuple[str, list[object]]:
    """SQL that asks for each test whose value is given, and its parameters."""
    given = {test: value for test, value in tests.items() if value not in ("", None)}
    return " AND ".join(given) or "1", list(given.values())


def _tail(file: BinaryIO, end: int) -> bytes:
    return file.read(end - file.seek(max(0, end - _TAIL)))


def _is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@dataclass(frozen=True)
class Layout:
    name: str
    schema: str
    tables: tuple[str, ...]
    add: Callable[[sqlite3.Connection, int, bytes, Item], None]
    """It is told where a line starts, the line and its item."""


class ItemIndex:
    """Its methods block, and may be called from any thread."""

    def __init__(self, folder: CrawlFolder, layout: Layout, length: int) -> None:
        self._layout, self._length = layout, length
        self._items_path = folder.path / "items" / f"{layout.name}.jsonl"
        self._path = folder.state / f"{layout.name}.v1.sqlite"

    @classmethod
    async def of(cls, folder: CrawlFolder, layout: Layout) -> "ItemIndex":
        """Of what is committed by now, which may be nothing."""
        exists = layout.name in item_names(folder)
        return cls(folder, layout, (await item_file(folder, layout.name)).length if exists else 0)

    @property
    def is_empty(self) -> bool:
        return not self._length

    @contextlib.contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """Brought up to date. A damaged one is made again."""
        try:
            try:
                database = self._updated()
            except sqlite3.DatabaseError as error:
                if not _is_damage(error):
                    raise
                self._path.unlink(missing_ok=True)
                database = self._updated()
            with contextlib.closing(database):
                yield database
        except sqlite3.Error as error:
            if _is_damage(error):
                self._path.unlink(missing_ok=True)
            raise CrawlError(f"cannot look up the {self._layout.name} in {self._path.parent}: {error}") from error

    def _updated(self) -> sqlite3.Connection:
        if not self.is_empty:
            self._path.parent.mkdir(exist_ok=True)
        database = sqlite3.connect(":memory:" if self.is_empty else self._path, timeout=_PATIENCE)
        try:
            database.executescript("PRAGMA cache_size=-32000;" + _PROGRESS + self._layout.schema)
            if not self.is_empty:
                with self._items_path.open("rb") as file, database:
                    database.execute("BEGIN IMMEDIATE")
                    self._scan(database, file)
        except BaseException:
            database.close()
            raise
        return database

    def _scan(self, database: sqlite3.Connection, file: BinaryIO) -> None:
        start, tail, skipped = database.execute("SELECT * FROM progress").fetchone() or (0, b"", 0)
        if _tail(file, start) != tail:  # it is another file now
            start = skipped = 0
            for table in self._layout.tables:
                database.execute(f"DELETE FROM {table}")
        if start >= self._length:
            return
        file.seek(start)
        for line in file:
            if start + len(line) > self._length:
                break
            try:
                item = parse_item(line)
            except ValueError:
                skipped += not line.isspace()
            else:
                self._layout.add(database, start, line, item)
            start += len(line)
        database.execute("DELETE FROM progress")
        database.execute("INSERT INTO progress VALUES (?, ?, ?)", [start, _tail(file, start), skipped])

    def read(self, starts: Iterable[int]) -> Iterator[Item]:
        if not self.is_empty:
            with self._items_path.open("rb") as file:
                for start in starts:
                    file.seek(start)
                    yield parse_item(file.readline())


def progress(database: sqlite3.Connection) -> tuple[int, int]:
    """How far the file has been read, and how many of those lines were no item."""
    return database.execute("SELECT scanned, skipped FROM progress").fetchone() or (0, 0)
