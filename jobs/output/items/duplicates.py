"""Leaves out the items that `article` has marked as duplicates, and the copies that another shard could not mark."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from toecrawl.jobs.output.items.files import Item, ItemFile, parse_item, pass_of
from toecrawl.jobs.output.items.index import text_of


def original_of(item: Item) -> str:
    """The URL of the record that this one is marked as a duplicate of, or else ""."""
    return text_of(item, "duplicate_of") if item.get("duplicate") in ("exact", "near") else ""


def unmarked_fingerprint(item: Item) -> str:
    """The fingerprint of an item that was compared with the others of its shard, and is no duplicate of those."""
    return text_of(item, "fingerprint") if item.get("duplicate", "") is None else ""


def _judged(file: ItemFile, lines: Iterable[tuple[bytes, Item]]) -> Iterator[tuple[bytes, Item, bool]]:
    """Each line and item, and whether it is a duplicate."""
    with contextlib.closing(sqlite3.connect("")) as seen:  # a temporary file, so that memory stays flat
        seen.execute("CREATE TABLE texts (fingerprint, pass, url, PRIMARY KEY (fingerprint, pass)) WITHOUT ROWID")
        for line, item in lines:
            is_duplicate = bool(original_of(item))
            if len(file.parts) > 1 and (fingerprint := unmarked_fingerprint(item)):
                key, url = (fingerprint, pass_of(item)), text_of(item, "url")
                seen.execute("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", (*key, url))
                is_duplicate = seen.execute(
                    "SELECT url FROM texts WHERE fingerprint = ? AND pass = ?", key
                ).fetchone() != (url,)
            yield line, item, is_duplicate


@dataclass
class Originals:
    """A file's items without the duplicates."""

    file: ItemFile
    left_out: int = 0
    """How many the last reading has passed over."""
    passes: set[int] = field(default_factory=set)
    """Those of the items that have been read."""

    @property
    def name(self) -> str:
        return self.file.name

    def read(self, pass_number: int | None = None) -> Iterator[tuple[bytes, Item]]:
        self.left_out = 0
        for line, item, is_duplicate in _judged(self.file, self.file.read(pass_number)):
            self.left_out += is_duplicate
            self.passes.add(pass_of(item))
            if not is_duplicate:
                yield line, item


def count_duplicates(file: ItemFile, pass_number: int | None) -> int:
    """How many `Originals` would leave out. Only the lines that may count are parsed."""

    def candidates() -> Iterator[tuple[bytes, Item]]:
        for line in (line for part in file.parts.values() for line in part.lines() if b'"duplicate"' in line):
            with contextlib.suppress(ValueError):
                item = parse_item(line)
                if pass_number in (None, item.get("pass")):
                    yield line, item

    return sum(is_duplicate for _, _, is_duplicate in _judged(file, candidates()))
