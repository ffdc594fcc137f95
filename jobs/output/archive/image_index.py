"""`state/images.v1.sqlite`: where in the WARC files each image and redirect lies. It is only a cache."""

import contextlib
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import xxhash

from toecrawl.engine.storage.recovery import OPEN, place_in_series
from toecrawl.engine.warc.reader import DamagedWarc, WarcRecord, members
from toecrawl.engine.warc.renderings import SCREENSHOT
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.urls import Base, canonical_key, escape_bytes, parse_route, parse_url
from toecrawl.jobs.folder import CrawlFolder

MAX_REDIRECTS = 5
_OPENING = 32 << 10
_SAVE_SECONDS = 0.2
_MAGIC = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM....\0\0\0\0", re.DOTALL)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, name TEXT UNIQUE, scanned INTEGER, size INTEGER);
CREATE TABLE IF NOT EXISTS records (
    key BLOB, file INTEGER, start INTEGER, end INTEGER, target BLOB, PRIMARY KEY (key, file, start)
) WITHOUT ROWID;
"""
Row = tuple[bytes, int, int, int, bytes | None]


def url_key(url: str) -> bytes:
    """A URL's key in the index. Raises ValueError if it is no http(s) URL."""
    return xxhash.xxh3_128_digest(canonical_key(parse_url(url)).encode())


def screenshot_key(url: str) -> bytes:
    """The key of a page's screenshot. The URL is in normal form."""
    return xxhash.xxh3_128_digest((SCREENSHOT + canonical_key(url)).encode())


def _entry(record: WarcRecord) -> tuple[bytes, bytes | None] | None:
    """An image's key, or those of a redirect and its target. An image is known by its first bytes, not its type."""
    if record.kind == "resource" and record.url.startswith(SCREENSHOT):
        with contextlib.suppress(ValueError):
            return screenshot_key(parse_route(record.url.removeprefix(SCREENSHOT))), None
    if record.kind != "response" or "WARC-Truncated" in record.fields or not (response := record.response(_OPENING)):
        return None
    with contextlib.suppress(ValueError):
        if 300 <= response.status < 400 and (location := response.headers.get("Location", "").encode("latin-1")):
            key, target = url_key(record.url), url_key(Base(record.url).resolve(escape_bytes(location)) or "")
            return (key, target) if key != target else None
        is_text = response.headers.get("Content-Type", "").startswith(("text/html", "text/css"))
        if response.status == 200 and not is_text and _MAGIC.match(read_at_most(response.content(), 16)[0]):
            return url_key(record.url), None
    return None


class ImageIndex:
    """Finds archived images by URL. The methods block, and may be called from any thread."""

    def __init__(self, folder: CrawlFolder) -> None:
        self._warcs, self._path = folder.path / "warcs", folder.state / "images.v1.sqlite"

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self._path)) as database:
                database.executescript("PRAGMA synchronous=OFF;" + _SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                self._path.unlink(missing_ok=True)
            raise

    def _file(self, name: str) -> tuple[Path, int] | None:
        """A WARC file's path and size. A crawl may close the file at any moment, so its open name is tried first."""
        for path in (self._warcs / (name + OPEN), self._warcs / name):
            with contextlib.suppress(OSError):
                return path, path.stat().st_size
        return None

    def update(self, stop: threading.Event) -> None:
        """Read what the archive has gained, the newest file first."""
        names = {path.name.removesuffix(OPEN) for path in self._warcs.glob("*.warc.gz*")}
        with contextlib.suppress(sqlite3.Error), self._database() as database:
            for name in sorted(names, key=place_in_series, reverse=True):
                with contextlib.suppress(OSError):
                    if name.endswith(".warc.gz") and not stop.is_set() and (found := self._file(name)):
                        self._scan(database, name, *found, stop)

    def _scan(self, database: sqlite3.Connection, name: str, path: Path, size: int, stop: threading.Event) -> None:
        with database:
            database.execute("INSERT OR IGNORE INTO files (name, scanned, size) VALUES (?, 0, 0)", [name])
        query = "SELECT id, scanned, size FROM files WHERE name = ?"
        number, scanned, old_size = database.execute(query, [name]).fetchone()
        if size == old_size:
            return
        rows: list[Row] = []

        def save(size_seen: int) -> float:
            with database:
                database.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)", rows)
                database.execute("UPDATE files SET scanned = ?, size = ? WHERE id = ?", [scanned, size_seen, number])
            rows.clear()
            return time.monotonic() + _SAVE_SECONDS

        with path.open("rb") as file, contextlib.suppress(EOFError, DamagedWarc):
            file.seek(scanned)
            due = time.monotonic() + _SAVE_SECONDS
            for member in members(file, size):
                entry = _entry(member.record)
                if stop.is_set() or any(stop.is_set() for _ in member.record.block()):
                    break
                scanned = member.end()
                if entry:
                    rows.append((entry[0], number, member.start, scanned, entry[1]))
                if time.monotonic() > due:
                    due = save(0)
        save(0 if stop.is_set() else size)

    def locate(self, keys: Iterable[bytes]) -> dict[bytes, tuple[Path, int]]:
        """For each key that leads to an image that is still on disk: the file and offset of its latest capture."""
        with contextlib.suppress(sqlite3.Error), self._database() as database:
            return {key: place for key in keys if (place := self._follow(database, key))}
        return {}

    def _follow(self, database: sqlite3.Connection, key: bytes) -> tuple[Path, int] | None:
        query = "SELECT name, start, end, target FROM records JOIN files ON file = id WHERE key = ?"
        for _ in range(MAX_REDIRECTS + 1):
            captures = database.execute(query, [key]).fetchall()
            captures.sort(key=lambda row: (place_in_series(row[0]), row[1]), reverse=True)
            for name, start, end, target in captures:
                # Recovery may have cut the record off.
                if (found := self._file(name)) and end <= found[1]:
                    if target is None:
                        return found[0], start
                    key = target
                    break
            else:
                break
        return None
