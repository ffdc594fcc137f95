"""One form for all the ways of writing a text: letter case, width, invisible characters, and Chinese script."""

import unicodedata
from array import array
from collections.abc import Sequence
from functools import cache

import opencc
import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
"""The scripts in which no space need follow a name."""
LETTER = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{Nd}}\u0300-\u036f])"
"""A character of a word that is matched only as a whole."""

_HAN = regex.compile(r"\p{Han}")
_HANGUL = regex.compile(r"\p{Hangul}")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_SPACES = regex.compile(r"  +")
_ALIKE = {
    **dict.fromkeys("‘’ʼ´", "'"),
    **dict.fromkeys("“”", '"'),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("・‧•･", "·"),
    "İ": "i",
    # OpenCC converts these only within phrases.
    "乾": "干",
    "瞭": "了",
    "藉": "借",
}
_MAX_REMEMBERED = 100_000


@cache
def _converters() -> list[opencc.OpenCC]:
    return [opencc.OpenCC(name) for name in ("hk2s", "tw2s")]


def _fold_character(char: str) -> str:
    if char in _ALIKE:
        return _ALIKE[char]
    if char.isspace():
        return " "
    if _INVISIBLE.match(char):
        return ""
    category = unicodedata.category(char)
    if category == "Cs":
        return "\ufffd"
    if _HAN.match(char):
        # One at a time: in phrases the result depends on the neighbours, so a term and a text could differ.
        char = unicodedata.normalize("NFKC", char)
        for converter in _converters() * 2:
            char = converter.convert(char)
        return _ALIKE.get(char, char)
    if category in ("So", "No", "Sk") or _HANGUL.match(char):  # spelt out, the sign in Acme™ would join the word
        return char
    return "".join(_ALIKE.get(part, part) for part in unicodedata.normalize("NFKD", char).casefold())


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < _MAX_REMEMBERED:
            self[code] = folded
        return folded


_TABLE = _Table()


def fold(text: str) -> str:
    folded = text.translate(_TABLE)
    return _SPACES.sub(" ", folded) if "  " in folded else folded


def origins(text: str) -> Sequence[int]:
    """For each character of `fold(text)`, the place in `text` that it comes from."""
    places, last = array("I"), ""
    for place, char in enumerate(text):
        for part in _TABLE[ord(char)]:
            if part != " " or last != " ":
                places.append(place)
            last = part
    return places
