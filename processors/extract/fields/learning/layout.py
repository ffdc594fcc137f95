"""What the markup around an element says of it: a table of names and values, a label, a column, or running text."""

import re

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.learning.samples import Samples
from toecrawl.processors.extract.fields.learning.selectors import names_of
from toecrawl.processors.extract.fields.text import BLOCKS, HEADINGS, Labelled, table_rows, text_of, tidy

_SENTENCE_BYTES = 30


def is_table(element: HtmlElement, samples: Samples) -> bool:
    """Whether the element is a table of names that the samples share, with values that vary."""
    is_list = element.tag in ("ul", "div")
    if element.find(".//table") is not None or (is_list and not _has_like_entries(element)):
        return False
    names = [name for name, _ in table_rows(element)]
    if len(names) < (max(3, 0.7 * len(element)) if is_list else 2) or not samples.varies(element):
        return False
    return sum(map(samples.is_common_label, names)) >= len(names) / 2


def _has_like_entries(element: HtmlElement) -> bool:
    is_flat = all(element.find(path) is None for path in (".//ul", ".//dl", "*/*/*/*"))
    return is_flat and len({(child.tag, child.get("class")) for child in element}) <= 2


def looks_like_a_label(found: Labelled, samples: Samples) -> bool:
    if not samples.is_common_label(found.label) or not re.search(r"[^\W\d]", found.label):
        return False
    if found.is_sure:
        return len(found.label.split()) <= 4
    holder, parent = found.holder, found.holder.getparent()
    if len(samples) < 2 or parent is None or holder.tag == "a" or not samples.stays(found.label):
        return False
    if next(holder.iterancestors("a", "li"), None) is not None and parent.find(".//a") is not None:
        return False  # a teaser's section, more likely
    is_first_of_two = len(parent) == 2 and parent[0] is holder and found.value is parent[1]
    return holder.tag in HEADINGS or (is_first_of_two and not names_of(parent[1]))


def is_within_a_sentence(element: HtmlElement) -> bool:
    while element.tag not in BLOCKS and (parent := element.getparent()) is not None:
        before = parent.text if (previous := element.getprevious()) is None else previous.tail
        if len(tidy(f"{before or ''}{element.tail or ''}").encode()) > _SENTENCE_BYTES:
            return True
        element = parent
    return False


def column(element: HtmlElement) -> int:
    return sum(1 for _ in element.itersiblings("td", "th", preceding=True))


def column_name(element: HtmlElement) -> str:
    table = next(element.iterancestors("table"), None) if element.tag == "td" else None
    headings = [] if table is None else table.findall(".//tr[th][1]/th")
    return text_of(headings[column(element)]) if column(element) < len(headings) else ""
