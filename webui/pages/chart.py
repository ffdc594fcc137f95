"""The geometry of a chart over time. Its SVG is 1,000 wide and 100 high, and is stretched to fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 1000, 100


@dataclass(frozen=True)
class Chart:
    curve: str
    """SVG path data."""
    top: float
    peak: float
    start: float
    end: float


def round_ceiling(value: float) -> float:
    """The top of an axis: a round number whose half is round too."""
    power = 10.0 ** math.floor(math.log10(max(value, 2)))
    return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= max(value, 2))


def plot(points: Sequence[tuple[float, float]]) -> Chart | None:
    """The chart of (time, value) pairs, given oldest first. None if they span no time."""
    if not points or points[-1][0] <= points[0][0]:
        return None
    start, end = points[0][0], points[-1][0]
    peak = max(value for _, value in points)
    top = round_ceiling(peak)
    places = [((when - start) / (end - start) * WIDTH, HEIGHT - value / top * HEIGHT) for when, value in points]
    return Chart("M" + "L".join(f"{x:.0f} {y:.1f}" for x, y in places), top, peak, start, end)
