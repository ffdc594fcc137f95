"""An LRU cache that is bounded by memory, for values whose size the crawled sites decide."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class LruCache(Generic[Value]):
    """Past `max_bytes`, the least recently used values are evicted. The newest stays, whatever its size."""

    def __init__(self, max_bytes: int, on_evict: Callable[[Any], None] | None = None) -> None:
        """`on_evict` is called with each key that is evicted."""
        self._room = max_bytes
        self._on_evict = on_evict
        self._entries: OrderedDict[Hashable, tuple[Value, int]] = OrderedDict()

    def get(self, key: Hashable) -> Value | None:
        if entry := self._entries.get(key):
            self._entries.move_to_end(key)
            return entry[0]
        return None

    def peek(self, key: Hashable) -> Value | None:
        """Like `get`, but does not count as a use."""
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: Hashable, value: Value, size: int) -> Value:
        """Store the value and return it. `size` is about how many bytes the key, the value and their entry take."""
        if old := self._entries.pop(key, None):
            self._room += old[1]
        self._entries[key] = value, size
        self._room -= size
        while self._room < 0 and len(self._entries) > 1:
            oldest, (_, freed) = self._entries.popitem(last=False)
            self._room += freed
            if self._on_evict:
                self._on_evict(oldest)
        return value
