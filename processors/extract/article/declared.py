"""What a page declares about itself, in JSON-LD and in `meta` tags."""

import html
import json
from collections.abc import Iterator
from typing import Any

from lxml.html import HtmlElement

_MAX_JSON = 1 << 20
_MAX_VALUE = 1000
_ARTICLE_TYPES = ("Article", "Posting", "Report", "Review", "Recipe")


class Declared:
    def __init__(self, dom: HtmlElement) -> None:
        self._meta: dict[str, str] = {}
        things: list[dict[str, Any]] = []
        for element in dom.iter("meta", "script"):
            if element.tag == "script":
                if "ld+json" in element.get("type", "").lower():
                    things += _things(element.text or "")
            elif content := _clean(element.get("content")):
                for attribute in ("property", "name", "itemprop", "http-equiv"):
                    for key in element.get(attribute, "").lower().split():
                        self._meta.setdefault(key, content)
        self._by_id = {thing["@id"]: thing for thing in things if isinstance(thing.get("@id"), str) and "name" in thing}
        articles = [thing for thing in things if _is_a(thing, _ARTICLE_TYPES)]
        self._subjects = articles[:1] + [thing for thing in things if _is_a(thing, ("WebPage",))][:1]

    def meta(self, *keys: str) -> list[str]:
        return [self._meta[key] for key in keys if key in self._meta]

    def linked(self, key: str) -> list[str]:
        """A property of the article in JSON-LD. A person or an organisation is given by name."""
        for subject in self._subjects:
            values = subject.get(key)
            if names := list(filter(None, map(self._name, values if isinstance(values, list) else [values]))):
                return names
        return []

    def _name(self, value: object) -> str:
        if isinstance(value, dict):
            value = value.get("name") or self._by_id.get(str(value.get("@id")), {}).get("name")
        return _clean(value)


def _clean(value: object) -> str:
    if not isinstance(value, str):
        return ""
    # JSON can spell half a surrogate pair, which UTF-8 cannot.
    return " ".join(html.unescape(value[:_MAX_VALUE]).encode(errors="ignore").decode().split())


def _is_a(thing: dict[str, Any], endings: tuple[str, ...]) -> bool:
    kinds = thing.get("@type")
    return any(
        isinstance(kind, str) and kind.endswith(endings) for kind in (kinds if isinstance(kinds, list) else [kinds])
    )


def _things(script: str) -> Iterator[dict[str, Any]]:
    try:
        waiting = [json.loads(script[:_MAX_JSON], strict=False)]
    except (ValueError, RecursionError):
        return
    for value in waiting:
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            yield value
            waiting += value.get("@graph"), value.get("mainEntity")
