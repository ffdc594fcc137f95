"""Chooses the few pages that are worth a close look. It is not stored: a new run only looks at a few more."""

from collections import OrderedDict
from dataclasses import dataclass

_REMEMBERED_FAMILIES = 20_000
_LONGEST_GAP = 48


@dataclass(slots=True)
class _Turn:
    wait: int
    gap: int = 0


class Sampler:
    def __init__(self) -> None:
        self._turns: OrderedDict[int, _Turn] = OrderedDict()

    def is_due(self, family: str, first_wait: int) -> bool:
        turn = self._turns.get(key := hash(family)) or self._turns.setdefault(key, _Turn(first_wait))
        self._turns.move_to_end(key)
        if len(self._turns) > _REMEMBERED_FAMILIES:
            self._turns.popitem(last=False)
        turn.wait -= 1
        return turn.wait < 0

    def suspect(self, family: str) -> None:
        """A family that an earlier run found barren gets no first wait."""
        if hash(family) not in self._turns:
            self.is_due(family, 0)

    def looked(self, family: str, is_novel: bool) -> None:
        """The gaps grow while the family shows new things, and close when it does not."""
        if turn := self._turns.get(hash(family)):
            turn.wait = turn.gap if is_novel else 0
            turn.gap = min(4 * turn.gap + 1, _LONGEST_GAP) if is_novel else 0
