"""A target is a function of bytes that fails if a parser breaks a promise."""

import random
import zlib
from collections.abc import Callable
from dataclasses import dataclass

TARGETS = {}


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], None]
    examples: list[bytes]
    tokens: list[bytes]


def target(examples, tokens):
    """Registers a check under its name. `tokens` are the words of its language, with `¦` between them."""

    def register(check):
        words = tokens.split("¦") if isinstance(tokens, str) else tokens
        TARGETS[check.__name__] = Target(check, list(map(_as_bytes, examples)), list(map(_as_bytes, words)))
        return check

    return register


def _as_bytes(text):
    """A lone surrogate such as U+DCFF stands for a raw byte."""
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def chance(data):
    """Choices that depend only on the input, so that a failure repeats."""
    return random.Random(zlib.crc32(data))


def as_text(data):
    return data.decode(errors="replace")


def in_pieces(whole, choices):
    cuts = sorted(choices.sample(range(1, len(whole)), min(len(whole) - 1, choices.randint(1, 12)))) if whole else []
    return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True)]
