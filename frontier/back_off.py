"""Slows down for a host that is struggling, and speeds up again by degrees."""

from dataclasses import dataclass

from toecrawl.engine.status import is_transient
from toecrawl.engine.uri import CrawlURI

ERRORS_IN_A_ROW = 3
RECOVERY = 0.7
_REFUSALS = (429, 503)


@dataclass(slots=True)
class BackOff:
    """One host's back-off. `seconds` is the delay after each fetch, and its steps scale with `retry_delay`."""

    seconds: float = 0.0
    _errors: int = 0
    _raised_at: float = 0.0

    def update(self, curi: CrawlURI, retry_delay: float, now: float) -> bool:
        """Adjust `seconds` to the result of a fetch, and return whether it changed."""
        before = self.seconds
        if (curi.fetch_started or 0) < self._raised_at:  # a fetch begun before the last raise tells nothing new
            return False
        first_step = max(retry_delay / 8, min(retry_delay, 1))
        if curi.status in _REFUSALS:
            self._raise(first_step, 4 * retry_delay, now)
        elif is_transient(curi.status):
            # One broken page that is tried again and again says nothing of its host.
            if curi.attempt == 1:
                self._errors += 1
                if self._errors >= ERRORS_IN_A_ROW:
                    self._raise(first_step, retry_delay, now)
        elif curi.capture:
            self._errors = 0
            self.seconds = self.seconds * RECOVERY if self.seconds > first_step / 16 else 0
        return self.seconds != before

    def _raise(self, first_step: float, ceiling: float, now: float) -> None:
        self.seconds = max(self.seconds, first_step, min(2 * self.seconds, ceiling))
        self._raised_at = now
