"""Everything that a browser would load or follow from a page's markup and styles."""

from toecrawl.engine.dropped import INVALID, TRIMMED
from toecrawl.engine.link import Hop
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import (
    MAX_REFERENCE_CHARACTERS,
    Collector,
    PageLinks,
    resolved,
    seconds_for,
)
from toecrawl.processors.extract.parsers.html_reader import MAX_INNER_LEVELS, SRCDOC, Markup, read_markup
from toecrawl.processors.extract.parsers.modules import MAPPED_FOLDERS, read_import_maps, take_needs
from toecrawl.processors.extract.parsers.pagers import next_pages
from toecrawl.processors.extract.parsers.xml_scanner import style_sheet_references

MAX_BYTES = 64 * 2**20


def find_html_links(utf8: bytes, url: str, charset: str = "utf-8", seconds: float | None = None) -> PageLinks:
    """The links of the page at `url`. `charset` is the one it was sent in, which its queries are encoded in."""
    search = _Search(url, seconds or seconds_for(min(len(utf8), MAX_BYTES)))
    if utf8.startswith(b"<?xml") and utf8.find(b"<?xml-stylesheet", 0, 4096) >= 0:
        search.take(style_sheet_references(utf8[:4096].decode(errors="replace")), url, charset)
    markup = read_markup(utf8[:MAX_BYTES], search.is_late)
    search.resolve(markup, url, charset)
    found = search.found()
    found.robots, found.cut = markup.robots, "size" if len(utf8) > MAX_BYTES else found.cut
    return found


def declared_base(href: str, fallback: str, charset: str) -> str:
    """What `<base href>` makes the base. Raises ValueError if it is no URL."""
    if len(href) > MAX_REFERENCE_CHARACTERS or href.lstrip(TRIMMED).lower().startswith(("data:", "javascript:")):
        return fallback
    # A base of another scheme, such as file:, leads a browser's relative links away from the web too.
    url = Base(fallback, charset).resolve(href) or href
    Base(url)
    return url


class _Search(Collector):
    def __init__(self, url: str, seconds: float) -> None:
        super().__init__(seconds)
        self._url, self._level = url, 0

    def resolve(self, markup: Markup, base_url: str, charset: str) -> None:
        self.cut = self.cut or markup.cut
        if markup.base is not None:
            try:
                base_url = declared_base(markup.base, base_url, charset)
            except ValueError:
                self.drop(INVALID, markup.base, Hop.LINK)
        self.take(markup.references.items(), base_url, charset, self._url)
        if markup.needs or markup.import_maps:
            self._take_needs(markup, base_url)
        if markup.pages:
            base = Base(base_url, charset)
            named = ((resolved(base, href), page) for href, page in markup.pages.items() if not self.is_late())
            self.next_pages |= next_pages(self._url, named) - {self._url}

    def _take_needs(self, markup: Markup, base_url: str) -> None:
        mapped, folders = read_import_maps(markup.import_maps, base_url)
        self.take_all(mapped, (Hop.EMBED, "importmap"), base_url)
        take_needs(self, markup.needs, base_url, base_url, folders)
        for link in self.links.values() if folders else ():
            if link.context in ("importmap", "script/@src", "link/@href") and link.hop is Hop.EMBED and not link.data:
                link.data = {MAPPED_FOLDERS: folders}

    def _take_markup(self, text: str, context: str, base_url: str, charset: str) -> None:
        if self._level >= MAX_INNER_LEVELS:
            self.cut = self.cut or "nesting"
        elif not self.is_late():
            markup = read_markup(text.encode(), self.is_late)
            for reference, (hop, where) in markup.references.items():
                if hop is Hop.REDIRECT:
                    markup.references[reference] = Hop.LINK, where
            if context == SRCDOC[1]:
                charset = "utf-8"
            else:
                markup.base = None
            self._level += 1
            self.resolve(markup, base_url, charset)
            self._level -= 1
