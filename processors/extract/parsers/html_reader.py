"""Collects the references in HTML markup: those of simple tags directly, and the others from lxml's parser events.

No tree is built. That is no slower, and a tree silently loses whatever is nested too deep or follows `</html>`,
and takes quadratic time over an element's attributes.
"""

import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, cast

from lxml import etree

from toecrawl.engine.link import Hop
from toecrawl.engine.web.dom import has_too_many_names, in_a_disposable_thread
from toecrawl.processors.extract.parsers import html_attributes
from toecrawl.processors.extract.parsers.collector import MAX_DROPPED, MAX_LINKS, Source, outranks
from toecrawl.processors.extract.parsers.css import MAX_SHEET, css_references
from toecrawl.processors.extract.parsers.headers import refresh_target
from toecrawl.processors.extract.parsers.html_attributes import CSS_ATTRIBUTES, WHOLE_VALUES, Attributes, embed_rule
from toecrawl.processors.extract.parsers.html_prefilter import Piece, as_markup, prefiltered, simple_tag

MAX_REFERENCES = MAX_LINKS + MAX_DROPPED
MAX_DEPTH = 100_000
MAX_DIRECTIVES = 100
MAX_DIRECTIVE_LENGTH = 1000
# Above this size a page is read in pieces, with a look at the limits after each.
QUICK_BYTES = 65_536
PIECE_BYTES = 16_384
# The prefilter cannot be stopped halfway, and it takes out the tags that show how deep a larger page is nested.
PREFILTER_BYTES = 262_144
# Anchors and simple tags are read without the parser, up to this many, and while it is seldom needed between them.
_PIECES_WITHOUT_A_LOOK = 1000
_MAX_PARSES = 20
_LONGEST_REMEMBERED = 500

SRCDOC: Source = (None, "iframe/@srcdoc")
_ANCHOR: Source = WHOLE_VALUES["href"]["a"]
_FALLBACK: Source = (None, "#text")

_WATCHED = html_attributes.WATCHED | {"srcdoc"}
_TEXT_TAGS = frozenset({"style", "iframe", "noframes", "noembed"})
_UNFILLED = re.compile(r"\{[{%]|\$\{|<%")
_NOFOLLOW = re.compile(r"\b(?:nofollow|none)\b")
_CONDITION = re.compile(r"\s*\[if\b[^\]]*\]>", re.IGNORECASE)
# libxml2 drops a <body> tag that follows any content, but browsers use its attributes. Renamed, it gets through.
_DECORATED_BODY = re.compile(rb"<[bB](?i:ody(?=\s[^<>]*?(?:background|style)))")
_RENAMED_BODY = "toecrawl-body"
# Matches _TEXT_TAGS, <template> and _DECORATED_BODY. Spelling out the first two letters makes it twice as fast.
_NEEDS_FULL_READER = re.compile(
    rb"<[sintbSINTB][tfoeTFOE](?i:yle|rame|frames|embed|mplate|dy\s[^<>]*?(?:background|style))"
)


@dataclass(slots=True)
class Markup:
    """What one piece of markup says. `references` are unresolved and in document order."""

    references: dict[str, Source] = field(default_factory=dict)
    base: str | None = None
    robots: list[tuple[str, str]] = field(default_factory=list)
    refreshes: bool = False
    cut: str = ""


def read_markup(utf8: bytes, is_late: Callable[[], bool]) -> Markup:
    """Read by the quickest means that will miss nothing. Gives up, keeping what it has, once `is_late()`.

    Up to PREFILTER_BYTES, bytes that are not UTF-8 are read as U+FFFD.
    """
    markup = Markup()
    if len(utf8) > PREFILTER_BYTES:
        return _parse(utf8, is_late, markup)
    pieces, references = prefiltered(utf8), markup.references
    parsed_from, parses = -1, 0  # where the run of pieces that wait for the parser begins, if there is one
    for index, (href, other) in enumerate(pieces[:_PIECES_WITHOUT_A_LOOK]):
        said = None if href or len(other) > _LONGEST_REMEMBERED else _references_in(other)
        if not href and not said:
            if said is None and parsed_from < 0:
                parsed_from = index
            continue
        if parsed_from >= 0:
            if (parses := parses + 1) > _MAX_PARSES:
                break
            if _parse_pieces(pieces[parsed_from:index], is_late, markup).cut == "time":
                return markup
            parsed_from = -1
        if said:
            for reference, source in said:
                if references.setdefault(reference, source) is not source:
                    _add(references, reference, source)
        else:
            reference = href.decode("utf-8", "replace").replace("&amp;", "&")
            if references.setdefault(reference, _ANCHOR) is not _ANCHOR:
                _add(references, reference, _ANCHOR)
    rest = pieces[_PIECES_WITHOUT_A_LOOK if parsed_from < 0 else parsed_from :]
    return _parse_pieces(rest, is_late, markup) if rest else markup


@lru_cache(4096)
def _references_in(piece: bytes) -> tuple[tuple[str, Source], ...] | None:
    """The references of one tag, which the site's other pages are likely to have too. None leaves it to the parser."""
    if not piece or (piece.startswith(b"<!--") and piece.count(b"<") == 1):
        return ()
    if not (tag := simple_tag(piece.decode("utf-8", "replace"))):
        return None
    markup = _readers.quick.read_tag(*tag)
    return None if markup.base is not None or markup.robots or markup.refreshes else tuple(markup.references.items())


def _add(references: dict[str, Source], reference: str, source: Source) -> None:
    if outranks(source[0], references.setdefault(reference, source)[0]):
        references[reference] = source


def _parse_pieces(pieces: list[Piece], is_late: Callable[[], bool], markup: Markup) -> Markup:
    return _parse(as_markup(pieces).decode("utf-8", "replace").encode(), is_late, markup)


def _parse(utf8: bytes, is_late: Callable[[], bool], markup: Markup) -> Markup:
    if has_too_many_names():
        return in_a_disposable_thread(lambda: FullReader().read(utf8, is_late, markup))
    if len(utf8) <= QUICK_BYTES and not _NEEDS_FULL_READER.search(utf8):
        return _readers.quick.read(utf8, is_late, markup)
    return _readers.full.read(utf8, is_late, markup)


class QuickReader:
    """A parser target that hears only start tags and comments: enough for a small page with no text worth reading."""

    def __init__(self) -> None:
        self._begin(Markup())
        self._open_templates = 0
        # The encoding overrides any that the page declares. Without huge_tree, 10 MB of text ends the parse.
        self._parser = etree.HTMLParser(target=cast(Any, self), encoding="utf-8", huge_tree=True)

    def read(self, utf8: bytes, is_late: Callable[[], bool], earlier: Markup | None = None) -> Markup:
        """Read markup. `earlier` is what the page has said so far, and is added to."""
        markup = self._begin(earlier or Markup(), is_late)
        try:
            if utf8:
                self._parse(utf8)
        finally:
            self._begin(Markup())
        return markup

    def read_tag(self, tag: str, attributes: Attributes) -> Markup:
        markup = self._begin(Markup())
        self.start(tag, attributes)
        return markup

    def _begin(self, markup: Markup, is_late: Callable[[], bool] = lambda: False) -> Markup:
        self._markup, self._references, self._is_late = markup, markup.references, is_late
        return markup

    def start(self, tag: str, attributes: Attributes) -> None:
        if attributes:
            for name in attributes:
                if name in _WATCHED:
                    if name in WHOLE_VALUES and (source := WHOLE_VALUES[name].get(tag)):
                        if self._references.setdefault(attributes[name], source) is not source:
                            _add(self._references, attributes[name], source)
                    else:
                        self._read_attribute(tag, name, attributes)

    def comment(self, text: str) -> None:
        if "<" in text and (condition := _CONDITION.match(text)):
            self._add_markup(text[condition.end() :].removesuffix("<![endif]"), _FALLBACK)

    def close(self) -> None:
        """lxml requires this of a target."""

    def _parse(self, utf8: bytes) -> None:
        etree.fromstring(utf8, self._parser)

    def _read_attribute(self, tag: str, name: str, attributes: Attributes) -> None:
        value = attributes[name]
        if name in CSS_ATTRIBUTES:
            if "(" in value:
                self._add_css(value, f"{tag}/@{name}")
        elif rule := embed_rule(tag, name):
            if references := rule(value, attributes):
                self._add_embeds(references, f"{tag}/@{name}")
            elif tag == "meta" and name == "content" and not self._open_templates:
                self._read_meta(value, attributes)
        elif name == "href":
            if tag == "link" and (hop := html_attributes.link_hop(attributes)):
                _add(self._references, html_attributes.link_reference(value, attributes), (hop, "link/@href"))
            elif tag == "base" and self._markup.base is None and not self._open_templates:
                self._markup.base = value
        elif name == "srcdoc" and tag == "iframe":
            self._add_markup(value, SRCDOC)

    def _read_meta(self, content: str, attributes: Attributes) -> None:
        if attributes.get("http-equiv", "").strip().lower() == "refresh" and (target := refresh_target(content)):
            _add(self._references, target, (Hop.LINK if self._markup.refreshes else Hop.REDIRECT, "meta/@content"))
            self._markup.refreshes = True
        if "name" in attributes and _NOFOLLOW.search(content := content[:MAX_DIRECTIVE_LENGTH].lower()):
            directive, known = (attributes["name"].strip().lower(), content), self._markup.robots
            if len(known) < MAX_DIRECTIVES and directive not in known:
                known.append(directive)

    def _add_markup(self, text: str, source: Source) -> None:
        if "<" in text:
            _add(self._references, text, source)

    def _add_css(self, text: str, context: str) -> None:
        self._add_embeds(css_references(text, self._is_late), context)
        if len(text) > MAX_SHEET:
            self._markup.cut = self._markup.cut or "size"

    def _add_embeds(self, references: Iterable[str], context: str) -> None:
        source = (Hop.EMBED, context)
        for count, reference in enumerate(references, 1):
            _add(self._references, reference, source)
            if count % 1000 == 0 and self._reached_a_limit():
                return

    def _reached_a_limit(self) -> bool:
        if len(self._references) > MAX_REFERENCES:
            self._markup.cut = "links"
        elif self._is_late():
            self._markup.cut = "time"
        return self._markup.cut not in ("", "size")


class FullReader(QuickReader):
    """A reader that also hears text and end tags, and reads in pieces, so that it can stop at a limit."""

    def __init__(self) -> None:
        self._depth = 0
        self._wants_text = False
        self._text: list[str] = []
        self.data = self._text.append
        super().__init__()

    def start(self, tag: str, attributes: Attributes) -> None:
        self._depth += 1
        if tag in _TEXT_TAGS:
            self._text.clear()
            self._wants_text = True
        elif tag == "template":
            self._open_templates += 1
        if attributes and not _WATCHED.isdisjoint(attributes):
            if self._open_templates:
                attributes = {name: value for name, value in attributes.items() if not _UNFILLED.search(value)}
            QuickReader.start(self, "body" if tag == _RENAMED_BODY else tag, attributes)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if self._wants_text:
            self._wants_text = False
            if tag == "style":
                self._add_css("".join(self._text), "style/#text")
            else:
                self._add_markup("".join(self._text), _FALLBACK)
        elif tag == "template":
            self._open_templates -= 1

    def _parse(self, utf8: bytes) -> None:
        utf8 = _DECORATED_BODY.sub(f"<{_RENAMED_BODY}".encode(), utf8)
        try:
            for offset in range(0, len(utf8), PIECE_BYTES):
                # The parser searches all open elements for each stray end tag, so depth bounds the time of a piece.
                if self._depth > MAX_DEPTH:
                    self._markup.cut = "nesting"
                if offset and self._reached_a_limit():
                    break
                self._parser.feed(utf8[offset : offset + PIECE_BYTES])
                if not self._wants_text:
                    self._text.clear()
        finally:
            self._parser.close()
            self._text.clear()
            self._depth, self._open_templates, self._wants_text = 0, 0, False


class _Readers(threading.local):
    """The readers of one thread. Making a parser takes a tenth as long as reading a page, so they are kept."""

    def __init__(self) -> None:
        self.quick = QuickReader()
        self.full = FullReader()


_readers = _Readers()
