"""Turns the references of one document into links, within limits, and keeps account of those that it cannot."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from toecrawl.engine import dropped as reasons
from toecrawl.engine.dropped import MAX_URL_LENGTH, TRIMMED, Dropped, dropped, is_within_the_page
from toecrawl.engine.link import Hop, Link
from toecrawl.engine.web.mime import CSS, EXPECTED, INHERITED_CHARSET, WEB_MANIFEST
from toecrawl.engine.web.urls import Base, without_userinfo

MAX_LINKS = 100_000
MAX_DROPPED = 100_000
# Of all of a page's links together: a long base would otherwise be copied into each.
MAX_LINK_CHARACTERS = 32 * 2**20
MAX_REFERENCE_CHARACTERS = 16_384
# Processor time, which other work on the machine does not use up. Real pages need a few hundredths of this.
MAX_SECONDS = 2.0
MAX_SECONDS_PER_BYTE = 0.5e-6

# The hop and the context of a reference. With no hop it is not a reference but more markup, to be read in its turn.
Source = tuple[Hop | None, str]

_SHORT = 256
_ASSUMED_CHARSETS = ("utf-8", "windows-1252")
_STRENGTH = {None: 0, Hop.SPECULATIVE: 1, Hop.LINK: 2, Hop.EMBED: 3, Hop.MANIFEST: 4, Hop.REDIRECT: 5}


class Sheet(str):
    """A reference to a style sheet, which is read as one whatever it is served as."""


class WebManifest(str):
    """A reference to a web app manifest."""


_EXPECTED_TYPES: dict[type, str] = {Sheet: CSS, WebManifest: WEB_MANIFEST}


@dataclass(slots=True)
class PageLinks:
    """`links` has each URL once, in document order. `dropped` are the references that gave none, with the reasons.

    `robots` has the lower-cased name and content of each `<meta>` that says `nofollow` or `none`.
    `cut` says what ended the search early, if anything did, such as `size`, `links`, `nesting` or `time`.
    """

    links: list[Link] = field(default_factory=list)
    robots: list[tuple[str, str]] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    cut: str = ""
    next_pages: set[str] = field(default_factory=set)


def outranks(hop: Hop | None, other: Hop | None) -> bool:
    """Whether `hop` wins over `other` as the way to one URL: an embed counts before a link, a redirect before both."""
    return _STRENGTH[hop] > _STRENGTH[other]


def seconds_for(length: int) -> float:
    return MAX_SECONDS + length * MAX_SECONDS_PER_BYTE


def resolved(base: Base, reference: str, max_length: int = MAX_URL_LENGTH) -> str:
    """The reference's http(s) URL. Empty if it gives none, or is itself empty or too long."""
    try:
        return (0 < len(reference) <= max_length and base.resolve(reference)) or ""
    except ValueError:
        return ""


class Collector:
    """Resolves references into links. Use it in the thread that made it: it counts that thread's time."""

    def __init__(self, seconds: float, max_links: int | None = None) -> None:
        self.links: dict[str, Link] = {}
        self.cut = ""
        self.next_pages: set[str] = set()
        self._dropped: dict[str, Dropped] = {}
        self._max_links = max_links or MAX_LINKS
        self._characters = 0
        self._deadline = time.thread_time() + seconds
        # A thread's time takes a system call to read, and cannot be up before as much real time has passed.
        self._in_time_until = time.monotonic() + seconds
        self._grace = seconds / 2

    def found(self) -> PageLinks:
        return PageLinks(list(self.links.values()), [], list(self._dropped.values()), self.cut, self.next_pages)

    def is_late(self) -> bool:
        if time.monotonic() > self._in_time_until and time.thread_time() > self._deadline:
            self.cut = "time"
        return self.cut == "time"

    def _is_overdue(self) -> bool:
        """Whether the grace period is over too. What was read in time is still worth resolving for a little longer."""
        return time.thread_time() > self._deadline + self._grace and self.is_late()

    def is_full(self) -> bool:
        """Whether to stop reading. Past the limit on links, more are still read to be logged, up to a second limit."""
        is_logged_out = len(self._dropped) >= MAX_DROPPED and len(self.links) >= self._max_links
        if is_full := is_logged_out or self._characters > 2 * MAX_LINK_CHARACTERS:
            self.cut = self.cut or "links"
        return is_full

    def drop(self, reason: str, reference: str, hop: Hop) -> None:
        if len(self._dropped) < MAX_DROPPED:
            entry = dropped(reason, reference, hop)
            self._dropped.setdefault(entry[1].url, entry)
        else:
            self.cut = self.cut or "links"

    def take_all(self, references: Iterable[str], source: Source, base_url: str, charset: str = "utf-8") -> None:
        self.take(((reference, source) for reference in references), base_url, charset)

    def take(
        self, references: Iterable[tuple[str, Source]], base_url: str, charset: str = "utf-8", page_url: str = ""
    ) -> None:
        """Add references as links. `page_url` is given where the base may differ. The loop runs for every link."""
        resolve, links, max_links = Base(base_url, charset).resolve, self.links, self._max_links
        cheap_length, is_at_home = _SHORT - len(base_url), page_url in ("", base_url)
        for count, (reference, (hop, context)) in enumerate(references, 1):
            if not count & 1023 and (self.is_full() or self._is_overdue()):
                return
            if hop is None:
                self._take_markup(reference, context, base_url, charset)
                continue
            # Few references start with one of the characters up to "#", so few pay for a closer look.
            if reference < "$" and _is_blank(reference) and (is_at_home or hop is Hop.EMBED):
                continue
            if len(reference) > cheap_length and not self._is_affordable(reference, hop):
                continue
            try:
                url = resolve(reference)
            except ValueError:
                url = ""
            if not url:
                if not is_within_the_page(reference):
                    self.drop(reasons.SCHEME if url is None else reasons.INVALID, reference, hop)
                continue
            if "@" in url:
                url = without_userinfo(url)
            self._characters += len(url)
            if len(url) > MAX_URL_LENGTH:
                self.drop(reasons.TOO_LONG, url, hop)
                continue
            if url not in links:
                if len(links) >= max_links or self._characters > MAX_LINK_CHARACTERS:
                    self.cut = self.cut or "links"
                    self.drop(reasons.MAX_LINKS, url, hop)
                    continue
                links[url] = Link(url, hop, context)
            elif outranks(hop, links[url].hop):
                links[url] = Link(url, hop, context)
            if type(reference) in _EXPECTED_TYPES:
                inherited = {} if charset in _ASSUMED_CHARSETS else {INHERITED_CHARSET: charset}
                links[url].data = {EXPECTED: _EXPECTED_TYPES[type(reference)], **inherited}

    def _take_markup(self, text: str, context: str, base_url: str, charset: str) -> None:
        """Read a reference that holds markup. Only a subclass that has such references implements this."""
        raise NotImplementedError

    def _is_affordable(self, reference: str, hop: Hop) -> bool:
        """Whether to resolve a long reference or base: a long international host takes quadratic time at every use."""
        if is_within_the_page(reference):
            return False
        if len(reference) > MAX_REFERENCE_CHARACTERS:
            self.drop(reasons.TOO_LONG, reference, hop)
            return False
        return not self.is_late()


def collect(references: Iterable[tuple[str, Source]], base_url: str, seconds: float | None = None) -> PageLinks:
    """The links of a few references that need no limits of their own."""
    collector = Collector(seconds or seconds_for(0))
    collector.take(references, base_url)
    return collector.found()


def _is_blank(reference: str) -> bool:
    """Whether it is empty or only a fragment. That loads nothing, and leaves the page only by a base elsewhere."""
    return reference.lstrip(TRIMMED)[:1] in ("", "#")
