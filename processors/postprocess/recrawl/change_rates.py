"""How often each page changes, counted in passes, and so when it is due again."""

from collections.abc import MutableMapping
from typing import Any

import msgspec
import xxhash

from toecrawl.engine.link import PRIORITY_LIMIT
from toecrawl.engine.web.urls import canonical_key

MAX_INTERVAL = 32
_FIRST_INTERVAL_OF_A_FILE = 8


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
    recent_until: float = 0
    """Until this time it has a recent match or post, which may yet be edited, so it is asked for in every pass."""
    recent_through: int = 0
    """And through this pass."""


class StoredMatches(dict[str, str]):
    """A key in `curi.results`: the site's URLs on which stored text has matched, and when each match was found."""


class ChangeRates:
    """Each page's change rate. Each fact has its own key, since a page and its index pages are processed at once."""

    def __init__(self, state: MutableMapping[str, Any], reread_within: int) -> None:
        self._state, self._reread_within = state, reread_within

    def of(self, url: str) -> ChangeRate | None:
        stored = self._state.get(f"page {canonical_key(url)}")
        return ChangeRate(*stored) if stored else None

    def mark_changed(self, url: str) -> None:
        """Mark a page as changed. It stays due until it is fetched, in whichever pass."""
        self._state[f"changed {canonical_key(url)}"] = True

    def is_marked_changed(self, url: str) -> bool:
        return f"changed {canonical_key(url)}" in self._state

    def mark_recent(self, url: str, until: float) -> None:
        if (rate := self.of(url)) and until > rate.recent_until:
            rate.recent_until = until
            self._state[f"page {canonical_key(url)}"] = msgspec.structs.astuple(rate)

    def note_listed_date(self, url: str, written: str, latest: float) -> None:
        """Note the date that a sitemap or feed gives for a page. `latest` is the latest time that it can mean."""
        key = f"date {canonical_key(url)}"
        before = self._state.get(key)
        is_later = before is not None and before[0] != written and latest > before[1]
        if before is None or before[0] != written:
            self._state[key] = written, latest
        if (rate := self.of(url)) and (is_later or latest > rate.fetched_at):
            self.mark_changed(url)

    def priority(self, url: str, pass_number: int, now: float) -> int | None:
        """The page's priority, which is higher the likelier it is new or changed. None if it is not due.

        There are few steps, since each priority costs a queue a lane.
        """
        key = canonical_key(url)
        if (rate := self.of(url)) is None or f"changed {key}" in self._state:
            return PRIORITY_LIMIT
        waited = pass_number - rate.last_pass
        is_trusted = not rate.has_surprised and (rate.is_listed or f"date {key}" in self._state)
        is_due = waited >= rate.interval and (rate.is_hub or not is_trusted)
        if is_due and rate.interval == 1:
            return 80 if rate.has_surprised else 60
        if now < rate.recent_until or pass_number <= rate.recent_through or waited >= self._reread_within:
            return 60 if waited else None
        if is_due:
            return 40 if rate.interval < 8 else 20
        # Each page has its turn, so that the pages of one pass do not all fall due in another.
        has_its_turn = (xxhash.xxh32_intdigest(key.encode()) + pass_number) % self._reread_within == 0
        return 20 if has_its_turn and waited else None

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
        if old:
            now.recent_until = max(now.recent_until, old.recent_until)
            now.recent_through = max(now.recent_through, old.recent_through)
        now.interval = 1 if now.is_hub else now.interval
        self._state[f"page {key}"] = msgspec.structs.astuple(now)
