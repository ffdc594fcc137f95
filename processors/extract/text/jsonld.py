"""A page's JSON-LD, as sites really write it, and dotted paths into it."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from lxml.html import HtmlElement

_WRAPPING = re.compile(r"(?:/[/*] *)?(?:<!\[CDATA\[|\]\]>|<!--|-->)(?: *\*/)?")
_VOCABULARY = re.compile(r"^.*[/:#]")
_MAX_UNREPAIRED = 1 << 20


class Exact(str):
    """Text that was written for programs, so that a dot in it is a decimal point."""

    currency: str | None = None


def _parse(text: str, repair: bool) -> Any:
    """The JSON in a script, or None."""
    try:
        return json.loads(text if repair else text[:_MAX_UNREPAIRED], strict=False)
    except (ValueError, RecursionError):
        if not repair:
            return None
    import json_repair  # seldom needed

    try:
        text = _WRAPPING.sub("", text if '"' in text else html.unescape(text))
        return json_repair.loads(text)
    except (ValueError, RecursionError):
        return None


def _documents(dom: HtmlElement, repair: bool) -> list[Any]:
    scripts = (each for each in dom.iter("script") if "ld+json" in each.get("type", "").lower())
    return [_parse(script.text or "", repair) for script in scripts]


def _flat(value: Any) -> list[Any]:
    """A property's values in order, out of any nested arrays and `@list` objects."""
    values, waiting = [], [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict) and "@list" in value:
            value = value["@list"]
        if isinstance(value, list):
            waiting += reversed(value)
        else:
            values.append(value)
    return values


def types_of(node: dict[str, Any]) -> list[str]:
    """The node's types without their vocabulary: `Product` for `https://schema.org/Product`."""
    return [_VOCABULARY.sub("", name) for name in _flat(node.get("@type")) if isinstance(name, str)]


def main_nodes(dom: HtmlElement) -> Iterator[dict[str, Any]]:
    """The nodes that may describe the page itself: each script's outermost, then their `@graph` and `mainEntity`.

    Broken JSON is skipped, since a repair may take too long for the event loop.
    """
    for document in _documents(dom, repair=False):
        waiting = [document]
        for value in waiting:
            if isinstance(value, list):
                waiting += value
            elif isinstance(value, dict):
                yield value
                waiting += value.get("@graph"), value.get("mainEntity")


class LinkedData:
    """All of a page's JSON-LD, with broken JSON repaired. `top` holds the outermost nodes."""

    def __init__(self, dom: HtmlElement) -> None:
        documents = [each for each in _flat(_documents(dom, repair=True)) if isinstance(each, dict)]
        nodes = (node for document in documents for node in [document, *_flat(document.get("@graph"))])
        self.top = [node for node in nodes if isinstance(node, dict)]
        self._levels = [self.top]
        while inner := [
            each
            for node in self._levels[-1]
            for key, value in node.items()
            for each in _flat(value)
            if isinstance(each, dict) and key != "@graph"
        ]:
            self._levels.append(inner)
        named = (node for level in reversed(self._levels) for node in level if isinstance(node.get("@id"), str))
        self._by_id = {node["@id"]: node for node in named if node.keys() - {"@id", "@type"}}

    def find(self, path: str, within: dict[str, Any] | None = None) -> list[Any]:
        """The values at a dotted path, which may begin with a type. All items of an array count, unless numbered."""
        steps = path.split(".")
        found = self.top if within is None else [within]
        if typed := self._of_type(steps[0], within):
            steps, found = steps[1:], typed
        for step in steps:
            if step.isdecimal():
                found = found[int(step) : int(step) + 1]
            else:
                found = [each for node in found if isinstance(node, dict) for each in self.values(node, step)]
        return found

    def _of_type(self, name: str, within: dict[str, Any] | None) -> list[dict[str, Any]]:
        """The outermost nodes of a type, so that a product is not mixed up with those that it names as related."""
        levels = self._levels if within is None else [[within], *self._levels]
        return next(filter(None, ([node for node in level if name in types_of(node)] for level in levels)), [])

    def values(self, node: dict[str, Any], key: str) -> Iterator[Any]:
        """A property's values: nodes, with `@id` references followed, and all else as text."""
        for value in _flat(node.get(key)):
            if isinstance(value, dict):
                is_reference = isinstance(value.get("@id"), str) and value.keys() <= {"@id", "@type"}
                yield self._by_id.get(value["@id"], value) if is_reference else value
            elif value is not None:
                yield _exact(value, node)


def without_references(text: str) -> str:
    """Decode whole character references: `&copy=1` in a URL is none. Half a surrogate pair becomes `?`."""
    text = re.sub(r"&#?\w{1,10};", lambda reference: html.unescape(reference[0]), text)
    return text.encode(errors="replace").decode()


def _exact(value: object, owner: dict[str, Any]) -> Exact:
    exact = Exact(without_references(value) if isinstance(value, str) else json.dumps(value))
    if isinstance(currency := owner.get("priceCurrency"), str):
        exact.currency = without_references(currency)
    return exact


def plain_value(node: dict[str, Any], keys: tuple[str, ...]) -> Exact:
    """What stands for an object where text is wanted: the first of these keys that it has."""
    values = (value for key in keys for value in _flat(node.get(key)))
    return _exact(next((value for value in values if isinstance(value, str | int | float)), ""), node)
