"""What a page says, apart from what changes on every visit."""

import difflib
import re
from collections.abc import Iterable
from itertools import takewhile, zip_longest
from os.path import commonprefix

import xxhash
from lxml.html import HtmlElement

from toecrawl.processors.extract.text.blocks import Block, length_of
from toecrawl.processors.extract.text.spaces import collapsed
from toecrawl.processors.postprocess.counter_words import Feature, counter_pattern

PIECE_CHARACTERS = 1 << 14
_LONGEST_VOLATILE = 500
_PROSE_BYTES = 400
_DIFF_LINES, _DIFF_WIDTH, _COMPARED_LINES = 10, 200, 500
_NUMBER = r"\d[\d,.]{0,14}[ ]?[km万]?"
_COUNTED = counter_pattern(Feature.CHANGES)
_CLOCK = r"(?:generated|rendered|processed|served|(?:current|server)[ ]time|time[ ](?:is[ ])?now|当前时间|现在时间)"
_VOLATILE = re.compile(
    rf"""{_COUNTED}(?:\W|[量数數次人]|number|count|no\b|today|total){{0,6}}{_NUMBER}
    | (?<![\d,.]){_NUMBER}[ ]?(?:[次人位个]|users[ ]|members[ ]|people[ ])?{_COUNTED}
    | \b(?:\d{{1,3}}|an?)[ ](?:sec|min|hour|day|week|month|year)\w{{0,4}}[ ]ago\b
    | (?:\d{{1,3}}|半)[ ]?(?:秒|分钟|分鐘|小时|小時|天)前 | 刚刚 | \bjust[ ]now\b
    | {_CLOCK}\D{{0,12}}\d[\d:./,T -]{{0,30}}
    | (?<![\d:])\d\d?:\d\d:\d\d(?:\.\d{{1,9}})?""",
    re.IGNORECASE | re.VERBOSE,
)
_ONLY_NUMBERS = re.compile(rf"(?:{_NUMBER}[ /|]{{0,3}}){{1,3}}", re.IGNORECASE)
_OF_A_COUNTER = re.compile(rf"\s*{_COUNTED}[量数數]?\W*", re.IGNORECASE)


def column_heading(cell: HtmlElement) -> str:
    """What the first row of a cell's table says above the cell."""
    if cell.tag == "td" and (table := next(cell.iterancestors("table"), None)) is not None:
        row, head = cell.getparent(), table.find(".//tr")
        if row is not None and head is not None and head is not row and len(head) == len(row):
            return "".join(head[row.index(cell)].itertext()) if head[row.index(cell)].tag in ("th", "td") else ""
    return ""


def _heading_of(cell: HtmlElement) -> str:
    if cell.tag == "dd" and (term := cell.getprevious()) is not None and term.tag == "dt":
        return str(term.text_content())
    return column_heading(cell)


def _without_counters(block: Block) -> str:
    """The block's text without bare numbers that stand under a heading such as "Views" or "Replies / Views"."""
    if not _ONLY_NUMBERS.fullmatch(block.text):
        return block.text
    are_counters = [_OF_A_COUNTER.fullmatch(part[:40]) for part in _heading_of(block.element).split("/")]
    numbers = re.findall(_NUMBER, "/".join(block.element.itertext()), re.IGNORECASE) if any(are_counters) else []
    if len(numbers) != len(are_counters):
        return block.text
    return " ".join(number for number, is_counter in zip(numbers, are_counters, strict=True) if not is_counter)


def content_lines(blocks: list[Block]) -> list[str]:
    """The lines to compare: a page of prose's prose, and of any other, such as a list or a price, all but the frame."""
    own = [block for block in blocks if block.text and not block.is_marked]
    prose = [block for block in own if block.kind == "content"]
    if sum(length_of(block.text) for block in prose) >= _PROSE_BYTES:
        own = [block for block in own if block.kind != "navigation"]
    return [line for block in own for line in _without_counters(block).splitlines()]


def _steady(line: str) -> str:
    """The line with `#` for each counter and clock. A long one is searched in pieces, so that the loop can run."""
    line = collapsed(line)
    if len(line) <= PIECE_CHARACTERS:
        return _VOLATILE.sub("#", line)
    pieces, start = [], 0
    while start < len(line):
        end, kept = start + PIECE_CHARACTERS, []
        for match in _VOLATILE.finditer(line, start, end + _LONGEST_VOLATILE):
            if match.start() < end:
                kept.append(line[start : match.start()])
                start = match.end()
        pieces.append("#".join([*kept, line[start:end]]))
        start = max(start, end)
    return "".join(pieces)


def content_digest(lines: Iterable[str]) -> int:
    return xxhash.xxh3_64_intdigest("\n".join(map(_steady, lines)).encode(errors="replace"))


def _shortened(line: str, other: str) -> str:
    """The line cut to the diff's width, from a little before where it first differs from the other."""
    start = max(0, len(commonprefix([line, other])) - _DIFF_WIDTH // 4) if len(line) > _DIFF_WIDTH else 0  # noqa: RUF071
    return ("…" if start else "") + line[start : start + _DIFF_WIDTH] + ("…" if len(line) > start + _DIFF_WIDTH else "")


def _is_same(line: str, other: str) -> bool:
    return line == other or _steady(line) == _steady(other)


def short_diff(old: list[str], new: list[str]) -> str:
    """The first lines that differ. It is quick if either side is empty."""
    same = sum(takewhile(bool, map(_is_same, old, new)))
    old, new = old[same : same + _COMPARED_LINES], new[same : same + _COMPARED_LINES]
    if old and new:
        steps = difflib.SequenceMatcher(None, list(map(_steady, old)), list(map(_steady, new))).get_opcodes()
    else:
        steps = [("replace", 0, len(old), 0, min(len(new), _DIFF_LINES + 1))]
    lines: list[str] = []
    for kind, old_start, old_end, new_start, new_end in steps:
        if kind != "equal":
            removed, added = old[old_start:old_end][: _DIFF_LINES // 2], new[new_start:new_end]
            pairs = list(zip_longest(removed, added, fillvalue=""))
            lines += [f"- {_shortened(line, other)}" for line, other in pairs[: len(removed)]]
            lines += [f"+ {_shortened(line, other)}" for other, line in pairs[: len(added)]]
    return "\n".join([*lines[:_DIFF_LINES], "…"] if len(lines) > _DIFF_LINES else lines)


def short_diffs(pairs: list[tuple[list[str], list[str]]]) -> list[str]:
    return [short_diff(old, new) for old, new in pairs]
