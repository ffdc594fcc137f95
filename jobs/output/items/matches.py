"""A crawl's matches: filtered, counted by day, marked as read and exported."""

import contextlib
import sqlite3
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Literal

import xxhash
from msgspec import Meta, Struct, field

from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.items.files import Item, pass_of
from toecrawl.jobs.output.items.index import SLOT, IndexLayout, ItemIndex, conditions, progress, text_of
from toecrawl.jobs.output.items.matches_csv import csv_pieces
from toecrawl.jobs.output.items.read_marks import attach_marks
from toecrawl.jobs.output.shard_files import Cursor

_LISTED_TERMS = 500
_YEARS = range(1970, 2100)
_IS_READ = "(digest IN marks.read)"
_SORTED_BY = {"date": ("moment", "start"), "negativity": ("coalesce(negativity, -1)", "moment", "start")}
_WITH_TONE = "matches LEFT JOIN tones USING (start)"
_WORDED_AS_BEFORE = ("gone", "withdrawn", "restored", "updated")
NEGATIVE = 0.5
"""The negativity from which a match counts as negative."""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS matches (
    start INTEGER PRIMARY KEY, digest INTEGER, post INTEGER, is_latest INTEGER,
    day TEXT, moment TEXT, attention INTEGER, pass INTEGER, text_length INTEGER, found TEXT
);
CREATE INDEX IF NOT EXISTS by_post ON matches (post) WHERE is_latest;
CREATE TABLE IF NOT EXISTS terms (term TEXT, start INTEGER, PRIMARY KEY (term, start)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tones (start INTEGER PRIMARY KEY, negativity REAL);
"""


class MatchFilter(Struct, forbid_unknown_fields=True):
    term: Annotated[str, Meta(description="One of a match's `terms`, exactly.")] = ""
    since: Annotated[date | None, Meta(description="The first day, by the post's date or else `found`.")] = None
    until: Annotated[date | None, Meta(description="The last day.")] = None
    attention: Annotated[bool, Meta(description="Only those with a warning word.")] = False
    unread: bool = False
    pass_number: Annotated[int, Meta(ge=1, le=2**62)] | None = field(name="pass", default=None)
    negativity: Annotated[float, Meta(ge=0, le=1, description="Only those with at least this.")] | None = None
    sort: Annotated[Literal["date", "negativity"], Meta(description="What comes first: the newest or most.")] = "date"


class Match(Struct):
    ref: int
    read: bool
    item: Item


class MatchPage(Struct):
    matches: list[Match]
    before: int | None
    """Pass it as `before` for the matches that follow; None if there are none."""
    total: int
    unread: int
    days: dict[str, tuple[int, int]]
    """For each day that has any: how many, and how many of those are marked for attention."""
    terms: list[str]
    """The commonest terms, whatever the filter."""
    upto: str
    """Pass it when marking, so that matches which have come since are left alone."""
    skipped: int
    tones: dict[str, tuple[int, int]] = {}
    """For each day that has any with a negativity: how many, and how many of those have 0.5 or more."""
    has_tone: bool = False
    """Whether any match has a negativity, whatever the filter."""


def words_of(item: Item, key: str) -> list[str]:
    return [word for word in words if isinstance(word, str)] if isinstance(words := item.get(key), list) else []


def _digest(data: bytes) -> int:
    return xxhash.xxh3_64_intdigest(data) - 2**63


def _day(moment: str) -> str:
    """The day of a date as the site wrote it, in its own time zone, or "". A month counts as its first day."""
    try:
        day = date.fromisoformat(f"{moment}-01"[:10])
    except ValueError:
        return ""
    return day.isoformat() if day.year in _YEARS else ""


def negativity_of(item: Item) -> float | None:
    value = item.get("negativity")
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None


def _add(database: sqlite3.Connection, start: int, line: bytes, item: Item) -> None:
    """Index a line as its post's latest, demoting the last. After a reshard, a later one may be read first."""
    written, found = text_of(item, "date"), text_of(item, "found")[:40]
    post, digest, number = _digest(text_of(item, "id").encode() or line), _digest(line), pass_of(item)
    moment = written if _day(written) and item.get("change") != "edited" else found
    day, attention = _day(written) or _day(found), bool(words_of(item, "attention"))
    query = "SELECT start, pass, found, digest, day, moment, attention FROM matches WHERE post = ? AND is_latest"
    last = database.execute(query, [post]).fetchone()
    is_latest = not (last and last[0] // SLOT != start // SLOT and last[1:3] > (number, found))
    if last and is_latest:
        database.execute("UPDATE matches SET is_latest = 0 WHERE start = ?", last[:1])
        if item.get("change") in _WORDED_AS_BEFORE:
            # It keeps its place, and stays read unless a new warning word is found in it.
            is_newly_marked = item["change"] == "updated" and attention > last[6]
            digest, day, moment = digest if is_newly_marked else last[3], last[4], last[5]
            database.execute("UPDATE matches SET pass = 0 WHERE start = ? AND pass = ?", [last[0], number])
    row = start, digest, post, is_latest, day, moment[:19], attention, number, len(text_of(item, "text")), found
    database.execute("INSERT INTO matches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    database.executemany("INSERT OR IGNORE INTO terms VALUES (?, ?)", [(t, start) for t in words_of(item, "terms")])
    if (negativity := negativity_of(item)) is not None:
        database.execute("REPLACE INTO tones VALUES (?, ?)", [start, negativity])


_LAYOUT = IndexLayout("matches", _SCHEMA, ("matches", "terms", "tones"), _add)


def _order(wanted: MatchFilter) -> str:
    return "ORDER BY " + ", ".join(f"{key} DESC" for key in _SORTED_BY[wanted.sort])


def _where(wanted: MatchFilter) -> tuple[str, list[object]]:
    """A filter as SQL. An edited post shows once, in its last wording, unless the pass that found it is asked for."""
    return conditions(
        {
            "is_latest = ?": None if wanted.pass_number else 1,
            "pass = ?": wanted.pass_number,
            "start IN (SELECT start FROM terms WHERE term = ?)": wanted.term,
            "day >= ?": wanted.since and wanted.since.isoformat(),
            "day != '' AND day <= ?": wanted.until and wanted.until.isoformat(),
            "attention = ?": wanted.attention or None,
            "negativity >= ?": wanted.negativity,
            f"{_IS_READ} = ?": 0 if wanted.unread else None,
        }
    )


class Matches:
    """A crawl's matches and their read marks. The methods block: call them in a thread."""

    def __init__(self, folder: CrawlFolder, index: ItemIndex) -> None:
        self._folder, self._index = folder, index

    @classmethod
    async def of(cls, folder: CrawlFolder) -> "Matches":
        return cls(folder, await ItemIndex.of(folder, _LAYOUT))

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with self._index.opened() as database:
            attach_marks(database, None if self._index.is_empty else self._folder)
            with database:
                yield database

    def count_unread(self) -> int:
        query = f"SELECT count(*) FROM matches WHERE is_latest AND NOT {_IS_READ}"
        with self._opened() as database:
            return int(database.execute(query).fetchone()[0])

    def page(self, wanted: MatchFilter, before: int | None = None, limit: int = 50) -> MatchPage:
        """A page of matches. The newest are so by the post's date, but by `found` if it has none or was edited."""
        where, values = _where(wanted)
        keys = ", ".join(_SORTED_BY[wanted.sort])
        later, place = conditions({f"({keys}) < (SELECT {keys} FROM {_WITH_TONE} WHERE start = ?)": before})
        with self._opened() as database:
            database.execute("BEGIN")  # the counts and the rows are of one moment
            upto, skipped = progress(database)
            counts = f"count(*), sum(attention), sum(NOT {_IS_READ}), count(negativity), sum(negativity >= {NEGATIVE})"
            query = f"SELECT day, {counts} FROM {_WITH_TONE} WHERE {where} GROUP BY day"
            days = database.execute(query, values).fetchall()
            query = f"SELECT start, {_IS_READ} FROM {_WITH_TONE} WHERE {where} AND {later} {_order(wanted)} LIMIT ?"
            rows = database.execute(query, [*values, *place, limit + 1]).fetchall()
            query = "SELECT term FROM terms GROUP BY term ORDER BY count(*) DESC LIMIT ?"
            terms = database.execute(query, [_LISTED_TERMS]).fetchall()
            has_tone = database.execute("SELECT 1 FROM tones").fetchone() is not None
        shown = rows[:limit]
        items = self._index.read(start for start, _ in shown)
        return MatchPage(
            matches=[Match(start, bool(read), item) for (start, read), item in zip(shown, items, strict=True)],
            before=shown[-1][0] if rows[limit:] else None,
            total=sum(row[1] for row in days),
            unread=sum(row[3] for row in days),
            days={day: (count, attention) for day, count, attention, *_ in days if day},
            terms=sorted((term for (term,) in terms), key=str.casefold),
            upto=str(upto),
            skipped=skipped,
            tones={day: (judged, negative) for day, *_, judged, negative in days if day and judged},
            has_tone=has_tone,
        )

    def mark(self, read: bool, wanted: MatchFilter, ref: int | None = None, upto: str | None = None) -> int:
        """Mark the match `ref`, or else all that are wanted, as read or unread. Returns how many marks changed."""
        where, values = _where(wanted) if ref is None else ("start = ?", [ref])
        known = Cursor.parse(upto, "upto")
        chosen = f"SELECT digest FROM {_WITH_TONE} WHERE {where} AND was_known(start)"
        marking = f"INSERT OR IGNORE INTO marks.read {chosen}"
        change = marking if read else f"DELETE FROM read WHERE digest IN ({chosen})"
        with self._opened() as database:
            database.create_function("was_known", 1, lambda start: not known or start % SLOT < known[start // SLOT])
            database.execute("BEGIN IMMEDIATE")
            return database.execute(change, values).rowcount

    def export(self, wanted: MatchFilter) -> Iterator[bytes]:
        """The wanted matches as the pieces of a CSV file. Iterating over them blocks too."""
        where, values = _where(wanted)
        with self._opened() as database:
            query = f"SELECT start, {_IS_READ}, text_length FROM {_WITH_TONE} WHERE {where} {_order(wanted)}"
            rows = database.execute(query, values).fetchall()
        items = zip(self._index.read(row[0] for row in rows), (row[1] for row in rows), strict=True)
        return csv_pieces(items, max((row[2] for row in rows), default=0))
