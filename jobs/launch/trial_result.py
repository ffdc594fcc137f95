"""What "Try it" found on one page, cut to a size that the console can show."""

from collections.abc import Mapping
from typing import Any

import msgspec

from toecrawl.jobs.output.items.columns import as_text
from toecrawl.jobs.output.search.documents import price_text

TRIAL_SECONDS = 45
_MAX_LINKS, _MAX_URL = 100, 2000
_MAX_KINDS, _MAX_ITEMS, _MAX_FIELDS, _MAX_TEXT = 10, 20, 30, 1000
_BOOKKEEPING = {"id", "pass", "fetched", "found", "fingerprint", "canonical", "change", "baseline"}
_BOOKKEEPING |= {"highlights", "quotes", "markdown"}


class LinkGroup(msgspec.Struct):
    count: int = 0
    urls: list[str] = []
    """The first of them."""


class Trial(msgspec.Struct):
    asked: str = ""
    url: str = ""
    """Where any redirects ended."""
    status: int = 0
    meaning: str = ""
    remedy: str = ""
    """The change to the job that would get a page which was refused."""
    content_type: str = ""
    size: int = 0
    is_rendered: bool = False
    is_cut: bool = False
    is_late: bool = False
    lacks_tone: bool = False
    warnings: list[str] = []
    links: dict[str, LinkGroup] = {}
    """By the rule that turned them away. Those that are followed are under the empty name."""
    items: dict[str, list[dict[str, str]]] = {}
    """The first of each kind, with their values as text."""
    item_counts: dict[str, int] = {}

    def set_links(self, rules_by_url: Mapping[str, str]) -> None:
        self.links = {"": LinkGroup()}
        for url, rule in rules_by_url.items():
            group = self.links.setdefault(rule, LinkGroup())
            group.count += 1
            if group.count <= _MAX_LINKS:
                group.urls.append(url[:_MAX_URL])

    def add_items(self, items: Mapping[str, list[dict[str, Any]]]) -> None:
        for kind, some in items.items():
            if kind in self.items or len(self.items) < _MAX_KINDS:
                self.item_counts[kind] = self.item_counts.get(kind, 0) + len(some)
                kept = self.items.setdefault(kind, [])
                kept += map(_fields, some[: _MAX_ITEMS - len(kept)])


def _fields(item: dict[str, Any]) -> dict[str, str]:
    keys = [key for key, value in item.items() if value not in (None, "", [], {}) and value is not False]
    return {key[:100]: _text(item[key]) for key in keys[:_MAX_FIELDS] if key not in _BOOKKEEPING}


def _text(value: object) -> str:
    if not (text := price_text(value)):
        if isinstance(value, dict):
            text = "\n".join(f"{key}: {as_text(inner)}" for key, inner in value.items())
        else:
            text = "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    return text if len(text) <= _MAX_TEXT else text[: _MAX_TEXT - 1] + "…"
