"""What all the shards of a job have done lately, kept beside its outbox for summaries, reports and rises."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toecrawl.processors.postprocess.alerts.alert import Alert
from toecrawl.processors.postprocess.alerts.outbox import AlertOutbox, decode_alert
from toecrawl.processors.postprocess.alerts.seeds import BACK, LOST, REDESIGNED


class EndedPass(NamedTuple):
    number: int
    ended: float
    pages_read: int
    pages_lost: int = 0
    old_of_the_week: int | None = None
    """If it was the baseline: how many of its matches may have been written in the week before."""


class Activity:
    """Like the outbox's, its methods wait for the disk and raise sqlite3.Error. Repeating one does no harm."""

    def __init__(self, outbox: AlertOutbox) -> None:
        self._transaction = outbox.transaction

    def add_pass(self, shard: int, ended: EndedPass) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM passes WHERE pass > ?", [ended.number + 1])  # a restore has undone them
            database.execute("INSERT OR REPLACE INTO passes VALUES (?, ?, ?, ?, ?, ?)", [shard, *ended])

    def passes(self, since: float) -> list[EndedPass]:
        """The passes that have ended since then, oldest first, with their shards added up."""
        with self._transaction() as database:
            rows = database.execute(
                "SELECT pass, max(ended), sum(pages_read), sum(pages_lost), sum(old_of_the_week) FROM passes "
                "GROUP BY pass HAVING max(ended) > ? ORDER BY pass",
                [since],
            )
            return [EndedPass(*row) for row in rows]

    def alerts(self, since: float, until: float) -> Iterator[tuple[float, Alert]]:
        """The matches and troubles of that time, whichever destinations took them, each with when it was raised."""
        with self._transaction() as database:
            query = "SELECT added, json FROM alerts WHERE added > ? AND added <= ? AND kind IN ('match', 'trouble')"
            for added, data in database.execute(query, [since, until]):
                yield added, decode_alert(data)

    def lost_seeds(self) -> list[str]:
        """The seeds that have lost their content, and are not back."""
        with self._transaction() as database:
            rows = database.execute("SELECT json FROM alerts WHERE kind IN ('trouble', 'summary') ORDER BY number")
            alerts = (decode_alert(data) for (data,) in rows)
            last = {alert.url: alert.title for alert in alerts if alert.title in (LOST, BACK, REDESIGNED)}
        return [seed for seed, title in last.items() if title == LOST]

    def history(self, count: int) -> list[tuple[Alert, set[str]]]:
        """The newest alerts, each with the keys of the destinations that still wait for it."""
        with self._transaction() as database:
            rows = database.execute("SELECT id, json FROM alerts ORDER BY number DESC LIMIT ?", [count]).fetchall()
            query = "SELECT destination FROM destinations JOIN waiting USING (destination) WHERE id = ?"
            return [(decode_alert(data), {key for (key,) in database.execute(query, [one])}) for one, data in rows]

    def add_old_matches(self, matches: Sequence[Alert]) -> None:
        with self._transaction() as database:
            rows = [(match.id, bool(match.attention), time.time()) for match in matches]
            database.executemany("INSERT OR IGNORE INTO old_matches VALUES (?, ?, ?, 0)", rows)

    def untold_old_matches(self) -> tuple[int, int, float]:
        """The old matches that are in no summary yet: how many, how many for attention, and the time of the last."""
        with self._transaction() as database:
            query = "SELECT count(*), sum(attention), max(added) FROM old_matches WHERE NOT is_told"
            count, for_attention, last = database.execute(query).fetchone()
        return count, for_attention or 0, last or 0.0

    def mark_told(self, until: float) -> None:
        with self._transaction() as database:
            database.execute("UPDATE old_matches SET is_told = 1 WHERE added <= ?", [until])
