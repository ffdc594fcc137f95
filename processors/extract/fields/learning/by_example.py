"""Finds the sources that give a field's example values, and takes the one most likely to hold on other pages."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from urllib.parse import unquote

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.images import picture_references
from toecrawl.processors.extract.fields.learning.guesses import PRICE_WORD, is_aside, is_date, is_price, type_of
from toecrawl.processors.extract.fields.learning.samples import EMPTY_EVERYWHERE, Sample, Samples
from toecrawl.processors.extract.fields.learning.structured import stated_values
from toecrawl.processors.extract.fields.numbers import plain
from toecrawl.processors.extract.fields.prices import parse_price
from toecrawl.processors.extract.fields.template import Source
from toecrawl.processors.extract.fields.text import text_of, tidy
from toecrawl.processors.extract.text.dates import parse_date

Keys = dict[str, Any]
# The costs of sources, on the scale of those of selectors.
_SURE_LABEL, _STATED, _LIKELY_LABEL, _IN_THE_MARKUP = 0.5, 2.5, 3.0, 9.0
_CUT_OUT, _MORE_THAN_ASKED, _NEVER_VARIES, _ASIDE = 3.0, 5.0, 1.5, 4.0
_MOST_PLACES, _MOST_SOURCES = 8, 50
_NUMBER = re.compile(r"[-+]?\d[\d,. ]*[万亿kK]?")
_ADDRESS = re.compile(r"\S*(?:/|\.[A-Za-z]\w+|\?)\S*")


def _fold(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


class _Example:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text, self.folded = name, tidy(text), _fold(text)
        is_amount = _NUMBER.fullmatch(self.folded) or (is_price(self.text) and len(re.findall(r"[^\W\d]", text)) <= 3)
        price = parse_price(text) if is_amount else None
        self.amount = price["amount"] if price else None
        self._longest_word = max(
            re.findall(r"[a-z]+|[0-9]|[\u3400-\u9fff]", plain(text).casefold()), key=len, default=""
        )
        self.date = parse_date(text, datetime.now(UTC)) if is_date(self.text) else None

    def may_be_in(self, shown: str) -> bool:
        """A quick test of an element's text, which spares reading most elements with care."""
        if len(shown) < 120 and self.amount is not None:
            return str(abs(int(self.amount)))[:2].rstrip("0") in re.sub(r"\D", "", shown)
        if len(shown) < 120 and self.date:
            return any(map(str.isdecimal, shown))
        return self._longest_word in shown.casefold()

    def is_address_of(self, reference: str) -> bool:
        tail = unquote(self.text).lstrip("./")
        address = unquote(reference)
        if not tail or not _ADDRESS.fullmatch(self.text):
            return False
        is_path = "://" in tail and len(address) > 1 and tail.endswith("/" + address.lstrip("./"))
        return is_path or address.endswith(tail) or address.partition("?")[0].endswith(tail)

    def readings(self, text: str, sample: Sample) -> Iterator[tuple[float, Keys]]:
        """The ways to get this example from a text, each after its cost."""
        folded, is_short = _fold(text), len(text) <= 60
        if folded == self.folded:
            yield 0, {"type": type_of([self.text], self.name)}
            return
        price = parse_price(text, sample.page.decimal_comma) if is_short and self.amount is not None else None
        if price and price["amount"] == self.amount:
            is_money = price["currency"] or is_price(self.text) or PRICE_WORD.search(self.name)
            yield 0.2 + 0.3 * max(0, len(folded) - len(self.folded) - 8), {"type": "price" if is_money else "number"}
        elif is_short and self.date and (parse_date(text, sample.page.fetched) or "").startswith(self.date):
            yield 0.2, {"type": "date"}
        elif self.folded in folded:
            for pattern in _patterns_around(self.text, text) if len(self.text) < 60 else ():
                yield _CUT_OUT, {"regex": pattern, "type": type_of([self.text], self.name)}
            if len(self.folded) >= 4 and self.amount is None:
                yield 0.5 if len(self.text.encode()) >= 20 and len(text) > 60 else _MORE_THAN_ASKED, {}

    def is_in(self, value: Any) -> bool:
        if isinstance(value, list):
            return any(map(self.is_in, value))
        if isinstance(value, dict):
            return value.get("amount", self) == self.amount or self.folded.rstrip(":") in map(_fold, value)
        if isinstance(value, str):
            is_the_date = bool(self.date and value.startswith(self.date))
            return self.folded in _fold(value) or is_the_date or self.is_address_of(value)
        return value is not None and value == self.amount


def _patterns_around(part: str, text: str) -> list[str]:
    """Regexes that cut `part` out: by the word and marks beside it, then by the marks alone, as the word may vary."""
    if not (found := re.search(rf"(?<![A-Za-z0-9]){re.escape(part)}(?![A-Za-z0-9])", text)):
        return []
    before = re.search(r"([A-Za-z_]{1,30}|[^\W\d]{1,2}|)(\W{0,6})$", text[max(0, found.start() - 40) : found.start()])
    after = re.match(r"\s*(?:[^\w\s]|[A-Za-z]+|\w)", text[found.end() :])
    assert before
    starts = [_escaped(start) for start in (before[0], before[2]) if start.strip()] or ["" if found.start() else "^"]
    middle = r"(\d[\d.,]*)" if _NUMBER.fullmatch(part) else "(.+?)"
    return [start + middle + (_escaped(after[0]) if after else "$") for start in dict.fromkeys(starts)]


def _escaped(text: str) -> str:
    return r"\s*".join(map(re.escape, re.split(r"\s+", text)))


def _innermost(example: _Example, sample: Sample) -> Iterator[tuple[HtmlElement, list[tuple[float, Keys]]]]:
    likely = (each for each in sample.elements if example.may_be_in(sample.page.shown.text_in(each)))
    found = {each: ways for each in likely if (ways := list(example.readings(text_of(each), sample)))}
    # `<p class=price>¥<b>99</b></p>` says more than its `b` does.
    inner = [each for each in found if not any(child in found for child in each)]
    parents = [parent for each in inner if (parent := each.getparent()) in found and found[parent][0][0] < 1]
    parents = [parent for parent in parents if parent is not sample.scope]
    best_first = sorted(dict.fromkeys(inner + parents), key=lambda each: (is_aside(each), found[each][0][0]))
    return ((each, found[each]) for each in best_first[:_MOST_PLACES])


def _in_attributes(example: _Example, sample: Sample) -> Iterator[tuple[HtmlElement, list[tuple[float, Keys]]]]:
    for element in sample.elements:
        pictures = picture_references(element) if element.tag in ("img", "a") or element.get("style") else []
        shows_it = any(map(example.is_address_of, pictures))
        if shows_it and (element.tag != "a" or example.is_address_of(element.get("href", ""))):
            yield element, [(0, {"type": "image"})]
        elif example.is_address_of(element.get("href", "")):
            yield element, [(0, {"type": "url"})]
        else:
            for name, text in element.items():
                if name not in ("class", "style") and example.may_be_in(plain(text)) and re.fullmatch(r"[\w:-]+", name):
                    ways = [(cost + 1, keys | {"attr": name}) for cost, keys in example.readings(text, sample)]
                    yield from [(element, ways)] if ways else []


def _candidates(example: _Example, sample: Sample, samples: Samples) -> Iterator[tuple[float, Keys]]:
    for found in sample.labelled:
        if samples.is_common_label(found.label) or found.has_colon:
            cost = _SURE_LABEL if found.is_sure else _LIKELY_LABEL
            ways = list(example.readings(text_of(found.value), sample)) if found.is_sure or len(samples) > 1 else []
            for more, keys in ways:
                if more < _CUT_OUT or found.has_colon:
                    yield cost + more, {"label": found.label, **keys}
        if found.is_sure and _fold(found.label) == example.folded.rstrip(":"):
            table = next(found.holder.iterancestors("table", "dl", "ul"), None)
            if table is not None and (source := samples.table_source([table], sample)):
                yield 0, source.model_dump()
    for element, ways in [*_innermost(example, sample), *islice(_in_attributes(example, sample), _MOST_PLACES)]:
        aside = _ASIDE if samples.is_peripheral(element) else 0
        for cost, selector in samples.selectors(element, sample)[:2]:
            yield from ((aside + cost + more, {"css": selector, **keys}) for more, keys in ways)
        if selector_of_all := samples.selector_of_all(_with_its_like(element, sample), sample):
            for more, keys in ways:
                yield aside + _IN_THE_MARKUP + more, {"css": selector_of_all, "all": True, **keys}
    if sample.scope.tag == "html":
        yield from _in_the_head(example, sample)


def _with_its_like(element: HtmlElement, sample: Sample) -> list[HtmlElement]:
    """The elements that stand as this one does in the nearest list around it."""
    way = [element]
    while way[0] is not sample.scope and (parent := way[0].getparent()) is not None and len(way) <= 3:
        like = [parent]
        for step in way:
            like = [child for each in like for child in each if child.tag == step.tag]
        if len(like) > 1:
            return like
        way.insert(0, parent)
    return [element]


def _in_the_head(example: _Example, sample: Sample) -> Iterator[tuple[float, Keys]]:
    title = {"css": "head > title"}, sample.scope.findtext("head/title", "")
    for place, text in [*stated_values(sample.page), title]:
        if "/" in text and example.is_address_of(text):
            yield _STATED, place | {"type": "image" if "image" in str(place).lower() else "url"}
        else:
            yield from ((_STATED + more, place | keys) for more, keys in example.readings(tidy(text), sample))
    for script in sample.scope.iter("script"):
        for pattern in _patterns_around(example.text, script.text or "")[:1]:
            yield _IN_THE_MARKUP, {"regex": pattern, "type": type_of([example.text], example.name)}


def learn_field(name: str, texts: list[str], samples: Samples) -> tuple[list[Source], list[str]]:
    """Learn a field's sources. Also returns the examples that they do not give."""
    examples = [_Example(name, text) for text in texts]
    costs: dict[str, tuple[float, Source]] = {}
    for example in examples:
        for sample in _likely(example, samples):
            for cost, keys in _candidates(example, sample, samples):
                source = Source(**keys)
                costs[repr(source)] = min(costs.get(repr(source), (cost, source)), (cost, source), key=lambda c: c[0])
    ranked: list[tuple[int, float, int, Source]] = []
    for cost, source in sorted(costs.values(), key=lambda pair: pair[0])[: _MOST_SOURCES * len(examples)]:
        values = samples.values(source)
        if given := sum(any(map(example.is_in, values)) for example in examples):
            if source.all and name.endswith("s") and source.type == "image":
                cost -= _IN_THE_MARKUP
            cost += EMPTY_EVERYWHERE * values.count(None) / len(values)
            cost += _NEVER_VARIES * (len({repr(value) for value in values if value is not None}) == 1)
            ranked.append((-given, cost, len(ranked), source))
    return _with_fallbacks([source for *_, source in sorted(ranked)], examples, samples)


def _likely(example: _Example, samples: Samples) -> Iterator[Sample]:
    """The few samples that may have the example, or else all of them."""
    is_literal = example.amount is None and example.date is None
    having = [sample for sample in samples if is_literal and example.folded in _fold(text_of(sample.scope))]
    return iter(having[:3] or samples)


def _with_fallbacks(ranked: list[Source], examples: list[_Example], samples: Samples) -> tuple[list[Source], list[str]]:
    def missing(sources: list[Source]) -> list[str]:
        values = samples.values(*sources)
        return [example.text for example in examples if not any(map(example.is_in, values))]

    chosen = ranked[:1]
    for source in ranked[1:]:
        if (source.type, source.all) != (chosen[0].type, chosen[0].all):
            continue
        is_stated = bool(source.jsonld or source.meta) and not source.regex
        fills_more = is_stated and samples.values(*chosen, source).count(None) < samples.values(*chosen).count(None)
        if fills_more or len(missing([*chosen, source])) < len(missing(chosen)):
            chosen.append(source)
    return chosen, missing(chosen)
