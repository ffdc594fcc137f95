"""The index's SQLite file: which item is the latest of each record, and which records are gone or duplicates.

A row of `docs` is one item. Triggers list in `pending` those whose full text must be indexed anew.
"""

import sqlite3
import zlib
from collections import Counter
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import msgspec
import xxhash

from toecrawl.engine.web.urls import host_of, parse_route
from toecrawl.jobs.output.items.duplicates import original_of, unmarked_fingerprint
from toecrawl.jobs.output.items.files import Item, pass_of
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.search import facts
from toecrawl.jobs.output.search.documents import EVENTS, PAGES, bookkeeping_of, day_of, is_prose
from toecrawl.processors.extract.text.address import plain_address

SCHEMA = f"""{facts.SCHEMA}
CREATE TABLE progress (name TEXT PRIMARY KEY, scanned INTEGER, tail BLOB, skipped INTEGER);
CREATE TABLE logs (name TEXT PRIMARY KEY, scanned INTEGER, tail BLOB);
CREATE TABLE passes (kind TEXT, pass INTEGER, count INTEGER, PRIMARY KEY (kind, pass));
CREATE TABLE ranks (page INTEGER PRIMARY KEY, rank REAL);
CREATE TABLE pending (id INTEGER PRIMARY KEY, kind TEXT);
CREATE TABLE texts (doc INTEGER PRIMARY KEY, packed BLOB);
CREATE TABLE docs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, slot INTEGER, start INTEGER, pass INTEGER, host TEXT, day INTEGER,
    page INTEGER, identity INTEGER, label INTEGER, is_listed INTEGER, original INTEGER, content INTEGER,
    state INTEGER DEFAULT 0
);
CREATE INDEX by_kind ON docs (kind, state);
CREATE INDEX by_page ON docs (page, pass);
CREATE INDEX by_identity ON docs (identity, pass);
CREATE INDEX by_label ON docs (label) WHERE label IS NOT NULL;
CREATE INDEX copies ON docs (original) WHERE original IS NOT NULL;
CREATE INDEX twins ON docs (content) WHERE content IS NOT NULL;
CREATE TRIGGER added AFTER INSERT ON docs BEGIN INSERT INTO pending VALUES (new.id, new.kind); END;
CREATE TRIGGER altered AFTER UPDATE OF state ON docs BEGIN INSERT OR IGNORE INTO pending VALUES (new.id, new.kind); END;
CREATE TRIGGER deleted AFTER DELETE ON docs BEGIN
    INSERT OR IGNORE INTO pending VALUES (old.id, old.kind);
    DELETE FROM facts WHERE doc = old.id;
    DELETE FROM texts WHERE doc = old.id;
END;
"""
LATEST, EVERY_PASS = "latest", "all"
PAGE_KINDS = ("articles", "products")
"""Those that a page gives one of."""
_NAMING_FIELDS = ("id", "sku", "link", "name", "title")


class State(IntEnum):
    CURRENT = 0
    DUPLICATE = 1
    PAGE_GONE = 2
    GONE = 3


class Place(NamedTuple):
    """Where an item's line lies. A page from the archive has none, and is kept in `texts`."""

    slot: int
    start: int


def key_of(*parts: object) -> int:
    return xxhash.xxh3_64_intdigest(msgspec.json.encode(parts)) >> 1


def page_of(url: str) -> tuple[int | None, str]:
    """The key of the page at a URL, and its host."""
    try:
        address = url and plain_address(parse_route(url))
    except ValueError:
        address = ""
    return (key_of(address), host_of(address)) if address else (None, "")


def _label(item: Item) -> str:
    """What `changes` calls a record that shares its page with others."""
    own = [value for key, value in item.items() if key != "url"]
    return next((str(value) for value in [*map(item.get, _NAMING_FIELDS), *own] if value), "")[:300]


class Catalogue:
    """Adds items, in the order of their passes, to one view of a crawl: the latest, one pass, or all of them."""

    def __init__(self, database: sqlite3.Connection, view: str) -> None:
        self._run, self._view = database.execute, view
        self._facts = facts.FactWriter(database)
        self._counts = Counter[tuple[str, int]]()
        self._last: tuple[object, int] = None, 0

    def add_item(self, kind: str, item: Item, place: Place) -> None:
        number = pass_of(item)
        self._counts[kind, number] += 1
        if self._view in (LATEST, EVERY_PASS, str(number)):
            # A shard has marked its own duplicates, but could not see those of the others.
            self._add(kind, item, place, number, unmarked_fingerprint(item) if place.slot else "")
        if kind == "changes" and self._view == LATEST:
            self._apply_change(item, number)

    def add_page(self, item: Item, number: int) -> None:
        """Add a page from the archive. `number` is the time of its fetch. The first with a text stands for all."""
        if doc := self._add(PAGES, item, None, number, item["text"]):
            self._run("INSERT INTO texts VALUES (?, ?)", (doc, zlib.compress(msgspec.json.encode(item), 1)))

    def _add(self, kind: str, item: Item, place: Place | None, number: int, content: str) -> int | None:
        """Add an item in place of its earlier versions, and return its id. None if a later version is there.

        Of the items with one `content`, the first stands for the others.
        """
        url = text_of(item, "url")
        page, host = page_of(url)
        has_id, is_listed = bool(item.get("id")), self._last[0] == (kind, page, number)
        is_single = is_prose(kind, item) or (kind == "products" and "gtin" in item and not has_id)
        # A template may have the name and the fields of a built-in kind, and give many records a page.
        is_single &= has_id or not is_listed or "fetched" in item
        label = None if is_single or kind in EVENTS else key_of(kind, host, _label(item))
        if has_id:
            identity = key_of(kind, str(item["id"])) if is_single else label
        elif is_single:
            identity = key_of(kind, url)
        else:
            left_out = bookkeeping_of(item) | {"url"}
            identity = key_of(kind, host, [pair for pair in item.items() if pair[0] not in left_out])
        if self._view != EVERY_PASS and kind not in EVENTS:
            later = "SELECT 1 FROM docs WHERE identity = ? AND pass > ?"
            if is_single and self._run(later, (identity, number)).fetchone():
                return None
            # Items with the same values are one record that has moved, unless each has a page to itself.
            moved = "" if has_id or is_single else "AND (is_listed OR page IS NULL)"
            self._run(f"DELETE FROM docs WHERE identity = ? AND pass < ? {moved}", (identity, number + is_single))
            if not has_id:
                self._run("DELETE FROM docs WHERE page = ? AND pass < ? AND +kind = ?", (page, number, kind))
        if is_listed:
            self._run("UPDATE docs SET is_listed = 1 WHERE id = ?", [self._last[1]])
        row = {"kind": kind, "pass": number, "host": host, "day": day_of(item), **(place._asdict() if place else {})}
        row |= {"page": page, "identity": identity, "label": label, "is_listed": is_listed}
        row |= {"original": page_of(original_of(item))[0], "content": key_of(kind, content) if content else None}
        insert = f"INSERT INTO docs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        doc = self._run(insert, list(row.values())).lastrowid or 0
        self._facts.add(doc, kind, item)
        self._last = (kind, page, number), doc
        return doc

    def note_capture(self, url: str, number: int, is_gone: bool) -> None:
        """Note that a page from the archive is gone, or is back as it was."""
        self._set_state(State.PAGE_GONE if is_gone else State.CURRENT, number, "identity = ?", key_of(PAGES, url))

    def _note_page(self, url: str, number: int, is_gone: bool) -> None:
        """Note that a page is gone, or is back, for what was taken from it before."""
        page = page_of(url)[0]
        query = f"SET state = {State.PAGE_GONE} WHERE state < {State.PAGE_GONE}"
        if not is_gone:  # other records are emitted anew if they are still there
            query = f"SET state = {State.CURRENT} WHERE state = {State.PAGE_GONE} AND +kind = 'posts'"
        events = ", ".join(f"'{kind}'" for kind in EVENTS)
        self._run(f"UPDATE docs {query} AND page = ? AND pass < ? AND kind NOT IN ({events})", (page, number))

    def note_answer(self, url: str, is_gone: bool) -> None:
        """Note what a URL answered, for its article or product. `changes` lists no redirect, and goes by other URLs."""
        for kind in PAGE_KINDS if is_gone or self._gone else ():
            identity = key_of(kind, url)
            if is_gone or identity in self._gone:
                state = State.PAGE_GONE if is_gone else State.CURRENT
                if self._run("UPDATE docs SET state = ? WHERE identity = ?", (state, identity)).rowcount:
                    (self._gone.add if is_gone else self._gone.discard)(identity)

    def note_no_item(self, kind: str, url: str, number: int) -> None:
        """Note that a page was read in this pass, and is no longer an article's or a product's."""
        self._set_state(State.GONE, number, "identity = ?", key_of(kind, url))

    @cached_property
    def _gone(self) -> set[int]:
        query = f"SELECT identity FROM docs WHERE kind IN {PAGE_KINDS} AND state = {State.PAGE_GONE}"
        return {identity for (identity,) in self._run(query)}

    def _apply_change(self, item: Item, number: int) -> None:
        kind, name, url, change = (text_of(item, key) for key in ("kind", "id", "url", "change"))
        page, host = page_of(url)
        if kind == "page":
            self._note_page(url, number, change == "gone")
            return
        # A post is emitted only when its text is new, so one that comes back has no new item.
        state = State.GONE if change == "gone" else State.CURRENT
        self._set_state(state, number, "identity = ?", key_of(kind, name))
        label = key_of(kind, host, name)
        if change == "changed":  # it may have moved as well, from a list that is now empty
            self._run("DELETE FROM docs WHERE label = ? AND pass < ? AND is_listed", (label, number))
        elif change == "gone":
            self._set_state(state, number, "label = ? AND +page IS ?", label, page)
            if name.startswith(("http://", "https://")) and not name.endswith(")"):
                self._set_state(state, number, "page = ? AND +kind = ?", page, kind)

    def _set_state(self, state: State, before: int, test: str, *values: object) -> None:
        self._run(f"UPDATE docs SET state = {state} WHERE {test} AND pass < ? AND state != {state}", (*values, before))

    def settle(self) -> None:
        """Save the counts, and mark the duplicates. One whose original is gone, or not in this view, stands for it."""
        for (kind, number), count in self._counts.items():
            self._run("INSERT OR IGNORE INTO passes VALUES (?, ?, 0)", (kind, number))
            self._run("UPDATE passes SET count = count + ? WHERE kind = ? AND pass = ?", (count, kind, number))
        self._counts.clear()
        is_there = f"+it.kind = docs.kind AND +it.state < {State.PAGE_GONE}"
        original = f"SELECT 1 FROM docs AS it WHERE it.page = docs.original AND +it.original IS NULL AND {is_there}"
        for index, column, other in (("copies", "original", f"EXISTS ({original})"), ("twins", "content", "0")):
            earlier = f"SELECT 1 FROM docs AS it WHERE it.{column} = docs.{column} AND it.id < docs.id AND {is_there}"
            state = f"({other} OR EXISTS ({earlier} AND +it.identity != docs.identity))"
            rows = f"{column} IS NOT NULL AND state < {State.PAGE_GONE} AND state != {state}"
            self._run(f"UPDATE docs INDEXED BY {index} SET state = {state} WHERE {rows}")
