"""The API's listing of one name's items, of every pass, from the ends of their files. It needs no index, and blocks."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator

from msgspec import Struct

from toecrawl.jobs.output.items.columns import as_text
from toecrawl.jobs.output.items.files import Item, ItemFile, ItemPart, parse_item, pass_of
from toecrawl.jobs.output.reverse_reader import blocks_backwards
from toecrawl.jobs.output.shard_files import Cursor, ReverseMerge

BLOCK = 1 << 20
MAX_LINE = PAGE_BYTES = 8 << 20


class ItemPage(Struct):
    items: list[Item]
    """Newest first. Items have no time, so within a pass those of several shards are evenly mixed."""
    before: str | None
    """Pass it as `before` for older items; None if there are none. A slow search may give it with few items."""
    skipped: int = 0
    """How many lines were passed over, for being over 8 MiB or no item."""


class _Step(Struct):
    item: Item | None = None
    size: int = 0
    is_skipped: bool = False


def _prefilter(words: list[str]) -> Callable[[bytes], bool]:
    """A quick test of whether some JSON may hold all the words, which spares the rest from being parsed."""
    needles = [json.dumps(word, ensure_ascii=False)[1:-1].encode(errors="replace") for word in words]
    ascii_will_do = all(char.isascii() or char == char.upper() for char in "".join(words))

    def may_hold(data: bytes) -> bool:
        data = data.lower() if ascii_will_do else data.decode(errors="replace").lower().encode()
        return all(needle in data for needle in needles)

    return may_hold


def _searchable(item: Item) -> str:
    """An item's values and nested keys as text. The top keys are the same in every item, so they would match all."""
    texts, waiting = [], [value for key, value in item.items() if key != "pass"]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
        elif value is not None:
            texts.append(as_text(value))
    return "\n".join(texts).lower()


def _walk(part: ItemPart, end: int, words: list[str]) -> Iterator[tuple[tuple[int, float], int, _Step]]:
    """One file's matching items, last first. Each is ranked by its pass, and then by how far into the file it lies."""
    may_hold, number = _prefilter(words), 2**62
    for start, block in blocks_backwards(part.path, 0, end, BLOCK, MAX_LINE):
        offset = start + len(block)
        for line in reversed(block.splitlines(keepends=True)) if may_hold(block) else ():
            rank = offset / part.length
            offset -= len(line)
            if line.isspace() or not may_hold(line):
                continue
            try:
                item = parse_item(line)
            except ValueError:
                yield (number, rank), offset, _Step(is_skipped=True)
                continue
            number = pass_of(item)
            if not words or all(map(_searchable(item).__contains__, words)):
                yield (number, rank), offset, _Step(item, len(line))
        with contextlib.suppress(ValueError):
            number = pass_of(parse_item(block.partition(b"\n")[0]))
        yield (number, start / part.length), start, _Step(is_skipped=not block)


def search_items(
    items: ItemFile, text: str = "", before: str | None = None, limit: int = 50, seconds: float = 1.0
) -> ItemPage:
    """The newest items short of the cursor `before` that hold every word of `text`, in any letter case."""
    words = text.lower().split()
    deadline = time.monotonic() + seconds
    cursor = Cursor.parse(before, "before")
    ends = {slot: min(cursor[slot], part.length) if cursor else part.length for slot, part in items.parts.items()}
    page, size = ItemPage([], None), 0
    merged = ReverseMerge({}, ends)
    for step in merged.merge({slot: _walk(part, ends[slot], words) for slot, part in items.parts.items()}):
        page.skipped += step.is_skipped
        if step.item is not None:
            page.items.append(step.item)
            size += step.size
        if len(page.items) >= limit or size > PAGE_BYTES or (step.item is None and time.monotonic() > deadline):
            break
    page.before = merged.before
    return page
