"""The CrawlURI: one URL on its way through the chain."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar, cast

import lxml.html
from multidict import CIMultiDict

from toecrawl.engine.dropped import INVALID, REASONS, SCHEME, as_logged, fit_to_log, is_within_the_page
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.request import Request, Resource
from toecrawl.engine.status import Status, is_transient
from toecrawl.engine.storage.history_entry import Revisit, UrlHistory
from toecrawl.engine.storage.outputs import check_own_output
from toecrawl.engine.storage.staging import Staged, items_by_name
from toecrawl.engine.util.properties import cached_property, overridable_property
from toecrawl.engine.util.text import printable
from toecrawl.engine.web import mime
from toecrawl.engine.web.capture import Capture
from toecrawl.engine.web.charset import decode, sniff_charset
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.dom import parse_page
from toecrawl.engine.web.urls import Base, escape_bytes, host_of, without_userinfo

MAX_BODY = 32 << 20
SMALL_BODY = 256 << 10
T = TypeVar("T")
_WORD = re.compile(r"\w{1,100}")
_CONTENT = ("body_start", "body", "charset", "text", "dom", "_decoded", "shared_page")
_CONTENT_AND_TYPES = (*_CONTENT, "declared_type", "content_type")


class Results(dict[type, Any]):
    """Typed results for later processors: `curi.results[Posts] = Posts(...)`."""

    def __getitem__(self, kind: type[T]) -> T:
        return cast(T, super().__getitem__(kind))


class Fetcher(Protocol):
    """Makes the further exchanges of one URI."""

    async def fetch(self, curi: "CrawlURI", url: str, request: Request | None, asker: str) -> "CrawlURI": ...

    async def load(self, curi: "CrawlURI", resource: Resource) -> "CrawlURI": ...


class CrawlURI:
    """Processors read a page from it and stage their results on it. Nothing is written before the commit."""

    # Rarely set, so their defaults cost a URI nothing.
    custom_request: Request | None = None
    """The method, headers and body of a link or a further exchange that is no plain GET."""
    queued_data: dict[str, Any] | None = None
    """If a link gave it a request, that link's data as it was queued, with the request packed into it."""
    links_have_requests = False
    """Whether the chain has met a link of this URI that is no plain GET."""
    resource: Resource | None = None
    """What a page in the browser asked for, if this is the exchange that gets it."""
    is_shared = False
    """Whether the pass holds its response for the browser's pages."""
    is_borrowed = False
    """Whether it is shown a document that was archived for another URI, as a route in the fragment is."""
    askers: tuple[str, ...] = ()
    """The processors that asked for this further exchange, and for any that led to it. Empty for a leased URI."""
    fetcher: "Fetcher | None" = None
    """What makes its further exchanges, once it is past the fetch stage."""
    asked_for: "CrawlURI | None" = None
    """In the answer to a further exchange, the page that gets the links which are added to it."""
    checked_links: Sequence[tuple[Any, ...]] = ()
    """The fields of each link, as the chain last checked them."""
    dropped_urls: frozenset[str] = frozenset()
    """The URLs that `drop_links` has accounted for since that check."""
    shared_page: Any = None
    """The page as pure functions have it. Letting go of it frees the worker's copy."""
    _decoded: tuple[bytes, str, str] | None = None
    """The body and the charset that `text` was made from, and that text."""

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
        self.redirect = ""
        self.results = Results()
        self.annotations: list[str] = []
        self._links: list[Link] = []

        # The engine's own bookkeeping.
        self.capture: Capture | None = None
        self.staged = Staged()
        self.lease: Any = None
        """The frontier's own note of the URI. A further exchange has none."""
        self.toe = 0
        self.chain_stage = 0
        """The Stage that it is in; 0 before the first."""
        self.attempt = 1
        self.fetch_started: float | None = None
        self.fetch_seconds = 0.0
        self.finished = False
        self.may_retry = False
        self.links_touched = False
        self.prerequisite: Link | None = None
        self.prerequisite_for = ""
        self.asked_by = ""
        """The processor that required this URI, if it is a prerequisite."""
        self.history: UrlHistory | None = None
        """The URL's history as it was before this fetch."""
        self.revisit: Revisit | None = None
        self.archived: Capture | None = None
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
    def is_hidden(self) -> bool:
        """Whether most processors pass it by. HTML that a tab has fetched is shown to them if a link leads to it."""
        if self.resource and self.status in (200, 304) and self.declared_type in mime.HTML_TYPES:
            return self.payload_size <= MAX_BODY or self.custom_request is not None
        return self.is_prerequisite or (self.custom_request is not None and self.queued_data is None)

    @property
    def method(self) -> str:
        return self.custom_request.method if self.custom_request else "GET"

    @property
    def request_headers(self) -> dict[str, str]:
        """The headers that its link or `Processor.fetch` gave it, without the crawl's own."""
        return dict(self.custom_request.headers) if self.custom_request else {}

    @property
    def request_body(self) -> bytes:
        return self.custom_request.body if self.custom_request else b""

    @property
    def history_url(self) -> str:
        """The URL under which it has its history and its seen key."""
        return self.custom_request.identity(self.url) if self.custom_request else self.url

    @property
    def links(self) -> list[Link]:
        self.links_touched = True  # the chain checks them only after a processor that has looked at them
        return self._links

    @links.setter
    def links(self, links: list[Link]) -> None:
        self.links_touched, self._links = True, links

    @overridable_property
    def pass_number(self) -> int:
        return self.staged.pass_number

    @overridable_property
    def fetched_at(self) -> float:
        """When the fetch began, in seconds since 1970. For a page that was not fetched, it is now."""
        return self.fetch_started or time.time()

    @overridable_property
    def payload_size(self) -> int:
        """The length of the body as it was sent."""
        return self.capture.payload.size if self.capture else 0

    @overridable_property
    def truncated(self) -> str:
        """Why the download ended early, in the words of WARC-Truncated. Empty if it did not."""
        return self.capture.truncated if self.capture else ""

    @overridable_property
    def payload_digest(self) -> str:
        return self.capture.payload_digest if self.capture else ""

    @overridable_property
    def previous_digest(self) -> str:
        """The digest of the URL's last whole 200 response in an earlier pass. Empty if there was none."""
        return self.history.capture.payload_digest if self.history else ""

    @overridable_property
    def emitted_items(self) -> dict[str, list[dict[str, Any]]]:
        """Copies of the items that have been emitted for this URI so far, by name."""
        return items_by_name(self.staged.items)

    def emitted(self, name: str) -> list[dict[str, Any]]:
        """Copies of this URI's items of one name, without the cost of decoding the others."""
        return items_by_name(item for item in self.staged.items if item[0] == name).get(name, [])

    @property
    def headers(self) -> CIMultiDict[str]:
        return self.capture.headers if self.capture else CIMultiDict()

    @cached_property
    def declared_type(self) -> str:
        return mime.declared_type(self.headers)

    @cached_property
    def content_type(self) -> str:
        """The bare media type in lower case, such as `text/html`. A missing or wrong type is sniffed."""
        declared, expected = self.declared_type, self._expected_type()
        if not mime.is_doubtful(declared, expected):
            return declared
        nosniff = "nosniff" in self.headers.get("X-Content-Type-Options", "").lower()
        return mime.sniff_type(declared, self.body_start, expected, nosniff=nosniff)

    def _expected_type(self) -> str:
        if "E" not in self.hops or not 200 <= self.status < 300:
            return ""
        if (expected := self.data.get(mime.EXPECTED)) in (mime.CSS, mime.WEB_MANIFEST):
            return str(expected)
        return mime.CSS if self.url.partition("?")[0].endswith(".css") else ""

    @property
    def is_html(self) -> bool:
        return self.content_type in mime.HTML_TYPES

    def stream(self, *, raw: bool = False) -> Iterator[bytes]:
        """The whole body in pieces, however large. With `raw`, its Content-Encoding is not undone."""
        if self.capture is None:
            return iter(())
        return iter(self.capture.payload) if raw else self.capture.content()

    @cached_property
    def body_start(self) -> bytes:
        """The start of the content: all of a small one, so that it is inflated only once."""
        return read_at_most(self.stream(), SMALL_BODY + 1)[0]

    @property
    def is_large(self) -> bool:
        return len(self.body_start) > SMALL_BODY

    @cached_property
    def body(self) -> bytes:
        """The content, decompressed, up to MAX_BODY."""
        if not self.is_large:
            return self.body_start
        body, is_cut = read_at_most(self.stream(), MAX_BODY)
        if is_cut:
            self.annotate("bodyTrunc")
        return body

    @cached_property
    def charset(self) -> str:
        declared = ",".join(self.headers.getall("Content-Type", ()))
        inherited = str(self.data.get(mime.INHERITED_CHARSET, "")) if self.content_type == mime.CSS else ""
        return sniff_charset(self.body, declared, kind=mime.text_kind(self.content_type), inherited=inherited)

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        self._decoded = self.body, self.charset, decode(self.body, self.charset)
        return self._decoded[2]

    @property
    def assigned_text(self) -> str | None:
        """`text`, if a processor has made it differ from the decoded body."""
        text: str | None = vars(self).get("text")
        return None if text is None or self._decoded == (self.body, self.charset, text) else text

    def take_body(self, body: bytes) -> None:
        """Use content that was read from the response elsewhere."""
        self.body, self.body_start = body, body[: SMALL_BODY + 1]

    @cached_property
    def dom(self) -> lxml.html.HtmlElement:
        """The page's `<html>` element. It is empty if there is no markup."""
        root, is_cut = parse_page(self.text.encode(), self.url)
        if is_cut:
            self.annotate("domTrunc")
        return root

    def add_link(
        self,
        url: str,
        hop: Hop = Hop.LINK,
        *,
        context: str = "",
        priority: int = 0,
        data: dict[str, Any] | None = None,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: bytes | str = b"",
    ) -> Link | None:
        """Add a link, absolute or relative to this URL. If it is no http(s) URL, logs that and returns None."""
        hop = Hop(hop)
        try:
            absolute = self.resolve(url)
        except ValueError:
            self.log_dropped([Link(as_logged(url), hop)], INVALID)
            return None
        if absolute is None:
            if not is_within_the_page(url):
                self.log_dropped([Link(as_logged(url), hop)], SCHEME)
            return None
        body = body.encode() if isinstance(body, str) else body
        link = Link(absolute, hop, context, priority, data, method, dict(headers) if headers else None, body)
        (self.asked_for or self).links.append(link)
        return link

    def resolve(self, url: str) -> str | None:
        """The absolute URL, or None if it is not http(s). Raises ValueError if it is no URL."""
        absolute = Base(self.url, "utf-8" if url.isascii() else self.charset).resolve(url)
        return absolute and without_userinfo(absolute)

    def drop_links(self, links: Iterable[Link], reason: str | None) -> None:
        """Do not follow these links, and give each a line in scope.log under `reason`. With None they get no line."""
        if reason is not None and not _WORD.fullmatch(reason):
            raise ValueError(f"the reason {reason!r} must be one word of letters, digits and underscores")
        if not (links := list(links)):
            return
        identities = set(map(id, links))
        self.links = [link for link in self._links if id(link) not in identities]
        self.dropped_urls |= {link.url for link in links}
        if reason is not None:
            self.log_dropped(links, reason)

    @property
    def dropped_links(self) -> Sequence[tuple[str, Link]]:
        """The links that have been dropped with a reason so far, each after its reason."""
        return self.staged.rejected

    def log_dropped(self, links: Sequence[Link], reason: str) -> None:
        """Stage a line of scope.log for each link. For some reasons, the URI's annotations count them too."""
        self.staged.rejected += [(reason, fit_to_log(link)) for link in links]
        if reason not in REASONS or not REASONS[reason].annotation:
            return
        word = REASONS[reason].annotation + ":"
        for index, earlier in enumerate(self.annotations):
            if earlier.startswith(word) and earlier[len(word) :].isdecimal():
                self.annotations[index] = f"{word}{int(earlier[len(word) :]) + len(links)}"
                return
        self.annotate(f"{word}{len(links)}")

    def emit(self, name: str, item: Mapping[str, Any]) -> None:
        """Stage one line of `items/NAME.jsonl`."""
        self.staged.emit(name, item)

    def append(self, path: str, data: bytes) -> None:
        """Stage bytes for the end of a file in the crawl folder, such as `graph/links.v1`."""
        check_own_output(path)
        self.staged.records.append((path, bytes(memoryview(data))))

    def annotate(self, word: str) -> None:
        """Add a word to the last column of this URI's line in crawl.log."""
        word = re.sub(r"[\s,]+", "_", word)[:200]
        if word and word not in self.annotations:
            self.annotations.append(word)

    def respond(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        """Give this URI a response that was got some other way, so that `http` does not fetch it."""
        self.receive(Capture.synthetic(status, headers, body))

    def receive(self, capture: Capture) -> None:
        self._forget(_CONTENT_AND_TYPES)
        self.capture, self.status = capture, capture.status
        self.may_retry = is_transient(capture.status) or capture.truncated == "disconnect"
        self.redirect = ""
        if 300 <= self.status < 400 and self.status != 304 and (location := capture.headers.get("Location")):
            try:
                self.redirect = self.resolve(escape_bytes(location.encode("latin-1"))) or ""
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
            absolute = self.resolve(url)
        except ValueError:
            absolute = None
        if absolute is None:
            raise ValueError(f"the prerequisite {url!r} is not an http or https URL")
        self.prerequisite = Link(absolute, Hop.PREREQUISITE, data=data)
        self.finished = True

    def view(self) -> "CrawlURI":
        """A URI with this one's status and response, which nothing that happens to this one changes."""
        view = CrawlURI(self.url, self.hops, self.via, self.seed)
        if self.capture:
            view.receive(self.capture)
        view.status, view.reason, view.fetch_started = self.status, self.reason, self.fetch_started
        view.may_retry, view.custom_request = self.may_retry, self.custom_request
        return view

    def replace_text(self, text: str) -> None:
        """Show later processors this markup in `text` and `dom`."""
        self._forget(("dom",))
        self.text = text

    def forget_content(self) -> None:
        """Let go of the memory that only processors need. The log and the statistics get the type as declared."""
        self._forget(_CONTENT)
        self.content_type, self.checked_links = self.declared_type, ()

    def _forget(self, names: tuple[str, ...]) -> None:
        known = self.__dict__
        for name in names:
            if name in known:
                del known[name]
