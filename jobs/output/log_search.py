"""Searches crawl.log and scope.log from their ends, a page at a time. These functions block: call them in a thread.

A log's path is the one that a single process writes. The shards' files beside it are searched with it.
"""

import contextlib
import re
import string
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from toecrawl.engine.errors import JobError
from toecrawl.engine.link import Hop
from toecrawl.engine.status import DISREGARDED
from toecrawl.engine.web.urls import host_of, parse_seed
from toecrawl.jobs.config.problems import shown
from toecrawl.jobs.output.log_lines import parse_log_line
from toecrawl.jobs.output.reverse_reader import LineFilter, LogRange, Prefilter, search_backwards
from toecrawl.jobs.output.shard_files import Cursor, by_slot
from toecrawl.jobs.views import PassView

SECONDS = 1.0


class LogLine(Struct):
    time: str
    status: int
    size: int | None
    """None if there was no response."""
    url: str
    hops: str
    via: str
    mime: str
    toe: int
    annotations: str
    file: str
    offset: int


class LogPage(Struct):
    lines: list[LogLine]
    """Newest first."""
    before: str | None
    """Pass it as `before` for older lines; None if there are none. A slow search may give it with few lines."""
    after: str
    """Pass it as `after` for the lines that are written later."""


class ScopeLine(Struct):
    rule: str
    url: str
    hops: str
    via: str
    file: str
    offset: int


class ScopePage(Struct):
    lines: list[ScopeLine]
    before: str | None
    after: str


WHOLE = LogRange()


def range_of_pass(passes: Sequence[PassView], number: int, log: str) -> LogRange:
    """The part of a log that one pass wrote. `log` is the log's path in the crawl folder."""
    starts: dict[int, Cursor] = {}
    following = None
    for each in sorted(passes, key=lambda each: -each.number):
        offsets = by_slot(log, each.log_offsets)
        if following:  # after a rotation, the offsets of earlier passes lie beyond those of later ones
            offsets = {slot: min(offset, following[slot]) for slot, offset in offsets.items()}
        following = starts[each.number] = Cursor(offsets)
    if number not in starts:
        raise JobError(f"the history has no pass {number}")
    return LogRange(starts[number], next((starts[later] for later in sorted(starts) if later > number), None))


def search_log(
    path: Path,
    *,
    text: str = "",
    status: str = "",
    host: str = "",
    mime: str = "",
    before: str | None = None,
    after: str | None = None,
    within: LogRange = WHOLE,
    limit: int = 100,
    counted_types: Collection[str] = (),
    seconds: float = SECONDS,
) -> LogPage:
    """The newest matching lines that lie past the cursor `after`, and short of `before`.

    `status` is a code, a class (`4xx`), `fetched`, `errors`, `failed` or `disregarded`. `mime` is a type, a part of one
    (`html`, `image/*`), or `other` for every type that is not among `counted_types`. Both may be lists, with commas.
    """
    keep = LineFilter(_log_line, is_dated=True)
    if needles := _needles(text):
        keep.prefilters.append(_holding(needles))
        keep.tests.append(lambda line: _holds(needles, line.time, line.url, line.via, line.mime, line.annotations))
    if host := _host(host):
        keep.prefilters.append(_holding([host]))
        keep.tests.append(lambda line: host_of(line.url) == host)
    if types := _listed(mime):
        if "other" not in types:
            keep.prefilters.append(_holding([each.rstrip("*") for each in types]))
        keep.tests.append(lambda line: any(_is_of_type(line, each, counted_types) for each in types))
    if statuses := [_status_filter(each) for each in _listed(status)]:
        match = re.compile(f".{{24}} +(?:{'|'.join(columns for columns, _ in statuses)})".encode()).match
        keep.prefilters.append(lambda lines: list(filter(match, lines)))
        keep.tests.append(lambda line: any(test(line) for _, test in statuses))
    return LogPage(*search_backwards(path, keep, within, after=after, before=before, limit=limit, seconds=seconds))


def search_scope_log(
    path: Path,
    *,
    rule: str = "",
    text: str = "",
    before: str | None = None,
    within: LogRange = WHOLE,
    limit: int = 100,
    seconds: float = SECONDS,
) -> ScopePage:
    """Like `search_log`, for the links that scope turned away."""
    keep = LineFilter(_scope_line, is_dated=False)
    if needles := _needles(text):
        keep.prefilters.append(_holding(needles))
        keep.tests.append(lambda line: _holds(needles, line.url, line.via))
    if rule:
        keep.prefilters.append(_holding([rule]))
        keep.tests.append(lambda line: line.rule == rule)
    return ScopePage(*search_backwards(path, keep, within, after=None, before=before, limit=limit, seconds=seconds))


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^\s,，、]+", text.lower())))


def _is_of_type(line: LogLine, wanted: str, counted_types: Collection[str]) -> bool:
    if line.size is None:
        return False
    if wanted == "other":
        return line.mime not in counted_types
    if wanted.endswith(("*", "/")):
        return line.mime.startswith(wanted.rstrip("*"))
    return line.mime == wanted if "/" in wanted else wanted in line.mime


def _filled(column: str) -> str:
    return "" if column == "-" else column


def _log_line(text: str, file: str, offset: int) -> LogLine:
    line = parse_log_line(text, offset)
    return LogLine(
        line.time, line.status, line.size, line.url, line.hops, line.via, line.mime, line.toe, line.notes, file, offset
    )


def _scope_line(text: str, file: str, offset: int) -> ScopeLine:
    rule, url, hops, via = text.rsplit(maxsplit=3)
    return ScopeLine(rule, url, _filled(hops), _filled(via), file, offset)


def _is_disregarded(line: LogLine) -> bool:
    return line.size is None and (line.status in DISREGARDED or line.status > 0)


def _is_failed(line: LogLine) -> bool:
    return line.size is None and not _is_disregarded(line)


def _is_error(line: LogLine) -> bool:
    if line.size is None:
        return _is_failed(line)
    return line.status >= 400 and not line.hops.endswith(Hop.PREREQUISITE)


_COUNTS: dict[str, tuple[str, Callable[[LogLine], bool]]] = {
    "fetched": (r"\S+ +\d", lambda line: line.size is not None),
    "errors": (r"\S+ +-|[4-9]", _is_error),
    "failed": (r"\S+ +-", _is_failed),
    "disregarded": (r"\S+ +-", _is_disregarded),
}


def _status_filter(status: str) -> tuple[str, Callable[[LogLine], bool]]:
    """A pattern for the status and size columns that matching lines fit, and the exact test."""
    if status in _COUNTS:
        return _COUNTS[status]
    if re.fullmatch("[1-9]xx", status):
        return status[0], lambda line: line.status // 100 == int(status[0])
    if re.fullmatch("-?[0-9]{1,9}", status):
        return f"{int(status)} ", lambda line: line.status == int(status)
    raise JobError(f"status must be a code (404), a class (4xx) or one of {', '.join(_COUNTS)} (found {shown(status)})")


def _host(text: str) -> str:
    """A typed host as URLs spell it: in lower case and Punycode, without a port."""
    try:
        return host_of(parse_seed(text.strip()))
    except ValueError:
        return text.strip().lower()


def _folded(text: str) -> bytes:
    return text.encode(errors="replace").lower()


def _needles(text: str) -> set[str]:
    """The ways a log may spell the text. A URL holds it percent-encoded, as UTF-8 or in its page's charset."""
    text = text.strip()
    spellings = {text, text.lower(), text.upper(), text.title()} if text else set()
    for spelling in list(spellings):
        for charset in ("utf-8", "gbk", "big5"):
            with contextlib.suppress(UnicodeError):
                encoded = spelling.encode(charset)
                spellings |= {quote(encoded, safe) for safe in ("", string.punctuation, "!#$%&'()*+,/:;=?@[]")}
    return {_folded(spelling).decode() for spelling in spellings}


def _holds(needles: Collection[str], *columns: str) -> bool:
    text = _folded(" ".join(columns)).decode()
    return any(needle in text for needle in needles)


def _holding(needles: Collection[str]) -> Prefilter:
    wanted = [_folded(needle) for needle in needles]

    def prefilter(lines: list[bytes]) -> list[bytes]:
        whole = b"\n".join(lines)
        if present := [re.escape(needle) for needle in wanted if needle in whole]:
            return list(filter(re.compile(b"|".join(present)).search, lines))
        return []

    return prefilter
