"""The product in the data that a page hands to its own scripts, as Shopify, WooCommerce, Next.js and the like do."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from toecrawl.processors.extract.fields.numbers import Price
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.text import tidy
from toecrawl.processors.extract.product.declared import (
    MAX_VARIANTS,
    availability_of,
    gtin_of,
    price_of,
    without_markup,
)
from toecrawl.processors.extract.product.layout import likeness
from toecrawl.processors.extract.product.markup import Node
from toecrawl.processors.extract.product.record import Product, Variant
from toecrawl.processors.extract.text.jsonld import without_references

_MAX_CHARACTERS = 4 << 20
_MAX_TRIES = 200
_MAX_OBJECTS = 100_000
_JSON_START = re.compile(r'\{\s*"')
_NAMES = ("name", "title", "productName", "product_name", "productTitle", "displayName", "goodsName", "item_name")
_PRICES = ("saleprice", "sellingprice", "finalprice", "currentprice", "displayprice", "price", "prices")
_AMOUNTS = ("current", "now", "sale", "final", "value", "amount", "price")
_FORMER = ("compareatprice", "originalprice", "oldprice", "wasprice", "listprice", "regularprice", "marketprice")


def product_in_scripts(page: TemplatePage, names: list[str]) -> Product:
    """From the object that has a price and one of these names. Its price is a guess until the page bears it out."""
    best, highest = None, (0.7, 0)
    for node in islice(_objects(page), _MAX_OBJECTS):
        name = next((node[key] for key in _NAMES if isinstance(node.get(key), str)), None)
        if name and any("price" in key.lower() or key == "variants" for key in node):
            fit = max((likeness(name, each) for each in names), default=0), len(node)
            if fit > highest:
                best, highest = node, fit
    product = Product() if best is None else _product(best, page)
    product.variants = product.variants or _variations(page)
    return product


def _objects(page: TemplatePage) -> Iterator[Node]:
    room = _MAX_CHARACTERS
    for script in page.dom.iter("script"):
        text = (script.text or "")[:room]
        if "ld+json" in script.get("type", "") or "rice" not in text:
            continue
        room -= len(text)
        waiting = list(_documents(text))
        for value in waiting:
            if isinstance(value, dict):
                yield value
            inner = value.values() if isinstance(value, dict) else value
            waiting += [each for each in inner if isinstance(each, dict | list)]


def _documents(script: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MAX_TRIES):
        if not (start := _JSON_START.search(script, position)):
            return
        try:
            value, position = decoder.raw_decode(script, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return
        else:
            yield value


def _get(node: Node, *keys: str) -> Any:
    """The first of these keys that has a value, however it is spelt: `salePrice`, `sale_price`."""
    spelt = {key.replace("_", "").lower(): value for key, value in node.items()}
    return next((spelt[key] for key in keys if spelt.get(key) not in (None, "", [], {})), None)


def _text(value: Any, *keys: str) -> str | None:
    for _ in range(3):
        value = _get(value, *keys) if isinstance(value, dict) else value
    is_text = isinstance(value, str | int | float) and not isinstance(value, bool)
    return tidy(without_references(str(value))) or None if is_text else None


def _price(node: Node, keys: tuple[str, ...], page: TemplatePage, in_cents: bool) -> Price | None:
    value = _get(node, *keys)
    owners = [each for each in (value, node) if isinstance(each, dict)]
    currencies = (_text(_get(each, "currency", "currencycode", "pricecurrency"), "code") for each in owners)
    text = _text(value, *_AMOUNTS)
    if in_cents and isinstance(value, int) and text:
        text = f"{text[:-2] or 0}.{text[-2:]:0>2}"
    return price_of(text, next(filter(None, currencies), None), page)


def _variant(node: Node, page: TemplatePage, in_cents: bool) -> Variant:
    stock = _get(node, "available", "instock", "isinstock", "isavailable", "availability", "stockstatus")
    options = _get(node, "attributes")
    named = " / ".join(filter(None, map(_text, options.values()))) if isinstance(options, dict) else None
    return Variant(
        name=_text(_get(node, "title", "name")) or named or None,
        sku=_text(_get(node, "sku", "skucode", "articlenumber", "itemnumber")),
        gtin=gtin_of(_text(_get(node, "gtin", "ean", "upc", "barcode"))),
        price=_price(node, _PRICES, page, in_cents),
        availability=("InStock" if stock else "OutOfStock")
        if isinstance(stock, bool)
        else availability_of(_text(stock)),
    )


def _variants(nodes: Any, page: TemplatePage, in_cents: bool) -> list[Variant]:
    nodes = nodes[:MAX_VARIANTS] if isinstance(nodes, list) else []
    variants = [_variant(each, page, in_cents) for each in nodes if isinstance(each, dict)]
    return [each for each in variants if each.price or each.sku]


def _product(node: Node, page: TemplatePage) -> Product:
    in_cents = "handle" in node  # Shopify's product object
    own = _variant(node, page, in_cents)
    variants = _variants(_get(node, "variants", "variations", "skus"), page, in_cents)
    only = variants[0] if len(variants) == 1 else Variant()
    images = _get(node, "images", "image")
    references = (_text(each, "src", "url") for each in (images if isinstance(images, list) else [images]))
    return Product(
        name=_text(next(node[key] for key in _NAMES if isinstance(node.get(key), str))),
        price=own.price or next((each.price for each in variants if each.price), None),
        former_price=_price(node, _FORMER, page, in_cents),
        sku=own.sku or only.sku,
        gtin=own.gtin or only.gtin,
        brand=_text(_get(node, "brand", "brandname", "vendor", "manufacturer"), "name"),
        availability=own.availability or only.availability,
        images=[url for each in references if each and "/" in each and (url := page.resolve(each))],
        description=without_markup(_text(_get(node, "description"))),
        variants=variants if len(variants) > 1 else [],
    )


def _variations(page: TemplatePage) -> list[Variant]:
    """WooCommerce's variants, which are in an attribute of the form."""
    form = page.dom.find(".//form[@data-product_variations]")
    try:
        return [] if form is None else _variants(json.loads(form.get("data-product_variations", "")), page, False)
    except (ValueError, RecursionError):
        return []
