"""The records' fields as rows of the catalogue, and the SQL that filters and sorts by them."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.search.documents import fields_of
from toecrawl.jobs.output.search.quantities import Quantity, alike_currencies, quantity_in
from toecrawl.jobs.output.search.query import Condition
from toecrawl.jobs.output.search.terms import BREAK, spaced_terms
from toecrawl.processors.extract.fields.prices import parse_price

SCHEMA = """
CREATE TABLE fields (id INTEGER PRIMARY KEY, kind TEXT, path TEXT, UNIQUE (kind, path));
CREATE TABLE facts (
    field INTEGER, doc INTEGER, place INTEGER, terms TEXT, number REAL, measure TEXT, factor REAL,
    PRIMARY KEY (field, doc, place)
) WITHOUT ROWID;
CREATE INDEX facts_of ON facts (doc);
"""
MAX_TEXT = 1000
"""A condition sees this many characters of a value."""
_LINK = re.compile(r"https?://|mirror/")
_SAMPLE = 1000


class Sql(NamedTuple):
    text: str
    values: list[object]


def _terms(text: str) -> str:
    return " ".join(spaced_terms(text[:MAX_TEXT]).replace(BREAK, "").split())


@lru_cache(maxsize=4096)
def _fact(text: str, number: float | None) -> tuple[str, float | None, str | None, float | None]:
    # A price's text ends in its currency, which stands in for a measure.
    quantity = quantity_in(text) if number is None else Quantity(number, text.partition(" ")[2])
    if quantity is None:
        return _terms(text), None, None, None
    return _terms(text), quantity.scaled, quantity.measure, quantity.factor


class FactWriter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._ids: dict[tuple[str, str], int | None]
        self._ids = {(kind, path): number for number, kind, path in database.execute("SELECT * FROM fields")}

    def add(self, doc: int, kind: str, item: Item) -> None:
        rows = []
        for place, (path, text, number) in enumerate(fields_of(item)):
            if path != "url" and _LINK.match(text):
                continue
            rows.append((self._id(kind, path), doc, place, *_fact(text[:MAX_TEXT], number)))
        self._database.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _id(self, kind: str, path: str) -> int | None:
        if (kind, path) not in self._ids:
            added = self._database.execute("INSERT INTO fields (kind, path) VALUES (?, ?)", (kind, path))
            self._ids[kind, path] = added.lastrowid
        return self._ids[kind, path]


class Fields:
    """The fields of some kinds of records, which a query may name loosely: `memory` for `specs.Memory`."""

    def __init__(self, database: sqlite3.Connection, kinds: Collection[str]) -> None:
        self._database = database
        self._all = [row for row in database.execute("SELECT * FROM fields ORDER BY id") if row[1] in kinds]
        self._found: dict[str, dict[int, str]] = {}

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for _, _, path in self._all))

    def named(self, name: str) -> dict[int, str]:
        """The ids and paths of the fields that fit the name best in each kind."""
        if name not in self._found:
            wanted, by_kind = _terms(name), defaultdict(list)
            for number, kind, path in self._all:
                by_kind[kind].append((_fit(wanted, path), number, path))
            self._found[name] = {}
            for fits in by_kind.values():
                best = max(fits)[0]
                self._found[name] |= {number: path for fit, number, path in fits if fit == best > 0}
        return self._found[name]

    def kinds_with(self, name: str) -> set[str]:
        return {kind for number, kind, _ in self._all if number in self.named(name)}

    def ids(self, name: str) -> str:
        return ", ".join(map(str, self.named(name)))

    def test(self, condition: Condition) -> Sql:
        """The condition as a test of `docs.id`."""
        ids = self.ids(condition.name)
        low, dots, high = condition.value.partition("..")
        if dots and condition.sign in ":=":
            tests = [self._compare(ids, sign, end) for sign, end in ((">=", low), ("<=", high)) if _terms(end)]
        else:
            tests = [self._compare(ids, condition.sign, condition.value)]
        facts = f"SELECT doc FROM facts WHERE field IN ({ids}) AND {' AND '.join(test.text for test in tests)}"
        values = [value for test in tests for value in test.values]
        return Sql(f"docs.id {'NOT IN' if condition.is_negated else 'IN'} ({facts})", values)

    def _compare(self, ids: str, sign: str, value: str) -> Sql:
        terms, quantity = _terms(value), quantity_in(value)
        if sign == ":":
            return Sql("instr(' ' || terms || ' ', ?)", [f" {terms} "])
        if sign == "=" and not (quantity and len(terms.split()) <= 1 + bool(quantity.measure)):
            is_a_word = terms.isalpha()  # `InStock` is also `In stock`
            return Sql("replace(terms, ' ', '') = ?" if is_a_word else "terms = ?", [terms])
        if quantity is None:
            if not re.match(r"\d{4}-\d\d", value):
                raise JobError(f"`{sign}` needs a number or a date after it (found {shown(value)})")
            return Sql(f"substr(terms, 1, ?) {sign} ? AND terms GLOB '[0-9]*'", [len(terms), terms])
        if quantity.measure:
            test = f"(measure = ? AND number {sign} ? OR measure = '' AND number {sign} ?)"
            return Sql(test, [quantity.measure, quantity.scaled, quantity.number])
        price = parse_price(value)
        if price and price["currency"]:
            alike = ["", *alike_currencies(price["currency"])]
            return Sql(f"measure IN ({', '.join('?' * len(alike))}) AND number {sign} ?", [*alike, quantity.number])
        scaled = quantity._replace(factor=self._usual_factor(ids)).scaled
        test = f"(measure != '' AND number {sign} ? OR measure = '' AND number {sign} ?"
        return Sql(f"{test} OR number IS NULL AND {_year_test(sign)})", [scaled, quantity.number, quantity.number])

    def _usual_factor(self, ids: str) -> float:
        """That of the field's commonest unit, which a bare number is taken to be in."""
        sample = f"SELECT factor FROM facts WHERE field IN ({ids}) AND measure != '' LIMIT {_SAMPLE}"
        rows = self._database.execute(f"SELECT factor FROM ({sample}) GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1")
        return next((float(factor) for (factor,) in rows), 1.0)


def _year_test(sign: str) -> str:
    """A bare number is compared with a date's year."""
    return f"terms GLOB '[0-9][0-9][0-9][0-9] [01][0-9]*' AND CAST(terms AS INTEGER) {sign} ?"


def _fit(wanted: str, path: str) -> int:
    """How well a name fits a path: as the whole of it, as its last part, as words of that, or not at all."""
    if wanted == _terms(path):
        return 3
    last = _terms(path.partition(".")[2] or path)
    if wanted in (last, _terms(path.rpartition(".")[2])):
        return 2
    return int(bool(wanted) and f" {wanted} " in f" {last} ")
