"""How often each page changes, counted in passes, and so when it is due again."""

from collections.abc import MutableMapping
from typing import Any

import msgspec
import xxhash

from toecrawl.engine.link import PRIORITY_LIMIT
from toecrawl.engine.web.urls import canonical_key

MAX_INTERVAL, MAX_TRUSTED_INTERVAL = 32, 256
_FIRST_INTERVAL_OF_A_FILE = 8
_TRUST_FACTORS = range(8, 56)
"""A page whose changes are announced waits this many times as long. They differ, so that few are due at once."""


class ChangeRate(msgspec.Struct, array_like=True):
    digest: int
    interval: int
    last_pass: int = 0
    fetched_at: float = 0
    is_listed: bool = False
    """Whether an index page has an entry for the page."""
    has_surprised: bool = False
    """Whether the page's last change came unannounced by any entry or date."""
    is_hub: bool = False
    """Whether changes show on this page first, so that it is asked for in every pass."""


class ChangeRates:
    """Each page's change rate. Each fact has its own key, since a page and its index pages are processed at once."""

    def __init__(self, state: MutableMapping[str, Any]) -> None:
        self._state = state

    def of(self, url: str) -> ChangeRate | None:
        stored = self._state.get(f"page {canonical_key(url)}")
        return ChangeRate(*stored) if stored else None

    def mark_changed(self, url: str) -> None:
        """Mark a page as changed. It stays due until it is fetched, in whichever pass."""
        self._state[f"changed {canonical_key(url)}"] = True

    def is_marked_changed(self, url: str) -> bool:
        return f"changed {canonical_key(url)}" in self._state

    def note_listed_date(self, url: str, written: str, latest: float) -> None:
        """Note the date that a sitemap or feed gives for a page. `latest` is the latest time that it can mean."""
        key = f"date {canonical_key(url)}"
        before = self._state.get(key)
        is_later = before is not None and before[0] != written and latest > before[1]
        if before is None or before[0] != written:
            self._state[key] = written, latest
        if (rate := self.of(url)) and (is_later or latest > rate.fetched_at):
            self.mark_changed(url)

    def priority(self, url: str, pass_number: int) -> int | None:
        """The page's priority, which is higher the likelier it is new or changed. None if it is not due."""
        key = canonical_key(url)
        if (rate := self.of(url)) is None or f"changed {key}" in self._state:
            return PRIORITY_LIMIT
        interval = rate.interval
        if not rate.has_surprised and (rate.is_listed or f"date {key}" in self._state):
            trust = _TRUST_FACTORS[xxhash.xxh32_intdigest(key.encode()) % len(_TRUST_FACTORS)]
            interval = min(interval * trust, MAX_TRUSTED_INTERVAL - trust)
        if pass_number - rate.last_pass < interval:
            return None
        # In few steps, since each priority costs a queue a lane.
        if interval == 1:
            return 80 if rate.has_surprised else 60
        return 40 if interval < 8 else 20

    def fetched(self, url: str, now: ChangeRate, *, is_page: bool) -> None:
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
