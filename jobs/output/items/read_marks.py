"""`state/read.sqlite`: the digests of the lines of matches.jsonl that have been read. Unlike the index, it lasts."""

import sqlite3

from toecrawl.engine.errors import CrawlError
from toecrawl.jobs.folder import CrawlFolder

FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS marks.read (digest INTEGER PRIMARY KEY);
PRAGMA marks.user_version = {FORMAT};
COMMIT;
"""


def attach_marks(database: sqlite3.Connection, folder: CrawlFolder | None) -> None:
    """Attach the read marks as the table `marks.read`. Without a folder the table is empty."""
    path = str(folder.state / "read.sqlite") if folder else ":memory:"
    try:
        database.execute("ATTACH ? AS marks", [path])
        database.execute("PRAGMA marks.synchronous = EXTRA")
        if not (found := database.execute("PRAGMA marks.user_version").fetchone()[0]):
            database.executescript(_SCHEMA)
    except sqlite3.Error as error:
        raise CrawlError(f"cannot use {path}, which says what has been read: {error}") from None
    if found not in (0, FORMAT):
        raise CrawlError(f"{path} has format {found}, and this toecrawl reads format {FORMAT}; upgrade toecrawl")
