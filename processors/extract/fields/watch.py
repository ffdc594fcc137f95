"""Notices when something that a template nearly always found stops being found."""

import math

import msgspec

USUAL_SHARE = 0.9
"""A field that was filled less often than this is only sometimes there, and is not watched."""
_CHANCE = 1e-4
_FEWEST = 3
_NOTABLE_FALL = 0.2


class Tally(msgspec.Struct, array_like=True):
    filled: int = 0
    total: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.filled + other.filled, self.total + other.total)

    @property
    def is_usual(self) -> bool:
        return self.filled > 0 and self.filled >= USUAL_SHARE * self.total

    def improbable_run(self) -> int:
        """How many misses in a row would hardly come by chance, after this tally."""
        miss = (self.total - self.filled + 1) / (self.total + 2)
        return max(_FEWEST, math.ceil(math.log(_CHANCE) / math.log(miss)))


class FillMonitor(msgspec.Struct):
    """How often one field is filled over records, or one template finds something over pages."""

    before: Tally = msgspec.field(default_factory=Tally)
    """The last pass in which nothing was wrong."""
    now: Tally = msgspec.field(default_factory=Tally)
    never_filled: int = 0
    """Misses of this pass on pages that had missed in earlier passes too. They are not in `now`."""
    run: int = 0
    """How many misses in a row came last."""
    example: str = ""
    is_raised: bool = False

    def count(self, filled: int, total: int, url: str, *, never_had_it: bool) -> None:
        if never_had_it and not filled:
            self.never_filled += total
            return
        self.now += Tally(filled, total)
        self.run = 0 if filled else self.run + total
        if not filled or (filled < total and not self.example):
            self.example = url

    def _until_the_run(self) -> Tally:
        return Tally(self.now.filled, self.now.total - self.run + self.never_filled)

    def trouble(self, unit: str, *, at_the_end: bool = False) -> str | None:
        """What is wrong, in words that follow "is empty in" or "finds nothing on"."""
        before, now, missed = self.before, self.now, self.now.total - self.now.filled
        if before.is_usual and missed:
            fall = before.filled / before.total - now.filled / now.total
            is_gone = at_the_end and not now.filled and before.filled == before.total
            if is_gone or (missed >= _FEWEST and fall >= _NOTABLE_FALL):
                return f"{missed:,} of {now.total:,} {unit}, against {_misses(before)} in an earlier pass"
        so_far = self._until_the_run()
        if (history := before + so_far).is_usual and self.run >= history.improbable_run():
            return f"the last {self.run:,} {unit}, against {_misses(history)} before"
        return None

    def next_pass(self) -> "FillMonitor":
        """The monitor for the next pass. A pass that raised a warning does not become the baseline."""
        if not self.is_raised:
            return FillMonitor(self.now + Tally(0, self.never_filled) if self.now.total else self.before)
        return FillMonitor(self.before if self.before.is_usual or not self.now.filled else self._until_the_run())


def _misses(tally: Tally) -> str:
    return f"{tally.total - tally.filled:,} of {tally.total:,}"
