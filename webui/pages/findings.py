"""A match and a change as their pages show them."""

import re

from toecrawl.jobs.output.items.files import Item, pass_of
from toecrawl.jobs.output.items.index import text_of
from toecrawl.jobs.output.items.matches import NEGATIVE, Match, negativity_of, words_of

_LONGEST_TEXT, _LONGEST_LINE, _LONGEST_NAME, _MOST_PIECES = 20_000, 1000, 200, 50
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]{1,8000}", re.IGNORECASE | re.ASCII)


def _clipped(text: str, limit: int) -> str:
    return text[:limit] + "…" if len(text) > limit else text


def _when(moment: str) -> str:
    return moment[:16].replace("T", " ")


def _link(url: str) -> str:
    return url if _WEB_ADDRESS.fullmatch(url) else ""


def highlighted(snippet: str, spans: object) -> list[tuple[str, bool]]:
    """A snippet's pieces, and whether each is highlighted. A span that does not fit is passed over."""
    pieces, done = [], 0
    for span in spans if isinstance(spans, list) else ():
        match span:
            case [int(start), int(end)] if done <= start < end <= len(snippet):
                pieces += [(snippet[done:start], False), (snippet[start:end], True)]
                done = end
    return [*pieces, (snippet[done:], False)]


class _Finding:
    def __init__(self, item: Item) -> None:
        self.url = text_of(item, "url")
        self.link = _link(self.url)
        self.change = _clipped(text_of(item, "change"), _LONGEST_NAME)
        self.found, self.pass_number = _when(text_of(item, "found")), pass_of(item)


class ShownMatch(_Finding):
    def __init__(self, match: Match) -> None:
        item = match.item
        super().__init__(item)
        self.ref, self.read = match.ref, match.read
        self.author, self.date = _clipped(text_of(item, "author"), _LONGEST_NAME), _when(text_of(item, "date"))
        self.terms, self.attention = words_of(item, "terms")[:_MOST_PIECES], words_of(item, "attention")[:_MOST_PIECES]
        self.is_baseline = item.get("baseline") is True
        self.negativity = negativity_of(item)
        self.is_negative = (self.negativity or 0) >= NEGATIVE
        self.thread_title = _clipped(text_of(item, "thread_title"), _LONGEST_NAME)
        self.thread_link = _link(text_of(item, "thread_url"))
        self.board = _clipped(text_of(item, "board"), _LONGEST_NAME)
        snippet, text = text_of(item, "snippet"), text_of(item, "text")
        self.snippet = highlighted(_clipped(snippet, _LONGEST_LINE), item.get("highlights"))
        self.is_cut = len(text) > _LONGEST_TEXT
        self.text = _clipped(text, _LONGEST_TEXT) if text.split() != snippet.split() else ""


class ShownChange(_Finding):
    def __init__(self, item: Item) -> None:
        super().__init__(item)
        self.kind, self.title = (_clipped(text_of(item, key), _LONGEST_NAME) for key in ("kind", "title"))
        lines = [_clipped(line, _LONGEST_LINE) for line in text_of(item, "diff").split("\n")[:_MOST_PIECES] if line]
        self.diff = [(line[0], line[1:].removeprefix(" ")) if line[0] in "+-" else ("", line) for line in lines]
