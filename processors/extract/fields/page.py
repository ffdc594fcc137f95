"""A page as templates read it. Its text, prices, JSON-LD, `meta` tags and base URL are each worked out once."""

from datetime import datetime
from functools import cached_property

from lxml.html import HtmlElement

from toecrawl.engine.dropped import MAX_URL_LENGTH
from toecrawl.engine.web.dom import parse_page
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.fields.numbers import uses_decimal_comma
from toecrawl.processors.extract.fields.prices import ShownPrice, prices_in
from toecrawl.processors.extract.fields.shown import ShownText, styled_classes
from toecrawl.processors.extract.text.jsonld import Exact, LinkedData


class TemplatePage:
    def __init__(self, text: str, url: str, charset: str, fetched: datetime, dom: HtmlElement | None = None) -> None:
        """`dom` is the text's tree, if it has been parsed already."""
        self.text, self.url, self.charset, self.fetched = text, url, charset, fetched
        self.dom: HtmlElement = parse_page(text.encode(), url)[0] if dom is None else dom
        self.decimal_comma = uses_decimal_comma(self.dom.get("lang", ""))

    @cached_property
    def linked_data(self) -> LinkedData:
        return LinkedData(self.dom)

    @cached_property
    def styled_classes(self) -> dict[str, int]:
        return styled_classes(self.dom)

    @cached_property
    def shown(self) -> ShownText:
        return ShownText(self.dom, self.styled_classes)

    @cached_property
    def prices(self) -> list[ShownPrice]:
        return prices_in(self.shown, self.decimal_comma)

    @cached_property
    def metas(self) -> dict[str, list[Exact]]:
        """The contents of the `meta` tags, by their property, name or itemprop in lower case."""
        metas: dict[str, list[Exact]] = {}
        for meta in self.dom.iter("meta"):
            for name in dict.fromkeys(meta.get(key, "").strip().lower() for key in ("property", "name", "itemprop")):
                if name:
                    metas.setdefault(name, []).append(Exact(meta.get("content", "")))
        for name, contents in metas.items():
            if currency := metas.get(name.removesuffix("amount") + "currency"):
                contents[0].currency = str(currency[0])
        return metas

    @cached_property
    def _base(self) -> Base:
        own, tag = Base(self.url, self.charset), self.dom.find(".//base[@href]")
        try:
            return own if tag is None else Base(own.resolve(tag.get("href", "")) or self.url, self.charset)
        except ValueError:
            return own

    def resolve(self, reference: str) -> str | None:
        """A reference as an absolute http(s) URL, or None if it gives none."""
        if not reference.strip() or len(reference) > MAX_URL_LENGTH:
            return None
        try:
            return self._base.resolve(str(reference))
        except ValueError:
            return None
