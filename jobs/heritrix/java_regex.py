"""Java's regular expressions in Python's syntax."""

import re
import warnings
from itertools import pairwise

_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\[pP](?:\{\w*\}|[LN])|\\k<\w+>|\\.|\(\?[a-zA-Z]*(?:-[a-zA-Z]+)?\)|\(\?<(?=\w)|\[\^?\]?|&&|.",
    re.DOTALL,
)
_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "ASCII": r"\x00-\x7f",
    "Blank": r" \t",
    "Space": r"\s",
}
# Heritrix saw a URL with all but ASCII escaped, so there these said the same.
_CLASSES |= {"L": "a-zA-Z", "Ll": "a-z", "Lu": "A-Z", "N": "0-9", "Nd": "0-9"}
_SET = re.compile(r"\\[dDsSwWhpP]")
_RENAMED = {r"\z": r"\Z", r"\Z": "$", "(?<": "(?P<"}


def python_pattern(java: str) -> str:
    """Translates a Java pattern. Raises ValueError with the reason if Python has no equivalent."""
    out: list[str] = []
    # Java's `(?i)` may stand anywhere and lasts to the end of its group, so it becomes a group of its own.
    switches: list[list[str]] = [[]]
    in_class = False
    for before, token in pairwise(["", *_TOKEN.findall(java)]):
        token = {r"\h": r"\p{Blank}", r"\H": r"\P{Blank}"}.get(token, token)
        members = _CLASSES.get(token[2:].strip("{}")) if token[:2] in ("\\p", "\\P") else None
        if token.startswith("\\Q"):
            token = re.escape(token[2:].removesuffix("\\E"))
        elif members and not (in_class and token[1] == "P"):
            token = members if in_class else f"[{'^' if token[1] == 'P' else ''}{members}]"
        elif in_class:
            if token[0] == "[" or token == "&&":
                raise ValueError("Python has no classes within classes")
            in_class = token != "]"
            if token == "-" and _SET.match(before):  # in `[\w-.]` it is a hyphen, and makes no range
                token = r"\-"
        elif token[0] == "[":
            in_class = True
        elif token.startswith("(?") and token.endswith(")"):
            token = token[:-1] + ":"
            switches[-1].append(token)
            if len(switches[-1]) > 10:
                raise ValueError("it switches its flags too often")
        elif token[0] == "(":
            switches.append([])
            token = _RENAMED.get(token, token)
        elif token == "|":
            token = ")" * len(switches[-1]) + "|" + "".join(switches[-1])
        elif token == ")" and len(switches) > 1:
            token += ")" * len(switches.pop())
        elif token.startswith("\\k<"):
            token = f"(?P={token[3:-1]})"
        else:
            token = _RENAMED.get(token, token)
        out.append(token)
    pattern = "".join(out) + ")" * len(switches[0])
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"Python cannot read it: {error}") from None
    return pattern
