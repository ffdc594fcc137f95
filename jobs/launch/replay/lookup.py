"""Chooses the capture that answers a browser's request.

A page is its latest capture up to a time. What it loads is taken from that capture's pass, or else the nearest pass
before it, or else the first one after: a shared file may be fetched hours before or after the page.
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from urllib.parse import unquote

from multidict import CIMultiDict

from toecrawl.engine.status import is_transient
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.util.lru import LruCache
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.http1 import parse_headers
from toecrawl.engine.web.urls import canonical_key, split_url
from toecrawl.jobs.launch.replay.busters import busters_in, fields_without
from toecrawl.jobs.output.archive.captures import Archive
from toecrawl.jobs.output.archive.index import IndexEntry
from toecrawl.jobs.output.archive.keys import index_key
from toecrawl.jobs.output.archive.request_queries import SentRequest, lookup_url

_MOST_SCANNED, _MOST_COMPARED = 50_000, 50
_MAX_REQUEST = 16 << 20
_KEPT_RESPONSES = 32
_TELL_NOTHING = ("cookie", "referer", "user-agent", "accept-encoding", "accept-language", "content-length", "host")


@dataclass(frozen=True)
class Asked:
    """A browser's request. A HEAD is a GET here."""

    url: str
    method: str
    headers: CIMultiDict[str]
    body: bytes = b""

    @property
    def key(self) -> str:
        sent = SentRequest(self.method, self.headers.get("Content-Type", ""), self.body)
        return index_key(self.url if self.method == "GET" else lookup_url(self.url, sent))


def has_failed(entry: IndexEntry) -> bool:
    return is_transient(int(entry.status or 200))


def _spelling(url: str, busters: set[str]) -> tuple[str, list[tuple[str, str]]]:
    """What must be equal in two URLs of one index key. The index takes `/A/` for `/a`, which a server does not."""
    target = split_url(canonical_key(url))[1]
    fields = [(unquote(name), unquote(value)) for name, value in fields_without(target, busters)]
    return unquote(target.partition("?")[0]), sorted(fields)


def _telling(headers: Mapping[str, str]) -> set[tuple[str, str]]:
    """The headers by which a server may choose among answers. Of Accept, only the first type counts."""
    plain = ((name.lower(), value) for name, value in headers.items())
    return {
        (name, value.partition(",")[0] if name == "accept" else value)
        for name, value in plain
        if name not in _TELL_NOTHING and not name.startswith(("if-", "sec-"))
    }


class Lookup:
    """For one thread at a time. `until` is a time's first digits, or empty for the latest."""

    def __init__(self, archive: Archive, until: str = "") -> None:
        self.archive, self._until = archive, until
        self._pass_of = lru_cache(10_000)(archive.pass_of)
        self._pass = 0
        """The pass of the page that is shown, or 0 if that is not known."""
        self._responses: LruCache[Capture] = LruCache(_KEPT_RESPONSES)

    def page(self, asked: Asked) -> IndexEntry | None:
        """The capture for a window's own document. Later requests are answered from its pass."""
        self._pass = 0
        entry = self.find(asked)
        self._pass = self._pass_of(entry.filename) if entry else 0
        return entry

    def find(self, asked: Asked) -> IndexEntry | None:
        """The URL's own capture; or one with another scheme, `www` or order of fields; or other cache busters."""
        key = asked.key
        entries = self._usable(asked, self.archive.index.beginning_with(key + " "), set())
        entries = [entry for entry in entries if canonical_key(entry.url) == canonical_key(asked.url)] or entries
        if not entries and (busters := busters_in(key, time.time())):
            entries = self._usable(asked, self._with_other_busters(key, busters), busters)
        return self._best(asked, entries) if entries else None

    def _usable(self, asked: Asked, entries: Iterable[IndexEntry], busters: set[str]) -> list[IndexEntry]:
        wanted = asked.method, _spelling(asked.url, busters)
        alike = (each for each in entries if (each.method or "GET", _spelling(each.url, busters)) == wanted)
        return [each for each in alike if self._target(each) != asked.url]  # that redirect would never end

    def _target(self, entry: IndexEntry) -> str:
        if not entry.status.startswith("3") or entry.status == "304":
            return ""
        curi = CrawlURI(entry.url)
        curi.receive(self.archive.response(entry, 0))
        return curi.redirect

    def _with_other_busters(self, key: str, names: set[str]) -> list[IndexEntry]:
        path, wanted, scan = key.partition("?")[0], fields_without(key, names), self.archive.index.beginning_with
        entries = islice(chain(scan(path + " "), scan(path + "?")), _MOST_SCANNED)
        return [entry for entry in entries if fields_without(entry.key, names) == wanted]

    def _is_early(self, entry: IndexEntry) -> bool:
        if self._pass and (number := self._pass_of(entry.filename)):
            return number <= self._pass
        return entry.time[: len(self._until)] <= self._until

    def _best(self, asked: Asked, entries: list[IndexEntry]) -> IndexEntry:
        entries = sorted([entry for entry in entries if not has_failed(entry)] or entries, key=lambda each: each.time)
        early = [entry for entry in entries if self._is_early(entry)]
        first_pass = [each for each in entries if self._pass_of(each.filename) == self._pass_of(entries[0].filename)]
        rivals = (early or first_pass)[-_MOST_COMPARED:]
        if len(rivals) == 1:
            return rivals[0]
        return max(rivals, key=lambda entry: self._merit(asked, entry))

    def _merit(self, asked: Asked, entry: IndexEntry) -> tuple[bool, int, int, str]:
        """One URL may have several answers in a pass: to other bodies, to a script's own headers, or other origins."""
        head, _, body = self.archive.companion(entry, "request", _MAX_REQUEST).partition(b"\r\n\r\n")
        sent = parse_headers(head.decode("latin-1").split("\n")[1:])
        likeness = -len(_telling(sent) ^ _telling(asked.headers))
        return body == asked.body, self._pass_of(entry.filename), likeness, self.archive.date(entry)

    def response(self, entry: IndexEntry) -> Capture:
        """The response, with a revisit's original body. The last few are kept, since a video asks for many ranges."""
        place = entry.filename, entry.offset
        return self._responses.get(place) or self._responses.put(place, self.archive.response(entry), size=1)
