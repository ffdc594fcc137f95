"""The alerts of a job, and which destinations still wait for each. It is SQLite, so that the console can read it too.

Adding an alert twice adds it once. So it may be filled from `committed`, which can repeat a batch after a crash.
"""

import asyncio
import contextlib
import fcntl
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec

from toecrawl.processors.postprocess.alerts.alert import Alert
from toecrawl.processors.postprocess.alerts.baseline import WEEK
from toecrawl.processors.postprocess.alerts.destinations import Destination
from toecrawl.processors.postprocess.alerts.wording import say

T = TypeVar("T")
FORMAT = 1
REPORTED = "report"
"""The note that holds the time up to which a destination's daily reports reach."""
_KEPT = 1000
_REFUSALS_OF_THE_WORDS = 5
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS alerts (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, pass INTEGER, rank INTEGER, added REAL, json BLOB);
CREATE TABLE IF NOT EXISTS waiting (
    destination TEXT, id TEXT, refusals INTEGER DEFAULT 0, PRIMARY KEY (destination, id));
CREATE TABLE IF NOT EXISTS destinations (destination TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS requests (destination TEXT, time REAL);
CREATE TABLE IF NOT EXISTS addressed (id TEXT PRIMARY KEY, destination TEXT);
CREATE TABLE IF NOT EXISTS old_matches (id TEXT PRIMARY KEY, attention INTEGER, added REAL, is_told INTEGER);
CREATE TABLE IF NOT EXISTS passes (
    shard INTEGER, pass INTEGER, ended REAL, pages_read INTEGER, pages_lost INTEGER, old_of_the_week INTEGER,
    PRIMARY KEY (pass, shard));
CREATE TABLE IF NOT EXISTS notes (destination TEXT, topic TEXT, json BLOB, PRIMARY KEY (destination, topic));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
decode_alert = msgspec.json.Decoder(Alert).decode


@dataclass(frozen=True)
class Backlog:
    count: int
    since: float
    is_urgent: bool


class Failure(msgspec.Struct):
    """Why a destination's last message was not delivered, and when to try again."""

    reason: str
    retry_at: float
    tries: int = 1


class AlertOutbox:
    """The database. Its methods wait for the disk, may be called from any thread, and raise sqlite3.Error."""

    def __init__(self, crawl_folder: Path) -> None:
        self.path = crawl_folder / "state" / "alerts.sqlite"

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.path, timeout=10)) as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise sqlite3.DatabaseError(f"it has format {found}, and this toecrawl reads format {FORMAT}")
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'notes'").fetchone():
                database.executescript(_TABLES)  # a file of an earlier release has only the first four
            yield database

    @contextlib.asynccontextmanager
    async def lock(self, task: str) -> AsyncIterator[None]:
        """Hold a file lock for a task that must be done once, since the shards on a machine share the outbox."""
        with self.path.with_name(f"alerts-{task}.lock").open("a") as file:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                await asyncio.sleep(0.05)
            yield

    def prepare(self, destinations: Sequence[Destination]) -> None:
        """Take up the job's destinations. A new one inherits the alerts of removed ones: it is probably a fix."""
        keys = {each.key for each in destinations if not each.is_feed}
        reported = {each.key for each in destinations if each.order.daily_report}
        with self.transaction() as database:
            database.execute("BEGIN IMMEDIATE")
            known = {name for (name,) in database.execute("SELECT destination FROM destinations")}
            new = keys - known
            for old in known - keys if new else ():
                copy = "INSERT OR IGNORE INTO waiting SELECT ?, id, 0 FROM waiting WHERE destination = ?"
                database.executemany(copy, [(name, old) for name in new])
                copy = (
                    "INSERT OR IGNORE INTO notes SELECT ?, topic, json FROM notes WHERE destination = ? AND topic = ?"
                )
                database.executemany(copy, [(name, old, REPORTED) for name in new])
                database.execute("DELETE FROM waiting WHERE destination = ?", [old])
                database.execute("DELETE FROM destinations WHERE destination = ?", [old])
            database.executemany("INSERT INTO destinations VALUES (?)", [(name,) for name in new])
            noted = {name for (name,) in database.execute("SELECT destination FROM notes WHERE topic = ?", [REPORTED])}
            ended = [(name, REPORTED) for name in noted - reported]
            database.executemany("DELETE FROM notes WHERE destination = ? AND topic = ?", ended)
            begun = [(name, REPORTED, msgspec.json.encode(time.time())) for name in reported - noted]
            database.executemany("INSERT INTO notes VALUES (?, ?, ?)", begun)

    def prune(self, pass_number: int) -> None:
        """Forget what no destination, feed, report or rise can still need."""
        with self.transaction() as database:
            reports = database.execute("SELECT json FROM notes WHERE topic = ?", [REPORTED]).fetchall()
            before = min([time.time() - WEEK, *(float(data) for (data,) in reports)])
            database.execute(
                "DELETE FROM alerts WHERE number <= (SELECT max(number) FROM alerts) - ? AND pass < ? AND added < ? "
                "AND id NOT IN (SELECT id FROM waiting)",
                [_KEPT, pass_number - 1, before],
            )
            database.execute("DELETE FROM addressed WHERE id NOT IN (SELECT id FROM alerts)")
            database.execute("DELETE FROM old_matches WHERE is_told AND added < ?", [before])
            database.execute("DELETE FROM passes WHERE ended < ? AND pass < ?", [before, pass_number - 10])

    def add(self, alerts: Sequence[Alert], destinations: Sequence[Destination]) -> None:
        with self.transaction() as database:
            for alert in alerts:
                _insert(database, alert, destinations)

    def add_for(self, destination: Destination, alert: Alert) -> None:
        """Add an alert that is one destination's own, and so is in no other's feed."""
        with self.transaction() as database:
            database.execute("INSERT OR IGNORE INTO addressed VALUES (?, ?)", [alert.id, destination.key])
            _insert(database, alert, [destination])

    def note(self, destination: str, topic: str, kind: type[T]) -> T | None:
        with self.transaction() as database:
            query = "SELECT json FROM notes WHERE destination = ? AND topic = ?"
            row = database.execute(query, [destination, topic]).fetchone()
        return msgspec.json.decode(row[0], type=kind) if row else None

    def set_note(self, destination: str, topic: str, value: object) -> None:
        with self.transaction() as database:
            row = destination, topic, msgspec.json.encode(value)
            database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", row)

    def job_name(self) -> str:
        """The name that the last run gave its messages. It need be neither the folder's nor in the job file."""
        return self.note("", "job", str) or self.path.absolute().parents[1].name

    def failure(self, destination: str) -> Failure | None:
        return self.note(destination, "failure", Failure)

    def backlog(self, destination: str) -> Backlog:
        with self.transaction() as database:
            query = "SELECT count(*), min(added), min(rank) FROM waiting JOIN alerts USING (id) WHERE destination = ?"
            count, since, rank = database.execute(query, [destination]).fetchone()
        return Backlog(count, since or 0.0, rank == 0)

    def next_for(self, destination: str, count: int) -> list[Alert]:
        """The next alerts to send. Those that were refused go last and apart, so that a bad one holds up no other."""
        with self.transaction() as database:
            rows = database.execute(
                "SELECT refusals, json FROM waiting JOIN alerts USING (id) WHERE destination = ? "
                "ORDER BY refusals, rank, number LIMIT ?",
                [destination, count],
            ).fetchall()
        alerts = [decode_alert(data) for refusals, data in rows if refusals == rows[0][0]]
        return [*map(_without_words, alerts)] if rows and rows[0][0] >= _REFUSALS_OF_THE_WORDS else alerts

    def delivered(self, destination: str, alerts: Sequence[Alert]) -> None:
        self._for_each("DELETE FROM waiting", destination, alerts)
        with self.transaction() as database:
            database.execute("DELETE FROM notes WHERE destination = ? AND topic = 'failure'", [destination])

    def refused(self, destination: str, alerts: Sequence[Alert]) -> None:
        self._for_each("UPDATE waiting SET refusals = refusals + 1", destination, alerts)

    def _for_each(self, statement: str, destination: str, alerts: Sequence[Alert]) -> None:
        with self.transaction() as database:
            rows = [(destination, alert.id) for alert in alerts]
            database.executemany(f"{statement} WHERE destination = ? AND id = ?", rows)

    def reserve_request(self, destination: str, per_minute: int) -> float:
        """Counts a request and returns 0, or returns how long to wait. The count outlasts the run."""
        now = time.time()
        with self.transaction() as database:
            database.execute("DELETE FROM requests WHERE time NOT BETWEEN ? AND ?", [now - 60, now + 60])
            query = "SELECT count(*), min(time) FROM requests WHERE destination = ?"
            count, first = database.execute(query, [destination]).fetchone()
            if count >= per_minute:
                return float(first + 61 - now)
            database.execute("INSERT INTO requests VALUES (?, ?)", [destination, now])
        return 0

    def latest(self, count: int, feeds: Sequence[Destination]) -> list[Alert]:
        """The newest alerts that any of the feeds takes."""
        if not self.path.exists():
            return []
        with self.transaction() as database:
            query = "SELECT destination, json FROM alerts LEFT JOIN addressed USING (id) ORDER BY number DESC"
            keys = {None, *(feed.key for feed in feeds)}
            alerts = (decode_alert(data) for key, data in database.execute(query) if key in keys)
            return list(islice((alert for alert in alerts if any(feed.takes(alert) for feed in feeds)), count))


def _insert(database: sqlite3.Connection, alert: Alert, destinations: Sequence[Destination]) -> None:
    row = alert.id, alert.kind, alert.pass_number, alert.rank, time.time(), msgspec.json.encode(alert)
    if database.execute("INSERT OR IGNORE INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).rowcount:
        rows = {(each.key, alert.id) for each in destinations if each.takes(alert) and not each.is_feed}
        database.executemany("INSERT INTO waiting VALUES (?, ?, 0)", rows)


def _without_words(alert: Alert) -> Alert:
    """A match or change without what the page said, for a receiver that will not take those words."""
    if alert.kind not in ("match", "change"):
        return alert
    title = say("An alert whose words this destination refused")
    return msgspec.structs.replace(alert, title=title, text="", author="", thread_title="", attention=[])
