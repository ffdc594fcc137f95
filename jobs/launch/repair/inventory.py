"""What the output holds: each capture, log line and item, in a scratch database so that memory stays flat."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import xxhash

from toecrawl.engine.link import Hop
from toecrawl.engine.link_requests import FIELD
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.storage.recovery import place_in_series, writer_of
from toecrawl.engine.storage.rotation import time_digits
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.warc.renderings import BORROWED
from toecrawl.engine.web.urls import canonical_key, parse_url
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import CommittedFile
from toecrawl.jobs.output.archive.index import digits_of
from toecrawl.jobs.output.items.files import Item, item_name, parse_item, pass_of
from toecrawl.jobs.output.log_lines import ParsedLogLine, log_lines

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE captures (
    url, key, began, file, offset, id, target, status, pass, names_pass,
    hops DEFAULT 'L', via DEFAULT '', seed DEFAULT '', method DEFAULT 'GET', metadata, notes, is_lost DEFAULT 0,
    request_notes DEFAULT '', link_request DEFAULT ''
);
CREATE INDEX by_fetch ON captures (url, began);
CREATE INDEX by_key ON captures (key, pass);
CREATE INDEX by_id ON captures (id);
CREATE INDEX by_file ON captures (file);
CREATE TABLE lines (file, offset, position, pass, is_dropped DEFAULT 0, PRIMARY KEY (file, offset)) WITHOUT ROWID;
CREATE TABLE unarchived (file, offset, url, hops, via, seed, status, size, mime, notes, lacks_record);
CREATE TABLE items (file, offset, name, pass, url, digest, is_claimed DEFAULT 0);
CREATE INDEX by_item ON items (name, pass, url, is_claimed);
CREATE TABLE added (file, position, pass, line, is_doubtful);
CREATE INDEX doubtful ON added (file, is_doubtful);
CREATE INDEX by_place ON added (file, position);
"""
_OF_METADATA = ("seed", "via", "hopsFromSeed", "sourceTag", "requestNotes", FIELD, BORROWED)
_COLUMNS = (
    "url, began, file, offset, target, status, pass, hops, via, seed, method, metadata, notes, is_lost, request_notes, "
    "link_request"
)
_OF_WARCINFO = ("pass", "isPartOf")


class ArchivedFetch(NamedTuple):
    """A response or a revisit in the archive."""

    url: str
    began: str
    file: str
    offset: int
    target: str | None
    """For a revisit, the id of the response that it stands for."""
    status: int
    pass_number: int
    hops: str
    via: str
    seed: str
    method: str
    metadata: int | None
    """The offset of its metadata record."""
    notes: str | None
    """The annotations of its log line. None if it has no line."""
    is_lost: bool
    """Whether it is a revisit whose response is gone."""
    request_notes: str
    """The annotations that say who asked for it and how, as its metadata record has them."""
    link_request: str
    """The request that its link carried, as its metadata record has it."""

    @property
    def is_borrowed(self) -> bool:
        """Whether it has only a metadata record, since it shares another URI's response."""
        return self.metadata == self.offset


class LoggedFetch(NamedTuple):
    """A URL that has a log line, and no record."""

    url: str
    hops: str
    via: str
    seed: str
    status: int
    size: int | None
    mime: str
    notes: str


def _look(record: WarcRecord) -> tuple[WarcRecord, dict[str, Any]]:
    if record.kind in ("response", "revisit"):
        head = record.head()
        return record, {"status": head.status if head else 304}
    if record.kind == "request":
        return record, {"method": record.peek(8).partition(b" ")[0].decode(errors="replace")}
    if record.kind in ("warcinfo", "metadata"):
        return record, {name: value for name, value in record.block_fields() if name in (*_OF_METADATA, *_OF_WARCINFO)}
    return record, {}


def key_of(url: object) -> str | None:
    """The canonical key of a URL, or None for anything else."""
    try:
        return canonical_key(parse_url(url)) if isinstance(url, str) else None
    except ValueError:
        return None


class Inventory:
    """Read the WARC files first, then the items, then `place_in_passes`, and then the logs."""

    def __init__(self, folder: CrawlFolder, database: sqlite3.Connection) -> None:
        database.executescript(_SCHEMA)
        self.sql = database.execute
        self.pass_number = 1
        self.job_name = ""
        """The job's name in the latest WARC file."""
        self.starts: dict[int, str] = {}
        """When each pass began, as `time_digits`."""
        self.damaged_records = Counter[str]()
        self.bad_lines = Counter[str]()
        self._folder = folder
        self._last_serials: dict[int | None, int] = {}

    def count(self, rows: str, *values: object) -> int:
        return int(self.sql(f"SELECT count(*) FROM {rows}", values).fetchone()[0])

    def read_warcs(self, parts: Sequence[CommittedFile]) -> None:
        for part in sorted(parts, key=lambda part: place_in_series(part.path.name)):
            name = self._folder.name_of(part.path)
            named = self._read_warc(part, name)
            number = named or self.pass_number + self._begins_a_pass(name)
            self.sql("UPDATE captures SET pass = ?, names_pass = ? WHERE file = ?", [number, bool(named), name])
            self.pass_number = max(self.pass_number, number)
        self.sql("UPDATE captures SET is_lost = 1 WHERE target NOT NULL AND target NOT IN (SELECT id FROM captures)")

    def _read_warc(self, part: CommittedFile, name: str) -> int | None:
        """Enter a file's captures, and return the pass that it names."""
        named = None
        for offset, _, (record, facts) in part.read(_look, lambda *fault: self.damaged_records.update([name])):
            fields, owner = record.fields, record.fields.get("WARC-Concurrent-To")
            self.job_name = facts.get("isPartOf", self.job_name)
            if record.kind == "warcinfo" and re.fullmatch(r"[1-9][0-9]{0,8}", facts.get("pass", "")):
                named = int(facts["pass"])
            elif "status" in facts and (key := key_of(record.url)):
                target = fields.get("WARC-Refers-To", "") if record.kind == "revisit" else None
                began, identity = digits_of(fields.get("WARC-Date", "")), fields.get("WARC-Record-ID", "")
                insert = "INSERT INTO captures (url, key, began, file, offset, id, target, status)"
                row = record.url, key, began, name, offset, identity, target, facts["status"]
                self.sql(f"{insert} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            elif facts.get("method", "GET") != "GET":
                self.sql("UPDATE captures SET method = ? WHERE id = ?", [facts["method"], owner])
            elif record.kind == "metadata":
                way = [facts.get(field, "") for field in ("hopsFromSeed", "via", "sourceTag", "requestNotes")]
                if re.fullmatch("[0-9]{3}", facts.get(BORROWED, "")) and key_of(record.url):
                    owner, began = fields.get("WARC-Record-ID"), digits_of(fields.get("WARC-Date", ""))
                    insert = "INSERT INTO captures (url, key, began, file, offset, id, status)"
                    borrowed = record.url, canonical_key(record.url), began, name, offset, owner, int(facts[BORROWED])
                    self.sql(f"{insert} VALUES (?, ?, ?, ?, ?, ?, ?)", borrowed)
                update = "UPDATE captures SET hops = ?, via = ?, seed = ?, request_notes = ?, metadata = ? WHERE id = ?"
                self.sql(update, [*way, offset, owner])
                if FIELD in facts:
                    self.sql("UPDATE captures SET link_request = ? WHERE id = ?", [facts[FIELD], owner])
        return named

    def _begins_a_pass(self, name: str) -> bool:
        """For a file that names no pass: whether it has a seed again, and its crawl did not just start over."""
        writer, serial = writer_of(name), place_in_series(name)[1]
        follows_on = serial > self._last_serials.get(writer, -1)
        self._last_serials[writer] = serial
        repeats = "captures new JOIN captures old USING (key) WHERE new.file = ? AND new.hops = '' AND old.pass = ?"
        return follows_on and self.count(f"{repeats} AND old.status < 400", name, self.pass_number) > 0

    def read_items(self, part: CommittedFile) -> None:
        file, name, last_pass = self._folder.name_of(part.path), item_name(part.path), 0
        for offset, line in raw_lines(part):
            try:
                item = {} if line.isspace() else parse_item(line)
            except ValueError:
                self.bad_lines[file] += 1
                continue
            last_pass = max(last_pass, pass_of(item))
            self.sql("INSERT INTO lines VALUES (?, ?, ?, ?, 0)", [file, offset, last_pass, last_pass])
            row = file, offset, name, pass_of(item), url_of(item), xxhash.xxh3_128_digest(line)
            self.sql("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, 0)", row)
        self.pass_number = max(self.pass_number, last_pass)

    def place_in_passes(self, known: Statistics) -> None:
        """Settle which pass is the present one, and when each began. `known` are the latest totals that are left."""
        if known.started or known.pass_number > 1:
            start = time_digits(known.started) if known.started else "9"
            correct = "CASE WHEN began < ?1 THEN max(1, min(pass, ?2 - 1)) ELSE max(pass, ?2) END"
            self.sql(f"UPDATE captures SET pass = {correct} WHERE NOT names_pass", [start, known.pass_number])
            self.starts[known.pass_number] = start
        for number, start in self.sql("SELECT pass, min(began) FROM captures GROUP BY pass"):
            self.starts[number] = min(start, self.starts.get(number, start))
        self.pass_number = max([self.pass_number, *self.starts])

    def read_log(self, part: CommittedFile) -> None:
        file = self._folder.name_of(part.path)
        latest_first = sorted(self.starts.items(), reverse=True)
        for line in log_lines(part, lambda *fault: self.bad_lines.update([file])):
            has_records = bool(line.digest) or BORROWED in line.notes.split(",")
            query = (
                "SELECT rowid, pass, notes, metadata FROM captures WHERE url = ? AND began = ? ORDER BY notes NOT NULL"
            )
            found = self.sql(query, [line.url, line.began]).fetchone() if has_records else None
            if found and found[2] is not None:
                self.bad_lines[file] += 1  # a second line for one record
                continue
            moment = digits_of(line.time)
            if found:
                number = found[1]
                self._match(found[0], line, has_metadata=found[3] is not None)
            else:
                number = next((number for number, start in latest_first if start <= moment), 1)
                facts = line.url, line.hops, line.via, line.seed, line.status, line.size, line.mime, line.notes
                row = file, line.offset, *facts, has_records and line.status > 0
                self.sql("INSERT INTO unarchived VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.sql("INSERT INTO lines VALUES (?, ?, ?, ?, 0)", [file, line.offset, moment, number])

    def _match(self, row: int, line: ParsedLogLine, has_metadata: bool) -> None:
        self.sql("UPDATE captures SET notes = ? WHERE rowid = ?", [line.notes, row])
        if not has_metadata:
            way = [line.hops, line.via, line.seed]
            self.sql("UPDATE captures SET hops = ?, via = ?, seed = ? WHERE rowid = ?", [*way, row])

    def drop_lines_without_records(self) -> int:
        """Take the present pass's pages that are logged but not archived for lost. Returns their number."""
        lost = "SELECT file, offset FROM unarchived WHERE lacks_record"
        update = f"UPDATE lines SET is_dropped = 1 WHERE pass = ? AND (file, offset) IN ({lost})"
        return self.sql(update, [self.pass_number]).rowcount

    def archived(self, number: int) -> Iterator[ArchivedFetch]:
        """A pass's captures in the order of their commits. Seeds' redirects come first, since they widen the scope."""
        order = f"NOT (status BETWEEN 300 AND 399 AND status != 304 AND trim(hops, '{Hop.REDIRECT}') = ''), rowid"
        rows = self.sql(f"SELECT {_COLUMNS} FROM captures WHERE pass = ? ORDER BY {order}", [number])
        return map(ArchivedFetch._make, rows)

    def logged(self, number: int, is_lost: bool = False) -> Iterator[LoggedFetch]:
        rows = "unarchived JOIN lines USING (file, offset) WHERE pass = ? AND is_dropped = ?"
        return map(
            LoggedFetch._make, self.sql(f"SELECT {', '.join(LoggedFetch._fields)} FROM {rows}", [number, is_lost])
        )

    def place_of_document(self, fetch: ArchivedFetch) -> tuple[str, int] | None:
        """Where the response lies that a borrowed page was shown."""
        query = (
            "SELECT coalesce(target, id) FROM captures WHERE (key, pass, method) = (?, ?, 'GET')"
            " AND metadata IS NOT offset ORDER BY began DESC"
        )
        found = self.sql(query, [key_of(fetch.url), fetch.pass_number]).fetchone()
        return self.place_of(found[0]) if found else None

    def place_of(self, record_id: str) -> tuple[str, int] | None:
        place: tuple[str, int] | None = self.sql(
            "SELECT file, offset FROM captures WHERE id = ?", [record_id]
        ).fetchone()
        return place


def url_of(item: Item) -> str:
    return url if isinstance(url := item.get("url"), str) else ""


def raw_lines(part: CommittedFile) -> Iterator[tuple[int, bytes]]:
    offset = 0
    if not part.length:
        return
    with part.path.open("rb") as file:
        for line in file:
            if offset >= part.length:
                return
            yield offset, line
            offset += len(line)
