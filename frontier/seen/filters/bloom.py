"""The `bloom` seen filter."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from toecrawl.engine.order.types import Count
from toecrawl.frontier.seen import sizing
from toecrawl.frontier.seen.filter import SeenFilter
from toecrawl.frontier.seen.filters.fixed_bits import FixedBitsFilter

_WARNING_LOADS = (4, 2, 1.1, 0.8)


class BloomSeen(FixedBitsFilter):
    """Lossy: a Bloom filter. `{use: bloom, capacity: 1e9, error_rate: 0.01}` takes 1.2 GB."""

    kind = "bloom"

    class Settings(SeenFilter.Settings):
        capacity: sizing.LargeCount = 10_000_000
        """How many URLs the filter is made for."""
        error_rate: sizing.ErrorRate = 0.0001
        """The share of new URLs that the filter skips when it holds `capacity` URLs."""
        bits: sizing.LargeCount | None = None
        """The filter's size. Give it with `hashes`, instead of `capacity` and `error_rate`."""
        hashes: Annotated[Count, Field(le=sizing.MAX_HASHES)] | None = None
        """How many bits each URL sets. It goes with `bits`."""

        @property
        def shape(self) -> tuple[int, int]:
            if self.bits and self.hashes:
                return self.bits, self.hashes
            return sizing.bloom_shape(self.capacity, self.error_rate)

        @model_validator(mode="after")
        def _is_sized_one_way_and_fits(self) -> Self:
            by_capacity = self.model_fields_set & {"capacity", "error_rate"}
            if bool(self.bits) != bool(self.hashes) or (self.bits and by_capacity):
                raise ValueError("give either capacity and error_rate, or both bits and hashes")
            sizing.require_memory(self.shape[0])
            return self

    settings: Settings

    def shape(self) -> tuple[int, int]:
        return self.settings.shape

    def warning(self) -> str:
        if self.settings.bits:
            return super().warning()
        capacity = self.settings.capacity
        for load in _WARNING_LOADS:
            rate = sizing.predicted_error(*self.shape(), load * capacity)
            if self.error_rate() >= rate:
                return (
                    f"the bloom seen filter is at {load:.0%} of its capacity of {capacity:,} URLs: "
                    f"it now skips at least {sizing.one_in(rate)} new URLs"
                )
        return ""
