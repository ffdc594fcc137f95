"""The CrawlURI: one URL on its way through the chain."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

import lxml.html
from lxml import etree
from multidict import CIMultiDict

from toecrawl.engine.capture import Capture
from toecrawl.engine.charset import decode, sniff_charset
from toecrawl.engine.codings import read_at_most
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.mime import HTML_TYPES, declared_type, text_kind
from toecrawl.engine.outputs import Output
from toecrawl.engine.spool import Spool
from toecrawl.engine.staging import Staged
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.text import printable
from toecrawl.engine.urls import Base, escape_bytes, host_of

MAX_BODY = 32 << 20
T = TypeVar("T")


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
        self.ticket: Any = None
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

    def __repr__(self) -> str:
        return f"<CrawlURI {self.url} {self.status}>"

    @property
    def is_seed(self) -> bool:
        return not self.hops

    @property
    def is_prerequisite(self) -> bool:
        return self.hops.endswith(Hop.PREREQUISITE)

    @property
    def headers(self) -> CIMultiDict[str]:
        return self.capture.headers if self.capture else CIMultiDict()

    @cached_property
    def content_type(self) -> str:
        """Such as `text/html`: in lower case and without parameters."""
        return declared_type(self.headers)

    @property
    def is_html(self) -> bool:
        return self.content_type in HTML_TYPES

    @cached_property
    def body(self) -> bytes:
        """The content, decompressed, up to MAX_BODY."""
        if self.capture is None:
            return b""
        body, cut = read_at_most(self.capture.content(), MAX_BODY)
        if cut:
            self.annotate("bodyTrunc")
        return body

    @cached_property
    def charset(self) -> str:
        declared = ",".join(self.headers.getall("Content-Type", ()))
        return sniff_charset(self.body, declared, kind=text_kind(self.content_type))

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        return decode(self.body, self.charset)

    @cached_property
    def dom(self) -> lxml.html.HtmlElement:
        """The page's `<html>` element. It is empty if there is no markup."""
        parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
        root: lxml.html.HtmlElement | None = etree.fromstring(self.text.encode(), parser, base_url=self.url)
        return lxml.html.Element("html") if root is None else root

    def add_link(
        self, url: str, hop: Hop = Hop.LINK, *, context: str = "", priority: int = 0, data: dict[str, Any] | None = None
    ) -> Link | None:
        """Add a link, absolute or relative to this URL. Returns None, and adds nothing, if it is no http(s) URL."""
        link = self._link(url, Hop(hop), context, priority, data)
        if link:
            self.links.append(link)
        return link

    def _link(self, url: str, hop: Hop, context: str, priority: int, data: dict[str, Any] | None) -> Link | None:
        try:
            absolute = Base(self.url, "utf-8" if url.isascii() else self.charset).resolve(url)
        except ValueError:
            return None
        return Link(absolute, hop, context, priority, data) if absolute else None

    def emit(self, name: str, item: Mapping[str, Any]) -> None:
        """Stage one line of `items/NAME.jsonl`."""
        self.staged.emit(name, item)

    def write(self, output: Output, data: bytes | Spool) -> None:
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
        self.forget_content()
        self.__dict__.pop("content_type", None)
        self.capture, self.status = capture, capture.status
        self.may_retry = is_transient(capture.status) or capture.truncated == "disconnect"
        self.redirect = ""
        if 300 <= self.status < 400 and self.status != 304 and (location := capture.headers.get("Location")):
            try:
                self.redirect = Base(self.url).resolve(escape_bytes(location.encode("latin-1"))) or ""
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
        self.prerequisite = self._link(url, Hop.PREREQUISITE, "", 0, data)
        if self.prerequisite is None:
            raise ValueError(f"the prerequisite {url!r} is not an http or https URL")
        self.finished = True

    def forget_content(self) -> None:
        """Let go of the memory that only processors need."""
        for name in ("body", "charset", "text", "dom"):
            self.__dict__.pop(name, None)
