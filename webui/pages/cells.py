"""Items as the cells of a table, cut down to what a page can bear."""

import contextlib
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from toecrawl.jobs.output.archive.image_index import url_key
from toecrawl.jobs.output.items.columns import as_text
from toecrawl.jobs.output.items.files import Item
from toecrawl.jobs.output.search.documents import price_text

MAX_COLUMNS = 40
MAX_DEPTH = 4
MAX_VALUES_A_ROW = 400
MAX_TEXT_A_ROW = 30_000
MAX_KEY = 200
SHORT_TEXT = 140
_OUTLINED = 8
_EMPTY: tuple[object, ...] = (None, "", [], {})
_URL = re.compile(r"https?://[^\r\n]{1,8000}", re.IGNORECASE)


@dataclass
class Cell:
    kind: Literal["empty", "number", "text", "url", "list", "mapping"]
    text: str = ""
    parts: list[tuple[str, "Cell"]] = field(default_factory=list)
    """The elements of a list or mapping, each with its key."""
    omitted: int = 0
    """How many characters or parts are not shown."""
    key: bytes = b""
    """A URL's key in the index of images."""

    @property
    def outline(self) -> str:
        """The start of the value as one line of text."""
        inner = (f"{key}: {part.outline}" if key else part.outline for key, part in self.parts[:_OUTLINED])
        return (self.text or " · ".join(inner))[:SHORT_TEXT]

    def photos(self, images: Container[bytes]) -> list["Cell"]:
        """The images in the value, however deep they lie."""
        return [self] if self.key in images else [photo for _, part in self.parts for photo in part.photos(images)]

    def fits_a_line(self, images: Container[bytes]) -> bool:
        """Whether it is a list of images and short words."""
        is_brief = (part.key in images or 0 < len(part.text) < 30 for _, part in self.parts)
        return self.kind == "list" and all(is_brief)


def label(key: str) -> str:
    return key if len(key) <= MAX_KEY else key[: MAX_KEY - 1] + "…"


class Grid:
    """Items as rows of cells. The columns are the items' commonest keys that have a value, in their own order.

    The paths of saved files, and `pass`, say least about an item and come last.
    """

    def __init__(self, items: list[Item]) -> None:
        counts = Counter(key for item in items for key, value in item.items() if value not in _EMPTY)
        chosen = {key for key, _ in counts.most_common(MAX_COLUMNS)}
        keys = list(dict.fromkeys(key for item in items for key in item if key in chosen))
        keys.sort(key=lambda key: (key == "pass", key.endswith("_file")))
        self.omitted_columns = len(counts) - len(keys)
        self.url_keys: set[bytes] = set()
        self.rows = [self._row(item, keys) for item in items]
        self._keys = keys

    def columns(self, images: Container[bytes]) -> list[tuple[str, str]]:
        """Each column's name, and the CSS class that says how much room it needs."""
        return [(label(key), _width([row[at] for row in self.rows], images)) for at, key in enumerate(self._keys)]

    def _row(self, item: Item, keys: list[str]) -> list[Cell]:
        self._values_left, self._text_left = MAX_VALUES_A_ROW, MAX_TEXT_A_ROW
        return [self._cell(item.get(key), 0) for key in keys]

    def _cell(self, value: object, depth: int) -> Cell:
        self._values_left -= 1
        if value in _EMPTY:
            return Cell("empty")
        if 0 < len(price := price_text(value)) < 25:
            return Cell("number", price)
        if isinstance(value, dict | list) and depth < MAX_DEPTH:
            cell = Cell("mapping" if isinstance(value, dict) else "list")
            pairs = value.items() if isinstance(value, dict) else (("", element) for element in value)
            for key, inner in islice(pairs, MAX_VALUES_A_ROW // 2):
                if self._values_left <= 0 and cell.parts:
                    break
                cell.parts.append((label(key), self._cell(inner, depth + 1)))
            cell.omitted = len(value) - len(cell.parts)
            return cell
        text, url = as_text(value), b""
        if _URL.fullmatch(text):
            with contextlib.suppress(ValueError):
                self.url_keys.add(url := url_key(text))
        if url and " " not in text:
            return Cell("url", text, key=url)
        shown = text[: max(self._text_left, SHORT_TEXT)]
        self._text_left -= len(shown)
        is_number = type(value) in (int, float) and len(text) < 25
        return Cell("number" if is_number else "text", shown, omitted=len(text) - len(shown), key=url)


def _width(cells: list[Cell], images: Container[bytes]) -> str:
    filled = [cell for cell in cells if cell.kind != "empty" and cell.key not in images]
    if not filled:
        return "slim"
    if all(cell.kind == "number" for cell in filled):
        return "number"
    if all(cell.kind == "url" for cell in filled):
        return "medium"
    longest = max(len(cell.text.encode()) for cell in filled)
    if longest > SHORT_TEXT or any(cell.kind == "mapping" for cell in filled):
        return "broad"
    return "medium" if longest > 25 or any(cell.parts for cell in filled) else "slim"
