"""The URLs in sitemaps, sitemap indexes, RSS and Atom, read as a stream."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from urllib.parse import urljoin

import webencodings

from toecrawl.engine.dropped import INVALID, PAGE_OUT_OF_SCOPE
from toecrawl.engine.link import Hop
from toecrawl.engine.web.charset import sniff_charset
from toecrawl.engine.web.codings import decode_content
from toecrawl.engine.web.mime import HEAD_BYTES, LISTING_ROOTS, leading_text, xml_root
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers import collector as collecting
from toecrawl.processors.extract.parsers.collector import Collector, PageLinks, Source, resolved
from toecrawl.processors.extract.parsers.xml_scanner import MAX_TOKEN, Tag, scan, style_sheet_references

# The protocol allows 50 MiB and 50,000 pages, to which come their images.
MAX_BYTES = 100 << 20
MAX_LINKS = 200_000
MAX_SECONDS = collecting.seconds_for(50 << 20)
_PIECE = 65_536

_ENTRIES = ("url", "sitemap", "item", "entry")
_EMBEDDED_TEXT = ("thumbnail_loc", "content_loc", "icon", "logo")
_EMBEDDING_ATTRIBUTES = {
    "enclosure": ("url", "rdf:resource"),
    "content": ("url", "src"),
    "thumbnail": ("url",),
    "image": ("href",),
}
_DATES = ("lastmod", "updated", "pubdate", "published", "date")
_NAMES = (*_DATES, *LISTING_ROOTS, *_ENTRIES, *_EMBEDDED_TEXT, *_EMBEDDING_ATTRIBUTES, "loc", "link", "guid")
_PAGE_RELATIONS = ("next", "prev", "previous", "prev-archive", "next-archive")
_MAX_PAGES = 10
_FOLLOWED_RELATIONS = frozenset(
    {"alternate", "related", "replies", "first", "last", "next", "prev", "previous", "prev-archive", "next-archive"}
)
_ABSOLUTE = re.compile(r"https?://", re.IGNORECASE)
_LINE = re.compile(r"\S[^\r\n]*+")
_ENTITY = re.compile(r"&[\w.:-]++;")

Reference = tuple[str, Source]
UrlTest = Callable[[str], bool]


class ListedDates(dict[str, str]):
    """In `curi.results`: when a sitemap or feed says that each of its URLs last changed, as it is written there."""


@dataclass(slots=True)
class _ListingEntry:
    """The references of one page, or of the feed itself."""

    name: str = ""
    base: str = ""
    page: str = ""
    date: str = ""
    references: list[Reference] = field(default_factory=list)


def find_listed_links(
    content: Iterable[bytes],
    url: str,
    content_type: str = "",
    seconds: float | None = None,
    *,
    is_named: bool = False,
    wants: UrlTest | None = None,
    dates: ListedDates | None = None,
) -> PageLinks | None:
    """The links of a sitemap or feed, or None if it is neither. Plain text counts only if it `is_named` as a sitemap.

    An entry's images are dropped unless `wants` its page. Its date is added to `dates`.
    """
    collector = Collector(seconds or MAX_SECONDS, MAX_LINKS)
    pieces = _limited(decode_content(content, "gzip"), collector)  # it passes over what has no gzip header
    head = b""
    while len(head) < HEAD_BYTES and (piece := next(pieces, None)):
        head += piece
    start = leading_text(head)
    root, root_offset = xml_root(start)
    if root not in LISTING_ROOTS and is_named and (late_root := re.search(r"<(urlset|sitemapindex)[\s>]", start)):
        root = late_root[1]  # after a script's warning, say
    if root not in LISTING_ROOTS and not (is_named and not root and re.search(r"(?im)^\s{0,80}https?://", start)):
        return None
    charset = sniff_charset(head, content_type, kind="xml")
    # Python's codec for GBK is narrower than browsers'.
    decoder = webencodings.IncrementalDecoder("gb18030" if charset == "gbk" else charset)
    text = (decoder.decode(piece, not piece) for piece in chain([head], pieces, [b""]))
    pages: list[str] = []
    if root:
        collector.take(style_sheet_references(start), url, charset)
        entries = _entries(scan(text, _NAMES), root, collector, pages)
        references = _xml_references(entries, Base(url, charset), wants, collector, dates)
        if "<!ENTITY" in start[:root_offset]:
            references = _without_entities(references, collector)
    else:
        references = _text_references(text, collector)
    collector.take(references, url, charset)
    collector.next_pages = {collecting.resolved(Base(url, charset), page) for page in pages}
    return collector.found()


def _limited(chunks: Iterable[bytes], collector: Collector) -> Iterator[bytes]:
    left = MAX_BYTES
    for chunk in chunks:
        for start in range(0, len(chunk), _PIECE):
            if left <= 0 or collector.is_late():
                collector.cut = collector.cut or "size"
                return
            piece = chunk[start : start + _PIECE]
            left -= len(piece)
            yield piece


def _text_references(pieces: Iterable[str], collector: Collector) -> Iterator[Reference]:
    held = ""
    for piece in chain(pieces, [None]):
        if piece is None and collector.cut:
            return
        text = held + ("\n" if piece is None else piece)
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        held = text[end:].lstrip()[:MAX_TOKEN]
        for line in _LINE.findall(text, 0, end):
            if _ABSOLUTE.match(line):
                yield line.rstrip(), (Hop.LINK, "sitemap")
            elif not line.startswith("#"):
                collector.drop(INVALID, line, Hop.LINK)


def _without_entities(references: Iterable[Reference], collector: Collector) -> Iterator[Reference]:
    """Drop the references that use an entity. A DTD's entities are never expanded, so those URLs are not known."""
    for reference, source in references:
        if _ENTITY.search(reference):
            collector.drop(INVALID, reference, source[0] or Hop.LINK)
        else:
            yield reference, source


def _xml_references(
    entries: Iterable[_ListingEntry], base: Base, wants: UrlTest | None, collector: Collector, dates: ListedDates | None
) -> Iterator[Reference]:
    """The references of an XML listing. Embeds come last, so that it is not the pages that a limit cuts off."""
    embeds: list[Reference] = []
    for entry in entries:
        if dates is not None and entry.date and len(dates) < MAX_LINKS and (dated := resolved(base, entry.page)):
            dates[dated] = entry.date
        for reference, source in entry.references:
            if source[0] is not Hop.EMBED:
                yield reference, source
            elif collector.is_late():
                break
            elif wants and (page := resolved(base, entry.page)) and not wants(page):
                collector.drop(PAGE_OUT_OF_SCOPE, resolved(base, reference) or reference, Hop.EMBED)
            elif len(embeds) < 2 * MAX_LINKS:
                embeds.append((reference, source))
            else:
                collector.cut = collector.cut or "links"
    yield from embeds


def _entries(tags: Iterable[Tag], root: str, collector: Collector, pages: list[str]) -> Iterator[_ListingEntry]:
    is_sitemap = root in ("urlset", "sitemapindex")
    entry_names = ("url", "sitemap") if is_sitemap else ("item", "entry")
    entry, root_base, previous, is_closed = _ListingEntry(), "", "", False
    for tag in tags:
        if tag.name == root:
            is_closed = tag.is_end or tag.raw_attributes.endswith("/")
            entry.base = root_base = _based("", tag, "")
        elif tag.name in entry_names:
            yield entry
            entry = _ListingEntry(base=root_base) if tag.is_end else _ListingEntry(tag.name, _based(root_base, tag, ""))
        elif tag.name in _DATES:
            if entry.name and not tag.is_end and (not entry.date or tag.name in _DATES[:2]):
                entry.date = tag.text.strip()[:60]
        elif not tag.is_end:
            reference, hop = _in_a_sitemap(tag, root, entry, previous) if is_sitemap else _in_a_feed(tag)
            if reference:
                reference = _based(entry.base, tag, reference)
                entry.references.append((reference, (hop, f"{entry.name or root}/{tag.name}")))
                if not entry.name and tag.attributes.get("rel") in _PAGE_RELATIONS and len(pages) < _MAX_PAGES:
                    pages.append(reference)
                if hop is not Hop.EMBED and (not entry.page or tag.name == "loc"):
                    entry.page = reference
                if len(entry.references) >= 1000:
                    yield entry
                    entry = _ListingEntry(entry.name, entry.base, entry.page)
        previous = ("/" if tag.is_end else "") + tag.name
    yield entry
    if not is_closed:
        collector.cut = collector.cut or "malformed"


def _based(base: str, tag: Tag, reference: str) -> str:
    """Applies xml:base."""
    own = tag.attributes.get("xml:base", "") if "xml:base" in tag.raw_attributes else ""
    if not (base or own) or len(base) + len(own) > collecting.MAX_REFERENCE_CHARACTERS:
        return reference
    try:
        return urljoin(urljoin(base, own), reference)
    except ValueError:
        return reference


def _in_a_sitemap(tag: Tag, root: str, entry: _ListingEntry, previous: str) -> tuple[str, Hop]:
    if tag.name != "loc":
        return _in_a_feed(tag)
    if previous == "image" or tag.prefix == "image":
        return tag.text, Hop.EMBED
    return tag.text, Hop.MANIFEST if root == "sitemapindex" or entry.name == "sitemap" else Hop.LINK


def _in_a_feed(tag: Tag) -> tuple[str, Hop]:
    """The reference in a feed's tag, and its hop. The reference is empty if the tag holds none."""
    if tag.name in _EMBEDDED_TEXT or tag.name == "url":
        return tag.text, Hop.EMBED
    attributes = tag.attributes
    if tag.name == "link":
        relation = attributes.get("rel", "alternate").strip().lower()
        if relation == "enclosure":
            return attributes.get("href", ""), Hop.EMBED
        return (attributes.get("href") or tag.text) if relation in _FOLLOWED_RELATIONS else "", Hop.LINK
    if tag.name == "guid":
        is_link = attributes.get("ispermalink", "").strip().lower() != "false" and _ABSOLUTE.match(tag.text)
        return tag.text if is_link else "", Hop.LINK
    names = _EMBEDDING_ATTRIBUTES.get(tag.name, ())
    return next((attributes[name] for name in names if name in attributes), ""), Hop.EMBED
