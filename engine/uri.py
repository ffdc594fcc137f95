"""The CrawlURI: one URL on its way through the chain."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

import lxml.html
from multidict import CIMultiDict

from toecrawl.engine.dropped import INVALID, REASONS, SCHEME, Dropped, dropped, is_within_the_page
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.storage.history import Revisit, UrlHistory
from toecrawl.engine.storage.outputs import Output, Unpacked
from toecrawl.engine.storage.spool import Spool
from toecrawl.engine.storage.staging import Staged
from toecrawl.engine.util.cached_property import cached_property
from toecrawl.engine.util.text import printable
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.charset import decode, sniff_charset
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.dom import parse_page
from toecrawl.engine.web.mime import (
    CSS,
    EXPECTED,
    HTML_TYPES,
    INHERITED_CHARSET,
    WEB_MANIFEST,
    declared_type,
    is_doubtful,
    sniff_type,
    text_kind,
)
from toecrawl.engine.web.urls import Base, escape_bytes, host_of, without_userinfo

MAX_BODY = 32 << 20
SMALL_BODY = 256 << 10
T = TypeVar("T")
_CONTENT = ("opening", "body", "charset", "text", "dom")
_CONTENT_AND_TYPES = (*_CONTENT, "declared_type", "content_type")


class Results(dict[type, Any]):
    """Typed results for later processors: `curi.results[Posts] = Posts(...)`."""

    def __getitem__(self, kind: type[T]) -> T:
        return cast(T, super().__getitem__(kind))


class CrawlURI:
    """Processors read a page from it and stage their results on it. Nothing is written before the commit."""

    def __init__(
        self, url: str, hops: str = "", via: str = "", seed: str = "", data: dict[str, Any] | None = None
    ) -> None:
        self.url = url
        self.host = host_of(url)
        self.hops = hops
        self.via = via
        self.seed = seed or url
        self.data = data or {}
        self.status: int = Status.UNTRIED
        self.reason = ""
        self.capture: Capture | None = None
        self.links: list[Link] = []
        self.results = Results()
        self.annotations: list[str] = []

        # The engine's own bookkeeping.
        self.staged = Staged()
        self.lease: Any = None
        self.toe = 0
        self.attempt = 1
        self.fetch_started: float | None = None
        self.fetch_seconds = 0.0
        self.finished = False
        self.may_retry = False
        self.redirect = ""
        self.prerequisite: Link | None = None
        self.prerequisite_for = ""
        self.asked_by = ""
        self.history: UrlHistory | None = None
        """As it was before this fetch."""
        self.revisit: Revisit | None = None
        self.recalled: Capture | None = None
        """After a 304, the archived response, which processors are shown in its place."""

    def __repr__(self) -> str:
        return f"<CrawlURI {self.url} {self.status}>"

    @property
    def is_seed(self) -> bool:
        return not self.hops

    @property
    def is_prerequisite(self) -> bool:
        return self.hops[-1:] == "P"

    @property
    def is_as_archived(self) -> bool:
        """Whether the payload is the one that this URL gave last time."""
        if self.history is None or self.capture is None:
            return False
        return self.capture.payload_digest == self.history.capture.payload_digest

    @property
    def headers(self) -> CIMultiDict[str]:
        return self.capture.headers if self.capture else CIMultiDict()

    @cached_property
    def declared_type(self) -> str:
        return declared_type(self.headers)

    @cached_property
    def content_type(self) -> str:
        """Such as `text/html`: in lower case and without parameters. A missing or wrong type is sniffed."""
        declared, expected = self.declared_type, self._expected_type()
        if not is_doubtful(declared, expected):
            return declared
        nosniff = "nosniff" in self.headers.get("X-Content-Type-Options", "").lower()
        return sniff_type(declared, self.opening, expected, nosniff=nosniff)

    def _expected_type(self) -> str:
        if "E" not in self.hops or not 200 <= self.status < 300:
            return ""
        if (expected := self.data.get(EXPECTED)) in (CSS, WEB_MANIFEST):
            return str(expected)
        return CSS if self.url.partition("?")[0].endswith(".css") else ""

    @property
    def is_html(self) -> bool:
        return self.content_type in HTML_TYPES

    @cached_property
    def opening(self) -> bytes:
        """The start of the content: all of a small one, so that it is inflated only once."""
        return read_at_most(self.capture.content(), SMALL_BODY + 1)[0] if self.capture else b""

    @property
    def is_large(self) -> bool:
        return len(self.opening) > SMALL_BODY

    @cached_property
    def body(self) -> bytes:
        """The content, decompressed, up to MAX_BODY."""
        if self.capture is None or not self.is_large:
            return self.opening
        body, cut = read_at_most(self.capture.content(), MAX_BODY)
        if cut:
            self.annotate("bodyTrunc")
        return body

    @cached_property
    def charset(self) -> str:
        declared = ",".join(self.headers.getall("Content-Type", ()))
        inherited = str(self.data.get(INHERITED_CHARSET, "")) if self.content_type == CSS else ""
        return sniff_charset(self.body, declared, kind=text_kind(self.content_type), inherited=inherited)

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return decode(self.body, self.charset)

    @cached_property
    def dom(self) -> lxml.html.HtmlElement:
        """The page's `<html>` element. It is empty if there is no markup."""
        root, is_cut = parse_page(self.text.encode(), self.url)
        if is_cut:
            self.annotate("domTrunc")
        return root

    def add_link(
        self, url: str, hop: Hop = Hop.LINK, *, context: str = "", priority: int = 0, data: dict[str, Any] | None = None
    ) -> Link | None:
        """Add a link, absolute or relative to this URL. If it is no http(s) URL, logs that and returns None."""
        hop = Hop(hop)
        try:
            absolute = self._resolve(url)
        except ValueError:
            self.drop_links([dropped(INVALID, url, hop)])
            return None
        if absolute is None:
            self.drop_links([] if is_within_the_page(url) else [dropped(SCHEME, url, hop)])
            return None
        self.links.append(Link(absolute, hop, context, priority, data))
        return self.links[-1]

    def _resolve(self, url: str) -> str | None:
        absolute = Base(self.url, "utf-8" if url.isascii() else self.charset).resolve(url)
        return absolute and without_userinfo(absolute)

    def drop_links(self, links: Sequence[Dropped]) -> None:
        """Stage a line of scope.log for each, and count them in this URI's annotations."""
        self.staged.rejected += links
        for reason, count in Counter(reason for reason, _ in links).items():
            word = REASONS[reason].annotation + ":"
            for index, earlier in enumerate(self.annotations):
                if earlier.startswith(word) and earlier[len(word) :].isdecimal():
                    self.annotations[index] = f"{word}{int(earlier[len(word) :]) + count}"
                    break
            else:
                self.annotate(f"{word}{count}")

    def emit(self, name: str, item: Mapping[str, Any]) -> None:
        """Stage one line of `items/NAME.jsonl`."""
        self.staged.emit(name, item)

    def write(self, output: Output, data: bytes | Spool | Unpacked) -> None:
        """Stage bytes to append to an output file."""
        self.staged.records.append((output, data))

    def annotate(self, word: str) -> None:
        """Add a word to the last column of this URI's line in crawl.log."""
        word = re.sub(r"[\s,]+", "_", word)[:200]
        if word and word not in self.annotations:
            self.annotations.append(word)

    def respond(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        """Give this URI a response that was got some other way, so that `http` does not fetch it."""
        self.receive(Capture.made_up(status, headers, body))

    def receive(self, capture: Capture) -> None:
        self._forget(_CONTENT_AND_TYPES)
        self.capture, self.status = capture, capture.status
        self.may_retry = is_transient(capture.status) or capture.truncated == "disconnect"
        self.redirect = ""
        if 300 <= self.status < 400 and self.status != 304 and (location := capture.headers.get("Location")):
            try:
                self.redirect = self._resolve(escape_bytes(location.encode("latin-1"))) or ""
            except ValueError:
                self.annotate("badLocation")

    def finish(self, status: int = Status.BLOCKED, reason: str = "", *, retry: bool | None = None) -> None:
        """End early: later processors are skipped, links are not followed, and `status` is logged.

        In prefetch or fetch, a network error, 429 or 5xx is tried again later, unless `retry` says otherwise.
        """
        self.status, self.reason, self.finished = int(status), printable(str(reason)), True
        self.may_retry = is_transient(status) if retry is None else retry

    def require(self, url: str, data: dict[str, Any] | None = None) -> None:
        """In prefetch: put this URI back until `url` is fetched and shown to `Processor.prerequisite_fetched`."""
        try:
            absolute = self._resolve(url)
        except ValueError:
            absolute = None
        if absolute is None:
            raise ValueError(f"the prerequisite {url!r} is not an http or https URL")
        self.prerequisite = Link(absolute, Hop.PREREQUISITE, data=data)
        self.finished = True

    def forget_content(self) -> None:
        """Let go of the memory that only processors need. The log and the statistics get the type as declared."""
        self._forget(_CONTENT)
        self.content_type = self.declared_type

    def _forget(self, names: tuple[str, ...]) -> None:
        known = self.__dict__
        for name in names:
            if name in known:
                del known[name]
