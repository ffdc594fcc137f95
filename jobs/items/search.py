"""Searches an item file from its end, a page at a time. It blocks: call it in a thread."""

import json
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

from msgspec import Struct

from toecrawl.jobs.items.columns import as_text
from toecrawl.jobs.items.files import Item, ItemFile, parse_item

BLOCK = 1 << 20
MAX_LINE = PAGE_BYTES = 8 << 20


class ItemPage(Struct):
    items: list[Item]
    """Newest first."""
    before: int | None
    """Pass it as `before` for older items; None if there are none. A slow search may give it with few items."""
    skipped: int = 0
    """How many lines were passed over, for being over 8 MiB or no item."""


def _blocks(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes | None]]:
    """Backwards: where a run of whole lines starts, and the run, or None for one line that is too long."""
    start = end
    while start:
        file.seek(start := max(0, start - BLOCK))
        block = file.read(min(BLOCK, end - start))
        if start:
            if (newline := block.find(b"\n", 0, end - start - 1)) < 0:
                continue
            first = start + newline + 1
        else:
            first = 0
        if end - first > MAX_LINE:
            # The block holds the start of the long line, and perhaps shorter ones before it.
            first = start + block.rfind(b"\n") + 1
            yield first, None
        else:
            file.seek(first)
            yield first, file.read(end - first)
        start = end = first


def _sieve(words: list[str]) -> Callable[[bytes], bool]:
    """Whether some JSON may hold all the words. It spares the rest from being parsed."""
    needles = [json.dumps(word, ensure_ascii=False)[1:-1].encode(errors="replace") for word in words]
    ascii_will_do = all(char.isascii() or char == char.upper() for char in "".join(words))

    def may_hold(data: bytes) -> bool:
        data = data.lower() if ascii_will_do else data.decode(errors="replace").lower().encode()
        return all(needle in data for needle in needles)

    return may_hold


def _searchable(item: Item) -> str:
    """The values, and the keys inside them. The top keys are the same in every item, so they would match all."""
    texts, waiting = [], [value for key, value in item.items() if key != "pass"]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
        elif value is not None:
            texts.append(as_text(value))
    return "\n".join(texts).lower()


def search_items(
    items: ItemFile, text: str = "", before: int | None = None, limit: int = 50, seconds: float = 1.0
) -> ItemPage:
    """The newest items short of `before` that hold every word of `text`, in any letter case."""
    words = text.lower().split()
    may_hold, deadline = _sieve(words), time.monotonic() + seconds
    page, size = ItemPage([], None), 0
    with items.path.open("rb") as file:
        for start, block in _blocks(file, items.length if before is None else min(before, items.length)):
            if block is None:
                page.skipped += 1
            elif may_hold(block):
                end = start + len(block)
                for line in reversed(block.splitlines(keepends=True)):
                    if len(page.items) >= limit or size > PAGE_BYTES:
                        page.before = end
                        return page
                    end -= len(line)
                    if line.isspace() or not may_hold(line):
                        continue
                    try:
                        item = parse_item(line)
                    except ValueError:
                        page.skipped += 1
                        continue
                    if not words or all(map(_searchable(item).__contains__, words)):
                        page.items.append(item)
                        size += len(line)
            if start and time.monotonic() > deadline:
                page.before = start
                break
    return page
