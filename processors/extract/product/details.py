"""The specifications and the description, from the page itself."""

import re
from itertools import islice

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.prices import prices_between
from toecrawl.processors.extract.fields.shown import called
from toecrawl.processors.extract.fields.text import HEADINGS, table_rows, text_of
from toecrawl.processors.extract.product import words
from toecrawl.processors.extract.product.layout import Layout

MAX_SPECS = 300
MAX_DESCRIPTION = 20_000
_MAX_TABLES = 200
_MAX_NAME, _MAX_VALUE = 60, 500
_MIN_DESCRIPTION = 30
_NOT_SPECS_NAME = re.compile(
    r"shipping|delivery|size (?:chart|guide)|rating|histogram|opening|compar|variations|review"
)


def find_specs(layout: Layout) -> tuple[dict[str, str], list[HtmlElement]]:
    """The product's names and values, and the tables and lists that hold them."""
    specs: dict[str, str] = {}
    tables: list[HtmlElement] = []
    covered = 0
    # Inner elements come first, so that a wrapper is not read in place of the tables within it.
    candidates = (each for each in layout.shown.spans if _may_be_a_table(each, layout))
    for element in islice(candidates, _MAX_TABLES):
        start, end = layout.shown.spans[element]
        if start < covered or not (rows := _rows(element, layout)):
            continue
        covered = end
        tables.append(element)
        for name, value in rows[: MAX_SPECS - len(specs)]:
            specs.setdefault(name, value)
    return specs, tables


def _context(element: HtmlElement) -> str:
    return " ".join(map(called, (element, *islice(element.iterancestors(), 3))))


def _may_be_a_table(element: HtmlElement, layout: Layout) -> bool:
    start, end = layout.shown.spans[element]
    if element.tag not in ("table", "dl", "ul", "div") or not 5 < end - start < MAX_DESCRIPTION:
        return False
    if element.tag in ("ul", "div"):
        if len(element) < 2 or len({(child.tag, called(child)[:6]) for child in element}) > 2:
            return False
        has_colons = element.tag == "ul" and layout.shown.text.count(":", start, end) >= max(3, len(element) - 1)
        if not has_colons and not words.SPECS_NAME.search(_context(element)):
            return False
        if next(element.iter("table", "dl", "form", "button"), None) is not None:
            return False
    return element.find(".//table") is None and not layout.is_elsewhere(element)


def _rows(element: HtmlElement, layout: Layout) -> list[tuple[str, str]]:
    if _NOT_SPECS_NAME.search(_context(element)) or element.find(".//select") is not None:
        return []
    rows = [(name.strip("\u200e\u200f: "), value.strip("\u200e\u200f ")) for name, value in table_rows(element)]
    rows = [(name, value) for name, value in rows if value and len(name) <= _MAX_NAME and len(value) <= _MAX_VALUE]
    kept = [row for row in rows if re.search(r"[^\W\d]", row[0]) and not words.NOT_SPECS.search(row[0].lower())]
    prices = prices_between(layout.page.prices, *layout.shown.spans[element])
    fewest = max(2, 0.7 * len(element)) if element.tag in ("ul", "div") else 2
    if element.tag in ("table", "dl") and words.SPECS_NAME.search(called(element)):
        fewest = 1
    is_of_specs = len(kept) >= max(fewest, 0.6 * len(rows)) and len(prices) < len(rows) / 2
    return kept if is_of_specs and len(dict(kept)) > len(kept) / 2 else []


def find_description(layout: Layout) -> HtmlElement | None:
    """The longest part that the markup or a heading calls the description, of those near the product."""
    found: list[HtmlElement] = []
    for element, (start, end) in layout.shown.spans.items():
        if (
            end - start < 30
            and element.tag in HEADINGS
            and words.DESCRIPTION.fullmatch(layout.lower[start:end].strip(" \n:"))
        ):
            found += islice(element.itersiblings("div", "p", "ul", "section"), 1)
        elif end - start >= _MIN_DESCRIPTION and re.search(r"descri|\bdesc\b|beschreib", called(element)):
            found.append(element)
    spans = layout.shown.spans
    own = [each for each in found if each in spans and not layout.is_elsewhere(each) and layout.steps(each) > 0]
    own = [each for each in own if layout.heading is None or each not in layout.heading.iterancestors()]
    own = [each for each in own if not _NOT_SPECS_NAME.search(called(each))]

    def worth(element: HtmlElement) -> float:
        start, end = spans[element]
        return min(end - start, 400) / (1 + layout.distance(start) / 3000)

    return max(own, key=worth, default=None)


def description_text(element: HtmlElement | None) -> str | None:
    return None if element is None else text_of(element)[:MAX_DESCRIPTION] or None
