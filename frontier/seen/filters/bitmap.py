"""The `bitmap` seen filter."""

from typing import Self

from pydantic import model_validator

from toecrawl.frontier.seen.filter import SeenFilter
from toecrawl.frontier.seen.filters.fixed_bits import FixedBitsFilter
from toecrawl.frontier.seen.sizing import LargeCount, require_memory


class BitmapSeen(FixedBitsFilter):
    """Lossy: one hash and one bit a URL. With a hundredth of its bits set, it skips one new URL in a hundred."""

    kind = "bitmap"

    class Settings(SeenFilter.Settings):
        bits: LargeCount = 1_000_000_000
        """The bitmap's size."""

        @model_validator(mode="after")
        def _fits(self) -> Self:
            require_memory(self.bits)
            return self

    settings: Settings

    def shape(self) -> tuple[int, int]:
        return self.settings.bits, 1
