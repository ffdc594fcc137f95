"""A product's record."""

import msgspec

from toecrawl.processors.extract.fields.numbers import Price


class Variant(msgspec.Struct):
    name: str | None = None
    sku: str | None = None
    gtin: str | None = None
    price: Price | None = None
    availability: str | None = None
    url: str | None = None


class Product(msgspec.Struct):
    name: str | None = None
    price: Price | None = None
    former_price: Price | None = None
    sku: str | None = None
    gtin: str | None = None
    brand: str | None = None
    availability: str | None = None
    """schema.org's word: InStock, OutOfStock, PreOrder or BackOrder."""
    images: list[str] = []
    description: str | None = None
    specs: dict[str, str] = {}
    variants: list[Variant] = []
