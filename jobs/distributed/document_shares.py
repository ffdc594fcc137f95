"""Shares `limits.max_documents` among the shards, so that together they never lease more."""

from collections.abc import Sequence


class Allowance:
    """What one shard gives back goes to another only once the first has confirmed it."""

    def __init__(self, count: int) -> None:
        self._used = [0] * count
        self._held = [0] * count
        """The most that each may have used, for all that the coordinator knows."""

    def grant(self, number: int, limit: int, with_work: Sequence[int], turn: int) -> int:
        """How many the shard may have in all. What cannot be split evenly moves on with each `turn`."""
        wanted = self._used[number]
        if number in with_work:
            share, odd = divmod(max(0, limit - sum(self._used)), len(with_work))
            wanted += share + ((with_work.index(number) + turn) % len(with_work) < odd)
        granted = max(0, min(wanted, limit - sum(self._held) + self._held[number]))
        self._held[number] = max(self._held[number], granted)
        return granted

    def confirmed(self, number: int, granted: int, used: int) -> None:
        self._used[number], self._held[number] = used, max(granted, used)
