"""Everything that a browser would load or follow from a page's markup and styles."""

import time
from dataclasses import dataclass, field, replace

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.urls import Base
from toecrawl.processors.extract.html_reader import MAX_REFERENCES, SRCDOC, Markup, outranks, read_markup

MAX_BYTES = 64 * 2**20
MAX_LINKS = MAX_REFERENCES
# Of all of a page's links together: a long base would otherwise be copied into each.
MAX_LINK_CHARACTERS = 32 * 2**20
MAX_REFERENCE_CHARACTERS = 16_384
# Markup within markup: srcdoc, fallback text and conditional comments.
MAX_INNER_LEVELS = 8
# Processor time, which other work on the machine does not use up. Real pages need a few hundredths of this.
MAX_SECONDS = 2.0
MAX_SECONDS_PER_BYTE = 0.5e-6
MAX_INVALID = 20

_SHORT = 256
_TRIMMED = "".join(map(chr, range(0x21)))


@dataclass(slots=True)
class PageLinks:
    """`links` has each URL once, in document order. `invalid` is a sample of the references that are no URL.

    `robots` has the lower-cased name and content of each `<meta>` that says `nofollow` or `none`.
    `cut` names the limit that ended the search early, if one did: `size`, `links`, `nesting` or `time`.
    """

    links: list[Link] = field(default_factory=list)
    robots: list[tuple[str, str]] = field(default_factory=list)
    invalid: list[str] = field(default_factory=list)
    cut: str = ""


def find_html_links(utf8: bytes, url: str, charset: str = "utf-8", seconds: float | None = None) -> PageLinks:
    """The links of the page at `url`. `charset` is the one it was sent in, which its queries are encoded in."""
    search = _Search(seconds or MAX_SECONDS + min(len(utf8), MAX_BYTES) * MAX_SECONDS_PER_BYTE)
    markup = read_markup(utf8[:MAX_BYTES], search.is_late)
    search.resolve(markup, url, url, charset, level=0)
    cut = "size" if len(utf8) > MAX_BYTES else search.cut
    return PageLinks(list(search.links.values()), markup.robots, search.invalid, cut)


class _Search:
    """The links of one page so far, and what is left of its limits."""

    def __init__(self, seconds: float) -> None:
        self.links: dict[str, Link] = {}
        self.invalid: list[str] = []
        self.cut = ""
        self._characters = 0
        self._seconds = seconds
        self._started = time.thread_time()

    def is_late(self) -> bool:
        if time.thread_time() - self._started > self._seconds:
            self.cut = "time"
        return self.cut == "time"

    def resolve(self, markup: Markup, page_url: str, base_url: str, charset: str, level: int) -> None:
        self.cut = self.cut or markup.cut
        if markup.base is not None:
            base_url = self._declared_base(markup.base, base_url, charset)
        resolve, links = Base(base_url, charset).resolve, self.links
        cheap_length = _SHORT - len(base_url)
        for reference, (hop, context) in markup.references.items():
            if hop is None:
                self._resolve_inner(reference, (hop, context) == SRCDOC, page_url, base_url, charset, level + 1)
                continue
            # Few references start with one of the characters up to "#", so few pay for a closer look.
            if reference < "$" and _is_blank(reference) and (hop is Hop.EMBED or base_url == page_url):
                continue
            if len(reference) > cheap_length and not self._is_affordable(reference):
                continue
            try:
                url = resolve(reference)
            except ValueError:
                self._note_invalid(reference)
                continue
            if url is None:
                continue
            if level and hop is Hop.REDIRECT:
                hop = Hop.LINK
            self._characters += len(url)
            if url in links:
                if outranks(hop, links[url].hop):
                    links[url] = Link(url, hop, context)
            elif len(links) < MAX_LINKS and self._characters <= MAX_LINK_CHARACTERS:
                links[url] = Link(url, hop, context)
            else:
                self.cut = self.cut or "links"
                return

    def _resolve_inner(self, text: str, is_srcdoc: bool, page_url: str, base: str, charset: str, level: int) -> None:
        if level > MAX_INNER_LEVELS:
            self.cut = self.cut or "nesting"
        elif not self.is_late():
            markup = read_markup(text.encode(), self.is_late)
            if is_srcdoc:
                self.resolve(markup, page_url, base, "utf-8", level)
            else:
                self.resolve(replace(markup, base=None), page_url, base, charset, level)

    def _declared_base(self, href: str, fallback: str, charset: str) -> str:
        if len(href) > MAX_REFERENCE_CHARACTERS or href.lstrip(_TRIMMED).lower().startswith(("data:", "javascript:")):
            return fallback
        try:
            # A base of another scheme, such as file:, leads a browser's relative links away from the web too.
            url = Base(fallback, charset).resolve(href) or href
            Base(url)
        except ValueError:
            self._note_invalid(href)
            return fallback
        return url

    def _is_affordable(self, reference: str) -> bool:
        """For a long reference or base: a long international host name takes quadratic time at every use."""
        if reference.lstrip(_TRIMMED)[:11].lower().startswith(("data:", "javascript:")):
            return False
        if len(reference) > MAX_REFERENCE_CHARACTERS:
            self._note_invalid(reference)
            return False
        return not self.is_late()

    def _note_invalid(self, reference: str) -> None:
        if len(self.invalid) < MAX_INVALID:
            self.invalid.append(reference[:_SHORT])


def _is_blank(reference: str) -> bool:
    """Nothing, or only a fragment. That loads nothing, and leaves the page only if a base points elsewhere."""
    return reference.lstrip(_TRIMMED)[:1] in ("", "#")
