"""Applies a template to a page. A page built to be slow can take any time, so a crawl does this in a worker."""

import json
import math
import re
import signal
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree
from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.images import picture_references
from toecrawl.processors.extract.fields.numbers import Price, parse_number
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.prices import Role, parse_price, prices_between, read_price
from toecrawl.processors.extract.fields.queries import css_query, pattern_of, xpath_query
from toecrawl.processors.extract.fields.template import FieldType, Place, Source, Template
from toecrawl.processors.extract.fields.text import UNSHOWN, labelled_values, table_rows, text_of, tidy
from toecrawl.processors.extract.text.dates import parse_date
from toecrawl.processors.extract.text.jsonld import Exact, plain_value, without_references

Scope = HtmlElement | dict[str, Any]
"""What one record is read from: the page's root, an element, or an object of its JSON-LD."""
Match = Scope | str
FieldValues = dict[str, Any]

_JSON_KEYS = {
    "url": ("url", "@id"),
    "image": ("contentUrl", "url", "@id"),
    "price": ("price", "lowPrice", "value", "@value"),
    "number": ("value", "ratingValue", "@value"),
}
_BESIDE = 80
_MACHINE_NUMBER = re.compile(r"\s*-?\d+(?:\.\d+)?\s*")


def read_records(template: Template, page: TemplatePage) -> list[FieldValues]:
    """The page's records. Each has every field, with None for an empty one. A record with nothing in it is left out."""
    matches = [page.dom] if template.each is None else _matches(template.each, page, page.dom)
    records = (
        {name: read_field(template.sources(name), page, scope) for name in template.fields}
        for scope in matches
        if not isinstance(scope, str)
    )
    return [record for record in records if any(value is not None for value in record.values())]


def read_field(sources: Iterable[Source], page: TemplatePage, scope: Scope) -> Any:
    """The value from the first source that gives one."""
    return next((value for source in sources if (value := _read(source, page, scope)) is not None), None)


def _read(source: Source, page: TemplatePage, scope: Scope) -> Any:
    matches = _source_matches(source, page, scope)
    if source.type == "table":
        return _table(matches) or None
    if source.type == "price" and not source.regex:
        return _prices(source, matches, page)
    texts = (text for match in matches for text in _texts(source, match))
    if source.regex:
        texts = (found for text in texts for found in _search(source.regex, text))
    values = (value for text in texts if (value := _typed(source.type, text, page)) is not None)
    if not source.all:
        return next(values, None)
    return list(dict.fromkeys(values) if source.type in ("url", "image") else values) or None


def _matches(place: Place, page: TemplatePage, scope: Scope) -> list[Match]:
    if place.jsonld:
        return page.linked_data.find(place.jsonld, scope if isinstance(scope, dict) else None)
    query = css_query(place.css) if place.css else xpath_query(place.xpath or ".")
    found = query(page.dom if isinstance(scope, dict) else scope)
    if isinstance(found, bool):
        return [str(found).lower()]
    if isinstance(found, float):
        return [Exact(f"{found:.15g}")] if found == found else []
    return [
        each if isinstance(each, str) or isinstance(each.tag, str) else each.text or ""
        for each in (found if isinstance(found, list) else [found])
        if not isinstance(each, tuple)
    ]


def _source_matches(source: Source, page: TemplatePage, scope: Scope) -> Iterable[Match]:
    element = page.dom if isinstance(scope, dict) else scope
    if source.meta:
        return page.metas.get(source.meta.lower(), [])
    if source.label:
        found = list(labelled_values(element, source.label))
        # A menu entry may have the same word, but it has no colon and is in no table.
        sure = [each for each in found if each.is_sure]
        return [each.value for each in sure or found]
    if source.css or source.xpath or source.jsonld:
        return _matches(source, page, scope)
    return [_Markup(page.text if element is page.dom else etree.tostring(element, encoding=str, with_tail=False))]


class _Markup(str):
    """HTML as the page has it, for a regular expression to search."""


def _texts(source: Source, match: Match) -> list[str]:
    if isinstance(match, str):
        return [] if source.attr else [match]
    if isinstance(match, dict):
        return [plain_value(match, _JSON_KEYS.get(source.type, ("name", "@value", "value")))]
    if source.attr:
        text = match.get(source.attr.lower(), "")
        return [Exact(text)] if text else []
    if source.type == "image":
        return picture_references(match)
    if source.type == "url":
        links = (each.get("href") or each.get("src") or each.get("content") for each in match.iter("*"))
        return [next(filter(None, links), None) or (text if (text := text_of(match)).startswith("http") else "")]
    for attribute in {"date": ("datetime", "content"), "number": ("content",)}.get(source.type, ()):
        if not source.regex and (text := match.get(attribute, "")):
            return [Exact(text)]
    if match.tag in ("meta", "input"):
        return [Exact(match.get("content") or match.get("value", ""))]
    return [text_of(match, UNSHOWN | {"del", "s", "strike"}) if source.type == "price" else text_of(match)]


def _prices(source: Source, matches: Iterable[Match], page: TemplatePage) -> Price | list[Price] | None:
    """The first price that a shopper would take for one, or else the least doubtful. With `all`, every price."""
    matches = list(matches)
    found = ((match, price) for match in matches if (price := _price(source, match, page)))
    if source.all:
        return [price for _, price in found] or None
    best: Price | None = None
    least, place = math.inf, 0
    for match, price in found:
        if (len(matches) == 1 and price["amount"]) or isinstance(match, str | dict):
            return price
        doubt, start = _doubt(match, price, page), page.shown.spans.get(match, (0, 0))[0]
        if least == Role.DOUBTFUL and start - place > _BESIDE:
            break  # a regular price gives way to a sale price beside it, and not to another product's
        if doubt < least and (doubt < Role.BASKET or price["amount"]):
            best, least, place = price, doubt, start
        if least == Role.PRICE:
            break
    return best


def _price(source: Source, match: Match, page: TemplatePage) -> Price | None:
    if isinstance(match, str | dict) or source.attr or match.tag in ("meta", "input", "script"):
        return next((_typed("price", text, page) for text in _texts(source, match)), None)
    return read_price(match, page.styled_classes, page.decimal_comma)


def _doubt(match: HtmlElement, price: Price, page: TemplatePage) -> int:
    """How unlikely a match is to be the price, by what stands around it on the page."""
    if match not in page.shown.spans:
        return Role.OTHER
    within = prices_between(page.prices, *page.shown.spans[match])
    doubts = (each.doubt for each in within if each.price["amount"] == price["amount"])
    return min(doubts, default=Role.OTHER if page.shown.marks[match] else Role.PRICE)


def _search(pattern: str, text: str) -> Iterator[str]:
    """For each match of the pattern, the first group that took part, or else the whole match."""
    # Give up just before the worker's timer ends the process, when nothing could name the pattern.
    seconds = 0.8 * signal.getitimer(signal.ITIMER_PROF)[0] or None
    try:
        for found in pattern_of(pattern).finditer(text if isinstance(text, _Markup) else tidy(text), timeout=seconds):
            part = next((group for group in found.groups() if group is not None), found[0])
            yield _unescaped(part) if isinstance(text, _Markup) else part
    except TimeoutError:
        raise TimeoutError(f"a field's regex /{pattern}/ ran out of time; simplify it") from None


def _unescaped(source: str) -> str:
    """Undo the JSON escapes and character references in text that was cut from markup or from a script."""
    source = re.sub(r"(?:\\u[0-9a-fA-F]{4})+|\\/", lambda escape: json.loads(f'"{escape[0]}"'), source)
    return without_references(source)


def _typed(kind: FieldType, text: str, page: TemplatePage) -> Any:
    if kind in ("url", "image"):
        return page.resolve(text)
    if kind == "date":
        return parse_date(tidy(text), page.fetched, day_first=page.decimal_comma or None)
    if kind == "text":
        return tidy(text) or None
    decimal_comma = page.decimal_comma and not (isinstance(text, Exact) and _MACHINE_NUMBER.fullmatch(text))
    if kind == "number":
        return parse_number(text, decimal_comma)
    price = parse_price(text, decimal_comma)
    if price and isinstance(text, Exact) and text.currency:
        price["currency"] = tidy(text.currency)
    return price


def _table(matches: Iterable[Match]) -> dict[str, str]:
    values: dict[str, dict[str, None]] = {}
    for match in matches:
        if isinstance(match, dict):
            rows: Iterable[tuple[str, str]] = [(plain_value(match, ("name",)), plain_value(match, ("value",)))]
        else:
            rows = () if isinstance(match, str) else table_rows(match)
        for name, value in rows:
            if tidy(name) and tidy(value):
                values.setdefault(tidy(name), {})[tidy(value)] = None
    return {name: "; ".join(several) for name, several in values.items()}
