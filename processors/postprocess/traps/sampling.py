"""Chooses the few pages of each URL family to inspect. Nothing is stored: a new run only inspects a few more."""

from dataclasses import dataclass

from toecrawl.engine.util.lru import LruCache

_REMEMBERED_FAMILIES = 20_000
_FAMILY_BYTES = 250
_LONGEST_GAP = 48
_FIRST_SPOT_CHECK = 8


@dataclass(slots=True)
class _Countdown:
    wait: int
    """How many pages to skip before the next sample."""
    gap: int = 0
    """The wait that follows the next novel sample."""
    trapped: int = 0


class Sampler:
    def __init__(self) -> None:
        self._countdowns: LruCache[_Countdown] = LruCache(_REMEMBERED_FAMILIES * _FAMILY_BYTES)

    def is_due(self, family: str, first_wait: int) -> bool:
        """Count one page of the family, and say whether to inspect it."""
        key = hash(family)
        countdown = self._countdowns.get(key) or self._countdowns.put(key, _Countdown(first_wait), _FAMILY_BYTES)
        countdown.wait -= 1
        return countdown.wait < 0

    def suspect(self, family: str) -> None:
        """Waive the first wait of a family that an earlier run found repetitive."""
        if not self._countdowns.peek(hash(family)):
            self.is_due(family, 0)

    def is_spot_check(self, family: str) -> bool:
        """Count one URL of a trap, and say whether it is one of the ever fewer that are fetched all the same."""
        countdown = self._countdowns.peek(hash(family))
        if not countdown:
            return False
        countdown.trapped += 1
        return countdown.trapped >= _FIRST_SPOT_CHECK and countdown.trapped.bit_count() == 1

    def looked(self, family: str, is_novel: bool) -> None:
        """Record a sample's result. The gaps grow while the family shows new things, and close when it does not."""
        if countdown := self._countdowns.peek(hash(family)):
            countdown.wait = countdown.gap if is_novel else 0
            countdown.gap = min(4 * countdown.gap + 1, _LONGEST_GAP) if is_novel else 0
