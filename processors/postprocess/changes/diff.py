"""The few lines that show how a page or record has changed."""

import difflib
from collections import Counter
from itertools import takewhile, zip_longest
from os.path import commonprefix

from toecrawl.processors.postprocess.changes.content import steady
from toecrawl.processors.postprocess.changes.targets import ARROW

_DIFF_LINES, _DIFF_WIDTH, _COMPARED_LINES = 10, 200, 500


def _without(lines: list[str], others: list[str], keys: dict[str, str]) -> list[str]:
    left, kept = Counter(keys.get(line, line) for line in others), []
    for line in lines:
        left[keys.get(line, line)] -= 1
        if left[keys.get(line, line)] < 0:
            kept.append(line)
    return kept


def removed_and_added(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """The lines that only one side has, wherever they stand."""
    old, new = _without(old, new, {}), _without(new, old, {})
    keys = {line: steady(line) for line in (*old, *new)}
    return _without(old, new, keys), _without(new, old, keys)


def _telling(lines: list[str], others: list[str]) -> list[str]:
    """Without the links that only came or went with their text."""
    if all(ARROW in line for line in lines):
        return lines
    labels = {line.partition(ARROW)[0] for line in others if ARROW in line}
    return [line for line in lines if ARROW not in line or line.partition(ARROW)[0] in labels]


def _shortened(line: str, other: str) -> str:
    """The line cut to the diff's width, from a little before where it first differs from the other."""
    start = max(0, len(commonprefix([line, other])) - _DIFF_WIDTH // 4) if len(line) > _DIFF_WIDTH else 0  # noqa: RUF071
    return ("…" if start else "") + line[start : start + _DIFF_WIDTH] + ("…" if len(line) > start + _DIFF_WIDTH else "")


def _moves(old: list[str], new: list[str]) -> list[tuple[list[str], list[str]]]:
    same = sum(
        takewhile(bool, (one == other or steady(one) == steady(other) for one, other in zip(old, new, strict=False)))
    )
    old, new = old[same : same + _COMPARED_LINES], new[same : same + _COMPARED_LINES]
    steps = difflib.SequenceMatcher(None, list(map(steady, old)), list(map(steady, new))).get_opcodes()
    return [(old[start:end], new[first:last]) for kind, start, end, first, last in steps if kind != "equal"]


def short_diff(old: list[str], new: list[str]) -> str:
    """The first lines that went or came, or else those that moved. It is quick if either side is empty."""
    removed, added = removed_and_added(old, new) if old and new else (old[:_COMPARED_LINES], new[:_COMPARED_LINES])
    hunks = [(_telling(removed, added), _telling(added, removed))] if removed or added else _moves(old, new)
    lines: list[str] = []
    for removed, added in hunks:
        removed, added = removed[: _DIFF_LINES // 2], added[: _DIFF_LINES + 1]
        pairs = list(zip_longest(removed, added, fillvalue=""))
        lines += [f"- {_shortened(line, other)}" for line, other in pairs[: len(removed)]]
        lines += [f"+ {_shortened(line, other)}" for other, line in pairs[: len(added)]]
    return "\n".join([*lines[:_DIFF_LINES], "…"] if len(lines) > _DIFF_LINES else lines)


def short_diffs(pairs: list[tuple[list[str], list[str]]]) -> list[str]:
    return [short_diff(old, new) for old, new in pairs]
