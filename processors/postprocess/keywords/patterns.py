"""A term's regular expression, made fit to search folded text."""

import regex

from toecrawl.processors.postprocess.keywords.folding import LETTER, fold

MAX_UNROLLED = 10_000
_BOUNDARY = rf"(?:(?<={LETTER})(?!{LETTER})|(?<!{LETTER})(?={LETTER})|(?<=\w)(?!\w)|(?<!\w)(?=\w))"
_TO_ADAPT = regex.compile(r"\\[ -~]|(?P<range>[^\0-\x7f]-[^\0-\x7f])|\\?(?P<wide>[^\0-\x7f])")
_PIECE = regex.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<least>\d+)(?:,\d*)?\}|.", regex.DOTALL)
_VERBOSE = regex.compile(r"\(\?(?:#|[\w-]*x[\w-]*[:)])")


def _adapted(piece: regex.Match[str]) -> str:
    if piece["wide"]:
        return regex.escape(fold(piece["wide"]))
    if piece["range"] and (ends := fold(piece["range"])).isascii():
        return ends
    return _BOUNDARY if piece[0] == r"\b" else piece[0]


def _unrolled_size(source: str) -> int:
    """The pattern's size with its repeats written out, as the compiler does. No time limit covers that."""
    sizes, last = [0], 0
    for piece in _PIECE.finditer(source):
        if piece[0] == "(":
            sizes.append(0)
        elif piece["least"] or piece[0] == "+":
            times = max(int(piece["least"] or 2), 1)
            sizes[-1] += last * (times - 1)
            last *= times
        else:
            last = sizes.pop() if piece[0] == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
    return sum(sizes)


def compile_pattern(source: str) -> regex.Pattern[str]:
    if _VERBOSE.search(source):
        raise ValueError(f"/{source}/ may not have comments or the x flag")
    if _unrolled_size(source) > MAX_UNROLLED:
        raise ValueError(f"/{source}/ repeats more than {MAX_UNROLLED:,} times")
    try:
        return regex.compile(_TO_ADAPT.sub(_adapted, source), regex.IGNORECASE)
    except Exception as error:  # the library lets several kinds through for a malformed pattern
        raise ValueError(f"/{source}/ is not a valid regular expression: {getattr(error, 'msg', error)}") from None
