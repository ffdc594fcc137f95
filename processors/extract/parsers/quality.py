"""Chooses the one quality of a video that is archived."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
# ReplayWeb.page plays the best one within these, so it is the one to have.
MAX_PIXELS = 1280 * 720
MAX_BITS_A_SECOND = 2_000_000


class Quality(NamedTuple, Generic[T]):
    pixels: int
    """0 if the playlist does not say."""
    bandwidth: int
    stream: T


def whole_number(text: str | None, default: int = 0) -> int:
    text = (text or "").strip()
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 25 else default


def choose(qualities: Sequence[Quality[T]]) -> T:
    """The first of the largest up to 720p, or without sizes the best up to 2 Mbit/s. If none is so small, the least."""
    sized = [each for each in qualities if each.pixels]
    limit = MAX_PIXELS if sized else MAX_BITS_A_SECOND

    def size(quality: Quality[T]) -> int:
        return quality.pixels if sized else quality.bandwidth

    modest = [each for each in sized or qualities if size(each) <= limit]
    return (max(modest, key=size) if modest else min(sized or qualities, key=size)).stream
