"""On product pages: finds the sources that give what `product` reads there."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.learning.by_example import learn_field
from toecrawl.processors.extract.fields.learning.samples import COUNTING, Sample, Samples
from toecrawl.processors.extract.fields.learning.selectors import names_of, tag_path
from toecrawl.processors.extract.fields.learning.structured import usual_sources
from toecrawl.processors.extract.fields.template import FieldType, Source
from toecrawl.processors.extract.product.finding import Finding
from toecrawl.processors.extract.product.layout import likeness

Fit = Callable[[Any, Any], float]
"""How well a source's value, the first argument, fits what `product` read. From 0 to 1."""
_SEARCHED = 4
_MOST_SOURCES = 3


def _same_price(found: Any, wanted: Any) -> float:
    if found["amount"] != wanted["amount"]:
        return 0
    return 1 if found["currency"] or not wanted["currency"] else 0.95


def _same_text(found: str, wanted: str) -> float:
    return float(likeness(found, wanted) > 0.6 or likeness(wanted, found) > 0.8)


def _same_members(found: Iterable[str], wanted: Iterable[str]) -> float:
    """Strays, such as thumbnails or the rows of a delivery table, count for more than what is missed."""
    found, wanted = set(found), set(wanted)
    shared = len(found & wanted)
    return (shared / len(found)) ** 2 * (0.5 + 0.5 * shared / len(wanted))


class ProductSources:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._searched = [(each, each.finding) for each in samples if each.finding][:_SEARCHED]

    def title(self) -> list[Source]:
        shown = self._selecting("text", lambda finding: [finding.layout.heading])
        return self._choose("name", _same_text, [*shown, *usual_sources("title"), Source(css="head > title")])

    def price(self) -> list[Source]:
        def holders(finding: Finding) -> list[HtmlElement]:
            shown = finding.offer.shown
            return [shown.element, *islice(shown.element.iterancestors(), 3)] if shown else []

        # Declared data comes first, as the markup of a price differs between pages with and without a sale.
        return self._choose("price", _same_price, [*usual_sources("price"), *self._selecting("price", holders)])

    def description(self) -> list[Source]:
        shown = self._selecting("text", lambda finding: [finding.description])
        return self._choose("description", _same_text, [*shown, *usual_sources("description")])

    def code(self, name: str) -> list[Source]:
        """For the SKU or the brand."""
        stated = self._choose(name, lambda found, wanted: found == wanted, usual_sources(name))
        example = next(filter(None, (getattr(finding.product, name) for _, finding in self._searched)), None)
        if stated or not example:
            return stated
        learnt = learn_field(name, [example], Samples(sample for sample, _ in self._searched[:2]))[0]
        return self._choose(name, lambda found, wanted: found == wanted, learnt)

    def images(self) -> list[Source]:
        shown = (source for sample, finding in self._searched for source in self._galleries(sample, finding))
        return self._choose("images", _same_members, [*shown, *usual_sources("images")])

    def specs(self) -> list[Source]:
        sources = [Source(jsonld="Product.additionalProperty", type="table")]
        for sample, finding in self._searched:
            groups = sorted(
                _by_kind(finding.tables), key=lambda group: -sum(len(each.findall(".//*")) for each in group)
            )
            sources += filter(None, (self._samples.table_source(group, sample) for group in groups[:2]))
        return self._choose("specs", _same_members, sources)

    def _galleries(self, sample: Sample, finding: Finding) -> Iterator[Source]:
        urls = {photo.element: photo.url for photo in finding.gallery}
        for images in sorted(_by_kind(urls), key=len, reverse=True)[:2]:
            # The full size may be named by any attribute of the image, or of the link around it.
            for elements in (images, [parent for each in images if (parent := each.getparent()) is not None]):
                names = [name for name, text in elements[0].items() if sample.page.resolve(text) == urls[images[0]]]
                if (elements is images or names) and (css := self._samples.selector_of_all(elements, sample)):
                    yield Source(css=css, type="image", all=True)
                    plain = (name for name in names[:1] if name.replace("-", "_").isidentifier())
                    yield from (Source(css=css, attr=name, type="image", all=True) for name in plain)

    def _selecting(self, kind: FieldType, elements: Callable[[Finding], Iterable[HtmlElement | None]]) -> list[Source]:
        """Sources for these elements, those likeliest to hold on other pages first."""
        ranked = []
        for sample, finding in self._searched:
            for depth, element in enumerate(elements(finding)):
                if element is None:
                    continue
                selectors = self._samples.selectors(element, sample)[:3]
                ranked += [(cost + depth / 2, Source(css=css, type=kind)) for cost, css in selectors]
                if selectors and selectors[0][0] >= COUNTING - 1 and (label := self._samples.label_of(element, sample)):
                    ranked.append((2, Source(label=label, type=kind)))
        return [source for _, source in sorted(ranked, key=lambda pair: pair[0])]

    def _choose(self, field: str, fit: Fit, candidates: list[Source]) -> list[Source]:
        """The sources that together fit best, and one of another kind for pages that are unlike these."""
        wanted = [each.finding and getattr(each.finding.product, field) for each in self._samples]
        sources = {repr(source): source for source in candidates}
        values = {key: self._samples.values(source) for key, source in sources.items()}

        def score(keys: list[str]) -> float:
            found = [next(filter(None, row), None) for row in zip(*(values[key] for key in keys), strict=True)]
            pairs = [(one, other) for one, other in zip(found, wanted, strict=True) if one and other]
            return sum(fit(one, other) - 0.2 for one, other in pairs)

        chosen: list[str] = []
        highest = 0.0
        for _ in range(_MOST_SOURCES if sources else 0):
            best = max((keys for key in sources for keys in ([*chosen, key], [key, *chosen])), key=score)
            if score(best) <= highest + 0.01:
                break
            chosen, highest = best, score(best)
        if len(chosen) == 1:
            is_shown = bool(sources[chosen[0]].css)
            others = (key for key, source in sources.items() if bool(source.css) != is_shown and key not in chosen)
            chosen += islice((key for key in others if score([key]) >= 0.9 * highest), 1)
        return [sources[key] for key in chosen]


def _by_kind(elements: Iterable[HtmlElement]) -> list[list[HtmlElement]]:
    groups = defaultdict(list)
    for element in elements:
        groups[tag_path(element), *names_of(element)].append(element)
    return list(groups.values())
