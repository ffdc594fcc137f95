"""Finds and orders the documents of one index that a query asks for."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from toecrawl.jobs.output.search.catalogue import State
from toecrawl.jobs.output.search.facts import Fields, Sql
from toecrawl.jobs.output.search.full_text import TextSearcher
from toecrawl.jobs.output.search.query import Query
from toecrawl.jobs.output.search.store import IndexStore, ItemReader, marks

_RERANKED = 1000
"""Page rank has a say among this many of the best."""
_RANK_WEIGHT = 0.15
_AMONG = "IN (SELECT value FROM json_each(?))"


class Match(NamedTuple):
    order: tuple[Any, ...]
    """The greatest comes first, unless the query sorts upwards."""
    doc: int
    score: float | None
    source: "OpenIndex"


@dataclass
class Matches:
    ordered: Iterable[Match]
    counts: Counter[int]
    """How many documents match, by their state. Those that are left out count too."""


def shown_states(query: Query) -> list[int]:
    return [State.CURRENT, State.DUPLICATE] if query.keeps_duplicates else [State.CURRENT]


class OpenIndex:
    """Some kinds in the index of one job."""

    def __init__(self, job: str, store: IndexStore, kinds: list[str], database: sqlite3.Connection) -> None:
        self.job, self.store, self.kinds, self._database = job, store, kinds, database
        self.fields, self.items = Fields(database, kinds), ItemReader(store, database)

    @cached_property
    def text(self) -> TextSearcher:
        return TextSearcher(self.store.text_path)

    def passes(self) -> dict[int, int]:
        query = f"SELECT pass, sum(count) FROM passes WHERE kind IN ({marks(self.kinds)}) AND pass GROUP BY 1"
        return dict(self._database.execute(query, self.kinds))

    def count_skipped(self) -> int:
        rows = self._database.execute("SELECT name, skipped FROM progress WHERE skipped")
        return sum(count for name, count in rows if ".warc" in name or name.startswith(tuple(self.kinds)))

    def find(self, query: Query, limit: int | None, oldest_first: bool = False) -> Matches:
        """The first matches, or with None all. Without words or a field to sort by, the newest come first."""
        with self.store.errors():
            if not query.has_words:
                return self._select(query, self._tests(query), limit, None, oldest_first)
            # Each match is handed to SQL to be tested, so kinds that cannot pass are left out first.
            needed = (self.fields.kinds_with(each.name) for each in query.conditions if not each.is_negated)
            match, shown = self.text.match(query, set(self.kinds).intersection(*needed)), shown_states(query)
            if query.conditions or query.sort:
                scores, _ = self.text.best(match, State, None)
                tests = [Sql(f"docs.id {_AMONG}", [json.dumps(list(scores))])]
                return self._select(query, tests, limit, scores, False)
            scores, count = self.text.best(match, shown, limit and max(limit, _RERANKED))
            counts = Counter({State.CURRENT.value: count})
            for state in set(State).difference(shown):
                if self._database.execute(
                    f"SELECT 1 FROM docs WHERE {self._of_kinds} AND state = {state}", self.kinds
                ).fetchone():
                    counts[state] = self.text.best(match, [state], 1)[1]
            return Matches(self._by_score(scores, shown)[:limit], counts)

    @property
    def _of_kinds(self) -> str:
        return f"docs.kind IN ({marks(self.kinds)})"

    def _tests(self, query: Query) -> list[Sql]:
        """The filters by kind, site and date. Where there are words, the full-text index applies them."""
        tests = [Sql(f"{'+' if query.conditions else ''}{self._of_kinds}", [*self.kinds])]
        if query.site:
            tests.append(Sql("substr('.' || host, ?) = ?", [-1 - len(query.site), f".{query.site}"]))
        if query.since or query.until:
            tests.append(Sql("day BETWEEN ? AND ?", [query.since or 1, query.until or 10**8]))
        return tests

    def _select(
        self, query: Query, tests: list[Sql], limit: int | None, scores: dict[int, float] | None, oldest_first: bool
    ) -> Matches:
        tests = tests + [self.fields.test(condition) for condition in query.conditions]
        where, values = " AND ".join(test.text for test in tests), [value for test in tests for value in test.values]
        run, shown = self._database.execute, shown_states(query)
        counts = Counter(dict(run(f"SELECT state, count(*) FROM docs WHERE {where} GROUP BY 1", values)))
        where += f" AND +state <= {max(shown)}"
        if query.sort:
            rows = run(self._sorting(query, where), [*values, limit or -1])
            return Matches((Match(tuple(order), doc, None, self) for doc, *order in rows), counts)
        if scores is not None:
            kept = {doc for (doc,) in run(f"SELECT id FROM docs WHERE {where}", values)}
            return Matches(self._by_score({doc: scores[doc] for doc in scores if doc in kept}, shown)[:limit], counts)
        order = "ASC" if oldest_first else "DESC"
        rows = run(f"SELECT id FROM docs NOT INDEXED WHERE {where} ORDER BY id {order} LIMIT ?", [*values, limit or -1])
        return Matches((Match((0,), doc, None, self) for (doc,) in rows), counts)

    def _sorting(self, query: Query, where: str) -> str:
        """SQL for ids and their order: numbers, then texts, and last the records that lack the field."""
        pick, way, sign = ("max", "DESC", "-") if query.is_descending else ("min", "ASC", "")
        group = f"{sign}((count(number) = 0) + (count(terms) = 0))"
        order = f"{group}, ifnull({pick}(number), 0), ifnull({pick}(terms), '')"
        facts = f"facts INDEXED BY sqlite_autoindex_facts_1 ON doc = id AND field IN ({self.fields.ids(query.sort)})"
        rows = f"SELECT id, {order} FROM docs LEFT JOIN {facts} WHERE {where} GROUP BY id"
        return f"{rows} ORDER BY 2 {way}, 3 {way}, 4 {way}, id LIMIT ?"

    def _by_score(self, scores: dict[int, float], shown: list[int]) -> list[Match]:
        """The documents that the catalogue still has, best first. `scores` has the best first too."""
        query = f"SELECT id, rank FROM docs LEFT JOIN ranks USING (page) WHERE id {_AMONG} AND state <= {max(shown)}"
        ranks = dict(self._database.execute(query, [json.dumps(list(scores))]))
        return sorted(self._weighed(scores, ranks), key=lambda match: (match.order, -match.doc), reverse=True)

    def _weighed(self, scores: dict[int, float], ranks: dict[int, float | None]) -> Iterator[Match]:
        for place, (doc, score) in enumerate(scores.items()):
            if doc in ranks:
                rank = (ranks[doc] or 0) if place < _RERANKED else 0
                weighed = score * (1 + _RANK_WEIGHT * math.log1p(rank))
                yield Match((weighed,), doc, weighed, self)
