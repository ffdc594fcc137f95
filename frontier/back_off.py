"""Slows down for a host that is struggling, and speeds up again by degrees."""

from dataclasses import dataclass

from toecrawl.engine.status import is_transient
from toecrawl.engine.uri import CrawlURI

ERRORS_IN_A_ROW = 3
RECOVERY = 0.7
OUTAGE_RAISES = 3
_REFUSALS = (429, 503)


@dataclass(slots=True)
class BackOff:
    """One host's back-off. `seconds` is the delay after each fetch, and its steps scale with `retry_delay`."""

    seconds: float = 0.0
    _errors: int = 0
    _raised_at: float = 0.0
    _raises: int = 0
    """The raises in a row that may be due to an outage. A 429 never is."""
    _was_cut: bool = False

    def update(self, curi: CrawlURI, retry_delay: float, now: float) -> bool:
        """Adjust `seconds` to the result of a fetch, and return whether it changed."""
        before = self.seconds
        if (curi.fetch_started or 0) < self._raised_at:  # a fetch begun before the last raise tells nothing new
            return False
        first_step = max(retry_delay / 8, min(retry_delay, 1))
        if curi.status in _REFUSALS:
            self._raise(first_step, 4 * retry_delay, now)
            if curi.status == 429:
                self._raises = 0
        elif is_transient(curi.status):
            # One broken page that is tried again and again says nothing of its host.
            if curi.attempt == 1:
                self._errors += 1
                if self._errors >= ERRORS_IN_A_ROW:
                    self._raise(first_step, retry_delay, now)
        elif curi.capture:
            self._recover(first_step)
        return self.seconds != before

    def _raise(self, first_step: float, ceiling: float, now: float) -> None:
        self.seconds = max(self.seconds, first_step, min(2 * self.seconds, ceiling))
        self._raised_at = now
        self._raises += 1

    def _recover(self, first_step: float) -> None:
        """Slowing down again and again did not help a host that was down, so its delay is cut at once.

        If it then refuses again before the delay is gone, it is a rate limit after all, and recovers by degrees.
        """
        if self._raises >= OUTAGE_RAISES and not self._was_cut:
            self.seconds, self._was_cut = min(self.seconds, first_step), True
        self.seconds = self.seconds * RECOVERY if self.seconds > first_step / 16 else 0
        self._errors = self._raises = 0
        self._was_cut &= self.seconds > 0
