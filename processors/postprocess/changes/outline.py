"""A digest of a page's content that stays the same when the same things come in another order.

Each element's digest is made from its children's, sorted. So rows and cards may be shuffled, but a price that moves to
another row, or an entry that moves under another heading, is a change. Order counts where it means something: among a
row's cells, in a numbered list, in a ranking and in code.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import xxhash
from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.text.blocks import HEADINGS
from toecrawl.processors.postprocess.changes.content import RANKING, steady
from toecrawl.processors.postprocess.changes.days import without_days

_LABEL, _PLAIN = 7, 8
"""The levels below `h6`: of a term or a line that ends in a colon, and of all else."""
_VALUE = re.compile(r"(?:[^\W\d]{0,3}\W{0,3}\d[\d\W]{0,20}[^\W\d]{0,3}\W{0,2})")
_ORDERED = frozenset({"tr", "ol", "pre"})
_ENTRIES = frozenset({"li", "tr"})


class Part(NamedTuple):
    """A line, or an element with all that it holds."""

    digest: int
    dateless: int
    """The digest with every date left out."""
    level: int = _PLAIN
    is_value: bool = False
    """Whether it is a bare number, such as a price, which belongs to what stands before it."""
    heads_a_ranking: bool = False


def _digest(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode(errors="replace"))


def line_part(line: str, tag: str = "") -> Part:
    text = steady(line)
    level = int(tag[1]) if tag in HEADINGS else _LABEL if tag == "dt" or text.endswith((":", "：")) else _PLAIN
    is_value = len(text) < 40 and bool(_VALUE.fullmatch(text))
    return Part(_digest(text), _digest(without_days(text)), level, is_value, level < _PLAIN and _is_a_ranking(text))


def _is_a_ranking(words: str) -> bool:
    return bool(RANKING.search(words[:200]))


def in_order(parts: Sequence[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    return Part(_digest(repr([part.digest for part in parts])), _digest(repr([part.dateless for part in parts])))


def as_a_set(parts: Sequence[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    digests, dateless = sorted(part.digest for part in parts), sorted(part.dateless for part in parts)
    return Part(_digest(repr(digests)), _digest(repr(dateless)))


def in_any_order(parts: Sequence[Part]) -> Part:
    """Siblings, of which each heading stays with what follows it, and each value with what it follows."""
    if len(parts) < 2:
        return as_a_set(parts)
    top = min(part.level for part in parts)
    groups: list[list[Part]] = [[]]
    for part in parts:
        follows_a_name = bool(groups[-1]) and not groups[-1][0].is_value
        if part.level == top and not (top == _PLAIN and part.is_value and follows_a_name):
            groups.append([])
        groups[-1].append(part)
    if top == _PLAIN:
        return as_a_set([in_order(group) for group in groups[1:]])
    sections = [in_order([heading, in_any_order(rest)]) for heading, *rest in groups[1:]]
    return as_a_set([in_any_order(groups[0]), *sections])


def outline(placed: Iterable[tuple[HtmlElement, Part]]) -> Part:
    """The digest of parts in document order, each with the element that holds it."""
    children: dict[HtmlElement | None, list[HtmlElement | Part]] = {None: []}
    ranked = set()
    is_under_a_ranking = False
    for element, part in placed:
        new = []
        holder: HtmlElement | None = element
        while holder is not None and holder not in children:
            new.append(holder)
            holder = holder.getparent()
        for each in reversed(new):
            children[holder].append(each)
            children[holder := each] = []
        children[element].append(part)
        if is_under_a_ranking:
            ranked.update(new)
        is_under_a_ranking = part.heads_a_ranking
    folded: dict[HtmlElement | None, Part] = {}
    for holder, held in reversed(children.items()):  # each element comes before its parent
        parts = [each if isinstance(each, Part) else folded.pop(each) for each in held]
        is_ordered = holder is not None and len(parts) > 1 and (holder in ranked or _is_ordered(holder))
        whole = in_order(parts) if is_ordered else in_any_order(parts)
        is_an_entry = holder is not None and holder.tag in _ENTRIES
        folded[holder] = Part(whole.digest, whole.dateless) if is_an_entry else whole
    return folded[None]


def _is_ordered(element: HtmlElement) -> bool:
    return element.tag in _ORDERED or (element.tag != "body" and _is_a_ranking(element.get("class", "")))


def json_part(value: object, name: str, lines: list[str]) -> Part:
    """The digest of decoded JSON. It adds a line to `lines` for each value."""
    if isinstance(value, dict):
        return as_a_set([json_part(each, f"{name}.{key}".lstrip(".")[-200:], lines) for key, each in value.items()])
    if isinstance(value, list):
        parts = [json_part(each, name, lines) for each in value]
        is_ordered = _is_a_ranking(name) or any(isinstance(each, int | float) for each in value)
        return in_order(parts) if is_ordered else as_a_set(parts)
    lines.append(" ".join(f"{name}: {value}".split()))
    return line_part(lines[-1])


def xml_part(element: etree._Element) -> Part:
    """The digest of parsed XML. Order counts in running text, in a row, in a ranking and among bare numbers."""
    name = str(element.tag).rpartition("}")[2]
    children = [child for child in element.iterchildren("*") if child.tag != "lastBuildDate"]
    texts = [text for text in (element.text, *(child.tail for child in element)) if text and text.strip()]
    own = [
        line_part(f"{name}: {' '.join(texts)}"),
        *(line_part(f"{key!s}: {value!s}") for key, value in element.items()),
    ]
    are_alike = len({child.tag for child in children}) == 1
    is_a_row = are_alike and (name == "row" or any(_VALUE.fullmatch((child.text or "")[:40]) for child in children))
    is_ordered = texts or is_a_row or name in _ORDERED or _is_a_ranking(name)
    return in_order([as_a_set(own), (in_order if is_ordered else as_a_set)([xml_part(child) for child in children])])
