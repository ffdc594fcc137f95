"""Writes to a processor's state that are staged only when their page is finished."""

from collections.abc import Iterator, MutableMapping
from typing import Any

MAX_PENDING = 10_000
_DELETED = object()


class LateWrites(MutableMapping[str, Any]):
    """One page's view of the state. `pending` is shared by all pages, so each sees the others' writes at once.

    Writes are committed in order, so one that is staged early holds up every later commit while its page is read.
    """

    def __init__(self, state: MutableMapping[str, Any], pending: dict[str, Any]) -> None:
        self._state, self._pending = state, pending
        self._written: set[str] = set()
        if len(pending) > MAX_PENDING:  # `toecrawl extract` finishes no page
            self._written.update(pending)
            self.stage()

    def __getitem__(self, key: str) -> Any:
        value = self._pending[key] if key in self._pending else self._state[key]
        if value is _DELETED:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: Any) -> None:
        self._pending[key] = value
        self._written.add(key)

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self[key] = _DELETED

    def __iter__(self) -> Iterator[str]:
        return (key for key in {*self._state, *self._pending} if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def stage(self) -> None:
        """Stage this page's writes, but for those that a page which finished sooner has taken along."""
        for key in self._written & self._pending.keys():
            value = self._pending.pop(key)
            if value is _DELETED:
                self._state.pop(key, None)
            else:
                self._state[key] = value
