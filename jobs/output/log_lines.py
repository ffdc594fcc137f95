"""The parser of crawl.log's lines, which `engine.storage.logs` writes."""

from collections.abc import Iterator
from typing import NamedTuple

from toecrawl.engine.web.urls import without_userinfo
from toecrawl.jobs.output.archive.extent import CommittedFile, OnFault


class ParsedLogLine(NamedTuple):
    """One line of crawl.log, and its offset in the file. A text column that says `-` is empty here."""

    offset: int
    time: str
    """When the line was logged, in a form that sorts."""
    status: int
    size: int | None
    """None if there was no response."""
    url: str
    hops: str
    """As logged: a long path is cut to `12+LLE...`, where the number counts the hops left out."""
    via: str
    mime: str
    toe: int
    began: str
    """When the fetch began, as the digits of its record's WARC-Date."""
    digest: str
    seed: str
    notes: str


def parse_log_line(text: str, offset: int) -> ParsedLogLine:
    """Parse one line of crawl.log, or raise ValueError."""
    columns = ["" if column == "-" else column for column in text.rstrip().split(maxsplit=11)]
    time, status, size, url, hops, via, mime, toe, fetch, digest, seed, notes = columns
    code = int(status[:9])  # a damaged line's number must still fit SQLite
    length = int(size) if size else None
    began = fetch.partition("+")[0]
    return ParsedLogLine(offset, time, code, length, url, hops, via, mime, int(toe[1:]), began, digest, seed, notes)


def log_lines(log: CommittedFile, on_fault: OnFault) -> Iterator[ParsedLogLine]:
    """A log's lines, in order, with URLs as the archive has them (no userinfo) and only letters in `hops`."""
    for offset, text in log.lines():
        try:
            line = parse_log_line(text, offset)
            if "/" not in line.url[8:]:
                raise ValueError
            line = line._replace(url=without_userinfo(line.url), hops=line.hops.rpartition("+")[2])
        except ValueError:
            on_fault(log.path, offset, "the line is not one of a crawl log")
        else:
            yield line
