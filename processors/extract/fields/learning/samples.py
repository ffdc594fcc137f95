"""The pages, or the records on them, that a template is learnt from: what stays and what varies between them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields import text as page_text
from toecrawl.processors.extract.fields.images import picture_references
from toecrawl.processors.extract.fields.learning.guesses import is_aside
from toecrawl.processors.extract.fields.learning.matching import SelectorIndex
from toecrawl.processors.extract.fields.learning.selectors import counting_selectors, named_selectors, tag_of, tag_path
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.queries import xpath_query
from toecrawl.processors.extract.fields.reading import read_field
from toecrawl.processors.extract.fields.template import Source
from toecrawl.processors.extract.fields.text import shown_elements, tidy
from toecrawl.processors.extract.product.finding import Finding, find_product

# What it costs a selector to be of this kind. Each page that it finds nothing on, or the wrong thing, adds to that.
UNIQUE, AMBIGUOUS, COUNTING = 1.0, 5.0, 6.0
EMPTY_EVERYWHERE = 4.0
_WRONG_EVERYWHERE = 8.0
_LARGE, _MOST_LABELS = 1500, 3000
_QUOTABLE = re.compile(r'[^"\\\x00-\x1f\ufffe\uffff]{1,200}')


def own_texts(element: HtmlElement) -> Iterator[str]:
    return filter(None, (tidy(text) for text in (element.text, *(child.tail for child in element)) if text))


def texts_in(element: HtmlElement) -> Iterator[str]:
    return (text for inner in shown_elements(element) for text in own_texts(inner))


@dataclass(eq=False)
class Sample:
    page: TemplatePage
    scope: HtmlElement
    _values: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def elements(self) -> list[HtmlElement]:
        return [each for each in shown_elements(self.scope) if each in self.page.shown.spans]

    @cached_property
    def finding(self) -> Finding | None:
        """The product that the sample is about, if it is a whole page."""
        return find_product(self.page) if self.scope is self.page.dom else None

    @cached_property
    def _index(self) -> SelectorIndex:
        return SelectorIndex(self.scope)

    def select(self, selector: str) -> list[HtmlElement]:
        return self._index.select(selector)

    @cached_property
    def title(self) -> str:
        return tidy(self.page.dom.findtext(".//title", ""))

    @cached_property
    def labelled(self) -> list[page_text.Labelled]:
        found = (each for scope in self._label_scopes() for each in page_text.labelled_values(scope))
        return [each for each in islice(found, _MOST_LABELS) if each.holder in self.page.shown.spans]

    def _label_scopes(self) -> list[HtmlElement]:
        """Where to look for labels, which is slow. On a large product page, that is the product's own part."""
        if len(self.elements) <= _LARGE or not self.finding or self.finding.layout.heading is None:
            return [self.scope]
        box = self.finding.layout.heading
        for ancestor in box.iterancestors():
            if len(ancestor.findall(".//*")) > _LARGE:
                break
            box = ancestor
        return [box, *(table for table in self.finding.tables if box not in table.iterancestors())]

    def value(self, source: Source) -> Any:
        key = repr(source)
        if key not in self._values:
            self._values[key] = read_field([source], self.page, self.scope)
        return self._values[key]


class Samples(list[Sample]):
    repeated: frozenset[HtmlElement] = frozenset()
    """Elements that are records of their own, such as the entries of a list of related products."""

    @property
    def are_products(self) -> bool:
        return 2 * sum(sample.finding is not None for sample in self) >= len(self)

    @cached_property
    def _text_counts(self) -> Counter[str]:
        return Counter(text for sample in self for text in set(texts_in(sample.scope)))

    @cached_property
    def _label_counts(self) -> Counter[str]:
        return Counter(key for sample in self for key in {page_text.label_key(each.label) for each in sample.labelled})

    @cached_property
    def _pictures_everywhere(self) -> set[str]:
        shown = [{url for each in sample.scope.iter("img") for url in picture_references(each)} for sample in self]
        return set.intersection(*shown) if len(shown) > 1 else set()

    def is_peripheral(self, element: HtmlElement) -> bool:
        return is_aside(element) or not self.repeated.isdisjoint((element, *element.iterancestors()))

    def is_fixture(self, element: HtmlElement) -> bool:
        """Whether the element is an image that every sample shows, such as a logo."""
        return element.tag == "img" and not self._pictures_everywhere.isdisjoint(picture_references(element))

    def stays(self, text: str) -> bool:
        """Whether most samples have this text. With one sample, nothing is known to stay."""
        return len(self) > 1 and self._text_counts[text] >= 0.8 * len(self)

    def varies(self, element: HtmlElement) -> bool:
        return not all(map(self.stays, texts_in(element)))

    def is_common_label(self, label: str) -> bool:
        return self._label_counts[page_text.label_key(label)] >= max(min(2, len(self)), len(self) / 2)

    def label_of(self, element: HtmlElement, sample: Sample) -> str | None:
        """The label that the element is the value of, if the samples share one."""
        text = page_text.text_of(element)
        for found in sample.labelled:
            if found.is_sure and self.is_common_label(found.label):
                value = page_text.text_of(found.value)
                if value and (value == text or (found.holder is element and found.has_colon)):
                    return found.label
        return None

    def values(self, *sources: Source) -> list[Any]:
        return [next((value for value in map(each.value, sources) if value is not None), None) for each in self]

    def selectors(self, element: HtmlElement, sample: Sample) -> list[tuple[float, str]]:
        """Selectors whose first match in `sample` is the element, each after its cost, cheapest first."""
        kinds = dict.fromkeys(counting_selectors(element, sample.scope), COUNTING)
        kinds = dict.fromkeys(named_selectors(element, sample.scope), UNIQUE) | kinds
        costs, path = [], tag_path(element)
        for rank, (selector, kind) in enumerate(kinds.items()):
            if sample.select(selector)[:1] != [element]:
                continue
            matches = [each.select(selector) for each in self]
            is_vague = selector in ("div", "span", "p", "li", "td", "b", "a", "*") and sample.scope.tag == "html"
            is_vague |= any(len(found) > 1 for found in matches)
            wrong = sum(tag_path(found[0]) != path for found in matches if len(found) > 1) / len(self)
            empty = sum(not found for found in matches) / len(self)
            cost = max(kind, AMBIGUOUS if is_vague else 0) + _WRONG_EVERYWHERE * wrong + EMPTY_EVERYWHERE * empty
            is_of_one_page = "#" in selector and len(self) > 1 and sum(map(bool, matches)) == 1
            cost += COUNTING if is_of_one_page else 0
            costs.append((cost + rank / 1000, selector))
        return sorted(costs)

    def selector_of_all(self, elements: list[HtmlElement], sample: Sample) -> str | None:
        """A selector that finds these elements and as little else as can be, on as many pages as can be."""

        def cost(selector: str) -> tuple[int, int, int]:
            matches = [each.select(selector) for each in self]
            strangers = sum(tag_path(element) not in paths for found in matches for element in found)
            return strangers, sum(not found for found in matches), len(sample.select(selector))

        paths = set(map(tag_path, elements))
        candidates = named_selectors(elements[0], sample.scope)
        fitting = (each for each in candidates if {*sample.select(each)} >= {*elements})
        if (best := min(fitting, key=cost, default=None)) is None:
            return None
        fixtures = (each.get("src", "") for each in sample.select(best) if self.is_fixture(each))
        return best + "".join(f':not([src="{src}"])' for src in dict.fromkeys(fixtures) if _QUOTABLE.fullmatch(src))

    def table_source(self, tables: list[HtmlElement], sample: Sample) -> Source | None:
        """A source for the tables: by class or id if that sets them apart, or else by a row the samples share."""
        selector = self.selector_of_all(tables, sample)
        if selector and {*sample.select(selector)} == {*tables}:
            return Source(css=selector, type="table")
        rows = page_text.table_rows(tables[0])
        names = [name for name, _ in rows if _QUOTABLE.fullmatch(name) and self.is_common_label(name)]
        if names:
            name = max(names, key=lambda each: self._label_counts[page_text.label_key(each)])
            path = f'.//text()[starts-with(normalize-space(), "{name}")]/ancestor::{tag_of(tables[0])}[1]'
            if xpath_query(path)(sample.scope) == tables[:1]:
                return Source(xpath=path, type="table")
        return next((Source(css=each, type="table") for _, each in self.selectors(tables[0], sample)), None)
