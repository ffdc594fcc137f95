"""One block's text as Markdown: its links, code and emphasis, with all else escaped so that it stays text."""

import re
import string
from itertools import groupby
from typing import NamedTuple
from urllib.parse import quote

from lxml.html import HtmlElement

from toecrawl.engine.dropped import MAX_URL_LENGTH
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.text.blocks import HEADINGS, LINE_BREAK, Block
from toecrawl.processors.extract.text.inline import without_invisible
from toecrawl.processors.extract.text.spaces import collapsed

_CODE = "`"
_MARKS = {
    **dict.fromkeys(("code", "tt", "kbd", "samp"), _CODE),
    **dict.fromkeys(("b", "strong"), "**"),
    **dict.fromkeys(("i", "em", "var"), "*"),
    **dict.fromkeys(("del", "s", "strike"), "~~"),
}
_SPECIAL = re.compile(r"[\\`*\[\]<~|]|&(?=#?\w*(;|$))|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[#>]|[-+=:]+(?: |$)|:?-+:?$))")
_BACKTICKS = re.compile(r"`+")
_MAX_CLIMB = 12
_MAX_TARGETS = 16 << 20
"""After this many characters of URLs in one text, links are given as their words alone."""


class _Style(NamedTuple):
    link: HtmlElement | None
    mark: str


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def fence_for(code: str, least: int) -> str:
    return "`" * max(least, max(map(len, _BACKTICKS.findall(code)), default=0) + 1)


def code_span(code: str, *, in_a_cell: bool) -> str:
    fence, pad = fence_for(code, 1), " " * ("`" in code)
    return fence + pad + (code.replace("|", "\\|") if in_a_cell else code) + pad + fence


def as_a_paragraph(line: str) -> str:
    """The line with a start that would make it a heading, a list entry, a quote or a rule escaped."""
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", line, 1)


class LineWriter:
    def __init__(self, dom: HtmlElement, url: str) -> None:
        self._url = url
        self._room = _MAX_TARGETS
        self._base = Base(url) if "://" in url else None
        if (tag := dom.find("head/base[@href]")) is not None and "://" in (base := self._target(tag)):
            self._base = Base(base)

    def lines(self, block: Block, *, in_a_cell: bool = False) -> list[str]:
        """A line for each `br` and one more. Some may be empty."""
        lines: list[list[tuple[str, _Style]]] = [[]]
        for piece, holder in zip(block.pieces, block.holders, strict=True):
            if piece == LINE_BREAK:
                lines.append([])
            elif without_invisible(piece):
                lines[-1].append((piece, _style_of(holder, block.element)))
        return [self._line(runs, in_a_cell) for runs in lines]

    def _line(self, runs: list[tuple[str, _Style]], in_a_cell: bool) -> str:
        parts: list[str] = []
        targets = {link: self._target(link) for link in {style.link for _, style in runs} if link is not None}
        for target, linked in groupby(runs, lambda run: "" if run[1].link is None else targets[run[1].link]):
            text = _marked_up([(text, style.mark) for text, style in linked], in_a_cell)
            if not target or not text.strip() or self._room < 0:
                parts.append(text)
                continue
            self._room -= len(target)
            if parts and parts[-1].endswith("!"):
                parts[-1] = parts[-1][:-1] + "\\!"
            parts.append(_around(text, "[", f"]({target})"))
        return collapsed("".join(parts))

    def _target(self, link: HtmlElement) -> str:
        """Where a link leads, as Markdown can hold it. Empty unless that is a web page or a mailbox."""
        href = link.get("href", "").strip()
        reference, mark, fragment = href.partition("#")
        if len(href) > MAX_URL_LENGTH or href == "#" or self._room < 0:
            return ""
        if href.lower().startswith("mailto:") or (self._base is None and re.match(r"https?://|[^:]*$", href)):
            return _destination(href)
        try:
            absolute = self._base and self._base.resolve(reference or self._url)
        except ValueError:
            return ""
        return _destination(absolute.partition("#")[0] + mark + fragment) if absolute else ""


def _destination(url: str) -> str:
    return re.sub(r"&(?=#?\w+;)", r"\\&", quote(url, safe="%/:?#@!$&'+,;=~*", errors="replace"))


def _style_of(holder: HtmlElement, block: HtmlElement) -> _Style:
    link, mark = None, ""
    element: HtmlElement | None = holder
    for _ in range(_MAX_CLIMB):
        if element is None or element is block:
            break
        tag = element.tag
        if tag == "a" and link is None and (href := element.get("href")):
            link = None if block.tag in HEADINGS and href.startswith("#") else element
        elif tag in _MARKS and mark != _CODE:
            mark = _MARKS[tag] if _MARKS[tag] == _CODE else mark or _MARKS[tag]
        element = element.getparent()
    parent = block.getparent()
    if link is None and parent is not None and parent.tag == "a":
        link = parent
    return _Style(link, mark)


def _spaced(text: str) -> str:
    """The text collapsed, but with a space at each end that had any."""
    text = without_invisible(text)
    return " " * text[:1].isspace() + collapsed(text) + " " * text[-1:].isspace()


def _around(text: str, opening: str, closing: str) -> str:
    inner = text.strip()
    return " " * text.startswith(" ") + opening + inner + closing + " " * text.endswith(" ") if inner else text


def _marked_up(runs: list[tuple[str, str]], in_a_cell: bool) -> str:
    merged = [(_spaced("".join(text for text, _ in alike)), mark) for mark, alike in groupby(runs, lambda run: run[1])]
    parts: list[str] = []
    for (text, mark), (following, _) in zip(merged, [*merged[1:], (" ", "")], strict=True):
        before = parts[-1][-1:] if parts else " "
        if mark == _CODE and text.strip() and before != "`":
            span = code_span(text.strip(), in_a_cell=in_a_cell)
            parts.append(" " * text.startswith(" ") + span + " " * text.endswith(" "))
        elif mark not in ("", _CODE) and _can_emphasise(before, text, following[:1]):
            parts.append(_around(escaped(text), mark, mark))
        else:
            parts.append(escaped(text))
    return "".join(parts)


def _can_emphasise(before: str, text: str, after: str) -> bool:
    """CommonMark takes asterisks for emphasis only at the edge of a word."""
    if not text.strip() or (before in "*~" and text[0] != " "):
        return False
    edges = ((text[0], before), (text[-1], after))
    return all(inner.isalnum() or inner == " " or outer in " " + string.punctuation for inner, outer in edges)
