"""The HTML pages of an archive: each URL's latest capture, and the distinct pages with their titles and text."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.warc.renderings import DOM
from toecrawl.engine.web.mime import HTML_TYPES
from toecrawl.engine.web.urls import host_of
from toecrawl.jobs.output.archive.captures import Archive, NotInArchive
from toecrawl.jobs.output.archive.index import IndexEntry, parse_entry
from toecrawl.processors.extract.text.address import page_address
from toecrawl.processors.extract.text.blocks import blocks_of

_MAX_PAGE_BYTES = 4 << 20
_MAX_TITLE, _MAX_TEXT = 500, 200_000
_START_OF_METADATA = 1 << 16
_SEED_OR_ITS_REDIRECT = re.compile(rb"^(seed: |hopsFromSeed: R+)\r$", re.MULTILINE)
_BEST_FIRST = "SELECT rowid, is_seed, address, content FROM pages ORDER BY NOT is_seed, is_alias, length(url), url"
_SCHEMA = """
CREATE TABLE pages (is_seed, is_alias, url, address, content, line);
CREATE TABLE listed (mark PRIMARY KEY) WITHOUT ROWID;
"""


@dataclass
class PageTotals:
    pages: int = 0
    copies: int = 0
    unresolved: int = 0
    """URLs whose latest capture is a revisit of something that is not in the archive."""


def _latest_captures(archive: Archive) -> Iterator[IndexEntry]:
    for _, entries in groupby(map(parse_entry, archive.index.lines()), lambda entry: entry.key):
        by_url: dict[str, list[IndexEntry]] = {}
        for entry in entries:
            is_route = entry.url.startswith(DOM) and "#" in entry.url
            if is_route or (entry.status in ("200", "") and not (entry.method or entry.is_rendering)):
                by_url.setdefault(entry.url, []).append(entry)
        yield from map(archive.latest, by_url.values())


def latest_pages(archive: Archive, totals: PageTotals) -> Iterator[IndexEntry]:
    """Yield each HTML page's latest capture. That of a route in the fragment is its rendering."""
    for entry in _latest_captures(archive):
        try:
            if archive.original(entry).mime.lower() in HTML_TYPES:
                yield entry
        except NotInArchive:
            totals.unresolved += 1


def is_seed(archive: Archive, entry: IndexEntry) -> bool:
    """Whether the capture is of a seed, or of where a seed redirects to."""
    return bool(_SEED_OR_ITS_REDIRECT.search(archive.companion(entry, "metadata", _START_OF_METADATA)))


def first_seed(archive: Archive) -> str:
    """The URL of the first seed in the WARC files. Raises NotInArchive."""

    def seed_in(record: WarcRecord) -> str:
        return record.url if record.kind == "metadata" and record.peek(6) == b"seed: " else ""

    found = (url for part in archive.extent.warcs for _, _, url in part.read(seed_in, lambda *fault: None))
    if seed := next(filter(None, found), None):
        return seed
    raise NotInArchive(f"no seed is in {archive.extent.folder.path / 'warcs'}; name a URL")


def _row(archive: Archive, entry: IndexEntry) -> tuple[bool, bool, str, str, str, str]:
    url, renderings = entry.url.removeprefix(DOM), archive.index.captures(DOM + entry.url)
    shown = renderings[-1] if renderings and renderings[-1].time == entry.time else entry
    page = CrawlURI(url)
    page.receive(archive.response(shown, _MAX_PAGE_BYTES))
    titles = page.dom.xpath("//title[not(ancestor::svg)]")
    title = " ".join(titles[0].text_content().split())[:_MAX_TITLE] if titles else ""
    text = "\n".join(block.text for block in blocks_of(page) if block.text)[:_MAX_TEXT]
    address = page_address(url, page.dom, ", ".join(page.headers.getall("Link", ())))
    # Pages without text may be one shell that scripts fill differently.
    content = f"{host_of(url).removeprefix('www.')} {shown.digest}" if text and shown.digest else url
    seed = is_seed(archive, entry)
    facts = {"url": url, "title": title or url, "ts": archive.date(entry), **({"seed": True} if seed else {})}
    return seed, address != url, url, address, content, json.dumps(facts | {"text": text})


def distinct_pages(archive: Archive, totals: PageTotals) -> Iterator[dict[str, object]]:
    """Yield the seeds, and then each other page once. A copy has the same address as a listed page, or its bytes."""
    with contextlib.closing(sqlite3.connect("")) as database:  # a temporary file
        database.executescript(_SCHEMA)
        rows = (_row(archive, entry) for entry in latest_pages(archive, totals))
        database.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", rows)
        for row, seed, *marks in database.execute(_BEST_FIRST):
            is_new = database.execute("INSERT OR IGNORE INTO listed VALUES (?), (?)", marks).rowcount == len(set(marks))
            if not (is_new or seed):
                database.execute("DELETE FROM pages WHERE rowid = ?", [row])
                totals.copies += 1
        for seed in (True, False):
            for (line,) in database.execute("SELECT line FROM pages WHERE is_seed = ? ORDER BY rowid", [seed]):
                totals.pages += 1
                yield {"id": str(totals.pages), **json.loads(line)}
