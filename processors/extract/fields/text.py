"""What a reader sees of an element: its text, the value beside a label, and the rows of a two-column table."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.text.inline import stand_in, without_invisible
from toecrawl.processors.extract.text.spaces import collapsed

BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary table tbody td tfoot th thead tr
    ul""".split()  # noqa: SIM905
)
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
UNSHOWN = frozenset({"script", "style", "template", "noscript", "svg", "title", "iframe", "noframes"})
"""Not `head`: on a page without `<body>`, lxml may leave the content there."""
MAX_LABEL = 40
# A colon after a label, and not one in a time, a ratio or a URL.
_COLON = re.compile(r"(?:(?<!\d)[:：]|[:：](?!\d))(?!//)")
_NEXT_LABEL = re.compile(r"\s[|·]\s|\s(?=[^\s\d:：]{1,12}：)")
_LABEL_FIRST = re.compile(r"[^\s\d:：]{1,12}(?:：|: )")

Fragment = str | HtmlElement


class Labelled(NamedTuple):
    label: str
    value: Fragment
    holder: HtmlElement
    """The element that has the label as its own text."""
    has_colon: bool

    @property
    def is_sure(self) -> bool:
        """Whether the label is marked as one, by a colon or by its place in a table."""
        holder, parent = self.holder, self.holder.getparent()
        cell = holder if holder.tag in ("td", "th", "dt", "label") or parent is None else parent
        if cell.tag == "td":
            return self.has_colon or len(list(cell.itersiblings("td", "th"))) % 2 == 1
        return self.has_colon or cell.tag in ("th", "dt", "label")


def tidy(text: str) -> str:
    return collapsed(without_invisible(text))


def label_key(text: str) -> str:
    """A label without spaces, case or colon, to compare it by. Chinese pages space out short labels to line them up."""
    return "".join(tidy(text).split()).rstrip(":：").casefold()


def text_of(part: Fragment, without: Container[str] = UNSHOWN) -> str:
    """The visible text on one line, with a space between blocks."""
    if isinstance(part, str):
        return tidy(part)
    pieces, walk = [], etree.iterwalk(part, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        if element.tag in BLOCKS:
            pieces.append(" ")
        if event != "start":
            pieces.append("" if element is part else element.tail or "")
        elif element.tag in without and element.tag != "script" and element is not part:
            walk.skip_subtree()
        elif (text := _stand_in(element, part)) is not None:
            pieces.append(text)
            walk.skip_subtree()
        elif element.tag in without and element is not part:
            walk.skip_subtree()
        else:
            pieces.append(element.text or "")
    return tidy("".join(pieces))


def _stand_in(element: HtmlElement, asked_for: HtmlElement) -> str | None:
    """What a template points at is read even if it is hidden, raised or struck out."""
    is_plain = element is asked_for and element.tag not in ("ruby", "math") and element.find(".//math") is None
    return None if is_plain else stand_in(element)


def shown_elements(scope: HtmlElement) -> Iterator[HtmlElement]:
    walk = etree.iterwalk(scope, events=("start",))
    for _, element in walk:
        if element.tag in UNSHOWN:
            walk.skip_subtree()
        elif isinstance(element.tag, str):
            yield element


def _parts(text: str | None, elements: Iterable[HtmlElement]) -> list[Fragment]:
    """The text, and then each element that is shown and each element's tail."""
    parts: list[Fragment] = [text or ""]
    for element in elements:
        if isinstance(element.tag, str) and element.tag not in UNSHOWN:
            parts.append(element)
        parts.append(element.tail or "")
    return parts


def labelled_values(scope: HtmlElement, wanted: str | None = None) -> Iterator[Labelled]:
    """Each short text that could be a label, or only those that say `wanted`, with what follows it."""
    key = wanted and label_key(wanted)
    for holder in shown_elements(scope):
        for before, text in [(None, holder.text), *((child, child.tail) for child in holder)]:
            if not text or text.isspace() or (key and key[0] not in text.casefold()):
                continue
            pieces = _NEXT_LABEL.split(tidy(text).lstrip("|· "))
            if len(pieces) > 1 and len(pieces[0]) == 1:  # a spaced-out label
                pieces[:2] = [pieces[0] + pieces[1]]
            for index, piece in enumerate(pieces, 1):
                label, *rest = _COLON.split(piece, 1)
                if len(label) > MAX_LABEL or not label.strip() or (key and label_key(label) != key):
                    continue
                start = "".join(rest)
                value = start if index < len(pieces) else _value_after(holder, before, start, text, scope)
                yield Labelled(label.strip(), value, holder, bool(rest))


def _is_blank(part: Fragment) -> bool:
    return not tidy(part).strip(":： ") if isinstance(part, str) else part.tag in ("br", "hr")


def _is_label(part: Fragment) -> bool:
    if isinstance(part, str):
        return bool(re.match(r"\s+[^\s\d:：]{1,12}：", part))
    text = text_of(part)
    return part.tag == "dt" or bool(text.endswith((":", "：")) or _LABEL_FIRST.match(text))


def _value_after(
    holder: HtmlElement, before: HtmlElement | None, start: str, label: str, scope: HtmlElement
) -> Fragment:
    following = _parts("", holder if before is None else before.itersiblings())[1:]
    # While the label is all that an element holds, the value lies beyond that element.
    while holder is not scope and (parent := holder.getparent()) is not None:
        is_cell = holder.tag in ("th", "td", "dt")
        if start.strip() or text_of(holder).strip(":： ") != tidy(label).strip(":： "):
            break
        if not is_cell and not all(_is_blank(part) or _is_icon(part) for part in following):
            break
        following = _parts(holder.tail, holder.itersiblings())
        if is_cell:
            cell = next((part for part in following if not isinstance(part, str)), None)
            return "" if cell is None or cell.tag == "dt" else cell
        if holder.tag in HEADINGS:
            return _section(following)
        holder = parent
    return _run([start, *following])


def _section(parts: list[Fragment]) -> Fragment:
    """What stands under a heading, up to the next."""
    body = takewhile(lambda part: isinstance(part, str) or part.tag not in HEADINGS, parts)
    shown = [part for part in body if not _is_blank(part)]
    if len(shown) == 1 or (shown and not isinstance(shown[0], str) and shown[0].tag in ("table", "dl")):
        return shown[0]
    return " ".join(map(text_of, shown))


def _is_icon(part: Fragment) -> bool:
    return not isinstance(part, str) and part.tag in ("i", "span") and not len(part) and not text_of(part)


def _run(parts: list[Fragment]) -> Fragment:
    """The value that these parts begin with, up to the end of the line or the next label."""
    first = next((index for index, part in enumerate(parts) if not (_is_blank(part) or _is_icon(part))), None)
    if first is None or (first and _is_label(parts[first])):
        return ""
    head, *rest = parts[first:]
    is_on_a_new_line = any(not isinstance(part, str) and part.tag == "br" for part in parts[:first])
    if is_on_a_new_line and _LABEL_FIRST.match(text_of(head)):
        return ""
    if not isinstance(head, str) and head.tag in BLOCKS:
        return head
    more = list(takewhile(lambda part: (isinstance(part, str) or part.tag not in BLOCKS) and not _is_label(part), rest))
    if not isinstance(head, str) and all(isinstance(part, str) and not part.strip(" \n\t\r|·") for part in more):
        return head
    line = "".join(part if isinstance(part, str) else _in_a_line(part) for part in (head, *more))
    return _NEXT_LABEL.split(tidy(line))[0].strip(":：|· ")


def _in_a_line(element: HtmlElement) -> str:
    text = stand_in(element)
    return text_of(element) if text is None else text


def table_rows(element: HtmlElement) -> Iterator[tuple[str, str]]:
    """The names and values of a table, a `dl`, or a list whose entries are `name: value` or have two parts."""
    if rows := list(element.iter("tr")):
        pairs = (pair for row in rows for pair in _row_pairs(row))
    elif terms := list(element.iter("dt")):
        pairs = ((text_of(term), _definitions(term)) for term in terms)
    else:
        entries = list(element.iter("li")) or [child for child in element if child.tag in BLOCKS - {"br"}]
        pairs = (pair for entry in entries or [element] for pair in _entry_pairs(entry))
    return ((name, value) for label, value in pairs if (name := label.rstrip(":： ")))


def _row_pairs(row: HtmlElement) -> Iterator[tuple[str, str]]:
    cells = [cell for cell in row if cell.tag in ("th", "td")]
    if row.find(".//tr") is not None or all(cell.tag == "th" for cell in cells):
        return
    if next(row.iterancestors("thead"), None) is not None:
        return
    if len(cells) % 2 and cells[0].get("rowspan"):  # the name of a group of rows
        del cells[0]
    if len(cells) % 2 == 0:
        yield from zip(map(text_of, cells[::2]), map(text_of, cells[1::2]), strict=True)


def _definitions(term: HtmlElement) -> str:
    definitions = takewhile(lambda sibling: sibling.tag == "dd", term.itersiblings("dt", "dd"))
    # lxml nests those whose end tags are left out.
    texts = (text_of(each, UNSHOWN | {"dd"}) for definition in definitions for each in definition.iter("dd"))
    return "; ".join(filter(None, texts))


def _entry_pairs(entry: HtmlElement) -> Iterator[tuple[str, str]]:
    if found := [(each.label, text_of(each.value)) for each in labelled_values(entry) if each.has_colon]:
        yield from found
    elif len(parts := [text for part in _parts(entry.text, entry) if (text := text_of(part))]) == 2:
        yield parts[0], parts[1]
