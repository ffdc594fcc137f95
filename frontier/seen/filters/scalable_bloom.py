"""The `scalable_bloom` seen filter."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from toecrawl.engine.errors import CrawlError
from toecrawl.engine.order.units import format_size
from toecrawl.frontier.seen.filter import SeenFilter
from toecrawl.frontier.seen.filters.bits import HASH_NAME, BitArray, hashed
from toecrawl.frontier.seen.filters.in_memory import InMemoryFilter
from toecrawl.frontier.seen.sizing import ErrorRate, LargeCount, bloom_shape, layer_plan, require_memory


class ScalableBloomSeen(InMemoryFilter):
    """Lossy: Bloom filters in layers. When one is full a larger and stricter one follows, so `error_rate` holds."""

    kind = "scalable_bloom"
    hash_name = HASH_NAME

    class Settings(SeenFilter.Settings):
        capacity: Annotated[LargeCount, Field(ge=100)] = 1_000_000
        """How many URLs the first layer is made for. Each next one is for twice as many."""
        error_rate: ErrorRate = 0.0001
        """The share of new URLs that the filter skips at most, at any size."""

        @model_validator(mode="after")
        def _fits(self) -> Self:
            require_memory(bloom_shape(*layer_plan(self.capacity, self.error_rate, 0))[0])
            return self

    settings: Settings

    def sizes(self) -> dict[str, float]:
        return {"capacity": self.settings.capacity, "error_rate": self.settings.error_rate}

    def clear(self) -> None:
        self._layers: list[BitArray] = []
        self._most_ones = 0

    def _bits(self) -> int:
        return sum(layer.bits for layer in self._layers)

    def _grow(self) -> BitArray:
        capacity, rate = layer_plan(self.settings.capacity, self.settings.error_rate, len(self._layers))
        bits, hashes = bloom_shape(capacity, rate)
        try:
            require_memory(self._bits() + bits)
        except ValueError as error:
            raise CrawlError(f"the scalable_bloom seen filter cannot grow: {error}") from None
        self._layers.append(BitArray(bits, hashes))
        self._most_ones = int(bits * rate ** (1 / hashes))
        return self._layers[-1]

    def _room(self) -> int:
        """How many more keys are sure to leave the last layer within its error rate."""
        return (self._most_ones - self._layers[-1].ones) // self._layers[-1].hashes if self._layers else 0

    def contains(self, keys: Sequence[str]) -> list[bool]:
        rows = hashed(keys)
        return list(map(any, zip([False] * len(keys), *(layer.contains(rows) for layer in self._layers), strict=True)))

    def insert(self, keys: Sequence[str]) -> None:
        rows = hashed(keys)
        while len(rows):
            if room := self._room():
                self._layers[-1].add(rows[:room])
                rows = rows[room:]
            else:
                self._grow()

    def dump(self) -> Iterator[bytes]:
        for layer in self._layers:
            yield from layer.dump()

    def load(self, chunks: Iterator[bytes]) -> None:
        for first in chunks:
            self._grow().load(first, chunks)

    def error_rate(self) -> float:
        return abs(math.expm1(sum(math.log1p(-layer.error_rate()) for layer in self._layers)))

    def warning(self) -> str:
        if len(self._layers) < 2:
            return ""
        size = format_size(self._bits() / 8)
        return f"the scalable_bloom seen filter has grown to {len(self._layers)} layers, which take {size} of memory"
