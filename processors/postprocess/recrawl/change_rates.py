"""How often each page changes, counted in passes, and so when it is due again."""

from collections.abc import MutableMapping
from typing import Any

import msgspec
import xxhash

from toecrawl.engine.link import PRIORITY_LIMIT
from toecrawl.engine.web.urls import canonical_key

MAX_INTERVAL, MAX_TRUSTED_INTERVAL = 32, 256
_FIRST_INTERVAL_OF_A_FILE = 8
_TRUST = range(8, 56)
"""A page whose changes are announced waits this many times as long. They differ, so that few are due at once."""


class Habit(msgspec.Struct, array_like=True):
    digest: int
    interval: int
    last_pass: int = 0
    fetched_at: float = 0
    is_listed: bool = False
    """Whether an index page has an entry for it."""
    has_surprised: bool = False
    """Whether its last change came unannounced."""
    is_hub: bool = False
    """Whether news shows there first, so that it is asked for in every pass."""


class Habits:
    """Each fact has a key of its own, since a page and those that tell of it are processed at once."""

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def of(self, url: str) -> Habit | None:
        stored = self._state.get(f"page {canonical_key(url)}")
        return Habit(*stored) if stored else None

    def announce(self, url: str) -> None:
        """It has changed, and stays due until it is fetched, in whichever pass."""
        self._state[f"changed {canonical_key(url)}"] = True

    def is_announced(self, url: str) -> bool:
        return f"changed {canonical_key(url)}" in self._state

    def dated(self, url: str, written: str, latest: float) -> None:
        """A sitemap or feed gives this date, which means `latest` at the latest."""
        before = self._state.get(key := f"date {canonical_key(url)}")
        if before is None or before[0] != written:
            self._state[key] = written, latest
            is_later = before is not None and latest > before[1]
        else:
            is_later = False
        if (habit := self.of(url)) and (is_later or latest > habit.fetched_at):
            self.announce(url)

    def priority(self, url: str, pass_number: int) -> int | None:
        """The higher the likelier it is new or changed. None if it is not due."""
        key = canonical_key(url)
        if (habit := self.of(url)) is None or f"changed {key}" in self._state:
            return PRIORITY_LIMIT
        interval = habit.interval
        if not habit.has_surprised and (habit.is_listed or f"date {key}" in self._state):
            trust = _TRUST[xxhash.xxh32_intdigest(key.encode()) % len(_TRUST)]
            interval = min(interval * trust, MAX_TRUSTED_INTERVAL - trust)
        if pass_number - habit.last_pass < interval:
            return None
        # In few steps, since each priority costs a queue a lane.
        return 80 if habit.has_surprised and interval == 1 else 60 if interval == 1 else 40 if interval < 8 else 20

    def fetched(self, url: str, now: Habit, *, is_page: bool) -> None:
        key, old = canonical_key(url), self.of(url)
        was_announced = self._state.pop(f"changed {key}", False)
        if old is None:
            now.interval = 1 if is_page else _FIRST_INTERVAL_OF_A_FILE
        elif old.digest == now.digest:
            now.interval = min(2 * old.interval, MAX_INTERVAL)
        elif was_announced and (now.is_listed or f"date {key}" in self._state):
            now.interval = old.interval
        else:
            now.interval, now.has_surprised = max(1, old.interval // 4), True
        now.interval = 1 if now.is_hub else now.interval
        self._state[f"page {key}"] = msgspec.structs.astuple(now)
