"""The bars of the chart of mentions over time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from toecrawl.webui.pages.chart import round_ceiling


@dataclass
class Bar:
    label: str
    first: date
    last: date
    count: int = 0
    attention: int = 0
    judged: int = 0
    negative: int = 0

    @property
    def negative_share(self) -> int | None:
        """The percentage that is negative of those with a negativity."""
        return round(100 * self.negative / self.judged) if self.judged else None


@dataclass(frozen=True)
class Mentions:
    unit: str
    bars: list[Bar]
    top: float


@dataclass(frozen=True)
class _Unit:
    name: str
    longest_span: int
    most_days: int
    floor: Callable[[date], date]
    layout: str


_UNITS = (
    _Unit("day", 62, 1, lambda day: day, "%Y-%m-%d"),
    _Unit("week", 366, 7, lambda day: day - timedelta(day.weekday()), "%Y-%m-%d"),
    _Unit("month", 6 * 366, 31, lambda day: day.replace(day=1), "%Y-%m"),
    _Unit("year", 10**7, 366, lambda day: day.replace(month=1, day=1), "%Y"),
)


def plot_mentions(days: dict[str, tuple[int, int]], tones: dict[str, tuple[int, int]] | None = None) -> Mentions | None:
    """The chart of counts by day, in a unit that suits their span. A period without mentions has empty bars."""
    if not days:
        return None
    start, end = date.fromisoformat(min(days)), date.fromisoformat(max(days))
    unit = next(unit for unit in _UNITS if (end - start).days < unit.longest_span)
    bars, first = dict[date, Bar](), unit.floor(start)
    while first <= end:
        following = unit.floor(first + timedelta(unit.most_days))
        bars[first] = Bar(first.strftime(unit.layout), first, following - timedelta(1))
        first = following
    for day, (count, attention) in days.items():
        bar = bars[unit.floor(date.fromisoformat(day))]
        bar.count, bar.attention = bar.count + count, bar.attention + attention
    for day, (judged, negative) in (tones or {}).items():
        bar = bars[unit.floor(date.fromisoformat(day))]
        bar.judged, bar.negative = bar.judged + judged, bar.negative + negative
    return Mentions(unit.name, list(bars.values()), round_ceiling(max(bar.count for bar in bars.values())))
