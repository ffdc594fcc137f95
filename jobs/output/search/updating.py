"""Brings an index up to date from what the crawl has committed: first the catalogue, then the full text."""

import asyncio
import contextlib
import heapq
import re
import sqlite3
import time
from collections.abc import Callable, Iterator

from toecrawl.engine.request import REQUEST_NOTE
from toecrawl.engine.storage.recovery import OPEN, place_in_series, whole_lines_end
from toecrawl.jobs.output.archive.extent import measure, open_part
from toecrawl.jobs.output.items.files import Item, ItemFile, ItemPart, item_files, item_names, parse_item, pass_of
from toecrawl.jobs.output.items.index import tail_in, tail_of
from toecrawl.jobs.output.search import full_text
from toecrawl.jobs.output.search.catalogue import Catalogue, Place, page_of
from toecrawl.jobs.output.search.documents import PAGES
from toecrawl.jobs.output.search.store import BrokenIndex, IndexStore, ItemReader, marks
from toecrawl.processors.extract.text.facts import NO_ITEM
from toecrawl.processors.postprocess.focus.ranking import PAGES_REPORT

_OWN_REQUEST = re.compile(rf"[ ,]{REQUEST_NOTE}(?!GET)".encode())
"""The answer to a POST, say, tells nothing of the page at its URL."""
_IS_GONE = {b"200": False, b"304": False, b"301": True, b"308": True, b"404": True, b"410": True}
_NO_ITEM = re.compile(rf"{NO_ITEM}([a-z]+):(\d{{1,18}})".encode())
_FIRST_SECONDS, _MOST_SECONDS = 1.0, 16.0
"""Between commits. The first come soon, so that a large crawl shows something at once."""
_FIRST_TEXTS, _MOST_TEXTS = 3000, 24_000


def update(store: IndexStore, kinds: list[str], on_wait: Callable[[], None] = lambda: None) -> None:
    """Update the catalogue, and the full text of these kinds. It blocks, and may be killed at any moment."""
    for is_last_try in (False, True):
        try:
            with store.writing(on_wait) as database:
                _Update(store, database).run(kinds)
            return
        except BrokenIndex:
            store.discard()
            if is_last_try:
                raise


class _Update:
    def __init__(self, store: IndexStore, database: sqlite3.Connection) -> None:
        self._store, self._database = store, database
        self._catalogue = Catalogue(database, store.view)
        rows = database.execute("SELECT name, scanned, skipped FROM progress").fetchall()
        self._scanned = {name: scanned for name, scanned, _ in rows}
        self._skipped = {name: skipped for name, _, skipped in rows}
        self._saved = dict(self._scanned)
        self._seconds = _FIRST_SECONDS
        self._due = time.monotonic() + self._seconds

    def run(self, kinds: list[str]) -> None:
        if self._store.view == PAGES:
            self._read_archive()
        else:
            self._read_items()
        self._commit()
        self._read_logs()
        self._read_ranks()
        if kinds:
            self._index_texts(kinds)

    def _advance(self, name: str, end: int, is_skipped: bool = False) -> None:
        self._scanned[name] = end
        self._skipped[name] = self._skipped.get(name, 0) + is_skipped
        if time.monotonic() > self._due:
            self._commit()
            self._seconds = min(2 * self._seconds, _MOST_SECONDS)
            self._due = time.monotonic() + self._seconds

    def _commit(self) -> None:
        if self._scanned == self._saved:
            return
        sources = self._store.sources()
        for name, end in self._scanned.items() - self._saved.items():
            tail = b""
            with contextlib.suppress(KeyError, FileNotFoundError), open_part(sources[name]) as file:
                tail = tail_in(file, end)
            row = name, end, tail, self._skipped[name]
            self._database.execute("REPLACE INTO progress VALUES (?, ?, ?, ?)", row)
        self._catalogue.settle()
        self._database.commit()
        self._saved = dict(self._scanned)

    def _read_items(self) -> None:
        # Changes come last, since they speak of the other items.
        names = sorted(item_names(self._store.folder), key=lambda name: name == "changes")
        for file in asyncio.run(item_files(self._store.folder, names)):
            walks = [self._walk(file, slot) for slot in file.parts]
            for _, name, place, end, item in heapq.merge(*walks, key=lambda step: step[0]):
                if item:
                    self._catalogue.add_item(file.name, item, place)
                self._advance(name, end, item is None)

    def _walk(self, file: ItemFile, slot: int) -> Iterator[tuple[int, str, Place, int, Item | None]]:
        """Each unread line's pass, file, place, end and item. That is empty for a blank line, and None for damage."""
        part = file.parts[slot]
        start = self._scanned.get(part.path.name, 0)
        for line in part.lines(start):
            try:
                item: Item | None = parse_item(line)
            except ValueError:
                item = {} if line.isspace() else None
            yield pass_of(item or {}), part.path.name, Place(slot, start), start + len(line), item
            start += len(line)

    def _read_archive(self) -> None:
        from toecrawl.jobs.output.search.pages import sighting_in  # slow, and few searches need it

        for part in sorted(measure(self._store.folder).warcs, key=lambda part: place_in_series(part.path.name)):
            name = part.path.name.removesuffix(OPEN)

            def on_fault(*_: object, name: str = name) -> None:
                self._skipped[name] = self._skipped.get(name, 0) + 1

            for _, end, seen in part.read(sighting_in, on_fault, self._scanned.get(name, 0)):
                if seen and seen.item:
                    self._catalogue.add_page(seen.item, seen.milliseconds)
                elif seen and not seen.is_unreadable:
                    self._catalogue.note_capture(seen.url, seen.milliseconds, seen.is_gone)
                self._advance(name, end, bool(seen and seen.is_unreadable))
            self._advance(name, max(part.length, self._scanned.get(name, 0)))

    def _read_logs(self) -> None:
        """Learn which pages are gone or empty. The lines of all shards are read in the order of their times."""
        starts = self._store.unread_logs(self._database)
        parts = {ItemPart(path, whole_lines_end(path)): start for path, start in starts.items()}
        if all(part.length <= start for part, start in parts.items()):
            return
        with self._database:
            for line in heapq.merge(*(part.lines(start) for part, start in parts.items())):
                columns = line.split(maxsplit=4)
                if len(columns) > 4 and columns[1] in _IS_GONE and not _OWN_REQUEST.search(columns[4]):
                    self._catalogue.note_answer(columns[3].decode(errors="replace"), _IS_GONE[columns[1]])
                    for kind, number in _NO_ITEM.findall(columns[4].rpartition(b" ")[2]):
                        self._catalogue.note_no_item(kind.decode(), columns[3].decode(errors="replace"), int(number))
            for part in parts:
                row = part.path.name, part.length, tail_of(part.path, part.length)
                self._database.execute("REPLACE INTO logs VALUES (?, ?, ?)", row)
            self._catalogue.settle()

    def _read_ranks(self) -> None:
        run, stamp = self._database.execute, self._store.ranks_stamp()
        if (run("SELECT tail FROM progress WHERE name = 'ranks'").fetchone() or [b""])[0] == stamp:
            return
        with self._database:
            run("DELETE FROM ranks")
            run("REPLACE INTO progress VALUES ('ranks', 0, ?, 0)", [stamp])
            report = self._store.folder.path / PAGES_REPORT
            with contextlib.suppress(FileNotFoundError), report.open(errors="replace") as lines:
                for line in lines:
                    rank, _, url = line.strip().partition(" ")
                    if (page := page_of(url)[0]) and rank.replace(".", "", 1).isdecimal():
                        run("INSERT OR IGNORE INTO ranks VALUES (?, ?)", (page, float(rank)))

    def _index_texts(self, kinds: list[str]) -> None:
        run, reader = self._database.execute, ItemReader(self._store, self._database)
        if not full_text.exists(self._store.text_path):
            with self._database:
                run("INSERT OR IGNORE INTO pending SELECT id, kind FROM docs")
        pending, size = f"SELECT id FROM pending WHERE kind IN ({marks(kinds)}) ORDER BY id LIMIT ?", _FIRST_TEXTS
        present = f"SELECT id, kind, host, day, state FROM docs WHERE id IN ({pending})"
        if not run(pending, [*kinds, 1]).fetchone():
            return
        with contextlib.closing(full_text.TextWriter(self._store.text_path)) as writer:
            while ids := [doc for (doc,) in run(pending, [*kinds, size])]:
                rows = run(present, [*kinds, size])
                writer.replace(ids, (full_text.Entry(*row, reader.item(row[0])[2]) for row in rows))  # type: ignore[call-arg]
                with self._database:
                    run(f"DELETE FROM pending WHERE id IN ({pending})", [*kinds, size])
                size = min(2 * size, _MOST_TEXTS)
