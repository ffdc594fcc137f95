"""What search makes of an item: its title, its fields, and the text in which words are looked for."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from toecrawl.jobs.output.items.columns import MAX_DEPTH, as_text
from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.search.terms import BREAK, language_of, spaced_terms

PAGES = "pages"
"""The kind of a page that is read from the archive."""
EVENTS = frozenset({"changes", "matches"})
"""The kinds whose items say what happened, so that no later one replaces them."""
NOT_CONTENT = EVENTS | {"topic", "image_redirects"}
"""The kinds that are searched only when they are asked for."""
_PASS = frozenset({"pass"})
_BOOKKEEPING = _PASS | {"fetched", "fingerprint", "canonical", "noindex", "duplicate_of", "duplicate"}
PROSE = ("text", "markdown")
_PROSE_KINDS = ("articles", "posts", PAGES)
_MAX_FIELDS = 2000
_ADDRESS = re.compile(r"(?:https?://|mirror/)\S*")
_DAY = re.compile(r"(\d{4})-(\d\d)(?:-(\d\d))?", re.ASCII)


class Field(NamedTuple):
    path: str
    """Such as `specs.Memory`. The elements of a list share one."""
    text: str
    number: float | None = None


def title_of(item: Item) -> str:
    return text_of(item, "title") or text_of(item, "name") or text_of(item, "thread_title")


def day_of(item: Item) -> int:
    """The item's date as a number such as 20240131, or 0. A kind that has no dates goes by the day of the fetch."""
    found = _DAY.match(text_of(item, "date" if "date" in item else "fetched"))
    return int(found[1] + found[2] + (found[3] or "01")) if found else 0


def bookkeeping_of(item: Item) -> frozenset[str]:
    """The keys that tell of the fetch, and not of the thing. A template's `fingerprint` may be a phone's sensor."""
    return _BOOKKEEPING if "fetched" in item else _PASS


def fields_of(item: Item) -> list[Field]:
    """The item's plain values, other than its prose. A price is one value, and so is a pair of name and value."""
    bookkeeping = bookkeeping_of(item)
    own = ((key, value) for key, value in item.items() if key not in bookkeeping and key not in PROSE)
    return list(islice((field for key, value in own for field in _fields(key, value, 1)), _MAX_FIELDS))


def _fields(path: str, value: object, depth: int) -> Iterator[Field]:
    if value is None or value == "":
        return
    if isinstance(value, list) and depth < MAX_DEPTH:
        for element in value:
            yield from _fields(path, element, depth + 1)
    elif not isinstance(value, dict) or depth >= MAX_DEPTH:
        yield Field(path, as_text(value), _number(value))
    elif price := price_text(value):
        yield Field(path, price, _number(value["amount"]))
        yield from _fields(f"{path}.currency", value["currency"], depth + 1)
    elif value.keys() == {"name", "value"} and isinstance(value["name"], str):
        yield from _fields(f"{path}.{value['name']}", value["value"], depth + 1)
    else:
        for key, inner in value.items():
            yield from _fields(f"{path}.{key}", inner, depth + 1)


def price_text(value: object) -> str:
    """A price such as `24.90 EUR`, or "" for any other value."""
    if not isinstance(value, dict) or value.keys() != {"amount", "currency"}:
        return ""
    if (amount := _number(value["amount"])) is None:
        return ""
    digits = f"{amount:.2f}".removesuffix(".00") if round(amount, 2) == amount else str(amount)
    return f"{digits} {text_of(value, 'currency')}".strip()


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e300 else None


def is_prose(kind: str, item: Item) -> bool:
    return kind in _PROSE_KINDS and isinstance(item.get("text"), str)


def passages_of(kind: str, item: Item) -> list[str]:
    """What is searched beside the title: the prose, or for a record a passage like `Memory: 8 GB` for each field."""
    if is_prose(kind, item):
        return [item["text"], text_of(item, "author")]
    title = title_of(item)
    passages = [
        f"{field.path.partition('.')[2] or field.path}: {field.text}"
        for field in fields_of(item)
        if not (_ADDRESS.fullmatch(field.text) or field.path.endswith(".currency") or field.text == title)
    ]
    prose = item.get("text") or item.get("markdown")
    return [*passages, as_text(prose)] if prose else passages


def indexed_text(kind: str, item: Item) -> tuple[str, str, str]:
    """The item's language, and the terms of its title and its body. A record is also found by its kind: `phones`."""
    language = language_of(item.get("language"))
    passages = passages_of(kind, item)
    if not is_prose(kind, item):
        numbers = [field.number for field in fields_of(item) if field.number and round(field.number, 1) == field.number]
        passages += [kind, *(f"{number} {number:.2f}" for number in numbers if number % 1)]  # 24.9 is 24.90
    body = f" {BREAK} ".join([spaced_terms(passage, language) for passage in passages])
    return language, spaced_terms(title_of(item), language), body
