"""What an archive lacks, worked out from the log and the metadata records' links. A URL's latest try counts."""

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from toecrawl.engine.link import Hop
from toecrawl.engine.request import REQUEST_NOTE
from toecrawl.engine.statistics import Statistics
from toecrawl.engine.status import DISREGARDED, Status, describe, is_transient
from toecrawl.engine.storage.logs import CRAWL_LOG, SCOPE_LOG
from toecrawl.engine.storage.rotation import time_digits
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.warc.renderings import BORROWED
from toecrawl.engine.web.urls import canonical_key
from toecrawl.jobs.output.archive.extent import Extent, OnFault
from toecrawl.jobs.output.archive.index import digits_of
from toecrawl.jobs.output.archive.remedies import Remedies
from toecrawl.jobs.output.archive.rotated import rotated_logs
from toecrawl.jobs.output.archive.unanswered import read_unanswered
from toecrawl.jobs.output.log_lines import ParsedLogLine, log_lines
from toecrawl.jobs.state.snapshots import read_snapshot
from toecrawl.processors.extract.parsers.shells import EMPTY_SHELL
from toecrawl.processors.postprocess.left_out.causes import (
    ASKED_FOR,
    CAUSES_OF_STATUSES,
    OTHER_SITES,
    cause_named,
    cause_of_link,
)

STILL_MISSING = "stillMissing"
"""The annotation of a patch's try that changed nothing."""
_MAX_REDIRECTS = 21
_TRUNCATIONS = {
    "lostTrunc": "the connection ended",
    "timeTrunc": "it timed out",
    "lenTrunc": "it is over fetch.max_bytes",
}
_NOTES_OF_RECORDS = {"disconnect": "lostTrunc", "time": "timeTrunc", "length": "lenTrunc"}
_SCHEMA = """
CREATE TABLE tries (
    key PRIMARY KEY, url, status, hops, via, seed, began, notes, is_whole, redirect, time
) WITHOUT ROWID;
CREATE TABLE logged (url, began, PRIMARY KEY (url, began)) WITHOUT ROWID;
CREATE TABLE links (page, hops, seed, url);
CREATE TABLE rejected (key PRIMARY KEY, rule) WITHOUT ROWID;
CREATE TABLE left_out (key PRIMARY KEY, url, hops, page, cause) WITHOUT ROWID;
CREATE TABLE gaps (seed, kind, url, page, cause, key, end_url, hops, via, status, notes);
CREATE INDEX by_key ON gaps (key);
"""


class GapKind(IntEnum):
    EMBED = 0
    FAILURE = 1
    BROKEN_LINK = 2
    SHELL = 3
    PARTLY_RENDERED = 4
    LEFT_OUT = 5


class RedirectEnd(NamedTuple):
    """Where a URL leads, after any redirects, and how the crawl would get there."""

    url: str
    hops: str
    via: str
    status: int = Status.UNTRIED
    notes: str = ""

    @property
    def has_failed(self) -> bool:
        """Whether another try may go better."""
        is_unanswered = self.status < 0 and self.status not in DISREGARDED
        is_broken_off = self.status < 300 and _truncation(self.notes) not in ("", "lenTrunc")
        return is_unanswered or is_transient(self.status) or is_broken_off


def _truncation(notes: str) -> str:
    return next((note for note in notes.split(",") if note in _TRUNCATIONS), "")


def _is_whole(line: ParsedLogLine) -> bool:
    return (200 <= line.status <= 300 or line.status == 304) and not _truncation(line.notes)


def _outlinks(record: WarcRecord) -> tuple[str, str, list[list[str]]] | None:
    """The page, when it was fetched, and each link's URL and hop."""
    if record.kind != "metadata" or "/" not in record.url[8:]:
        return None
    links = [value.split(" ", 2) for name, value in record.block_fields() if name == "outlink"]
    return record.url, digits_of(record.fields.get("WARC-Date", "")), [link for link in links if len(link) > 1]


def _facts(record: WarcRecord) -> tuple[WarcRecord, dict[str, str]]:
    if record.kind in ("response", "revisit"):
        head = record.head()
        return record, {"status": str(head.status if head else 304)}
    if record.kind == "request":
        return record, {"method": record.peek(8).partition(b" ")[0].decode(errors="replace")}
    if record.kind == "metadata":
        return record, {name: value for name, value in record.block_fields() if name != "outlink"}
    return record, {}


def _archived_tries(extent: Extent) -> Iterator[ParsedLogLine]:
    """For each GET in the WARC files, as much of its log line as the records tell."""
    for part in extent.warcs:
        response, exchange = None, dict[str, str]()
        for offset, _, (record, facts) in part.read(_facts, lambda *fault: None):  # `read_links` reports them
            if "status" in facts:
                response, exchange = record, {}
            exchange |= facts
            if record.kind != "metadata" or not response or response.url != record.url:
                continue
            if exchange.get("method", "GET") == "GET" and "/" in record.url[8:]:
                fields = response.fields
                date = fields.get("WARC-Date", "")
                cut = fields.get("WARC-Truncated", "") if response.kind == "response" else ""
                yield ParsedLogLine(
                    offset=offset,
                    time=date,
                    status=int(exchange["status"]),
                    size=None,
                    url=record.url,
                    hops=exchange.get("hopsFromSeed", "").rpartition("+")[2],
                    via=exchange.get("via", ""),
                    mime="",
                    toe=0,
                    began=digits_of(date),
                    digest=fields.get("WARC-Payload-Digest", "unknown"),
                    seed=exchange.get("sourceTag", record.url),
                    notes=_NOTES_OF_RECORDS.get(cut, ""),
                )


class Gaps:
    def __init__(self, database: sqlite3.Connection, remedies: Remedies) -> None:
        self.remedies = remedies
        self._sql = database.execute
        self._is_archived = lru_cache(50_000)(self._look_up)
        self.unread = 0
        """How many captures' links could not be read, since their WARC files are not here."""
        self.lost_lines = 0
        """How many lines of the present pass no log has any more, at least. Failures among them are unknown."""
        self.left_out = Counter[str]()
        """How many distinct URLs of the crawled sites were left out, by cause."""
        self.now_allowed = Counter[str]()
        """How many more were left out by a setting that has been changed since, by cause."""
        self.other_sites = 0
        """How many distinct pages of other sites were linked and not fetched. They are no gaps."""
        self.totals = Statistics()

    def _look_up(self, url: str) -> bool:
        return bool(self._sql("SELECT 1 FROM tries WHERE key = ? AND is_whole", [canonical_key(url)]).fetchone())

    def read_logs(self, extent: Extent, on_fault: OnFault) -> None:
        totals = self.totals = read_snapshot(extent.folder).totals
        start = time_digits(totals.started - 0.001) if totals.started else ""
        may_lack_lines = extent.has_rotated or bool(extent.short or extent.damage) or not extent.logs
        of_this_pass, is_rebuilt = 0, False
        for log in [*rotated_logs(extent.folder, CRAWL_LOG, on_fault), *extent.logs]:
            time = ""
            for line in log_lines(log, on_fault):
                of_this_pass += digits_of(line.time) >= start
                is_rebuilt |= line.notes.endswith("rebuilt")
                if may_lack_lines:
                    self._sql("INSERT OR IGNORE INTO logged VALUES (?, ?)", (line.url, line.began))
                time = max(time, line.time)  # within a log the order counts, whatever the clock did
                # A POST, say, tells nothing of the URL's own page, and a patch could not repeat it.
                if not any(note == STILL_MISSING or note.startswith(REQUEST_NOTE) for note in line.notes.split(",")):
                    self._keep_try(line, time)
                elif digits_of(line.time) >= start:
                    self._keep_request(line)
        if may_lack_lines:
            self._read_unlogged(extent, start)
        if (may_lack_lines or is_rebuilt) and not extent.folder.is_locked():  # a running crawl's totals are ahead
            self.lost_lines = max(self.lost_lines, sum(totals.statuses.values()) - of_this_pass)
        scope_logs = [*rotated_logs(extent.folder, SCOPE_LOG, on_fault), *extent.scope_logs]
        for _, text in (line for log in scope_logs for line in log.lines()):
            if len(columns := text.split()) == 4:
                self._keep_rejection(*columns)

    def _keep_request(self, line: ParsedLogLine) -> None:
        """Add a link's own request that has failed. It gets no key, so a patch passes it by."""
        notes = line.notes.split(",")
        methods = [note.removeprefix(REQUEST_NOTE) for note in notes if note.startswith(REQUEST_NOTE)]
        if not methods or any(note.startswith("for:") for note in notes) or _is_whole(line) or 300 < line.status < 400:
            return
        fault = (
            f"cut short: {_TRUNCATIONS[_truncation(line.notes)]}" if 0 < line.status <= 300 else describe(line.status)
        )
        kind = GapKind.LEFT_OUT if line.status in DISREGARDED else GapKind.FAILURE
        row = (
            line.seed,
            kind.value,
            line.url,
            line.via,
            f"a {methods[0]} request: {fault}; only a new pass sends it again",
        )
        self._sql("INSERT INTO gaps (seed, kind, url, page, cause) VALUES (?, ?, ?, ?, ?)", row)

    def _keep_rejection(self, rule: str, url: str, hops: str, page: str) -> None:
        if hops.rstrip(Hop.REDIRECT)[-1:] in (Hop.EMBED, ""):
            self._sql("INSERT OR REPLACE INTO rejected VALUES (?, ?)", (url, rule))
            return
        with contextlib.suppress(ValueError):  # a damaged line
            if cause := cause_of_link(rule, url, hops, page):
                row = (canonical_key(url), url, hops, canonical_key(page), cause)
                conflict = "IGNORE" if cause == OTHER_SITES else "REPLACE"  # its own site may link to it too
                self._sql(f"INSERT OR {conflict} INTO left_out VALUES (?, ?, ?, ?, ?)", row)

    def _read_unlogged(self, extent: Extent, pass_start: str) -> None:
        """Let records stand in for their lost lines, so that nothing archived is taken for missing."""
        for line in _archived_tries(extent):
            if not self._sql("SELECT 1 FROM logged WHERE (url, began) = (?, ?)", (line.url, line.began)).fetchone():
                self.lost_lines += line.began >= pass_start
                self._keep_try(line, line.time)

    def _keep_try(self, line: ParsedLogLine, time: str) -> None:
        """Keep this try unless a later one is known. After a reshard, tries lie in several logs, in any order."""
        has_records = (line.digest or BORROWED in line.notes.split(",")) and line.status > 0
        key, began = canonical_key(line.url), line.began if has_records else None
        if line.hops.endswith(Hop.PREREQUISITE):
            time = ""  # robots.txt may redirect to a page, and is then not searched for that page's links
        if not self._sql("SELECT 1 FROM tries WHERE key = ? AND time > ?", (key, time)).fetchone():
            row = (key, line.url, line.status, line.hops, line.via, line.seed, began, line.notes, _is_whole(line), time)
            self._sql("INSERT OR REPLACE INTO tries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)", row)

    def read_links(self, extent: Extent, on_fault: OnFault) -> None:
        (self.unread,) = self._sql("SELECT count(began) FROM tries").fetchone()
        for part in extent.warcs:
            for _, _, found in part.read(_outlinks, on_fault):
                if found:
                    self._keep_links(*found)

    def _keep_links(self, page: str, began: str, links: list[list[str]]) -> None:
        query, key = "SELECT status, hops, seed FROM tries WHERE key = ? AND began = ?", canonical_key(page)
        if not (found := self._sql(query, (key, began)).fetchone()):
            return
        status, hops, seed = found
        self.unread -= 1
        for url, hop, *_ in links:
            if hop == Hop.REDIRECT and 300 < status < 400 and status != 304:
                self._sql("UPDATE tries SET redirect = coalesce(redirect, ?) WHERE key = ?", (url, key))
            elif hop != Hop.SPECULATIVE and not self._is_archived(url):
                self._sql("INSERT INTO links VALUES (?, ?, ?, ?)", (page, hops + hop, seed, url))

    def _follow(self, url: str, hops: str, via: str) -> RedirectEnd | None:
        """Follow a URL's redirects to where they end. Returns None if that is a whole capture."""
        for _ in range(_MAX_REDIRECTS):
            query = "SELECT status, notes, is_whole, redirect, hops FROM tries WHERE key = ?"
            if not (found := self._sql(query, [canonical_key(url)]).fetchone()):
                return RedirectEnd(url, hops, via)
            status, notes, is_whole, redirect, own_hops = found
            if len(own_hops) < len(hops) and own_hops.rstrip("ER") == hops.rstrip("ER"):
                hops = own_hops  # an import of an import keeps the hop path of what loads it
            end = RedirectEnd(url, hops, via, status, notes)
            if not redirect:
                return None if is_whole or (self.unread and 300 < status < 400) else end
            url, hops, via = redirect, hops + Hop.REDIRECT, url
        return end

    def _cause(self, url: str, end: RedirectEnd) -> str:
        if 300 < end.status < 400:
            return "its redirects lead nowhere"
        if end.status == Status.UNTRIED:
            rule = self._sql("SELECT rule FROM rejected WHERE key = ?", [end.url]).fetchone()
            cause = f"turned away by {rule[0]}" if rule else "not fetched"
        else:
            cause = (
                f"cut short: {_TRUNCATIONS[_truncation(end.notes)]}" if 0 < end.status <= 300 else describe(end.status)
            )
        return cause if end.url == url else f"it redirects to {end.url}: {cause}"

    def _add(self, seed: str, kind: GapKind, url: str, page: str, end: RedirectEnd) -> None:
        row = (seed, kind.value, url, page, self._cause(url, end), canonical_key(end.url), *end)
        self._sql("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def classify(self) -> None:
        for page, hops, seed, url in self._sql("SELECT * FROM links"):
            if end := self._follow(url, hops, page):
                if hops.endswith(Hop.EMBED):
                    self._add(seed, GapKind.EMBED, url, page, end)
                elif end.has_failed or 0 < end.status <= 300:
                    self._add(seed, GapKind.FAILURE, url, page, end)
                elif end.status > 0:
                    self._add(seed, GapKind.BROKEN_LINK, url, page, end)
        # Seeds have no page that holds them, and nor has what was linked from a WARC file that is gone.
        for url, hops, via, seed in self._sql("SELECT url, hops, via, seed FROM tries WHERE NOT is_whole"):
            end = self._follow(url, hops, via)
            if end and not hops:
                self._add(seed, GapKind.FAILURE, url, "", end)
            elif end and end.has_failed and end.url == url:
                last_hop = hops.rstrip(Hop.REDIRECT)[-1:]
                is_listed = self._sql("SELECT 1 FROM gaps WHERE key = ?", [canonical_key(url)]).fetchone()
                if last_hop not in ("", Hop.PREREQUISITE, Hop.SPECULATIVE) and not is_listed:
                    self._add(seed, GapKind.EMBED if last_hop == Hop.EMBED else GapKind.FAILURE, url, via, end)
        self._add_unrendered()
        self._add_left_out()
        self._sql("CREATE INDEX by_seed ON gaps (seed, kind, url, page)")

    def _add_unrendered(self) -> None:
        """Add the pages whose responses are whole, but not what their scripts would have made of them."""
        insert = "INSERT INTO gaps (seed, kind, url, page, cause) VALUES (?, ?, ?, '', ?)"
        for url, seed, text in self._sql("SELECT url, seed, notes FROM tries WHERE is_whole AND notes != ''"):
            notes = text.split(",")
            if EMPTY_SHELL in notes:
                self._sql(
                    insert, (seed, GapKind.SHELL.value, url, "its scripts were not run; set browser.mode to auto")
                )
            elif cuts := [note for note in notes if note.startswith(("renderCut:", "renderLacks:"))]:
                self._sql(insert, (seed, GapKind.PARTLY_RENDERED.value, url, ", ".join(cuts)))

    def _add_left_out(self) -> None:
        """Add the sites' pages and downloads that were turned away or refused, and that nothing else has led to."""
        turned_away = """
            SELECT page.seed, link.url, link.hops, page.url, cause
            FROM left_out link JOIN tries page ON page.key = link.page
            WHERE link.key NOT IN (SELECT key FROM tries)
        """
        refused = """
            SELECT seed, url, hops, via, status FROM tries
            WHERE status < 0 AND rtrim(hops, 'R') GLOB '*[LN]' AND key NOT IN (SELECT key FROM gaps WHERE key NOTNULL)
        """
        of_statuses = ((*row, CAUSES_OF_STATUSES.get(status)) for *row, status in self._sql(refused))
        for seed, url, hops, page, cause in chain(self._sql(turned_away), of_statuses):
            self.other_sites += cause == OTHER_SITES
            if cause in (None, OTHER_SITES):
                continue
            is_allowed = self.remedies.now_allows(cause, str(url), str(hops))
            (self.now_allowed if is_allowed else self.left_out)[cause] += 1
            if is_allowed or cause not in ASKED_FOR:
                row = (seed, GapKind.LEFT_OUT.value, url, page, cause_named(cause).phrase)
                self._sql("INSERT INTO gaps (seed, kind, url, page, cause) VALUES (?, ?, ?, ?, ?)", row)

    def add_request(self, page: str, method: str, url: str) -> None:
        """Add a request that a page made in replay, unless it is listed or has been archived since."""
        found = self._sql("SELECT hops, seed FROM tries WHERE key = ?", [canonical_key(page)]).fetchone()
        hops, seed = found or ("", page)
        if method != "GET":
            cause = f"its {method} to {url} is not archived; set browser.mode to always"
            insert = "INSERT INTO gaps (seed, kind, url, page, cause) VALUES (?, ?, ?, '', ?)"
            self._sql(insert, (seed, GapKind.PARTLY_RENDERED.value, page, cause))
        elif end := self._follow(url, hops + Hop.EMBED, page):
            query = "SELECT 1 FROM gaps WHERE key = ? AND url = ? AND page = ?"
            if not self._sql(query, (canonical_key(end.url), url, page)).fetchone():
                self._add(seed, GapKind.EMBED, url, page, end)

    def seeds(self) -> Iterator[tuple[str, int]]:
        """Yield each seed, with the number of whole captures that it led to."""
        return self._sql("SELECT seed, sum(is_whole AND hops NOT LIKE '%P') FROM tries GROUP BY seed ORDER BY seed")

    def counts(self, seed: str) -> dict[GapKind, int]:
        found = dict(self._sql("SELECT kind, count(DISTINCT url) FROM gaps WHERE seed = ? GROUP BY kind", [seed]))
        return {kind: found.get(kind, 0) for kind in GapKind}

    def listed(self, seed: str, kind: GapKind) -> Iterator[tuple[str, str, str]]:
        """Yield a gap's URL, its cause and a page that links to it, once for each such page."""
        query = "SELECT url, cause, page FROM gaps WHERE seed = ? AND kind = ? ORDER BY url, page"
        return self._sql(query, (seed, kind.value))

    def missing(self) -> Iterator[tuple[str, str, RedirectEnd]]:
        """Yield the key, seed and end of each path to a missing embed or a failure, grouped by key."""
        query = (
            "SELECT key, seed, end_url, hops, via, status, notes FROM gaps WHERE kind < ? AND key NOT NULL"
            " ORDER BY key, length(hops)"
        )
        return ((key, seed, RedirectEnd(*end)) for key, seed, *end in self._sql(query, [GapKind.BROKEN_LINK.value]))


@contextlib.contextmanager
def find_gaps(extent: Extent, on_fault: OnFault) -> Iterator[Gaps]:
    with contextlib.closing(sqlite3.connect("")) as database:  # a temporary file
        database.executescript(_SCHEMA)
        gaps = Gaps(database, Remedies(extent.folder))
        extent.report_losses(on_fault)
        gaps.read_logs(extent, on_fault)
        gaps.read_links(extent, on_fault)
        gaps.classify()
        for request in read_unanswered(extent.folder):
            gaps.add_request(request.page, request.method, request.url)
        yield gaps
