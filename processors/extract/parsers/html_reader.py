"""Collects the references in HTML markup from its tokens, in document order."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from toecrawl.engine.dropped import is_within_the_page
from toecrawl.engine.link import Hop
from toecrawl.processors.extract.parsers import html_attributes
from toecrawl.processors.extract.parsers.collector import MAX_DROPPED, MAX_LINKS, Source, outranks
from toecrawl.processors.extract.parsers.css import MAX_SHEET, css_references
from toecrawl.processors.extract.parsers.headers import refresh_target
from toecrawl.processors.extract.parsers.html_attributes import CSS_ATTRIBUTES, WHOLE_VALUES, Attributes, embed_rule
from toecrawl.processors.extract.parsers.modules import Need, may_have_needs, script_needs
from toecrawl.processors.extract.parsers.pagers import PAGE_RELATIONS, TURNS, page_named

try:
    from toecrawl.processors.extract.parsers.html_tokens import tokenize
except ModuleNotFoundError:
    from toecrawl.processors.extract.parsers.html_tokens_lxml import tokenize

MAX_REFERENCES = MAX_LINKS + MAX_DROPPED
MAX_TEXT = 12 << 20
"""The most characters of one element whose text is read."""
MAX_VALUE = 128 << 10
"""The most characters of an attribute that is searched for references, other than `style` and `srcdoc`."""
MAX_DIRECTIVES = 100
MAX_PAGER_LINKS = 1000
_LABEL_PARTS = 12
_SCRIPT_PARTS = 1000
MAX_DIRECTIVE_LENGTH = 1000
MAX_INNER_LEVELS = 8
"""Markup within markup: srcdoc, fallback text and conditional comments."""

SRCDOC: Source = (None, "iframe/@srcdoc")
_ANCHOR: Source = WHOLE_VALUES["href"]["a"]
_FALLBACK: Source = (None, "#text")

_WATCHED = html_attributes.WATCHED | {"srcdoc", "rel"}
_WITH_FALLBACK = frozenset({"iframe", "noframes", "noembed"})
_RAW_TEXT = _WITH_FALLBACK | {"style", "script", "title", "textarea", "xmp", "plaintext"}
# The tokenizer takes what follows <noscript>, or XHTML's <script/>, for text. We want its links, so that text is read
# as markup, with any further such tags renamed to ones that the tokenizer does not know.
_HIDING = "hiding"
_HIDES_MARKUP = re.compile(
    rf"<(?=noscript[\s/>]|(?:{'|'.join(_RAW_TEXT)})(?:\s[^<>]{{0,4000}})?/>)", re.IGNORECASE | re.ASCII
)
_RENAMED = "toecrawl-"
_RENAMED_AT_ONCE = 256 << 10
_RENAMED_TAGS = frozenset(_RENAMED + tag for tag in _RAW_TEXT)
_NOTED_TAGS = _RAW_TEXT | _RENAMED_TAGS | {"noscript", "template"}
_UNFILLED = re.compile(r"\{[{%]|\$\{|<%")
_NOFOLLOW = re.compile(r"\b(?:nofollow|none)\b")
_CONDITION = re.compile(r"\s*\[if\b[^\]]*\]>", re.IGNORECASE)


@dataclass(slots=True)
class Markup:
    """What one piece of markup says. `references` are unresolved and in document order."""

    references: dict[str, Source] = field(default_factory=dict)
    base: str | None = None
    robots: list[tuple[str, str]] = field(default_factory=list)
    refreshes: bool = False
    needs: list[Need] = field(default_factory=list)
    """What its inline scripts load."""
    import_maps: list[str] = field(default_factory=list)
    pages: dict[str, int] = field(default_factory=dict)
    """The references that may turn a list's pages, each with the number that it names."""
    cut: str = ""


def read_markup(utf8: bytes, is_late: Callable[[], bool]) -> Markup:
    """What the markup says. Gives up, keeping what it has, once `is_late()`."""
    markup = Markup()
    _Reader(markup, is_late).read(utf8)
    return markup


def _add(references: dict[str, Source], reference: str, source: Source) -> None:
    if outranks(source[0], references.setdefault(reference, source)[0]):
        references[reference] = source


def _context(tag: str, attribute: str) -> str:
    """Each link's context is archived, so a long name is cut."""
    return f"{tag[:100]}/@{attribute}"


class _Reader:
    """The tokenizer's handler. Its `handle_` methods run for every token of every page."""

    def __init__(self, markup: Markup, is_late: Callable[[], bool], level: int = 0, open_templates: int = 0) -> None:
        self._markup, self._references, self._is_late = markup, markup.references, is_late
        self._level, self._open_templates = level, open_templates
        self._text_of = ""  # the raw text element that is open, or _HIDING
        self._text: list[str] = []
        self._last_attributes: tuple[object, Attributes] = None, {}
        self._anchor: tuple[str, list[tuple[str, str]]] | None = None  # the open <a>: its href and attributes
        self._script_attributes: list[tuple[str, str]] = []
        self.handle_data = self._text.append

    def read(self, utf8: bytes) -> None:
        tokenize(utf8, self)
        if self._text_of:
            self._end_text()

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str]]) -> None:
        if tag in _NOTED_TAGS:
            tag = self._open(tag)
            if tag == "script":
                self._script_attributes = attributes
        if not attributes:
            return
        if self._open_templates:
            attributes = [(name, value) for name, value in attributes if not _UNFILLED.search(value)]
        for name, value in attributes:
            if name in _WATCHED:
                if name == "href" and tag == "a":
                    if self._references.setdefault(value, _ANCHOR) is not _ANCHOR:
                        _add(self._references, value, _ANCHOR)
                    self._anchor = value, attributes
                    self._text.clear()
                elif name in CSS_ATTRIBUTES:
                    if "(" in value:
                        self._add_css(value, _context(tag, name))
                elif name in WHOLE_VALUES and tag in WHOLE_VALUES[name]:
                    _add(self._references, value, WHOLE_VALUES[name][tag])
                    if self._anchor and tag == "img":
                        self._text.append(dict(attributes).get("alt") or "")
                elif name == "rel":
                    self._read_relation(value, attributes)
                elif name != "srcdoc":
                    self._read_attribute(tag, name, self._by_name(attributes, value))
                elif tag == "iframe":
                    self._add_markup(value, SRCDOC)

    def handle_startendtag(self, tag: str, attributes: list[tuple[str, str]]) -> None:
        self.handle_starttag(tag, attributes)
        if tag in _RAW_TEXT:
            self._text_of = _HIDING
        elif tag == "template":
            self._open_templates -= 1

    def handle_endtag(self, tag: str) -> None:
        if self._text_of:
            self._end_text()
        if tag == "a" and self._anchor:
            href, attributes = self._anchor
            self._anchor = None
            if len(self._text) < _LABEL_PARTS and (page := page_named("".join(self._text), attributes)) is not None:
                self._add_page(href, page)
        elif tag == "template" and self._open_templates:
            self._open_templates -= 1

    def handle_comment(self, text: str) -> None:
        if "<" in text and (condition := _CONDITION.match(text)):
            self._add_markup(text[condition.end() :].removesuffix("<![endif]"), _FALLBACK)

    def handle_decl(self, text: str) -> None:
        """A doctype or processing instruction holds no link."""

    handle_pi = handle_decl

    def raw_text_element(self) -> str:
        if self._text_of == _HIDING:
            self._end_text()
        return self._text_of

    def cut_short(self, limit: str) -> None:
        self._markup.cut = self._markup.cut or limit

    def piece_read(self) -> bool:
        if not self._text_of:
            del self._text[_LABEL_PARTS if self._anchor else 0 :]
        return not self._reached_a_limit()

    def _open(self, tag: str) -> str:
        """Note an element that changes how its content is read. Returns its real name."""
        if tag == "template":
            self._open_templates += 1
        elif tag in _RENAMED_TAGS:
            return tag.removeprefix(_RENAMED)
        else:
            self._text.clear()
            self._text_of = _HIDING if tag == "noscript" else tag
        return tag

    def _end_text(self) -> None:
        element, self._text_of = self._text_of, ""
        if element == "style":
            self._add_css(self._take_text(), "style/#text")
        elif element == "script":
            if self._text:
                self._read_script()
        elif element in _WITH_FALLBACK:
            self._add_markup(self._take_text(), _FALLBACK)
        elif element == _HIDING:
            self._read_hidden(self._take_text())

    def _read_script(self) -> None:
        attributes = dict(self._script_attributes)
        kind = (attributes.get("type") or "").strip().lower()
        if kind.startswith("importmap"):
            self._markup.import_maps.append(self._take_text())
        elif "src" not in attributes and (not kind or kind.startswith("module") or kind.endswith("script")):
            code = "".join(self._text[:_SCRIPT_PARTS])
            if kind.startswith("module") or may_have_needs(code):
                self._markup.needs += script_needs(code, self._is_late)

    def _take_text(self) -> str:
        parts, length = [], 0
        for part in self._text:
            if length > MAX_TEXT:
                self.cut_short("size")
                break
            parts.append(part)
            length += len(part)
        self._text.clear()
        return "".join(parts)

    def _read_hidden(self, text: str) -> None:
        if "<" not in text:
            return
        if self._level >= MAX_INNER_LEVELS:
            self.cut_short("nesting")
            return
        reader = _Reader(self._markup, self._is_late, self._level + 1, self._open_templates)
        parts = [text[start : start + _RENAMED_AT_ONCE] for start in range(0, len(text), _RENAMED_AT_ONCE)]
        reader.read(b"".join([_HIDES_MARKUP.sub(f"<{_RENAMED}", part).encode() for part in parts]))
        self._open_templates = reader._open_templates

    def _by_name(self, attributes: list[tuple[str, str]], searched: str) -> Attributes:
        if len(searched) > MAX_VALUE and (" " in searched or not is_within_the_page(searched)):
            self.cut_short("size")
        if attributes is not self._last_attributes[0]:
            self._last_attributes = attributes, {name: value[:MAX_VALUE] for name, value in attributes}
        return self._last_attributes[1]

    def _read_attribute(self, tag: str, name: str, attributes: Attributes) -> None:
        value = attributes[name]
        if rule := embed_rule(tag, name):
            if references := rule(value, attributes):
                self._add_embeds(references, _context(tag, name))
            elif tag == "meta" and name == "content" and not self._open_templates:
                self._read_meta(value, attributes)
        elif name == "href":
            if tag == "link" and (hop := html_attributes.link_hop(attributes)):
                _add(self._references, html_attributes.link_reference(value, attributes), (hop, "link/@href"))
            elif tag == "base" and self._markup.base is None and not self._open_templates:
                self._markup.base = value

    def _read_relation(self, rel: str, attributes: list[tuple[str, str]]) -> None:
        if not PAGE_RELATIONS.isdisjoint(rel[:MAX_DIRECTIVE_LENGTH].lower().split()):
            self._add_page(dict(attributes).get("href") or "", TURNS)

    def _add_page(self, href: str, page: int) -> None:
        pages = self._markup.pages
        if page == TURNS and len(pages) < 2 * MAX_PAGER_LINKS:
            pages[href] = page
        elif len(pages) < MAX_PAGER_LINKS:
            pages.setdefault(href, page)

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
            self.cut_short("size")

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
        return self._markup.cut in ("links", "time")
