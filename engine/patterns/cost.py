"""An upper bound on the steps that `re` takes for a pattern, by the length of the text."""

import re
import string
from bisect import bisect_left
from itertools import zip_longest
from typing import Any

from toecrawl.engine.patterns.syntax import CHARACTERS, REPEATS, Tree

_FREE_STEPS = 100_000
_LINEAR_STEPS = 4
"""The steps that are allowed besides, for each character of the text and each of the pattern."""
_LENGTHS = [0, *(round(2 ** (power / 2)) for power in range(6, 27)), 1 << 40]
_ENDLESS = 1 << 100
_MARKS = set(string.punctuation) - {"_"}
"""Characters that have no other case, and are no digit, space or word character under any flag."""

_Cost = tuple[int, int]
"""The steps that it takes to try every way of matching at one place, and how many ways there can be."""


def cheap_length(tree: Tree, size: int, whole: bool) -> int:
    """The length of text up to which a pattern of `size` characters surely takes little or linear time, or -1."""
    tries_one_place = whole or _is_anchored(tree)

    def is_costly(length: int) -> bool:
        steps, ways = _sequence(tree, length)
        places = 1 if tries_one_place else length + 1
        return places * (steps + ways) > _FREE_STEPS + _LINEAR_STEPS * size * length

    if not is_costly(_LENGTHS[-1]) and not is_costly(0):
        return _LENGTHS[-1]
    cheap = bisect_left(_LENGTHS, True, key=is_costly)
    return _LENGTHS[cheap - 1] if cheap else -1


def _is_anchored(tree: Tree) -> bool:
    if not tree or tree[0][0].name != "AT":
        return False
    place = tree[0][1].name
    return bool(place == "AT_BEGINNING_STRING" or (place == "AT_BEGINNING" and not tree.state.flags & re.MULTILINE))


def _sequence(tree: Tree, length: int) -> _Cost:
    steps, ways = 0, 1
    for node, following in zip_longest(tree, tree[1:]):
        its_steps, its_ways = _node(node[0].name, node[1], length)
        if _ends_only_at(node, following):
            its_steps, its_ways = its_steps + its_ways, 1
        steps = min(steps + ways * its_steps, _ENDLESS)
        ways = min(ways * its_ways, _ENDLESS)
    return steps, ways


def _ends_only_at(node: Any, following: Any) -> bool:
    """Whether a run of characters is followed by a mark that is none of them, as in `\\d+/`, so that it has one end."""
    if node[0].name not in REPEATS or len(node[1][2]) != 1 or not following or following[0].name != "LITERAL":
        return False
    (operator, argument), mark = node[1][2][0], following[1]
    if chr(mark) not in _MARKS:
        return False
    if operator.name == "NOT_LITERAL":
        return bool(argument == mark)
    if operator.name != "IN":
        return False
    if argument[0][0].name == "NEGATE":
        return any(kind.name == "LITERAL" and member == mark for kind, member in argument)
    return all(_lacks(kind.name, member, mark) for kind, member in argument)


def _lacks(kind: str, member: Any, mark: int) -> bool:
    if kind == "CATEGORY":
        return "_NOT_" not in member.name
    return not member[0] <= mark <= member[1] if kind == "RANGE" else bool(member != mark)


def _node(name: str, argument: Any, length: int) -> _Cost:
    if name in CHARACTERS or name in ("AT", "FAILURE"):
        return 1, 1
    if name in REPEATS:
        least, most, body = argument
        return _repeat(least, most, body, length)
    match name:
        case "GROUPREF":
            return length + 1, 1
        case "SUBPATTERN":
            return _either([argument[-1]], length)
        case "BRANCH":
            return _either(argument[1], length)
        case "GROUPREF_EXISTS":
            return _either([argument[1], argument[2] or []], length)
        case "ASSERT" | "ASSERT_NOT":
            return _either([argument[1]], length)[0], 1
        case "ATOMIC_GROUP":
            return _either([argument], length)[0], 1
    return _ENDLESS, _ENDLESS


def _either(branches: list[Tree], length: int) -> _Cost:
    costs = [_sequence(branch, length) for branch in branches]
    return sum(steps + 1 for steps, _ in costs), sum(ways for _, ways in costs)


def _repeat(least: int, most: int, body: Tree, length: int) -> _Cost:
    steps, ways = _sequence(body, length)
    width = body.getwidth()[0]
    rounds = min(most, length // width + 1 if width else least + length + 1)
    if ways == 1:
        return rounds * max(steps, 1), max(rounds - least, 0) + 1
    if rounds > 100:
        return _ENDLESS, _ENDLESS
    entries = sum(ways**done for done in range(rounds))
    return entries * steps, entries + ways**rounds
