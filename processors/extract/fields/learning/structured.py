"""The values that a page states for programs, each with the source that reads it."""

from collections.abc import Iterator
from typing import Any

from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.template import FieldType, Source
from toecrawl.processors.extract.text.jsonld import types_of

_DEPTH = 5
USUAL: dict[str, tuple[FieldType, list[str]]] = {
    "title": ("text", ["Product.name", "headline", "og:title"]),
    "price": ("price", ["Product.offers.price", "Product.offers.lowPrice", "product:price:amount", "og:price:amount"]),
    "images": ("image", ["Product.image", "image", "og:image"]),
    "brand": ("text", ["Product.brand"]),
    "sku": ("text", ["Product.sku"]),
    "rating": ("number", ["aggregateRating.ratingValue"]),
    "author": ("text", ["author"]),
    "date": ("date", ["datePublished", "article:published_time"]),
    "description": ("text", ["Product.description", "og:description"]),
}
"""The type of each usual field, and its places in JSON-LD and OpenGraph."""


def usual_sources(name: str) -> list[Source]:
    kind, paths = USUAL[name]
    places = ({"meta" if ":" in path else "jsonld": path} for path in paths)
    return [Source.model_validate({**place, "type": kind, "all": kind == "image"}) for place in places]


def stated_values(page: TemplatePage) -> Iterator[tuple[dict[str, Any], str]]:
    for node in page.linked_data.top:
        for kind in filter(str.isalnum, types_of(node)[:1]):
            for path in dict.fromkeys(_paths(node, kind, _DEPTH)):
                values = page.linked_data.find(path)
                yield from (({"jsonld": path}, value) for value in values if isinstance(value, str))
    for name, contents in page.metas.items():
        yield from (({"meta": name}, content) for content in contents)


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    if not depth:
        return
    if isinstance(value, list):
        yield from (each for item in value for each in _paths(item, path, depth - 1))
    elif isinstance(value, dict):
        keys = filter(str.isidentifier, value)
        yield from (each for key in keys for each in _paths(value[key], f"{path}.{key}", depth - 1))
    else:
        yield path
