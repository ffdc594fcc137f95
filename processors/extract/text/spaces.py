"""White space in texts of any length."""

import re

PIECE_CHARACTERS = 1 << 16
_SPACE = re.compile(r"\s")


def collapsed(text: str) -> str:
    """`" ".join(text.split())`, without a list of all the words, which takes twenty times the text's memory."""
    if len(text) <= PIECE_CHARACTERS:
        return " ".join(text.split())
    pieces, start = [], 0
    while start < len(text):
        space = _SPACE.search(text, start + PIECE_CHARACTERS)
        end = space.end() if space else len(text)
        pieces.append(" ".join(text[start:end].split()))
        start = end
    return " ".join(filter(None, pieces))
