"""Flash storage, from one request to a later one: messages to show after a redirect, or a refused form's uploads."""

import secrets
from typing import Generic, TypeVar

T = TypeVar("T")


class FlashStore(Generic[T]):
    """Values that can each be taken once, by a random key. Only the latest few are kept, and only in memory."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._kept: dict[str, T] = {}

    def keep(self, value: T) -> str:
        key = secrets.token_urlsafe(9)
        self._kept[key] = value
        if len(self._kept) > self._room:
            del self._kept[next(iter(self._kept))]
        return key

    def peek(self, key: str) -> T | None:
        return self._kept.get(key)

    def take(self, key: str) -> T | None:
        return self._kept.pop(key, None)
