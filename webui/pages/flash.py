"""What one request leaves for a later one: a message to show after a redirect, or the uploads of a refused form."""

import secrets
from typing import Generic, TypeVar

T = TypeVar("T")


class Keepsakes(Generic[T]):
    """Only the latest few are kept, and only in memory."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._kept: dict[str, T] = {}

    def keep(self, value: T) -> str:
        self._kept[ticket := secrets.token_urlsafe(9)] = value
        if len(self._kept) > self._room:
            del self._kept[next(iter(self._kept))]
        return ticket

    def take(self, ticket: str) -> T | None:
        return self._kept.pop(ticket, None)
