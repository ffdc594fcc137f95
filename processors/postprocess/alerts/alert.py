"""An alert, and how one is made from an item."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from toecrawl.engine.translation.language import marked
from toecrawl.processors.postprocess.alerts.wording import say

AlertKind = Literal["trouble", "summary", "match", "change", "rise", "report", "test"]
_MAX_TEXT, _MAX_WORD, _MAX_WORDS, _MAX_URL = 1000, 200, 20, 4000
_PAGE_CHANGES = {"new": marked("New page"), "changed": marked("Changed page"), "gone": marked("Gone page")}
_RECORD_CHANGES = {"new": marked("New {kind}"), "changed": marked("Changed {kind}"), "gone": marked("Gone {kind}")}


class Alert(msgspec.Struct, rename={"pass_number": "pass"}):
    id: str
    kind: AlertKind
    pass_number: int
    time: str
    title: str
    text: str = ""
    url: str = ""
    author: str = ""
    date: str = ""
    change: str = ""
    terms: list[str] = []
    attention: list[str] = []
    thread_title: str = ""
    negativity: float | None = None

    @property
    def rank(self) -> int:
        """The alert's place in the order of sending, lowest first. Rank 0 waits for no digest."""
        if self.kind == "match":
            return 1 if self.attention else 3
        return {"trouble": 0, "rise": 0, "report": 0, "change": 4}.get(self.kind, 2)


def stable_id(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _text(value: object, length: int = _MAX_WORD) -> str:
    """An item's field as text of bounded length. Any processor may emit an item, so no field is trusted."""
    return str(value or "")[:length]


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return [_text(word) for word in value[:_MAX_WORDS]]
    return [_text(value)] if value else []


def _without(item: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in item.items() if key not in keys}


def _what_was_matched(item: dict[str, Any]) -> dict[str, Any]:
    """The fields that come out the same when a restored crawl finds the match again. "An hour ago" gives another date.

    A post is new only once, whichever pass finds it. An edit can be undone and made again, so it keeps its pass.
    """
    item = _without(item, "negativity")
    if not item.get("id"):
        return _without(item, "found")
    if item.get("change") == "new" and item.get("snippet"):
        return _without(item, "found", "date", "pass", "text")
    return _without(item, "found", "date")


def of_match(baseline_began: object, item: dict[str, Any]) -> Alert:
    terms = _words(item.get("terms"))
    change = _text(item.get("change")) or "new"
    template = marked("Edited match: {terms}") if change == "edited" else marked("New match: {terms}")
    negativity = item.get("negativity")
    return Alert(
        id=stable_id(baseline_began, "match", _what_was_matched(item)),
        kind="match",
        pass_number=item["pass"],
        time=timestamp(),
        title=say(template, terms=", ".join(terms)),
        text=_text(item.get("snippet") or item.get("text"), _MAX_TEXT),
        url=_text(item.get("url"), _MAX_URL),
        author=_text(item.get("author")),
        date=_text(item.get("date")),
        change=change,
        terms=terms,
        attention=_words(item.get("attention")),
        thread_title=_text(item.get("thread_title")),
        negativity=negativity if isinstance(negativity, int | float) and 0 <= negativity <= 1 else None,
    )


def of_change(baseline_began: object, item: dict[str, Any]) -> Alert:
    change, kind, title = (_text(item.get(key)) for key in ("change", "kind", "title"))
    templates = _PAGE_CHANGES if kind == "page" else _RECORD_CHANGES
    what = say(templates.get(change, templates["changed"]), kind=kind)
    return Alert(
        id=stable_id(baseline_began, "change", _without(item, "found")),
        kind="change",
        pass_number=item["pass"],
        time=timestamp(),
        title=f"{what}: {title}" if title else what,
        text=_text(item.get("diff"), _MAX_TEXT),
        url=_text(item.get("url"), _MAX_URL),
        change=change,
    )
