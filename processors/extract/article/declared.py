"""What a page declares about itself, in JSON-LD and in `meta` tags."""

import html
from typing import Any

from lxml.html import HtmlElement

from toecrawl.processors.extract.text.jsonld import main_nodes, types_of

_MAX_VALUE = 1000
_ARTICLE_TYPES = ("Article", "Posting", "Report", "Review", "Recipe")


class Declared:
    def __init__(self, dom: HtmlElement) -> None:
        self._meta: dict[str, str] = {}
        for element in dom.iter("meta"):
            if content := _clean(element.get("content")):
                for attribute in ("property", "name", "itemprop", "http-equiv"):
                    for key in element.get(attribute, "").lower().split():
                        self._meta.setdefault(key, content)
        nodes = list(main_nodes(dom))
        self._by_id = {node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and "name" in node}
        self._subjects = _of_type(nodes, _ARTICLE_TYPES)[:1] + _of_type(nodes, ("WebPage",))[:1]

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


def _of_type(nodes: list[dict[str, Any]], endings: tuple[str, ...]) -> list[dict[str, Any]]:
    return [node for node in nodes if any(name.endswith(endings) for name in types_of(node))]
