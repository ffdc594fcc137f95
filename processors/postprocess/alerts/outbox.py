"""The alerts of a job, and which destinations still wait for each. It is SQLite, so that the console can read it too.

Adding an alert twice adds it once. So it may be filled from `committed`, which can repeat a batch after a crash.
"""

import asyncio
import contextlib
import fcntl
import sqlite3
import time
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from toecrawl.processors.postprocess.alerts.alert import Alert

FORMAT = 1
_KEPT = 1000
_TABLES = f"""
BEGIN;
CREATE TABLE alerts (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, pass INTEGER, rank INTEGER, added REAL, json BLOB);
CREATE TABLE waiting (destination TEXT, id TEXT, refusals INTEGER DEFAULT 0, PRIMARY KEY (destination, id));
CREATE TABLE destinations (destination TEXT PRIMARY KEY);
CREATE TABLE requests (destination TEXT, time REAL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_decode = msgspec.json.Decoder(Alert).decode


@dataclass(frozen=True)
class Backlog:
    count: int
    since: float
    has_trouble: bool


class AlertOutbox:
    """The database. Its methods wait for the disk, may be called from any thread, and raise sqlite3.Error."""

    def __init__(self, crawl_folder: Path) -> None:
        self.path = crawl_folder / "state" / "alerts.sqlite"

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with contextlib.closing(sqlite3.connect(self.path, timeout=10)) as database, database:
            database.execute("PRAGMA synchronous = EXTRA")
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise sqlite3.DatabaseError(f"it has format {found}, and this toecrawl reads format {FORMAT}")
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

    @staticmethod
    def _is_new(database: sqlite3.Connection) -> bool:
        return not database.execute("PRAGMA user_version").fetchone()[0]

    def prepare(self, destinations: Collection[str], pass_number: int) -> None:
        """Create or prune the tables. A new destination inherits the alerts of removed ones: it is probably a fix."""
        with self._transaction() as database:
            if self._is_new(database):
                database.executescript(_TABLES)
            known = {name for (name,) in database.execute("SELECT destination FROM destinations")}
            gone = known - set(destinations)
            new = set(destinations) - known
            for old in gone if new else ():
                copy = "INSERT OR IGNORE INTO waiting SELECT ?, id, 0 FROM waiting WHERE destination = ?"
                database.executemany(copy, [(name, old) for name in new])
                database.execute("DELETE FROM waiting WHERE destination = ?", [old])
                database.execute("DELETE FROM destinations WHERE destination = ?", [old])
            database.executemany("INSERT INTO destinations VALUES (?)", [(name,) for name in new])
            database.execute(
                "DELETE FROM alerts WHERE number <= (SELECT max(number) FROM alerts) - ? AND pass < ? "
                "AND id NOT IN (SELECT id FROM waiting)",
                [_KEPT, pass_number - 1],
            )

    def add(self, alerts: Sequence[Alert], wants_changes: Mapping[str, bool]) -> None:
        with self._transaction() as database:
            for alert in alerts:
                row = alert.id, alert.kind, alert.pass_number, alert.rank, time.time(), msgspec.json.encode(alert)
                if database.execute("INSERT OR IGNORE INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).rowcount:
                    names = [name for name, wants in wants_changes.items() if wants or alert.kind != "change"]
                    database.executemany("INSERT INTO waiting VALUES (?, ?, 0)", [(name, alert.id) for name in names])

    def backlog(self, destination: str) -> Backlog:
        with self._transaction() as database:
            query = "SELECT count(*), min(added), min(rank) FROM waiting JOIN alerts USING (id) WHERE destination = ?"
            count, since, rank = database.execute(query, [destination]).fetchone()
        return Backlog(count, since or 0.0, rank == 0)

    def next_for(self, destination: str, count: int) -> list[Alert]:
        """The next alerts to send. Refused ones go last, and one by one, so that a bad one holds up no other."""
        with self._transaction() as database:
            rows = database.execute(
                "SELECT refusals, json FROM waiting JOIN alerts USING (id) WHERE destination = ? "
                "ORDER BY refusals, rank, number LIMIT ?",
                [destination, count],
            ).fetchall()
        return [_decode(data) for index, (refusals, data) in enumerate(rows) if not (refusals and index)]

    def delivered(self, destination: str, alerts: Sequence[Alert]) -> None:
        self._for_each("DELETE FROM waiting", destination, alerts)

    def refused(self, destination: str, alerts: Sequence[Alert]) -> None:
        self._for_each("UPDATE waiting SET refusals = refusals + 1", destination, alerts)

    def _for_each(self, statement: str, destination: str, alerts: Sequence[Alert]) -> None:
        with self._transaction() as database:
            rows = [(destination, alert.id) for alert in alerts]
            database.executemany(f"{statement} WHERE destination = ? AND id = ?", rows)

    def reserve_request(self, destination: str, per_minute: int) -> float:
        """Counts a request and returns 0, or returns how long to wait. The count outlasts the run."""
        now = time.time()
        with self._transaction() as database:
            database.execute("DELETE FROM requests WHERE time NOT BETWEEN ? AND ?", [now - 60, now + 60])
            query = "SELECT count(*), min(time) FROM requests WHERE destination = ?"
            count, first = database.execute(query, [destination]).fetchone()
            if count >= per_minute:
                return float(first + 61 - now)
            database.execute("INSERT INTO requests VALUES (?, ?)", [destination, now])
        return 0

    def latest(self, count: int, changes: bool) -> list[Alert]:
        if not self.path.exists():
            return []
        with self._transaction() as database:
            query = "SELECT json FROM alerts WHERE ? OR kind != 'change' ORDER BY number DESC LIMIT ?"
            rows = [] if self._is_new(database) else database.execute(query, [changes, count]).fetchall()
        return [_decode(data) for (data,) in rows]
