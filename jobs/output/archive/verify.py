"""Checks an archive: each record's digests, each revisit's target, and the log and the records against each other."""

import contextlib
import re
import sqlite3
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from toecrawl.engine.errors import CrawlError, JobError
from toecrawl.engine.link import Hop
from toecrawl.engine.request import REQUEST_NOTE
from toecrawl.engine.shard.partition import part_name, part_number
from toecrawl.engine.storage.logs import CRAWL_LOG
from toecrawl.engine.storage.recovery import OPEN, next_serial, place_in_series, writer_of
from toecrawl.engine.storage.rotation import is_rotated, last_rotations
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.web.urls import without_userinfo
from toecrawl.jobs.config.job import load_job
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.output.archive.extent import CommittedFile, Extent, OnFault
from toecrawl.jobs.output.archive.fixity import check_record
from toecrawl.jobs.output.archive.index import digits_of
from toecrawl.jobs.output.log_lines import log_lines
from toecrawl.jobs.state.committed import offline_store
from toecrawl.jobs.state.snapshots import read_snapshot

_SCHEMA = """
CREATE TABLE captures (
    url, began, file, offset, id, digest, target_id, target_url, target_began, pass, is_page,
    is_logged DEFAULT 0, hops DEFAULT ''
);
CREATE TABLE forced (url PRIMARY KEY);
CREATE INDEX by_fetch ON captures (url, began);
CREATE TABLE unmatched (url, began, log, offset, is_elsewhere);
CREATE INDEX unmatched_by_fetch ON unmatched (url, began);
CREATE INDEX unclassified ON unmatched (is_elsewhere);
"""
_EVER = "9"
"""Sorts after the digits of any time."""
_BLOCK_START = 1 << 14
_IS_OK = re.compile(rb"HTTP/\S* +200\b")
_PASS = re.compile(rb"^pass: (\d{1,9})\r$", re.MULTILINE)
_HOPS = re.compile(rb"^hopsFromSeed: (\w*)", re.MULTILINE)
_OWN_REQUEST = f"\nrequestNotes: {REQUEST_NOTE}".encode()
_TARGET = ("WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date")


@dataclass
class Verified:
    records: int = 0
    revisits: int = 0
    lines: int = 0
    faults: int = 0
    lines_elsewhere: int = 0
    """Lines of the log whose records lie in files that are not here."""
    targets_elsewhere: int = 0
    lines_left_out: int = 0
    """Lines of the log that have no record, in a job that archives only some URLs."""
    records_not_logged: int = 0
    """Records whose lines went with a rotated log, or may not have been committed."""


def _files_begun(folder: CrawlFolder, log: CommittedFile) -> int:
    """Return how many WARC files this log's shard has begun, or sys.maxsize if that cannot be known."""
    number = max(0, part_number(CRAWL_LOG, log.path.name) or 0)
    with contextlib.suppress(CrawlError, OSError, IndexError):
        if (shard := folder.shards()[number]).has_database:
            with offline_store(shard) as store:
                return next_serial(store)
    return sys.maxsize


def archives_everything(folder: CrawlFolder) -> bool:
    try:
        steps = load_job(folder.job_file).order.processors
    except (JobError, OSError):
        return True
    return not any(step.use == "warc" and not step.name and (step.when or not step.enabled) for step in steps)


def _look(record: WarcRecord) -> tuple[WarcRecord, list[str], bytes]:
    """Check a record, and also return the start of its block."""
    start = record.peek(_BLOCK_START)
    return *check_record(record), start


class _Verifier:
    def __init__(self, extent: Extent, database: sqlite3.Connection, on_fault: OnFault) -> None:
        self.result = Verified()
        self._extent, self._sql, self._on_fault = extent, database.execute, on_fault
        totals = read_snapshot(extent.folder).totals
        # A file that does not name its pass can be placed only if there has been no other.
        self._only_pass = 1 if totals.started and totals.pass_number == 1 else None

    def fault(self, path: Path, offset: int, cause: str) -> None:
        self.result.faults += 1
        self._on_fault(path, offset, cause)

    def read_warc(self, number: int, part: CommittedFile) -> None:
        if not part.length:
            self.fault(part.path, 0, "the file is empty")
        last_kind, pass_number, latest = "metadata", self._only_pass, None
        for offset, end, (record, faults, start) in part.read(_look, self.fault):
            kind, fields = record.kind, record.fields
            self.result.records += 1
            for cause in faults:
                self.fault(part.path, offset, cause)
            if kind == "warcinfo" and (named := _PASS.search(start)):
                pass_number = int(named[1])
            elif kind == "metadata" and "WARC-Concurrent-To" in fields and (hops := _HOPS.search(start)):
                self._note_hops(latest, hops[1].decode(), _OWN_REQUEST in start)
            elif kind in ("response", "revisit"):
                is_page = kind == "revisit" or (bool(_IS_OK.match(start)) and "WARC-Truncated" not in fields)
                began, digest = digits_of(fields.get("WARC-Date", "")), fields.get("WARC-Payload-Digest", "")
                target_id, target_url, date = (fields.get(name, "") for name in _TARGET)
                target = (target_id, target_url, digits_of(date)) if kind == "revisit" else (None, None, None)
                row = (record.url, began, number, offset, fields.get("WARC-Record-ID"), digest, *target)
                insert = "INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, '')"
                latest = self._sql(insert, (*row, pass_number, is_page)).lastrowid
            last_kind = kind if end == part.length else "metadata"
        if last_kind in ("response", "revisit", "request"):
            self.fault(part.path, part.length, "the file ends before the last URL's metadata record")

    def _note_hops(self, row: int | None, hops: str, has_own_request: bool) -> None:
        """A prerequisite or a link's POST is no page. An embed may be a further request, as only its log line tells."""
        is_page = not has_own_request and (None if hops.endswith(Hop.EMBED) else not hops.endswith(Hop.PREREQUISITE))
        self._sql("UPDATE captures SET is_page = ?, hops = ? WHERE rowid = ? AND is_page", [is_page, hops, row])

    def read_log(self, number: int, log: CommittedFile) -> None:
        """Match a log's lines to records. Both have one order, so a moved file's lines lie in a gap of serials."""
        last_serial = -1
        for line in log_lines(log, self.fault):
            self.result.lines += 1
            if not line.digest:
                continue
            # A page's POSTs to one URL may begin in the same millisecond.
            query = "SELECT rowid, file, digest, is_logged FROM captures WHERE url = ? AND began = ?"
            query += " ORDER BY is_logged, digest != ?"
            if not (found := self._sql(query, (line.url, line.began, line.digest)).fetchone()):
                if line.status > 0:  # or else a processor ended it before it was written
                    unmatched = (line.url, line.began, number, line.offset)
                    self._sql("INSERT INTO unmatched VALUES (?, ?, ?, ?, NULL)", unmatched)
                continue
            row, file, digest, is_logged = found
            may_repeat = line.status <= 0 or "for:" in line.notes  # it failed, or a processor asked for it
            update = "UPDATE captures SET is_logged = 1, is_page = coalesce(is_page, 1) AND NOT ? WHERE rowid = ?"
            self._sql(update, [may_repeat, row])
            if is_logged:
                self.fault(log.path, line.offset, f"{line.url} is logged twice for one record")
            elif digest != line.digest and line.status != 304:
                self.fault(log.path, line.offset, f"{line.url} is logged as {line.digest}, but its record has {digest}")
            serial = place_in_series(self._extent.warcs[file].path.name)[1]
            self._classify_unmatched(is_elsewhere=serial > last_serial + 1)
            last_serial = serial
        self._classify_unmatched(is_elsewhere=_files_begun(self._extent.folder, log) > last_serial + 1)

    def _classify_unmatched(self, is_elsewhere: bool) -> None:
        self._sql("UPDATE unmatched SET is_elsewhere = ? WHERE is_elsewhere IS NULL", [is_elsewhere])

    def compare_with_log(self) -> None:
        extent, is_strict = self._extent, archives_everything(self._extent.folder)
        for url, log, offset, is_elsewhere in self._sql("SELECT url, log, offset, is_elsewhere FROM unmatched"):
            if is_elsewhere:
                self.result.lines_elsewhere += 1
            elif is_strict:
                self.fault(extent.logs[log].path, offset, f"{url} is logged, but has no record")
            else:
                self.result.lines_left_out += 1
        rotations = last_rotations(extent.folder.path)
        if not (extent.logs or extent.has_rotated):
            return
        for log in filter(is_rotated, extent.short):  # no run has noted these yet
            rotations[extent.folder.name_of(log)] = _EVER
        twin = "SELECT 1 FROM captures other WHERE (url, began, is_logged) = (own.url, own.began, 1)"
        query = f"SELECT url, began, file, offset, EXISTS ({twin}) FROM captures own WHERE NOT is_logged"
        for url, began, file, offset, is_double in self._sql(query):
            path = extent.warcs[file].path
            is_rotated_away = began < rotations.get(
                part_name(CRAWL_LOG, writer_of(path.name)), "" if extent.logs else _EVER
            )
            if is_double:
                self.fault(path, offset, f"{url} is archived twice")
            elif is_rotated_away or (extent.damage and path.suffix == OPEN):
                self.result.records_not_logged += 1
            else:
                self.fault(path, offset, f"{url} is archived, but not logged")

    def check_repeats(self, forced: Iterable[str]) -> None:
        """Report pages that one pass has stored more than once, unless an operator asked for that."""
        for url in forced:
            self._sql("INSERT OR IGNORE INTO forced VALUES (?)", [without_userinfo(url)])
        # Copies of one logged record are reported as that. A revisit whose response is gone holds no page.
        # A page that leads back to itself, to set a cookie, is fetched once more.
        query = """
            WITH pages AS (
                SELECT url, pass, file, offset, row_number() OVER earlier AS place,
                    began = lag(began) OVER earlier AND lag(is_logged) OVER earlier AS is_copy,
                    hops IN (lag(hops) OVER earlier || 'R', lag(hops) OVER earlier || 'RR') AS is_reload
                FROM captures WHERE is_page AND pass NOT NULL AND url NOT IN forced
                AND (target_id IS NULL OR target_id IN (SELECT id FROM captures))
                WINDOW earlier AS (PARTITION BY url, pass ORDER BY began, is_logged DESC)
            )
            SELECT url, pass, file, offset FROM pages WHERE place > 1 AND NOT (is_copy OR is_reload)
            ORDER BY file, offset
        """
        for url, number, file, offset in self._sql(query):
            self.fault(self._extent.warcs[file].path, offset, f"{url} is stored twice in pass {number}")

    def check_revisits(self) -> None:
        query = "SELECT url, file, offset, digest, target_id, target_url, target_began FROM captures"
        for url, file, offset, digest, identity, *fetch in self._sql(query + " WHERE target_id NOT NULL"):
            self.result.revisits += 1
            path, where = self._extent.warcs[file].path, "WHERE url = ? AND began = ?"
            responses = dict(self._sql(f"SELECT id, digest FROM captures {where} AND target_id IS NULL", fetch))
            if identity in responses:
                if responses[identity] != digest:
                    self.fault(path, offset, f"the revisit of {url} has another digest than its target, {identity}")
            elif self._sql(f"SELECT 1 FROM unmatched {where} AND is_elsewhere", fetch).fetchone():
                self.result.targets_elsewhere += 1
            else:
                self.fault(path, offset, f"the revisit of {url} refers to {identity}, which is not in the archive")


def verify(extent: Extent, on_fault: OnFault, forced: Iterable[str] = ()) -> Verified:
    """Check an archive. `forced` are the URLs that action files have had fetched once more."""
    # A database without a name is a temporary file, which even a kill does not leave behind.
    with contextlib.closing(sqlite3.connect("")) as database:
        database.executescript(_SCHEMA)
        verifier = _Verifier(extent, database, on_fault)
        extent.report_losses(verifier.fault)
        for number, part in enumerate(extent.warcs):
            verifier.read_warc(number, part)
        for number, log in enumerate(extent.logs):
            verifier.read_log(number, log)
        verifier.check_revisits()
        verifier.compare_with_log()
        verifier.check_repeats(forced)
    return verifier.result
