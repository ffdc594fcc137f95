"""Makes the log and the items agree with the archive: adds missing lines, and drops those of lost pages."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

from toecrawl.engine.shard.partition import part_name
from toecrawl.engine.storage.logs import CRAWL_LOG, log_line
from toecrawl.engine.storage.recovery import writer_of
from toecrawl.engine.storage.rotation import is_rotated, time_digits
from toecrawl.engine.uri import CrawlURI
from toecrawl.jobs.file_io import by_size
from toecrawl.jobs.launch.repair.inventory import ArchivedFetch, Inventory, key_of, raw_lines, url_of
from toecrawl.jobs.output.archive.extent import CommittedFile
from toecrawl.jobs.output.items.files import parse_item

_CHUNK = 1 << 20
_Line = tuple[Any, int, bytes, bool]
"""A line's position, its pass, its bytes, and whether it is new."""


def log_of(warc: str) -> str:
    return part_name(CRAWL_LOG, writer_of(warc))


class Rewriter:
    """`may_lack_items` says whether a file of items may have lost any."""

    def __init__(self, folder: Path, inventory: Inventory, may_lack_items: Callable[[str], bool]) -> None:
        self._inventory, self._sql, self._may_lack_items = inventory, inventory.sql, may_lack_items
        logs = {log_of(name) for (name,) in self._sql("SELECT DISTINCT file FROM captures WHERE notes IS NULL")}
        self.rotated_logs = {name for name in logs if is_rotated(folder / name)}
        self.logs_to_fill = logs - self.rotated_logs
        self.added, self.dropped = Counter[str](), Counter[str]()
        self.first_changes: dict[str, int] = {}
        """For each rewritten file, the offset up to which it is as it was."""
        self._pass_starts: dict[str, dict[int, int]] = {}

    def replayed(self, fetch: ArchivedFetch, curi: CrawlURI) -> None:
        """Note what the log and the items lack of a page that has been through the processors again."""
        if fetch.notes is None and log_of(fetch.file) in self.logs_to_fill:
            if curi.revisit:
                curi.annotate(f"warcRevisit:{curi.revisit.kind}")
            curi.annotate("rebuilt")
            ended = curi.fetched_at + curi.fetch_seconds
            self._add(log_of(fetch.file), time_digits(ended), fetch.pass_number, log_line(curi, ended))
        for name, line in curi.staged.items:
            file = part_name(f"items/{name}.jsonl", writer_of(fetch.file))
            if self._claim(name, fetch.pass_number, url_of(parse_item(line))):
                self._sql("DELETE FROM added WHERE file = ? AND is_doubtful = 1", [file])
            elif self._may_lack_items(file):
                # Files lose their ends. If a later page's item is there, this one never was: the job has changed.
                is_doubtful = fetch.notes is not None and not self._inventory.bad_lines[file]
                self._add(file, fetch.pass_number, fetch.pass_number, line, is_doubtful)

    def _add(self, file: str, position: object, pass_number: int, line: bytes, is_doubtful: bool = False) -> None:
        self._sql("INSERT INTO added VALUES (?, ?, ?, ?, ?)", [file, position, pass_number, line, is_doubtful])

    def _claim(self, name: str, pass_number: int, url: str) -> bool:
        """Find the stored item that a replayed one stands for. Times and the like differ, so only the URL counts."""
        free = "SELECT rowid FROM items WHERE (name, pass, url, is_claimed) = (?, ?, ?, 0) LIMIT 1"
        return (
            self._sql(f"UPDATE items SET is_claimed = 1 WHERE rowid IN ({free})", [name, pass_number, url]).rowcount > 0
        )

    def drop_items(self, will_come_again: Callable[[str | None], bool]) -> None:
        """Drop the present pass's items that no archived page accounts for, if the crawl is going to emit them again.

        `will_come_again` is given the key of the item's URL, or None.
        """
        same = "(name, pass, url, digest) = (own.name, own.pass, own.url, own.digest)"
        twin = f"SELECT 1 FROM items WHERE {same} AND is_claimed = 1"
        query = f"SELECT file, offset, url, EXISTS ({twin}) FROM items own WHERE pass = ? AND NOT is_claimed"
        for file, offset, url, is_a_copy in self._sql(query, [self._inventory.pass_number]):
            if is_a_copy or will_come_again(key_of(url)):
                self._sql("UPDATE lines SET is_dropped = 1 WHERE (file, offset) = (?, ?)", [file, offset])

    def changed_files(self) -> list[str]:
        names = self._sql("SELECT file FROM added UNION SELECT file FROM lines WHERE is_dropped")
        return sorted({*(name for (name,) in names), *self._inventory.bad_lines})

    def rewritten(self, name: str, old: CommittedFile, set_aside: BinaryIO) -> Iterator[bytes]:
        """The file's new content. The lines that it no longer has go to `set_aside`."""
        rows = self._sql("SELECT position, pass, line, 1 FROM added WHERE file = ? ORDER BY position, rowid", [name])
        lines = heapq.merge(self._kept(name, old, set_aside), rows, key=itemgetter(0))
        return map(b"".join, by_size(self._measured(name, lines), len, _CHUNK))

    def _kept(self, name: str, old: CommittedFile, set_aside: BinaryIO) -> Iterator[_Line]:
        query = "SELECT position, pass FROM lines WHERE (file, offset, is_dropped) = (?, ?, 0)"
        for offset, line in raw_lines(old):
            if row := self._sql(query, [name, offset]).fetchone():
                yield row[0], row[1], line, False
            else:
                set_aside.write(line)
                self.dropped[name] += 1
                self._note_change(name, offset)

    def _measured(self, name: str, lines: Iterator[_Line]) -> Iterator[bytes]:
        offset, starts = 0, self._pass_starts.setdefault(name, {})
        for _, pass_number, line, is_new in lines:
            starts.setdefault(pass_number, offset)
            if is_new:
                self.added[name] += 1
                self._note_change(name, offset)
            offset += len(line)
            yield line

    def _note_change(self, name: str, offset: int) -> None:
        self.first_changes[name] = min(offset, self.first_changes.get(name, offset))

    def log_offsets(self, pass_number: int, lengths: dict[str, int]) -> dict[str, int]:
        """Where a pass's lines begin in each of the crawl logs, which now have these lengths."""
        offsets = {}
        for name, length in lengths.items():
            if name not in self._pass_starts:
                query = "SELECT pass, min(offset) FROM lines WHERE file = ? GROUP BY pass"
                self._pass_starts[name] = dict(self._sql(query, [name]))
            later = (offset for number, offset in self._pass_starts[name].items() if number >= pass_number)
            offsets[name] = min(later, default=length)
        return offsets
