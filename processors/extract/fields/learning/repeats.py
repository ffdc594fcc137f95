"""Finds the records that a page repeats, such as the products of a list."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.learning.guesses import is_aside
from toecrawl.processors.extract.fields.learning.samples import Sample, Samples, texts_in
from toecrawl.processors.extract.fields.learning.selectors import classes_of
from toecrawl.processors.extract.fields.text import shown_elements

_FEWEST = 3
_CONSIDERED = 8
_MOST_SAMPLES = 60
_LIST_SHARE = 0.6


@dataclass
class Repeat:
    selector: str
    elements: set[HtmlElement]
    records: Samples
    """Some of the elements as samples, from every page."""
    is_main_content: bool
    """Whether the pages are lists of these records, and not pages on something else that have some too."""


def _shape(element: HtmlElement) -> set[tuple[object, ...]]:
    return {(inner.tag, *classes_of(inner)[:1]) for inner in shown_elements(element) if inner is not element}


def _is_record(element: HtmlElement) -> bool:
    """Whether the element is more than a menu's entry, and more than a name with its value."""
    if element.tag in ("p", "tbody", "dd") or (element.tag == "tr" and element.find("td") is None):
        return False
    texts = list(texts_in(element))
    has_link, has_image = (next(element.iter(tag), None) is not None for tag in ("a", "img"))
    if element.tag == "tr" and len(element) in (2, 4) and element[0].tag == element[-2].tag != element[1].tag:
        return False
    is_pair = len(texts) == 2 and texts[0].endswith((":", "："))
    return bool(texts) and not is_pair and len(texts) + has_link + has_image >= 3


def _runs(parent: HtmlElement, fewest: int) -> Iterator[list[HtmlElement]]:
    children = [child for child in parent if isinstance(child.tag, str)]
    counts = Counter(name for child in children for name in classes_of(child))
    kinds = defaultdict(list)
    for child in children:
        shared = [name for name in classes_of(child) if counts[name] > 1]
        kinds[child.tag, max(shared, key=counts.__getitem__, default="")].append(child)
    for siblings in kinds.values():
        records = list(filter(_is_record, siblings)) if len(siblings) >= fewest else []
        if len(records) >= max(fewest, 0.7 * len(siblings)):
            shapes = list(map(_shape, records))
            uses = Counter(part for shape in shapes for part in shape)
            usual = {part for part, count in uses.items() if count > len(shapes) / 2}
            if sum(len(shape & usual) / (len(shape | usual) or 1) for shape in shapes) >= 0.65 * len(shapes):
                yield records


def _varying_size(pages: Samples, element: HtmlElement) -> int:
    return sum(len(text) for text in texts_in(element) if not pages.stays(text))


def _selectors(pages: Samples) -> Iterator[str]:
    for sample in pages:
        parents = (parent for parent in sample.elements if len(parent) > 1 and not is_aside(parent))
        runs = [run for parent in parents for run in _runs(parent, 2)]
        runs.sort(key=lambda run: -sum(_varying_size(pages, element) for element in run))
        yield from filter(None, (pages.selector_of_all(run, sample) for run in runs[:_CONSIDERED]))


def find_repeats(pages: Samples) -> list[Repeat]:
    """The kinds of record that the pages repeat. Those that hold most of what varies come first."""
    whole = sum(_varying_size(pages, sample.scope) for sample in pages)
    ranked = []
    for selector in dict.fromkeys(_selectors(pages)):
        found = [[each for each in sample.select(selector) if _is_record(each)] for sample in pages]
        elements = {element for some in found for element in some}
        is_nested = any(ancestor in elements for element in elements for ancestor in element.iterancestors())
        size = sum(_varying_size(pages, element) for element in elements)
        if max(map(len, found)) < _FEWEST or is_nested or not size:
            continue
        most = max(_FEWEST, _MOST_SAMPLES // len(pages))
        records = Samples(
            Sample(sample.page, each) for sample, some in zip(pages, found, strict=True) for each in some[:most]
        )
        is_main_content = size >= _LIST_SHARE * whole and all(found) and not pages.are_products
        # A grid's rows hold as much as its cells do, but are fewer.
        ranked.append(((-round(size / whole, 1), -len(elements)), Repeat(selector, elements, records, is_main_content)))
    return [repeat for _, repeat in sorted(ranked, key=lambda pair: pair[0])]
