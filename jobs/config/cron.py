"""Parses cron lines, and finds their next run.

cronsim would refuse `fri-sun` and `friday`, and would skip or double a run of `30 */2 * * *` when the clocks change.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import product

_ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday"
# 29 February falls on a given weekday at least once in 40 years.
_HORIZON_DAYS = 41 * 366
_LARGEST_CLOCK_CHANGE = timedelta(hours=3)


@dataclass(frozen=True)
class _CronField:
    title: str
    low: int
    high: int
    names: str = ""

    def values(self, text: str) -> list[int]:
        return sorted({value for part in text.split(",") for value in self._range(part)})

    def _range(self, part: str) -> range:
        match = re.fullmatch(r"(?:\*|(\w{1,9})(?:-(\w{1,9}))?)(?:/([0-9]{1,9}))?", part, re.ASCII)
        if not match:
            raise ValueError(f"the {self.title} {part[:20]!r} must be *, a value, a range (1-5) or a step (*/2)")
        first, last, step = match.groups()
        low = self._value(first) if first else self.low
        high = self._value(last) if last else low if first and not step else self.high
        if self.names == _WEEKDAYS and high == 0 < low:  # fri-sun
            high = 7
        if low > high:
            raise ValueError(f"the {self.title} range {part} runs backwards; write two ranges with a comma")
        if step and not 1 <= int(step) <= self.high + 1:
            raise ValueError(f"the {self.title} step in {part} must be from 1 to {self.high + 1}")
        return range(low, high + 1, int(step or 1))

    def _value(self, word: str) -> int:
        for value, name in enumerate(self.names.split(), self.low):
            if word in (name, name[:3]):
                return value
        if not (word.isdigit() and self.low <= int(word) <= self.high):
            named = f", or a name such as {self.names[:3]}" if self.names else ""
            raise ValueError(f"the {self.title} must be from {self.low} to {self.high}{named}, not {word}")
        return int(word)


_FIELDS = (
    _CronField("minute", 0, 59),
    _CronField("hour", 0, 23),
    _CronField("day of the month", 1, 31),
    _CronField("month", 1, 12, _MONTHS),
    _CronField("weekday", 0, 7, _WEEKDAYS),
)


class CronLine:
    """A parsed cron line. Making one raises ValueError with the reason if the line is wrong or never fires."""

    def __init__(self, line: str) -> None:
        line = line.strip().lower()
        fields = _ALIASES.get(line, line).split()
        if len(fields) != len(_FIELDS):
            raise ValueError(
                "must be a cron line of five fields (minute, hour, day, month, weekday) such as '0 3 * * *', "
                "a word such as '@daily', or an interval such as 'every 6h'"
            )
        self._minutes, self._hours, self._days, self._months, weekdays = map(_CronField.values, _FIELDS, fields)
        self._weekdays = {weekday % 7 for weekday in weekdays}
        # As in Vixie cron, the first character decides, so `*/2` does not count as a restriction here.
        self._either_day = not (fields[2].startswith("*") or fields[4].startswith("*"))
        if not any(self._wall_times(datetime(2000, 1, 1))):
            raise ValueError("never comes round: none of its months has such a day")

    def next_time(self, earliest: float, zone: tzinfo | None) -> float | None:
        """The first run at or after `earliest`. The zone None is the machine's."""
        best = float("inf")
        for wall in self._wall_times(_wall_time(earliest, zone) - _LARGEST_CLOCK_CHANGE):
            moments = self._moments(wall, zone)
            best = min([best, *(moment for moment in moments if moment >= earliest)])
            if moments and moments[0] >= earliest:
                return best
        return None

    def _moments(self, wall: datetime, zone: tzinfo | None) -> list[float]:
        """The runs for a wall time: one if clocks repeat it, and at the jump if they skip it. Hourly lines go on."""
        if len(self._hours) == 24:
            return _occurrences(wall, zone)
        while not (moments := _occurrences(wall, zone)):
            wall += timedelta(minutes=1)
        return moments[:1]

    def _wall_times(self, start: datetime) -> Iterator[datetime]:
        for day in filter(self._runs_on, (start.date() + timedelta(days) for days in range(_HORIZON_DAYS))):
            for hour, minute in product(self._hours, self._minutes):
                if (wall := datetime(day.year, day.month, day.day, hour, minute)) >= start:
                    yield wall

    def _runs_on(self, day: date) -> bool:
        matches = day.day in self._days, day.isoweekday() % 7 in self._weekdays
        return day.month in self._months and (any(matches) if self._either_day else all(matches))


def _wall_time(moment: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(moment, zone).replace(tzinfo=None)


def _occurrences(wall: datetime, zone: tzinfo | None) -> list[float]:
    """The moments at which clocks show this time: none, one or two."""
    moments = {wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(moment for moment in moments if _wall_time(moment, zone) == wall)
