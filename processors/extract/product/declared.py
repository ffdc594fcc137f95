"""What a page declares of its product in JSON-LD, microdata, RDFa and OpenGraph."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.fields.numbers import Price, as_price
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.prices import parse_price
from toecrawl.processors.extract.fields.text import text_of, tidy
from toecrawl.processors.extract.product.layout import likeness, page_titles
from toecrawl.processors.extract.product.markup import Node, marked_up_nodes
from toecrawl.processors.extract.product.record import Product, Variant
from toecrawl.processors.extract.text.jsonld import types_of

MAX_VARIANTS = 200
_MAX_NODES = 500
_PRODUCTS = frozenset(
    {"product", "productgroup", "productmodel", "individualproduct", "someproducts", "car", "vehicle"}
)
_SOLD_IF_OFFERED = frozenset({"book", "softwareapplication", "videogame", "musicalbum", "movie", "course", "event"})
_NO_VALUE = re.compile(r"|null|none|undefined|n/a|false|\$[a-z{]\S*|\{\{.*", re.IGNORECASE)
_GTINS = ("gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn", "ean")
_AVAILABILITY = {
    "OutOfStock": "outofstock|soldout|discontinued|oos|unavailable|notavailable",
    "PreOrder": "preorder|presale",
    "BackOrder": "backorder|availablefororder",
    "InStock": "instock|limitedavailability|onlineonly|instoreonly|madetoorder|available",
}


@dataclass
class Declared:
    product: Product = field(default_factory=Product)
    prices: list[Price] = field(default_factory=list)
    """Every price that is declared for it, the likeliest first."""
    mpn: str | None = None
    """The maker's code for it."""
    is_product: bool = False
    """Whether structured data names one product, and not a list of them."""
    is_range: bool = False
    """Whether its offers are only summed up, as those of a whole category may be."""
    types: set[str] = field(default_factory=set)
    """The page's outermost types, in lower case."""

    def fill(self, other: Product) -> None:
        """Take what is still missing from another account of the same product."""
        for name in other.__struct_fields__:
            if not getattr(self.product, name):
                setattr(self.product, name, getattr(other, name))
        self.prices += filter(None, [other.price, *(variant.price for variant in other.variants)])


def availability_of(text: str | None) -> str | None:
    word = re.sub(r"[^a-z]", "", (text or "").rstrip("/").rpartition("/")[2].rpartition(":")[2].lower())
    return next((name for name, pattern in _AVAILABILITY.items() if re.fullmatch(pattern, word)), None)


def gtin_of(text: str | None) -> str | None:
    """The digits of a GTIN, if its length and check digit are right."""
    digits = re.sub(r"[ -]", "", text or "")
    if not re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", digits) or not int(digits):
        return None
    total = sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(reversed(digits)))
    return None if total % 10 else digits


def price_of(text: str | None, currency: str | None, page: TemplatePage) -> Price | None:
    """A declared price. It should have a decimal point, but many are written as they are shown. Zero means none."""
    if text and re.fullmatch(r"\d{1,15}(?:\.\d{1,20})?", text):
        price: Price | None = as_price(round(Decimal(text), 4), None)
    else:
        price = parse_price(text or "", page.decimal_comma)
    if not price or not 0 < price["amount"] < math.inf:
        return None
    if currency and re.fullmatch("[A-Za-z]{3}", currency):
        price["currency"] = currency.upper().replace("RMB", "CNY")
    return price


def without_markup(text: str | None) -> str | None:
    text = text and re.sub(r"\\[rn]", " ", text)  # escaped twice
    if text and re.search(r"</?[a-zA-Z][^<>]{0,200}>", text):
        return text_of(parse_page(text.encode(errors="replace"), "")[0]) or None
    return tidy(text or "") or None


def read_declared(page: TemplatePage) -> Declared:
    declared = Declared()
    reader = _NodeReader(page)
    *marked_up, loose = marked_up_nodes(page)
    for top in (page.linked_data.top, marked_up):
        declared.types |= {kind for node in top for kind in _types(node)}
        for node in reader.grouped(reader.main_products(top, declared.product.name)):
            declared.is_range |= reader.is_range(node)
            declared.is_product = True
            declared.mpn = declared.mpn or reader.mpn(node)
            declared.fill(reader.product(node))
            declared.prices += reader.prices(node)
    strays = [loose, *(node for node in marked_up if "offer" in _types(node))]
    if len(strays) <= 2 and len(loose.get("price", ())) <= 1:
        for node in strays:
            found = reader.product(node)
            declared.fill(Product(price=found.price, sku=found.sku, availability=found.availability))
    declared.fill(_open_graph(page))
    return declared


def _types(node: Node) -> set[str]:
    return {name.lower() for name in types_of(node)}


class _NodeReader:
    def __init__(self, page: TemplatePage) -> None:
        self._page = page

    def _nodes(self, node: Node, *keys: str) -> list[Node]:
        return [each for key in keys for each in self._page.linked_data.values(node, key) if isinstance(each, dict)]

    def _texts(self, node: Node, *keys: str, inner: tuple[str, ...] = ("name", "@value")) -> Iterator[str]:
        spelt = {key.lower(): key for key in node}
        for key in keys:
            for value in self._page.linked_data.values(node, spelt.get(key.lower(), key)):
                text = (self._text(value, *inner, inner=()) if inner else None) if isinstance(value, dict) else value
                if text and not _NO_VALUE.fullmatch(tidy(text)):
                    yield str(tidy(text))

    def _text(self, node: Node, *keys: str, inner: tuple[str, ...] = ("name", "@value")) -> str | None:
        return next(self._texts(node, *keys, inner=inner), None)

    def main_products(self, top: list[Node], known_name: str | None) -> list[Node]:
        """The nodes for the page's own product. There are none if it has several, and is named after none of them."""
        nodes = top[:_MAX_NODES]
        nodes += [inner for node in nodes for inner in self._nodes(node, "mainEntity", "object")][:_MAX_NODES]
        products = [node for node in nodes if _types(node) & _PRODUCTS]
        for node in nodes:
            if "offer" in _types(node):
                products += [{"offers": node, **each} for each in self._nodes(node, "itemOffered")[:1]]
        offered = [node for node in nodes if _types(node) & _SOLD_IF_OFFERED and self.prices(node)]
        titles = [known_name] if known_name else page_titles(self._page)
        titles += [self._page.shown.text_in(each) for each in self._page.dom.findall(".//h1")[:3]]

        def fit(node: Node) -> float:
            return max((likeness(self._text(node, "name") or "", title) for title in titles), default=0)

        names = {self._text(node, "name") for node in products} - {None}
        if len(names) <= 1 and products and not (known_name and names and max(map(fit, products)) < 0.5):
            return sorted(products, key=lambda node: not self._text(node, "name"))
        best = max([*products, *offered], key=fit, default=None)
        if best is None or fit(best) < (0.75 if len(names) > 2 else 0.5):
            return []
        return [node for node in products if self._text(node, "name") == self._text(best, "name")] or [best]

    def grouped(self, nodes: list[Node]) -> list[Node]:
        """Products of one name with different SKUs are the variants of one."""
        if len({self._text(node, "sku") for node in nodes} - {None}) < 2:
            return nodes
        shared = {key: value for key, value in nodes[0].items() if key not in ("sku", *_GTINS)}
        return [shared | {"hasVariant": nodes}]

    def _offers(self, node: Node) -> list[Node]:
        offers = self._nodes(node, "offers", "Offers", "offerDetails")[:MAX_VARIANTS]
        inner = [each for offer in offers for each in self._nodes(offer, "offers")[:MAX_VARIANTS] or [offer]]
        return inner[:MAX_VARIANTS] or [node]

    def is_range(self, node: Node) -> bool:
        return all("aggregateoffer" in _types(offer) for offer in self._offers(node))

    def _price(self, offer: Node, *, former: bool = False) -> Price | None:
        currency = self._text(offer, "priceCurrency", "currency")
        for each in [offer, *self._nodes(offer, "priceSpecification")]:
            is_former = re.search("List|Strikethrough|MSRP|SRP", self._text(each, "priceType") or "")
            text = self._text(each, "price", "lowPrice", "minPrice", "hasCurrencyValue")
            price = price_of(text, self._text(each, "priceCurrency") or currency, self._page)
            if price and bool(is_former) == former:
                return price
        return None

    def prices(self, node: Node) -> list[Price]:
        offers = [*self._offers(node), *self._nodes(node, "offers")[:1]]
        return [price for offer in offers if (price := self._price(offer))]

    def mpn(self, node: Node) -> str | None:
        return self._text(node, "mpn")

    def _gtin(self, *nodes: Node) -> str | None:
        return next(filter(None, (gtin_of(text) for node in nodes for text in self._texts(node, *_GTINS))), None)

    def _variant(self, node: Node, offer: Node) -> Variant:
        return Variant(
            name=self._text(node, "name", "itemOffered"),
            sku=self._text(node, "sku") or self._text(offer, "sku"),
            gtin=self._gtin(node, offer),
            price=self._price(offer),
            availability=availability_of(self._text(offer, "availability", inner=("@id", "name"))),
            url=self._page.resolve(self._text(offer, "url") or self._text(node, "url") or ""),
        )

    def product(self, node: Node) -> Product:
        offers = self._offers(node)
        members = self._nodes(node, "hasVariant", "model")[:MAX_VARIANTS]
        variants = [self._variant(each, self._offers(each)[0]) for each in members if "offers" in each or "sku" in each]
        sold = variants or [self._variant(offer, offer) for offer in offers]
        if not variants and len({(each.name, each.sku, each.gtin) for each in sold}) > 1:
            variants = sold
        # The address may name a variant. If it does not, one that is in stock speaks for the product.
        named = [each for each in sold if each.url == self._page.url and "?" in self._page.url]
        first = min(named or sold, key=lambda each: (not each.price, each.availability == "OutOfStock"))
        one = Variant() if variants and len(named) != 1 else first
        sku = self._text(node, "sku") or one.sku or self._text(node, "productGroupID", "productID")
        pictured = [node, *members[:1]]
        images = [url for each in pictured for url in self._texts(each, "image", inner=("contentUrl", "url"))]
        properties = self._nodes(node, "additionalProperty")
        specs = {self._text(each, "name"): self._measure(each) for each in properties}
        return Product(
            name=without_markup(self._text(node, "name")),
            price=first.price or next(iter(self.prices(node)), None),
            former_price=self._price(offers[0], former=True),
            sku=sku and re.sub(r"^(?i:sku|mpn|upc|isbn):\s*|(?<=\d) [A-Z]?[a-z]{3}.*", "", sku),
            gtin=self._gtin(node) or one.gtin,
            brand=(self._text(node, "brand", "manufacturer") or "").rpartition(": ")[2] or None,
            availability=first.availability,
            images=list(filter(None, map(self._page.resolve, images))),
            description=without_markup(self._text(node, "description")),
            specs={name: value for name, value in specs.items() if name and value},
            variants=variants,
        )

    def _measure(self, node: Node) -> str | None:
        value = self._text(node, "value")
        return value and " ".join(filter(None, [value, self._text(node, "unitText")]))


def _open_graph(page: TemplatePage) -> Product:
    def meta(*names: str) -> str | None:
        keys = (f"{prefix}:{name}" for name in names for prefix in ("product", "og", "og:product"))
        return next(
            (
                str(tidy(each))
                for key in keys
                for each in page.metas.get(key, ())
                if not _NO_VALUE.fullmatch(each.strip())
            ),
            None,
        )

    currency = meta("price:currency", "sale_price:currency")
    return Product(
        price=price_of(meta("sale_price:amount"), currency, page)
        or price_of(meta("price:amount", "price"), currency, page),
        former_price=price_of(meta("original_price:amount", "price:standard_amount"), currency, page),
        sku=meta("retailer_item_id", "sku"),
        gtin=gtin_of(meta("ean", "upc", "gtin", "isbn")),
        brand=meta("brand"),
        availability=availability_of(meta("availability")),
    )
