"""`reports/replay-report.txt`: the requests that pages made in replay, and that the archive could not answer.

`completeness --render` writes it. `completeness` and `patch` read it back, for as long as its pass lasts.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from toecrawl.engine.storage.disk import Disk
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.urls import parse_route, parse_url
from toecrawl.jobs.file_io import batched
from toecrawl.jobs.folder import CrawlFolder
from toecrawl.jobs.state.snapshots import read_snapshot

REPLAY_REPORT = "reports/replay-report.txt"
_LINE = re.compile(r"([A-Z]+) (\S+) (\S+) (.*)\n?")


class Unanswered(NamedTuple):
    method: str
    url: str
    page: str
    cause: str


def _header(folder: CrawlFolder) -> str:
    return f"[method] [url] [page] [cause] in pass {read_snapshot(folder).totals.pass_number}\n"


def write_unanswered(folder: CrawlFolder, requests: Iterable[Unanswered]) -> None:
    lines = (printable(" ".join(request)) + "\n" for request in requests)
    Disk().make_folder((folder.path / REPLAY_REPORT).parent)
    Disk().replace(folder.path / REPLAY_REPORT, batched(chain([_header(folder)], lines)))


def read_unanswered(folder: CrawlFolder) -> Iterator[Unanswered]:
    """Yield the requests of the present pass. Lines that name no request are passed over."""
    with contextlib.suppress(FileNotFoundError), (folder.path / REPLAY_REPORT).open(errors="replace") as file:
        if file.readline() == _header(folder):
            for found in filter(None, map(_LINE.fullmatch, file)):
                with contextlib.suppress(ValueError):
                    yield Unanswered(found[1], parse_url(found[2]), parse_route(found[3]), found[4])
