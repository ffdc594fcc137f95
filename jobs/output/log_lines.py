"""The lines of crawl.log, read back."""

from collections.abc import Iterator
from typing import NamedTuple

from toecrawl.engine.web.urls import without_userinfo
from toecrawl.jobs.output.archive.extent import OnFault, Part


class LogLine(NamedTuple):
    offset: int
    time: str
    """When it was logged, in a form that sorts."""
    status: int
    url: str
    hops: str
    via: str
    began: str
    """The digits of its record's WARC-Date."""
    digest: str
    seed: str
    notes: str


def log_lines(log: Part, on_fault: OnFault) -> Iterator[LogLine]:
    """A column that says `-` is empty."""
    for offset, text in log.lines():
        try:
            columns = ["" if column == "-" else column for column in text.split()]
            time, status, _, url, hops, via, *_, fetch, digest, seed, notes = columns
            if len(columns) < 12 or "/" not in url[8:]:
                raise ValueError
            hops, began = hops.rpartition("+")[2], fetch.partition("+")[0]
            line = LogLine(offset, time, int(status[:9]), without_userinfo(url), hops, via, began, digest, seed, notes)
        except ValueError:
            on_fault(log.path, offset, "the line is not one of a crawl log")
        else:
            yield line
