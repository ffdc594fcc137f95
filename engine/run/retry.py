"""Whether a URI is tried again, and when."""

from calendar import timegm
from email.utils import parsedate_tz

from toecrawl.engine.order.order import CrawlOrder
from toecrawl.engine.uri import CrawlURI

MAX_BACK_OFF = 3600
FIRST_DELAY = 1
FIRST_MAX_DELAY = 4


def _http_date(text: str, default: float) -> float:
    try:
        parts = parsedate_tz(text)
        return timegm(parts[:6]) - (parts[9] or 0) if parts else default
    except (ValueError, OverflowError, IndexError):
        return default


def retry_after(curi: CrawlURI, order: CrawlOrder, now: float) -> float:
    """How long the server asked to be left alone, within the job's cap; 0 if it did not."""
    if curi.status not in (429, 503) or not (value := curi.headers.get("Retry-After", "").strip()):
        return 0
    if value.isascii() and value.replace(".", "", 1).isdigit():
        seconds = float(value)
    else:  # measured on the server's own clock, which may be wrong
        seconds = _http_date(value, 0) - _http_date(curi.headers.get("Date", ""), now)
    return max(0, min(seconds, order.politeness.max_retry_after))


def next_try(curi: CrawlURI, order: CrawlOrder, asked: float, site_answers: bool) -> float | None:
    """The seconds until the URI's next try, or None if this was its last. `asked` is the server's `retry_after`."""
    if not curi.may_retry or curi.attempt > order.fetch.max_retries:
        return None
    if curi.asked_by == "robots" and curi.status > 0 and order.for_host(curi.host).politeness.robots == "ignore":
        return None  # it is only to be archived, and its site waits for it
    return asked or back_off(curi.attempt, order, site_answers)


def back_off(attempt: int, order: CrawlOrder, site_answers: bool) -> float:
    """The wait after a failed try. It is short until the first response, so that a dead site is soon reported."""
    delay, cap = order.fetch.retry_delay, max(MAX_BACK_OFF, order.fetch.retry_delay)
    if not site_answers:
        delay, cap = min(delay, FIRST_DELAY), FIRST_MAX_DELAY
    return min(delay * 2.0 ** (attempt - 1), cap)
