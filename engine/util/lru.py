"""A cache that is bounded by memory, for values whose size strangers decide."""

from collections import OrderedDict
from typing import Generic, TypeVar

Value = TypeVar("Value")


class LruCache(Generic[Value]):
    """Past `max_bytes`, the least recently used values are forgotten. The newest stays, whatever its size."""

    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes
        self._entries: OrderedDict[str, tuple[Value, int]] = OrderedDict()

    def get(self, key: str) -> Value | None:
        if entry := self._entries.get(key):
            self._entries.move_to_end(key)
            return entry[0]
        return None

    def put(self, key: str, value: Value, size: int) -> Value:
        """`size` is about how many bytes the key, the value and their place here take."""
        if old := self._entries.pop(key, None):
            self._room += old[1]
        self._entries[key] = value, size
        self._room -= size
        while self._room < 0 and len(self._entries) > 1:
            self._room += self._entries.popitem(last=False)[1][1]
        return value
