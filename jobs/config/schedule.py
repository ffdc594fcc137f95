"""A job's `schedule` as an APScheduler trigger."""

from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.interval import IntervalTrigger

from toecrawl.engine.order.order import ScheduleOrder
from toecrawl.engine.order.units import parse_duration
from toecrawl.jobs.config.cron import CronLine

_LONGEST_DAYS = 3650


class _CronTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires by a cron line.

    APScheduler's own trigger counts weekdays from Monday, wants both day fields to match, and doubles runs in autumn.
    """

    def __init__(self, line: CronLine, zone: tzinfo | None) -> None:
        self._line, self._zone = line, zone

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        earliest = previous_fire_time.timestamp() + 0.001 if previous_fire_time else now.timestamp()
        moment = self._line.next_time(earliest, self._zone)
        return None if moment is None else datetime.fromtimestamp(moment, UTC)


def make_trigger(schedule: ScheduleOrder, since: float) -> BaseTrigger:
    """The schedule's trigger, or ValueError with the reason. An interval first fires one interval after `since`."""
    zone = _zone(schedule.timezone)
    line = schedule.at.strip().lower()
    if not line.startswith("every"):
        return _CronTrigger(CronLine(line), zone)
    seconds = _interval(line.removeprefix("every"))
    return IntervalTrigger(seconds=seconds, start_date=datetime.fromtimestamp(since + seconds, UTC), timezone=UTC)


def _interval(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError:
        raise ValueError("must give a time after 'every', such as 'every 90m', 'every 6h' or 'every 7d'") from None
    if not 1 <= seconds <= _LONGEST_DAYS * 86400:
        raise ValueError(f"must be an interval from 'every 1s' to 'every {_LONGEST_DAYS}d'")
    return seconds


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        raise ValueError(f"there is no time zone {str(name)[:60]!r}; write one such as Asia/Shanghai or UTC") from None
