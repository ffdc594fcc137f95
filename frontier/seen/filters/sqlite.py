"""The `sqlite` seen filter."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from toecrawl.engine.errors import CrawlError, Unavailable
from toecrawl.engine.storage.disk import Disk
from toecrawl.frontier.seen.filter import SeenBatch, SeenContext, SeenFilter
from toecrawl.frontier.seen.filters.filter_file import require_match, unusable

FILE_NAME = "seen.sqlite"
_VERSION = 1
_LOCK_SECONDS = 2
_TABLES = """
    CREATE TABLE seen (url TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE header (name TEXT PRIMARY KEY, value);
"""
_TUNING = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -32000;
    PRAGMA wal_autocheckpoint = 10000;
    PRAGMA journal_size_limit = 64000000;
"""
# A batch goes in as one JSON array, and the answer comes back as one, since every step would let go of the GIL.
_CONTAINS = "SELECT json_group_array(key) FROM json_each(?) WHERE EXISTS (SELECT 1 FROM seen WHERE url = value)"
_ADD = "INSERT OR IGNORE INTO seen (url) SELECT value FROM json_each(?)"


def _as_json(keys: Sequence[str]) -> str:
    return msgspec.json.encode(list(keys)).decode()


class SqliteSeen(SeenFilter):
    """Exact, on disk: the table `seen` in seen.sqlite, which can be queried while the crawl runs."""

    saves = True
    _database: sqlite3.Connection | None = None

    @contextlib.contextmanager
    def _errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                raise Unavailable(f"another program has locked {self._path}") from error
            cause = getattr(error, "strerror", error)
            if action == "load" or getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
                raise unusable(self._path, str(cause)) from error
            raise CrawlError(f"cannot {action} the seen filter {self._path}: {cause}") from error

    def _run(self, statement: str, *values: object) -> list[Any]:
        assert self._database
        return self._database.execute(statement, values).fetchall()

    def _create(self, header: dict[str, object]) -> None:
        """Write an empty database. The file appears whole, so one that lacks its tables is known to be damaged."""
        with contextlib.closing(sqlite3.connect(":memory:")) as temporary:
            temporary.executescript(_TABLES)
            temporary.executemany("INSERT INTO header VALUES (?, ?)", [*header.items(), ("position", 0)])
            temporary.commit()
            for ending in ("-wal", "-shm"):
                self._path.with_name(FILE_NAME + ending).unlink(missing_ok=True)
            Disk().replace(self._path, [temporary.serialize()])

    def open(self, context: SeenContext) -> int:
        self._path = context.folder / FILE_NAME
        wanted = {"kind": "sqlite", "version": _VERSION, "crawl_id": context.crawl_id, "pass": context.pass_number}
        if not self._path.exists():
            with self._errors("write"):
                self._create(wanted)
        with self._errors("load"):
            size = self._path.stat().st_size
            if not size or size % 512:  # SQLite would make up the rest of a page
                raise unusable(self._path, "it is truncated")
            self._database = sqlite3.connect(
                self._path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
            )
            header = dict(self._run("SELECT name, value FROM header"))
            require_match(self._path, header, wanted)
            if (verdict := self._run("PRAGMA quick_check(1)")[0][0]) != "ok":
                raise unusable(self._path, f"it is damaged: {verdict.splitlines()[-1]}")
            self._database.executescript(_TUNING)
            self._run(_ADD, "[]")  # so that it counts as open only once it can be written
        self._position = int(header["position"])
        return self._position

    def contains(self, keys: Sequence[str]) -> list[bool]:
        with self._errors("read"):
            found = set(msgspec.json.decode(self._run(_CONTAINS, _as_json(keys))[0][0]))
        return [index in found for index in range(len(keys))]

    def add(self, batch: SeenBatch) -> None:
        with self._errors("write"):
            self._run(_ADD, _as_json(batch.keys))
        self._position = max(self._position, batch.position)

    def save(self) -> None:
        """Store the position in a synced commit, which makes all commits before it durable too."""
        with self._errors("write"):
            self._run("PRAGMA synchronous = FULL")
            self._run("UPDATE header SET value = ? WHERE name = 'position'", self._position)
            self._run("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None
