"""A pattern's syntax tree, from `re`'s own parser, so that no pattern is read in another way than `re` reads it."""

import importlib
from typing import Any

Tree = Any
"""A sequence of (operator, argument) pairs. An operator has a `name`."""

CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}

_parser = importlib.import_module("re._parser")  # it has no type stubs
UNBOUNDED: int = _parser.MAXREPEAT


def parse(source: str, flags: int) -> Tree:
    return _parser.parse(source, flags)
