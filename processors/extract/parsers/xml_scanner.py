"""Picks chosen tags out of a stream of XML, however badly it is formed.

Sitemaps and feeds are full of bare `&`, stray `<` and unclosed tags, at which an XML parser stops or, if told to
recover, damages URLs. This keeps no stack, no names and no DTD, so nesting and entities cost nothing.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toecrawl.engine.link import Hop
from toecrawl.engine.web.mime import xml_root
from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS, Sheet, Source

MAX_TOKEN = 4 * MAX_REFERENCE_CHARACTERS
"""The longest tag, with the text after it. Whatever is longer holds no URL that would be taken."""

_SECTION = re.compile(r"<!--|<!\[CDATA\[")
_SECTION_ENDS = {"<!--": "-->", "<![CDATA[": "]]>"}
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_CHARACTER = re.compile(r"&(?:#(\d{1,7})|#[xX]([0-9a-fA-F]{1,6})|(amp|lt|gt|quot|apos));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_STYLE_SHEET = re.compile(r"<\?xml-stylesheet\s([^<>]*+)>")


class Tag(NamedTuple):
    """A start or end tag. `name` is in lower case. `text` is what follows the tag, up to the next one."""

    is_end: bool
    prefix: str
    name: str
    raw_attributes: str
    raw_text: str

    @property
    def text(self) -> str:
        return "" if self.raw_attributes.endswith("/") else unescape(self.raw_text).strip()

    @property
    def attributes(self) -> dict[str, str]:
        return _attributes(self.raw_attributes)


def unescape(text: str) -> str:
    """Undoes XML's own references. Any other `&` stays as it is."""
    return _CHARACTER.sub(_character, text) if "&" in text else text


def _character(reference: re.Match[str]) -> str:
    if reference[3]:
        return _NAMED[reference[3]]
    code = int(reference[1]) if reference[1] else int(reference[2], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"


def _attributes(raw: str) -> dict[str, str]:
    return {name.lower(): unescape(double or single) for name, double, single in _ATTRIBUTE.findall(raw)}


def style_sheet_references(head: str) -> Iterator[tuple[str, Source]]:
    """What the `<?xml-stylesheet?>` instructions before the root element name."""
    for instruction in _STYLE_SHEET.finditer(head, 0, xml_root(head)[1]):
        attributes = _attributes(instruction[1])
        href = attributes.get("href", "")
        yield Sheet(href) if attributes.get("type") == "text/css" else href, (Hop.EMBED, "xml-stylesheet")


def scan(pieces: Iterable[str], names: Iterable[str]) -> Iterator[Tag]:
    """The start and end tags that have one of these names, under any prefix."""
    wanted = re.compile(
        rf"""<(/?)(?:([\w.-]{{1,60}}+):)?((?i:{"|".join(names)}))(?=[\s/>])"""
        r"""((?>[^<>"']++|"[^"<]*+"|'[^'<]*+'){0,200}+)>([^<]*+)"""
    )
    for text in _whole_tokens(_without_sections(pieces)):
        for slash, prefix, name, attributes, following in wanted.findall(text):
            yield Tag(bool(slash), prefix, name.lower(), attributes, following[:MAX_TOKEN])


def _whole_tokens(pieces: Iterable[str]) -> Iterator[str]:
    """The same text, cut only where a tag begins. Spaces around a value do not count towards its length."""
    held = ""
    for piece in pieces:
        complete, mark, rest = (held + piece).rpartition("<")
        yield complete
        held = mark + rest if mark else ""
        if len(held) > MAX_TOKEN:
            held = " ".join(held.split())[:MAX_TOKEN]
    yield held.partition(">")[0] + ">" if ">" in held else ""  # text that no tag ends may have been cut short


def _without_sections(pieces: Iterable[str]) -> Iterator[str]:
    """The same text, with comments taken out and CDATA made ordinary text."""
    held, end = "", ""
    for piece in pieces:
        text, position, kept = held + piece, 0, []
        while True:
            if not end and (section := _SECTION.search(text, position)):
                kept.append(text[position : section.start()])
                position, end = section.end(), _SECTION_ENDS[section[0]]
            elif end and (stop := text.find(end, position)) >= 0:
                kept.append(_section_text(text[position:stop], end))
                position, end = stop + len(end), ""
            else:
                break
        # A marker may have begun in the last few characters.
        stop = max(position, len(text) - len("<![CDATA"))
        kept.append(_section_text(text[position:stop], end))
        held = text[stop:]
        yield "".join(kept)
    yield _section_text(held, end)


def _section_text(text: str, end: str) -> str:
    if end == "]]>":
        return text.replace("&", "&amp;").replace("<", "&lt;")
    return "" if end else text
