"""A pattern of `re`, spelt out so that the `regex` package, which can be given a deadline, reads it in the same way.

The two differ in their syntax (`[[:alpha:]]`, `a{e<=1}`), in what `\\w` and `\\s` cover, and in which letters are cases
of each other. So the result uses no flags, and names each character by its number or its Unicode category.
"""

import re
from functools import cache, lru_cache
from typing import Any

from toecrawl.engine.patterns.syntax import CHARACTERS, REPEATS, UNBOUNDED, Tree

_MAX_UNROLLED = 10_000
"""`regex` writes out a repeat's least count as it compiles, and no deadline covers that."""
_LAST_CASED = 0x1E943
_UNICODE = {"DIGIT": r"\p{Nd}", "SPACE": r"\s\x1c-\x1f", "WORD": r"\p{L}\p{N}_"}
_ASCII = {"DIGIT": "0-9", "SPACE": r"\t-\r ", "WORD": "a-zA-Z0-9_"}
_TEXT_KINDS = re.ASCII | re.UNICODE


def translate(tree: Tree) -> str:
    """Raises ValueError for a pattern that is too large, or has a part that is not known here."""
    return _sequence(tree, tree.state.flags, 1)


def _sequence(tree: Tree, flags: int, copies: int) -> str:
    return "".join([_node(operator.name, argument, flags, copies) for operator, argument in tree])


def _node(name: str, argument: Any, flags: int, copies: int) -> str:
    def inner(tree: Tree) -> str:
        return _sequence(tree, flags, copies)

    if name in CHARACTERS:
        return _character(name, argument, flags)
    if name in REPEATS:
        least, most, body = argument
        return _repeat(least, most, body, flags, copies) + REPEATS[name]
    match name:
        case "AT":
            return _place(argument.name, flags)
        case "BRANCH":
            return f"(?:{'|'.join(map(inner, argument[1]))})"
        case "SUBPATTERN":
            group, added, removed, body = argument
            kept = flags & ~_TEXT_KINDS if added & _TEXT_KINDS else flags
            return f"({'' if group else '?:'}{_sequence(body, (kept | added) & ~removed, copies)})"
        case "ATOMIC_GROUP":
            return f"(?>{inner(argument)})"
        case "ASSERT" | "ASSERT_NOT":
            return f"(?{'<' if argument[0] < 0 else ''}{'=' if name == 'ASSERT' else '!'}{inner(argument[1])})"
        case "GROUPREF":
            return rf"(?{'i' if flags & re.IGNORECASE else ''}:\g<{argument}>)"
        case "GROUPREF_EXISTS":
            return f"(?({argument[0]}){inner(argument[1])}|{inner(argument[2] or [])})"
        case "FAILURE":
            return "(?!)"
    raise ValueError(f"{name} is not known")


def _repeat(least: int, most: int, body: Tree, flags: int, copies: int) -> str:
    copies *= least + (most > least)
    if copies * len(body) > _MAX_UNROLLED:
        raise ValueError("it repeats too often")
    return f"(?:{_sequence(body, flags, copies)}){{{least},{'' if most == UNBOUNDED else most}}}"


def _place(name: str, flags: int) -> str:
    word = f"[{_categories(flags)['WORD']}]"
    not_in_empty_text = "" if re.match(r"\B", "") else r"(?!\A\Z)"  # Python 3.14 changed this
    return {
        "AT_BEGINNING": "(?m:^)" if flags & re.MULTILINE else r"\A",
        "AT_END": "(?m:$)" if flags & re.MULTILINE else "$",
        "AT_BEGINNING_STRING": r"\A",
        "AT_END_STRING": r"\Z",
        "AT_BOUNDARY": f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))",
        "AT_NON_BOUNDARY": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}){not_in_empty_text})",
    }[name]


def _categories(flags: int) -> dict[str, str]:
    return _ASCII if flags & re.ASCII else _UNICODE


def _character(name: str, argument: Any, flags: int) -> str:
    if name == "ANY":
        return "(?s:.)" if flags & re.DOTALL else "."
    if name != "IN":
        listed = _with_other_cases(_escape(argument), flags)
        return f"[^{listed}]" if name == "NOT_LITERAL" else f"[{listed}]"
    listed, categories, is_negated = "", "", False
    for operator, member in argument:
        if operator.name == "NEGATE":
            is_negated = True
        elif operator.name == "CATEGORY":
            covered = _categories(flags)[member.name.rpartition("_")[2]]
            categories += f"[^{covered}]" if "_NOT_" in member.name else covered
        else:
            listed += "-".join(map(_escape, member)) if operator.name == "RANGE" else _escape(member)
    return f"[{'^' if is_negated else ''}{_with_other_cases(listed, flags)}{categories}]"


def _escape(code: int) -> str:
    return rf"\U{code:08x}"


@lru_cache(1024)
def _with_other_cases(listed: str, flags: int) -> str:
    """A set's members and, if case is ignored, the letters that `re` takes for the same."""
    if not (listed and flags & re.IGNORECASE):
        return listed
    others = re.findall(f"(?![{listed}])(?i:[{listed}])", _cased_letters(), flags & re.ASCII)
    return listed + "".join(_escape(ord(letter)) for letter in others)


@cache
def _cased_letters() -> str:
    return "".join([each for each in map(chr, range(_LAST_CASED + 1)) if each.lower() != each.upper()])
