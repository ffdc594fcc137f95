"""Feeds a page to turbohtml's HTML5 tokenizer in pieces, so that no step is long and reading can stop at a limit.

No tree is built. A tree builder drops and reorders misplaced elements, cannot be interrupted, and takes quadratic time
and memory over misnested markup.
"""

import codecs
from collections.abc import Iterator
from typing import Protocol

from turbohtml import Tokenizer, TokenType

PIECE_BYTES = 16_384
# The tokenizer hands over a text, comment or tag in one step, which holds the interpreter's lock.
MAX_TOKEN_CHARACTERS = 12 << 20
"""Half as many unless all are ASCII, since wider ones take longer to copy."""
MAX_TOKEN_WORDS = 150_000
"""This bounds the attributes of one tag."""

_IN_WORDS = bytes(set(range(256)).difference(b" \t\n\f\r\"'/"))
_END_MARK = "\ufffe"


class Handler(Protocol):
    """Hears tokens through the `handle_` methods of `html.parser`, and through these."""

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str]]) -> None: ...

    def handle_endtag(self, tag: str) -> None: ...

    def handle_data(self, text: str, /) -> None: ...

    def handle_comment(self, text: str) -> None: ...

    def raw_text_element(self) -> str:
        """The open element, such as `script`, whose text holds no tags. Empty if there is none."""

    def cut_short(self, limit: str) -> None:
        """Some markup was not read, because of this limit."""

    def piece_read(self) -> bool:
        """Called between pieces. Returns whether to go on."""


class _OpenToken:
    """The size of the token that is being read, to within a piece."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._characters = self._words = 0
        self._is_ascii = True
        self._uncounted: list[str] = []

    def add(self, piece: str) -> None:
        self._characters += len(piece)
        self._is_ascii &= piece.isascii()
        self._uncounted.append(piece)
        if self._characters > 2 * MAX_TOKEN_WORDS:  # a word takes two characters at least
            self._words += len("".join(self._uncounted).encode().translate(None, _IN_WORDS))
            self._uncounted.clear()

    def is_too_long_for(self, piece: str) -> bool:
        width = 1 if self._is_ascii and piece.isascii() else 2
        return self._characters * width > MAX_TOKEN_CHARACTERS or self._words > MAX_TOKEN_WORDS


def tokenize(utf8: bytes, handler: Handler) -> None:
    """Show the handler every token. Bytes that are not UTF-8 are read as U+FFFD."""
    tokenizer = Tokenizer()
    last_position = None
    token = _OpenToken()
    for count, piece in enumerate(_pieces(utf8)):
        if count and not handler.piece_read():
            return
        if token.is_too_long_for(piece):
            _break_off(tokenizer, handler)
            token.clear()
        tokenizer.feed(piece)
        tokenizer.dispatch(handler)
        if tokenizer.position() == last_position:
            token.add(piece)
        else:
            last_position = tokenizer.position()
            token.clear()
    tokenizer.close()
    tokenizer.dispatch(handler)


def _pieces(utf8: bytes) -> Iterator[str]:
    """A piece ends before a `<` if it can, so that breaking off a long text does not split the tag that ends it."""
    start = 0
    while len(utf8) - start > PIECE_BYTES:
        end = utf8.rfind(b"<", start + 1, start + PIECE_BYTES)
        if end > 0:
            piece, length = codecs.utf_8_decode(utf8[start:end], "replace", True)
        else:
            piece, length = codecs.utf_8_decode(utf8[start : start + PIECE_BYTES], "replace", False)
        yield piece
        start += length
    yield utf8[start:].decode(errors="replace")


def _break_off(tokenizer: Tokenizer, handler: Handler) -> None:
    """End the token that is being read. A text goes on in the next token, and a tag or comment is lost."""
    tokens = [*tokenizer.feed(_END_MARK), *tokenizer.close()]
    text = (tokens[-1].data or "") if tokens and tokens[-1].type is TokenType.TEXT else ""
    tokenizer.reset()
    if not text.endswith(_END_MARK):
        handler.cut_short("size")
        return
    handler.handle_data(text[:-1])
    if element := handler.raw_text_element():
        list(tokenizer.feed(f"<{element}>"))
