"""`state/links.v1.sqlite`: the links of each page's latest capture, read from the WARC files. It is only a cache."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import xxhash

from toecrawl.engine.storage.recovery import OPEN
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.web.urls import canonical_key
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import CommittedFile, warc_files

SECONDS = 5.0
_PAGES_AT_ONCE = 500
# A page's links are one string of hashes: a row for each link would be far larger, and far slower to write.
_SCHEMA = """
PRAGMA synchronous=OFF;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, scanned INTEGER);
CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, date TEXT, links BLOB);
"""
_KEEP_LATEST = """
INSERT INTO pages VALUES (?, ?, ?)
ON CONFLICT (url) DO UPDATE SET date = excluded.date, links = excluded.links WHERE excluded.date >= date
"""
_Page = tuple[str, str, bytes]


@lru_cache(maxsize=4096)
def _hash(url: str) -> bytes:
    with contextlib.suppress(ValueError):
        url = canonical_key(url)
    return xxhash.xxh3_64_digest(url.encode(errors="replace"))


def _page(record: WarcRecord) -> _Page | None:
    if record.kind != "metadata":
        return None
    fields = list(record.block_fields())
    if any(name == "requestNotes" for name, _ in fields):  # a processor's own request is not the page at that URL
        return None
    links = {_hash(value.partition(" ")[0]) for name, value in fields if name == "outlink"}
    return record.url, record.fields.get("WARC-Date", ""), b"".join(links)


def _scan(database: sqlite3.Connection, path: Path, deadline: float) -> bool:
    """Read what the file has gained. Returns whether that was done in time."""
    name, size = path.name.removesuffix(OPEN), path.stat().st_size
    (scanned,) = database.execute("SELECT scanned FROM files WHERE name = ?", [name]).fetchone() or (0,)
    pages: list[_Page] = []

    def save(upto: int) -> None:
        with database:
            database.executemany(_KEEP_LATEST, pages)
            database.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", (name, upto))
        pages.clear()

    if scanned == size:
        return True
    end = scanned if scanned < size else 0  # recovery has cut the file
    for _, end, page in CommittedFile(path, size).read(_page, lambda *fault: None, end):  # noqa: B020
        pages += [page] if page else []
        if time.monotonic() > deadline:
            save(end)
            return False
        if len(pages) == _PAGES_AT_ONCE:
            save(end)
    save(end)
    return True


def pages_linking_to(folder: CrawlFolder, urls: Iterable[str], seconds: float = SECONDS) -> tuple[set[str], bool]:
    """The archived pages that link to any of the URLs, and whether all were read in time. The next call reads on."""
    index, deadline = folder.state / "links.v1.sqlite", time.monotonic() + seconds
    try:
        with contextlib.closing(sqlite3.connect(index)) as database:
            database.executescript(_SCHEMA)
            is_whole = all(_scan(database, path, deadline) for path in warc_files(folder))
            query = "SELECT url FROM pages WHERE instr(links, ?)"
            return {page for url in urls for (page,) in database.execute(query, [_hash(url)])}, is_whole
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            index.unlink(missing_ok=True)
        return set(), False
