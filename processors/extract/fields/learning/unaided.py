"""Without examples: takes what varies between the samples for fields, and names them by their labels and markup."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.images import picture_references
from toecrawl.processors.extract.fields.learning import layout
from toecrawl.processors.extract.fields.learning.from_product import ProductSources
from toecrawl.processors.extract.fields.learning.guesses import PRICE_WORD, is_aside, is_date, is_price, type_of
from toecrawl.processors.extract.fields.learning.samples import AMBIGUOUS, Sample, Samples, own_texts
from toecrawl.processors.extract.fields.learning.selectors import ancestors_within, names_of, tag_path
from toecrawl.processors.extract.fields.learning.structured import USUAL, usual_sources
from toecrawl.processors.extract.fields.prices import Role, prices_between
from toecrawl.processors.extract.fields.queries import css_query, xpath_query
from toecrawl.processors.extract.fields.template import FILE_SUFFIX, TAKEN_NAMES, FieldType, Source
from toecrawl.processors.extract.fields.text import BLOCKS, HEADINGS, Labelled, text_of
from toecrawl.processors.extract.product.layout import Layout
from toecrawl.processors.extract.product.words import NOT_SPECS

MAX_FIELDS = 25
_PROSE_BYTES = 500
_PRICE_CHARACTERS = 40
_NEAR = 2000
_SECONDS_A_PAGE = 1.0
"""The processor time after which no more of the minor fields are looked for."""
_TRIES = 12
_SEARCHED = 6
"""How many samples are searched for fields. Each field is then tried on all."""
_DECORATION = re.compile(r"logo|icon|avatar|headshot|author|banner|sprite|badge|stars?\b|rating|qrcode", re.IGNORECASE)
_NAME_WORD = re.compile(r"title|name|subject|\btit\b", re.IGNORECASE)


class FieldLearner:
    def __init__(self, samples: Samples, report: Callable[[str], None]) -> None:
        self._report = report
        self._deadline = time.process_time() + _SECONDS_A_PAGE * len({sample.page for sample in samples})
        self._samples, self._searched = samples, samples[:: max(1, len(samples) // _SEARCHED)][: _SEARCHED + 2]
        self._are_records = samples[0].scope.tag != "html"
        self._taken = set(samples.repeated)
        self._fields: dict[str, list[Source]] = {}
        self._values: list[list[Any]] = []

    def learn(self) -> dict[str, list[Source]]:
        if self._samples.are_products:
            self._product()
        else:
            self._anything()
        if not self._has_time():
            self._report("The search for minor fields was cut short; name any that you miss with --example")
        return dict(list(self._fields.items())[:MAX_FIELDS])

    def _product(self) -> None:
        sources = ProductSources(self._samples)
        main = {"title": sources.title, "price": sources.price, "images": sources.images, "specs": sources.specs}
        for name, find in main.items():
            self._add(name, find(), may_stay=True, least=0)
        for sample in self._samples:
            if finding := sample.finding:
                self._taken.update(finding.tables)
        self._labelled()
        for name in ("brand", "sku"):
            wanted = [each.finding and getattr(each.finding.product, name) for each in self._samples]
            if name not in self._fields and wanted not in self._values:
                self._add(name, sources.code(name), may_stay=True)
        self._add("rating", self._stated("rating"))
        if "description" not in self._fields:
            self._add("description", sources.description())

    def _anything(self) -> None:
        self._title()
        if self._are_records:
            self._link()
        self._price()
        self._images()
        self._tables()
        self._labelled()
        self._prose()
        self._others()
        for name in USUAL:
            if name not in self._fields:
                self._add(name, self._stated(name))

    def _has_time(self) -> bool:
        return time.process_time() < self._deadline

    def _has_room(self) -> bool:
        return len(self._fields) < MAX_FIELDS and self._has_time()

    def _is_free(self, element: HtmlElement) -> bool:
        return element not in self._taken and self._taken.isdisjoint(element.iterancestors()) and not is_aside(element)

    def _free(self, *tags: str) -> Iterator[tuple[HtmlElement, Sample]]:
        for sample in self._searched:
            elements = (each for each in sample.elements if not tags or each.tag in tags)
            yield from ((element, sample) for element in elements if self._is_free(element))

    def _add(self, name: str, sources: list[Source], *, may_stay: bool = False, least: float = 0.5) -> bool:
        """Add a field, unless it is mostly empty, never varies, or repeats another. Returns whether it was added."""
        values = self._samples.values(*sources)
        filled = [repr(value) for value in values if value is not None]
        stays = len(filled) > 1 and len(set(filled)) == 1
        is_sparse = len(filled) < max(least * len(values), min(2 if least else 1, len(values)))
        if is_sparse or (stays and not may_stay) or values in self._values:
            return False
        self._values.append(values)
        self._fields[self._unused(name)] = sources
        for source in sources:
            if (source.css or source.xpath) and source.type not in ("url", "image"):
                query = css_query(source.css) if source.css else xpath_query(source.xpath or "")
                count = None if source.all or source.type == "table" else 1
                self._taken.update(each for sample in self._samples for each in query(sample.scope)[:count])
        return True

    def _unused(self, text: str) -> str:
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
        stem = name = ("_" if text.isascii() else "").join(words)[:40].removesuffix(FILE_SUFFIX) or "text"
        for number in range(2, len(self._fields) + 4):
            if name in self._fields or name in TAKEN_NAMES:
                name = f"{stem}_{number}"
        return name

    def _stated(self, name: str) -> list[Source]:
        """The first source in JSON-LD or OpenGraph that the pages have."""
        sources = [] if self._are_records else usual_sources(name)
        needed = min(2, len(self._samples))
        return [each for each in sources if len({*map(repr, self._samples.values(each))} - {"None"}) >= needed][:1]

    def _add_first(self, name: str, kind: FieldType, found: Iterable[tuple[HtmlElement, Sample]]) -> bool:
        fallback = self._stated(name) if name in USUAL else []
        for element, sample in islice(found, _TRIES):
            for cost, selector in self._samples.selectors(element, sample)[:1]:
                label = self._samples.label_of(element, sample) if cost >= AMBIGUOUS else None
                source = Source(label=label, type=kind) if label else Source(css=selector, type=kind)
                is_stated_better = kind == "date" or (cost >= AMBIGUOUS and not label)
                sources = [*fallback, source] if is_stated_better else [source, *fallback]
                if self._add(name, sources, may_stay=kind == "price"):
                    self._taken.update([] if kind == "url" else [element])
                    return True
        return self._add(name, fallback)

    def _title(self) -> None:
        ranked = [(rank, pair) for pair in self._free() if (rank := self._rank_as_title(*pair))]
        found = (pair for _, pair in sorted(ranked, key=lambda each: each[0]) if self._samples.varies(pair[0]))
        if not self._add_first("title", "text", found) and not self._are_records:
            self._add("title", [Source(css="head > title")])

    def _rank_as_title(self, element: HtmlElement, sample: Sample) -> tuple[int, int] | None:
        """The element's rank as the title, where the lowest is the likeliest. None if it cannot be the title."""
        is_heading = element.tag in HEADINGS
        if element.tag == "h1":
            return 0, 0
        if not is_heading and (not any(own_texts(element)) or layout.is_within_a_sentence(element)):
            return None
        text = text_of(element)
        if not self._are_records and len(text) > 3 and text in sample.title:
            return 1, -len(text) - is_heading
        if is_heading:
            return int(str(element.tag)[1]), 0
        if _NAME_WORD.search(" ".join(names_of(element))):
            return 7, 0
        return (8, -len(text)) if self._are_records and element.tag == "a" and len(text) > 1 else None

    def _link(self) -> None:
        links = [(each, sample) for sample in self._searched for each in sample.scope.iter("a") if each.get("href")]
        in_title = [pair for pair in links if not self._is_free(pair[0])]
        self._add_first("link", "url", in_title + links)

    def _price(self) -> None:
        found = []
        for sample in self._searched:
            span = sample.page.shown.spans.get(sample.scope, (0, 0))
            prices = [each for each in prices_between(sample.page.prices, *span) if each.doubt < Role.FORMER]
            for price in prices:
                is_alone = len(sample.page.shown.text_in(price.element)) <= _PRICE_CHARACTERS
                is_own = price.element is not sample.scope and self._is_free(price.element)
                if is_alone and is_own and (price.is_called_price or self._samples.varies(price.element)):
                    found.append((price, sample))
        found.sort(key=lambda pair: (pair[0].role, not pair[0].is_called_price))
        self._add_first("price", "price", ((price.element, sample) for price, sample in found))

    def _images(self) -> None:
        groups = defaultdict(list)
        for element, sample in self._free("img"):
            around = (element, *ancestors_within(element, sample.scope)[:2])
            names = [name for each in around for name in names_of(each)]
            is_decoration = _DECORATION.search(" ".join([*names, *picture_references(element)]))
            if not is_decoration and picture_references(element) and not self._samples.is_fixture(element):
                groups[sample, tag_path(element)].append(element)
        for (sample, _), images in sorted(groups.items(), key=lambda group: -len(group[1])):
            if selector := self._samples.selector_of_all(images, sample):
                is_one = all(len(each.select(selector)) <= 1 for each in self._samples) and self._are_records
                source = Source(css=selector, type="image", all=not is_one)
                if self._add("image" if is_one else "images", [source, *self._stated("images")]):
                    return
        self._add("images", self._stated("images"))

    def _tables(self) -> None:
        for element, sample in self._free("table", "dl", "ul", "div"):
            if (
                self._has_room()
                and self._samples.repeated.isdisjoint(element)
                and layout.is_table(element, self._samples)
            ):
                kind = tag_path(element), names_of(element)
                like = [each for each in sample.elements if (tag_path(each), names_of(each)) == kind]
                like = [each for each in like if layout.is_table(each, self._samples)]
                name = "specs" if "specs" not in self._fields else next(iter(names_of(element)), "table")
                if (source := self._samples.table_source(like, sample)) and self._add(name, [source]):
                    self._taken.update(like)

    def _labelled(self) -> None:
        tried: set[str] = set()
        for sample in self._searched:
            for found in sample.labelled:
                if found.label in tried or (sample.finding and not _is_of_the_product(found, sample.finding.layout)):
                    continue
                is_free = self._is_free(found.holder) and (isinstance(found.value, str) or self._is_free(found.value))
                is_free &= isinstance(found.value, str) or self._samples.repeated.isdisjoint(found.value.iter())
                if is_free and self._has_room() and layout.looks_like_a_label(found, self._samples):
                    tried.add(found.label)
                    texts = [text for text in self._samples.values(Source(label=found.label)) if text]
                    source = Source(label=found.label, type=type_of(texts, found.label))
                    may_stay = found.has_colon and len(self._samples) < 4 and not sample.finding
                    self._add(self._name_for(found.label), [_choices(found) or source], may_stay=may_stay)
        labels = {source.label for sources in self._fields.values() for source in sources}
        for found in (each for sample in self._samples for each in sample.labelled if each.label in labels):
            self._taken.update([found.holder] if isinstance(found.value, str) else [found.holder, found.value])

    def _name_for(self, label: str) -> str:
        """`sku` or `brand` for a label, in any language, under which `product` finds that."""
        values = self._samples.values(Source(label=label))
        for name in ("sku", "brand"):
            if any(values) and values == [
                each.finding and getattr(each.finding.product, name) for each in self._samples
            ]:
                return name
        return label

    def _prose(self) -> None:
        """Add the field `text`, from the element whose own paragraphs say the most."""
        sizes = Counter[tuple[HtmlElement, Sample]]()
        for paragraph, sample in self._free("p"):
            if (parent := paragraph.getparent()) is not None and self._samples.varies(paragraph):
                sizes[parent, sample] += len(text_of(paragraph).encode())
        long = [pair for pair, size in sizes.most_common(1) if size > _PROSE_BYTES]
        if not self._are_records:
            self._add_first("text", "text", (pair for pair in long if self._taken.isdisjoint(pair[0].iter("h1"))))

    def _holds_one_value(self, element: HtmlElement) -> bool:
        blocks = [child for child in element if child.tag in BLOCKS and child.tag != "br"]
        if blocks:
            return bool(names_of(element)) and all(child.tag == "p" and not names_of(child) for child in blocks)
        return (any(own_texts(element)) or element.tag == "td") and not layout.is_within_a_sentence(element)

    def _others(self) -> None:
        tried = set()
        for element, sample in self._free():
            kind = tag_path(element), *names_of(element), self._are_records and layout.column(element)
            if kind in tried or not self._holds_one_value(element) or not self._samples.varies(element):
                continue
            tried.add(kind)
            if self._has_room() and self._taken.isdisjoint(element.iter()):
                self._add_other(element, sample)

    def _add_other(self, element: HtmlElement, sample: Sample) -> None:
        around = [element, *ancestors_within(element, sample.scope)[:1]]
        name = layout.column_name(element) or next((name for each in around for name in names_of(each)), "")
        if is_date(text_of(element)) or element.tag == "time":
            self._add_first("date" if "date" not in self._fields else name, "date", [(element, sample)])
            return
        like = [each for each in element.itersiblings(str(element.tag)) if names_of(each) == names_of(element)]
        if like and name and element.tag in ("li", "a", "span") and (names_of(element) or element.tag != "span"):
            if selector := self._samples.selector_of_all([element, *like], sample):
                self._add(name, [Source(css=selector, all=True)])
            return
        for cost, selector in self._samples.selectors(element, sample)[:1]:
            if self._are_records or (name and cost < AMBIGUOUS):
                texts = [text for text in self._samples.values(Source(css=selector)) if text]
                least = 0.2 if name and self._are_records else 0.5
                self._add(name, [Source(css=selector, type=type_of(texts, name))], least=least)


def _choices(found: Labelled) -> Source | None:
    """A list for the links after a label, if nothing stands between them and their words would run together."""
    links = found.holder.findall("a")
    are_joined = len(links) == len(found.holder) > 1 and not any(each.tail for each in links[:-1])
    if not are_joined or '"' in found.label or not (found.holder.text or "").strip().startswith(found.label):
        return None
    return Source(xpath=f'.//*[starts-with(normalize-space(text()), "{found.label}")]/a', all=True)


def _is_of_the_product(found: Labelled, page: Layout) -> bool:
    """Whether a label stands by the product, and is of neither its price nor its delivery."""
    start, _ = page.shown.spans.get(found.holder, (0, 0))
    if not found.is_sure or page.distance(start) > _NEAR or page.is_elsewhere(found.holder):
        return False
    is_priced = is_price(text_of(found.value)) or PRICE_WORD.search(found.label)
    return not is_priced and not page.is_hidden(found.holder) and not NOT_SPECS.search(found.label.lower())
