"""The changes of a list that has several pages. They wait for the pass's end, since an entry may only have moved."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Callable
from itertools import groupby
from typing import NamedTuple

from toecrawl.engine.storage.state import ProcessorState
from toecrawl.engine.util.pacing import paced
from toecrawl.processors.extract.text.blocks import length_of
from toecrawl.processors.postprocess.changes.content import steady
from toecrawl.processors.postprocess.changes.readers import HELD
from toecrawl.processors.postprocess.changes.reading import TrackedRecord
from toecrawl.processors.postprocess.changes.records import Change
from toecrawl.processors.postprocess.changes.targets import ARROW

_MOST_CHARACTERS, _PAGES_TOGETHER = 100_000, 200
_AN_ENTRY = 24
_NUMBERS_THE_PAGE = re.compile(r"\b(?:page|seite) \d|第 ?\d+ ?[页頁]", re.IGNORECASE)


class _Held(NamedTuple):
    key: str
    change: str
    address: str
    title: str
    removed: list[str]
    added: list[str]


def _take(lines: list[str], moved: Counter[str]) -> list[str]:
    """The lines that are not among the `moved`, which are used up."""
    kept = []
    for line in lines:
        moved[plain := steady(line)] -= 1
        if moved[plain] < 0:
            kept.append(line)
    return kept


class PagedLists:
    def __init__(self, state: ProcessorState, lines_of: Callable[[str], list[str]]) -> None:
        self._state, self._lines_of = state, lines_of

    def hold(self, series: str, key: str, change: Change) -> bool:
        """Keep a change that has only the lines which went and came. False if it is too large, or one is kept."""
        name = f"{HELD}{series}\n{key}"
        if name in self._state or sum(map(len, [*change.old, *change.new])) > _MOST_CHARACTERS:
            return False
        self._state[name] = _Held(key, change.change, change.record.url, change.record.title, change.old, change.new)
        return True

    async def release(self) -> AsyncIterator[tuple[str, Change]]:
        """Each page's key and change, without the lines that another page of its list has lost or gained."""
        for _, group in groupby(self._state.keys_under(HELD), lambda name: name.partition("\n")[0]):
            names = list(group)
            for start in range(0, len(names), _PAGES_TOGETHER):
                async for name, key, change in self._without_moves(names[start : start + _PAGES_TOGETHER]):
                    if change:
                        yield key, change
                    del self._state[name]

    async def _without_moves(self, names: list[str]) -> AsyncIterator[tuple[str, str, Change | None]]:
        pages = [_Held(*self._state[name]) for name in names]
        went, came, stayed = Counter[str](), Counter[str](), set[int]()
        async for page in paced(pages):
            went.update(map(steady, page.removed))
            came.update(map(steady, page.added))
            stayed.update(map(hash, Counter(self._lines_of(page.key)) - Counter(page.added)))
        async for name, page in paced(zip(names, pages, strict=True)):
            removed, added = _take(page.removed, came), _take(page.added, went)
            moved = Counter(page.removed + page.added) - Counter(removed + added)
            has_moves = any(ARROW in line or length_of(line) >= _AN_ENTRY for line in moved)
            if not has_moves:  # "Sold out" may go from one page and come to another by chance
                removed, added = page.removed, page.added
            # A line that many entries have, such as an author, is left over on whichever page grew or shrank.
            are_common = all(hash(line) in stayed or _NUMBERS_THE_PAGE.search(line[:100]) for line in removed + added)
            has_only_moves = has_moves and are_common and not (removed and added)
            record = TrackedRecord("page", page.address, page.address, page.title, [])
            yield name, page.key, None if has_only_moves else Change(page.change, record, removed, added)
